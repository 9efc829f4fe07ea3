"""What the rest of the package may ask of a booster library."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager
from importlib import import_module
from types import FrameType, ModuleType
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np

from .._loss.fit import Fit
from .._support.optional import require
from .._support.types import Array, Booster, Estimator, Plain
from .memory import FitReader, Training

T = TypeVar("T")
Objective = Callable[..., tuple[Array, Array]]
# After each round: the booster, its number of rounds, and its predictions for each valid set.
Rounds = Generator[tuple[Booster, int, list[Array]], None, None]
Loss = Literal["mae", "mse"]

STOPPING = "give early_stopping_rounds to the smapeboost regressor, which stops on true SMAPE"
CALLBACKS = "they would not run; pass on_round to fit instead"
OBJECTIVE = "SMAPERegressor sets the objective itself"
METRIC = "SMAPERegressor always evaluates true SMAPE"
SKEW = "it would skew the decision among signs"
NOT_TREES = "SMAPE needs boosted trees"
DART = "DART rescales earlier trees, so early stopping cannot return to the best round"
LOG_LINK_WITH_ZEROS = "Where y has zeros, give its forecasts to SMAPERegressor as `anchor`."


class Stepper(ABC):
    """An objective that can be told of the fit, and then need not look for it."""

    @abstractmethod
    def _step(self, y: Array, p: Array, weight: Array | None, fit: Fit) -> tuple[Array, Array]: ...


class Task(NamedTuple):
    """One booster's job. With neither `objective` nor `classes`, the user's objective holds."""

    X: Array
    labels: Array
    weight: Array | None
    objective: Objective | None = None
    classes: int = 0
    min_l2: float = 0.0  # for a classifier

    @property
    def is_ours(self) -> bool:
        return bool(self.objective or self.classes)


class Layout(NamedTuple):
    """The columns of a task's X."""

    names: list[str] | None
    categorical: list[int]

    def plain_names(self) -> list[str] | None:
        """Return the names, unless a booster would reject or alter one."""
        is_plain = all(name.translate(_ALLOWED).isalnum() for name in self.names or [])
        return self.names if is_plain else None


_ALLOWED = str.maketrans("_.-", "xxx")
# A rare class has almost no hessian, so its Newton steps would be huge.
MAX_CLASSIFIER_LEAF = 5.0


def classifier_leaf_weight(weight: float) -> float:
    """A leaf's least weight is meant in rows, but a classifier's row weighs far less than 1."""
    return max(min(weight, 1.0), weight / 10)


class Library(ABC):
    """One booster library. Nothing imports it until a model is trained or loaded."""

    name: ClassVar[str]
    regressor: ClassVar[str]
    dask_regressor: ClassVar[str]
    suffix: ClassVar[str]
    panel_shape: ClassVar[Plain]
    member_shapes: ClassVar[dict[str, Plain]]  # of SMAPERegressorCV's trees
    quiet: ClassVar[Plain] = {}
    absent_is_missing: ClassVar[bool] = False  # in a sparse matrix; otherwise it is zero

    @property
    def module(self) -> ModuleType:
        return sys.modules.get(self.name) if self._is_loaded() else require(self.name, self.name)  # type: ignore[return-value]

    def _is_loaded(self) -> bool:
        return hasattr(sys.modules.get(self.name), "Booster")

    # What a callback can learn of the fit that runs it.

    @abstractmethod
    def fit_reader(self, booster: Booster, caller: FrameType | None) -> FitReader:
        """Read once what cannot change. With no caller, the loop is ours and changes nothing."""

    def is_isolated(self, booster: Booster) -> bool:
        """Say whether the rows are spread over workers that a callback cannot reach."""
        return False

    @abstractmethod
    def check_objective(self, booster: Booster, caller: FrameType) -> None:
        """Refuse a fit that our objective would hang, or in which it could not learn."""

    @abstractmethod
    def check_continued(self, caller: FrameType, target: str) -> None:
        """Refuse to continue a model of a loss whose trees add up to logs, where that fails."""

    def check_metric(self, booster: Booster, caller: FrameType) -> None:  # noqa: B027
        """Refuse a call of our metric that would corrupt the model."""

    @abstractmethod
    def check_stopping(self, booster: Booster, caller: FrameType) -> None:
        """Refuse early stopping that would hang, or miss the lowest value of our metric."""

    def told_of_fit(self, objective: Any, booster: Booster) -> Any:
        """Return an objective of ours bound to this booster, and any other as it is."""
        if not isinstance(objective, Stepper):
            return objective

        training = Training(self.fit_reader(booster, None))

        def step(y: Array, p: Array, sample_weight: Array | None = None) -> tuple[Array, Array]:
            return objective._step(y, p, sample_weight, training.fit(booster))

        return step

    def gather(self, value: T) -> list[T]:
        """Return the `value` of each worker in this thread's fit. All of them must call this."""
        return [value]

    # The user's scikit-learn regressor.

    def make(self, **settings: Any) -> Estimator:
        return getattr(self.module, self.regressor)(**self.quiet | settings)

    def owns(self, estimator: object) -> bool:
        # Not subclasses: their own `fit` would be bypassed.
        return type(estimator) is getattr(sys.modules.get(self.name), self.regressor, None)

    def owns_on_dask(self, estimator: object) -> bool:
        kind = type(estimator)
        return (kind.__module__.split(".")[0], kind.__name__) == (self.name, self.dask_regressor)

    def describe(self, estimator: Estimator) -> Plain:
        """Return the plain data from which `rebuild` makes an estimator with the same settings."""
        return {
            "library": self.name,
            "is_on_dask": self.owns_on_dask(estimator),
            "settings": estimator.get_params(deep=False),
        }

    def rebuild(self, description: Plain) -> Estimator:
        kind = getattr(self.module, self.regressor)
        if description["is_on_dask"]:
            kind = getattr(import_module(f"{self.name}.dask"), self.dask_regressor)
        # A later release of the booster may not know a setting that was left unset.
        return kind(**{k: v for k, v in description["settings"].items() if v is not None})

    @abstractmethod
    def local_twin(self, estimator: Estimator) -> Estimator:
        """Return the one-machine regressor that each worker trains in a Dask one's place."""

    def tracker_starter(self, estimator: Estimator) -> Callable[[int, str], Plain]:
        """Return what the scheduler runs, given the count of workers and its own host.

        Its result is what each worker needs for `join_workers`.
        """
        raise NotImplementedError

    def join_workers(self, invitation: Plain, rank: int) -> AbstractContextManager[object]:
        raise NotImplementedError

    @abstractmethod
    def settings(self, estimator: Estimator) -> Plain:
        """Return what the estimator sets, each under its one main name."""

    @abstractmethod
    def conflicts(self, settings: Plain, *, is_ours: bool, stops_early: bool) -> Mapping[str, str]:
        """Return the settings that we would override or that corrupt training, with reasons."""

    def refuse_conflicts(self, estimator: Estimator, *, is_ours: bool, stops_early: bool) -> None:
        settings = self.settings(estimator)
        for name, reason in self.conflicts(
            settings, is_ours=is_ours, stops_early=stops_early
        ).items():
            raise ValueError(
                f"estimator has {name}={settings[name]!r}: {reason}. Remove that setting."
            )

    def missing_value(self, estimator: Estimator) -> float | None:
        """Return the number that the estimator reads as missing, besides NaN."""
        return None

    @abstractmethod
    def with_loss(self, estimator: Estimator, loss: Loss | Objective) -> Estimator:
        """Return a copy that trains on a built-in loss or an objective."""

    @abstractmethod
    def threads(self, estimator: Estimator | None) -> int:
        """Return the estimator's number of threads on this machine; 0 is OpenMP's default."""

    def with_threads(self, estimator: Estimator, threads: int) -> Estimator:
        return copy_of(estimator, n_jobs=threads)

    @abstractmethod
    def max_rounds(self, estimator: Estimator) -> int: ...

    # Native boosters. Their APIs have kept their shape across releases, where `fit` has not.

    @abstractmethod
    def boost(
        self, estimator: Estimator, task: Task, valid: Sequence[Array], layout: Layout
    ) -> Rounds:
        """Train one more round for each item that is taken. Close it when done."""

    @abstractmethod
    def dump(self, booster: Booster, rounds: int = 0) -> bytes:
        """Return the first rounds (0 for all) in the library's own format."""

    @abstractmethod
    def load(self, model: bytes, threads: int) -> Booster: ...

    def require_reads(self, version: str) -> None:  # noqa: B027
        """Refuse a model saved by a release of the library that this one cannot read."""

    @abstractmethod
    def predict(self, booster: Booster, X: Array, threads: int) -> Array: ...

    @abstractmethod
    def gains(self, booster: Booster) -> Array: ...


def as_seed(random_state: Any) -> Any:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    return random_state


def copy_of(estimator: Estimator, **changes: Any) -> Estimator:
    from sklearn.base import clone  # not at import: the objective alone should load quickly

    return clone(estimator).set_params(**changes)


def enclosing_call(frame: FrameType | None, module: str, *functions: str) -> Plain:
    """Return the arguments of the nearest call to one of a module's functions, if there is one.

    It goes by where the code was written, so wrappers such as MLflow's make no difference.
    """
    while frame is not None:
        if frame.f_code.co_name in functions and frame.f_globals.get("__name__") == module:
            return dict(frame.f_locals)
        frame = frame.f_back
    return {}
