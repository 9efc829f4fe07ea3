"""Would splitting the kernel over threads pay? Time it alone, and between a booster's rounds.

Python threads over the nogil kernel are the only safe way to split it: each of Numba's built-in
pools dies either after a fork or under concurrent Python threads.
"""

import argparse
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest import mock

import lightgbm
import numpy as np
import xgboost
from training import Stopwatch, make_data

from smapeboost import SMAPEObjective
from smapeboost._loss.step_kernels import training_step


def threaded(threads: int) -> Any:
    def step(*arguments: Any) -> bool:
        shares = [
            np.array_split(each, threads) if isinstance(each, np.ndarray) else [each] * threads
            for each in arguments
        ]
        with ThreadPoolExecutor(threads) as pool:  # a pool a call, so none is alive at a fork
            return all(pool.map(training_step, *shares))

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    X, y = make_data(args.rows, "ratio", seed=0)
    watch, numbers = Stopwatch(SMAPEObjective("ratio")), itertools.count()
    params = {"nthread": args.threads}
    light = lightgbm.Booster(params | {"objective": "none", "verbose": -1}, lightgbm.Dataset(X, y))
    matrix = xgboost.QuantileDMatrix(X, y)
    extreme, zeros = xgboost.Booster(params, [matrix]), np.zeros(len(y))
    rounds = {
        "alone": lambda: watch(zeros, light.train_set),
        "lightgbm": lambda: light.update(fobj=watch),
        "xgboost": lambda: extreme.update(matrix, next(numbers), watch),
    }
    print("| Caller | Serial, ms | Threaded, ms | Round, ms | Round with threads, ms |")
    print("|---|--:|--:|--:|--:|")
    for name, one_round in rounds.items():
        seconds = []
        for _, kernel in itertools.product(range(9), (training_step, threaded(args.threads))):
            with mock.patch.object(SMAPEObjective, "_kernel", staticmethod(kernel)):
                start = time.perf_counter()
                one_round()
                seconds.append((watch.seconds[-1], time.perf_counter() - start))
        medians = 1e3 * np.median(np.reshape(seconds, (-1, 2, 2)), axis=0).T.ravel()
        print(f"| {name} | {' | '.join(f'{value:.1f}' for value in medians)} |")


if __name__ == "__main__":
    main()
