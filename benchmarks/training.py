"""Time training with built-in objectives and with ours.

Prints CSV. Run nothing beside it.
"""

import argparse
import csv
import itertools
import sys
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from processes import in_new_process, peak_bytes

from smapeboost import LightGBMMetric, SMAPEObjective, XGBoostMetric
from smapeboost._support.types import Array

FEATURES = 20
LEARNING_RATE = 0.3
BUILT_IN = {
    "lightgbm": {"MSE": "l2", "MAE": "l1"},
    "xgboost": {"MSE": "reg:squarederror", "MAE": "reg:absoluteerror"},
}
# name: (objective, what the labels are). "MAE" on ratios is the recipe.
METHODS = {
    "MSE": ("MSE", "ratio"),
    "MAE": ("MAE", "ratio"),
    "ratio": ("ours", "ratio"),
    "log": ("ours", "log"),
    "level": ("ours", "level"),
}


class Stopwatch:
    """Wrap a callback of the scikit-learn signature for a native API, and time it."""

    def __init__(self, callback: Callable[[Array, Array], Any], name: str | None = None) -> None:
        self.callback, self.name = callback, name
        self.seconds: list[float] = []

    def __deepcopy__(self, memo: Any) -> "Stopwatch":
        return self  # LightGBM copies its parameters

    def __call__(self, predictions: Array, data: Any) -> Any:
        labels = data.get_label()
        start = time.perf_counter()
        result = self.callback(labels, predictions)
        self.seconds.append(time.perf_counter() - start)
        return (self.name, result) if self.name else result


def make_data(rows: int, target: str, seed: int) -> tuple[Array, Array]:
    """Return features and labels. The first feature is the last value."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, FEATURES), dtype=np.float32)
    X[:, 0] = 100 * np.exp(X[:, 0])
    logs = 0.1 * X[:, 1:6].sum(axis=1) + 0.2 * np.sin(X[:, 6] * X[:, 7])
    logs += 0.1 * rng.standard_t(4, rows).astype(np.float32).clip(-20, 20)
    levels = X[:, 0] * np.exp(logs)
    return X, {"level": levels, "ratio": np.expm1(logs), "log": logs}[target]


@cache
def datasets(booster: str, rows: int, target: str) -> tuple[Any, Any]:
    library = import_module(booster)
    training, validation = make_data(rows, target, seed=0), make_data(rows // 5, target, seed=1)
    if booster == "lightgbm":
        data = library.Dataset(*training, params={"verbose": -1}).construct()
        return data, data.create_valid(*validation, params={"verbose": -1})
    data = library.QuantileDMatrix(*training)
    return data, library.QuantileDMatrix(*validation, ref=data)


class Training:
    """One model, grown a timed round at a time."""

    def __init__(self, booster: str, rows: int, threads: int, method: str) -> None:
        loss, target = METHODS[method]
        options: dict[str, Any] = {"target": target}
        self.is_lightgbm = booster == "lightgbm"
        self.data, self.valid = datasets(booster, rows, target)
        self.objective = Stopwatch(SMAPEObjective(**options))
        self.custom = None if loss in BUILT_IN[booster] else self.objective
        self.seconds: list[float] = []
        self.curve: list[float] = []  # validation SMAPE after each round
        params: dict[str, Any] = {"learning_rate": LEARNING_RATE, "nthread": threads}
        if self.is_lightgbm:
            self.metric = Stopwatch(LightGBMMetric(**options))
            params |= {"objective": BUILT_IN[booster].get(loss, "none")}
            params |= {"metric": "None", "verbose": -1}
            self.model = import_module(booster).Booster(params, self.data)
            self.model.add_valid(self.valid, "valid")
        else:
            self.metric = Stopwatch(XGBoostMetric(**options), "smape")
            params |= {"objective": BUILT_IN[booster].get(loss, "reg:squarederror")}
            params |= {"disable_default_eval_metric": True}
            self.model = import_module(booster).Booster(params, [self.data, self.valid])

    def one_round(self) -> None:
        number, start = len(self.seconds), time.perf_counter()
        if self.is_lightgbm:
            self.model.update(fobj=self.custom)
            self.curve.extend(result[2] for result in self.model.eval_valid(self.metric))
        else:
            self.model.update(self.data, number, self.custom)
            report = self.model.eval_set([(self.valid, "valid")], number, self.metric)
            self.curve.append(float(report.rpartition(":")[2]))
        self.seconds.append(time.perf_counter() - start)

    def seconds_to_reach(self, goal: float) -> float:
        reached = np.flatnonzero(np.array(self.curve) <= goal)
        return sum(self.seconds[: reached[0] + 1]) if len(reached) else np.nan


def race(
    booster: str, rows: int, threads: int, rounds: int, methods: list[str]
) -> dict[str, dict[str, float]]:
    """Return each method's figures. Rounds alternate, so that a busy moment slows all alike."""
    for method in methods:
        warm_up = Training(booster, rows, threads, method)
        for _ in range(5):  # the first rounds each load other kernels
            warm_up.one_round()
    trainings = {method: Training(booster, rows, threads, method) for method in methods}
    for _, training in itertools.product(range(rounds), trainings.values()):
        training.one_round()
    goal = min(trainings["MAE"].curve)
    return {
        method: {
            "round_ms": 1e3 * float(np.mean(training.seconds)),
            "objective_ms": 1e3 * sum(training.objective.seconds) / rounds,
            "metric_ms": 1e3 * sum(training.metric.seconds) / rounds,
            "best_smape": min(training.curve),
            "seconds_to_recipes_best": training.seconds_to_reach(goal),
        }
        for method, training in trainings.items()
    }


def peak_megabytes(booster: str, rows: int, threads: int, method: str) -> float:
    training = Training(booster, rows, threads, method)
    for _ in range(3):
        training.one_round()
    return peak_bytes() / 1e6


def first_call() -> float:
    y = np.arange(1000, dtype=np.float32)
    start = time.perf_counter()
    SMAPEObjective()(y, np.ones(1000))
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--boosters", nargs="+", default=list(BUILT_IN), choices=BUILT_IN)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    args = parser.parse_args()
    methods = list(dict.fromkeys(["MAE", *args.methods]))
    in_new_process(first_call)
    seconds = in_new_process(first_call)
    print(f"First objective call with a warm cache: {seconds:.2f} s", file=sys.stderr)
    results = []
    for booster, threads in itertools.product(args.boosters, args.threads):
        name = f"{booster} {import_module(booster).__version__}"
        for method, figures in in_new_process(
            race, booster, args.rows, threads, args.rounds, methods
        ).items():
            figures["peak_mb"] = in_new_process(peak_megabytes, booster, args.rows, threads, method)
            run = {"booster": name, "rows": args.rows, "threads": threads, "objective": method}
            results.append(run | {key: f"{value:.4g}" for key, value in figures.items()})
    table = csv.DictWriter(sys.stdout, results[0], lineterminator="\n")
    table.writeheader()
    table.writerows(results)


if __name__ == "__main__":
    main()
