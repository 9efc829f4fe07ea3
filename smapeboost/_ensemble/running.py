"""Run fits side by side on one thread each, which makes the result the same for any `n_jobs`."""

import numbers
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cache
from threading import Lock
from typing import Any, Self, TypeVar

from joblib import cpu_count
from sklearn.utils import check_random_state
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from .._boosters.base import as_seed
from .._support.progress import progress_bar

T = TypeVar("T")


def seed_of(random_state: Any) -> int:
    """Leave room for each fold's number to be added."""
    return int(check_random_state(as_seed(random_state)).randint(2**30))


class _SharedLimit:
    """BLAS's limit belongs to the process, so of calls that overlap, the last must lift it."""

    def __init__(self) -> None:
        self._lock, self._users = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _pools().limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_ONE_BLAS_THREAD = _SharedLimit()


class Runner(ExitStack):
    def __init__(self, n_jobs: int | None, total: int = 0, progress: bool = False) -> None:
        super().__init__()
        self._jobs = _jobs(n_jobs)
        self._total, self._progress = total, progress

    def __enter__(self) -> Self:
        self._bar = self.enter_context(progress_bar(self._total, "fit", is_shown=self._progress))
        self.enter_context(_ONE_BLAS_THREAD)
        return self

    def __call__(self, tasks: Iterable[Callable[[], T]]) -> list[T]:
        parallel, results = Parallel(self._jobs, prefer="threads", return_as="generator"), []
        for result in parallel(delayed(_on_one_thread)(task) for task in tasks):
            results.append(result)
            self._bar.update()
        return results


def _on_one_thread(task: Callable[[], T]) -> T:
    with _pools().limit(limits=1, user_api="openmp"):  # this limit belongs to the calling thread
        return task()


@cache
def _pools() -> ThreadpoolController:
    """Finding the libraries takes longer than a small forecast."""
    return ThreadpoolController()


def _jobs(n_jobs: Any) -> int:
    if n_jobs is None:
        # Inside another parallel job, joblib sets this variable to our share of the cores.
        share = os.environ.get("OMP_NUM_THREADS", "")
        cores = cpu_count(only_physical_cores=True)
        return min(int(share), cores) if share.isdigit() and int(share) else cores
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    return min(int(n_jobs), cpu_count())
