"""Time training with the built-in objectives, the NumPy one and ours. Run nothing beside it."""

import argparse
import itertools
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy_objective import NumPyObjective
from processes import in_new_process, peak_bytes

from smapeboost import LightGBMMetric, SMAPEObjective, XGBoostMetric
from smapeboost._validation import Array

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
    "NumPy": ("NumPy", "ratio"),
    "ratio": ("ours", "ratio"),
    "log": ("ours", "log"),
    "level": ("ours", "level"),
}


class Run(NamedTuple):
    seconds: Array  # from the start to the end of each round
    our_seconds: float  # in the objective and the metric
    curve: list[float]  # validation SMAPE after each round, if scored
    peak_bytes: int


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


def train(booster: str, rows: int, threads: int, method: str, rounds: int) -> list[Run]:
    """Train one model without an eval metric, then one with it."""
    library = import_module(booster)
    loss, target = METHODS[method]
    options: dict[str, Any] = {"target": target}
    objective = Stopwatch({"NumPy": NumPyObjective}.get(loss, SMAPEObjective)(**options))
    custom = None if loss in BUILT_IN[booster] else objective
    training, validation = make_data(rows, target, seed=0), make_data(rows // 5, target, seed=1)
    params: dict[str, Any] = {"learning_rate": LEARNING_RATE, "nthread": threads}
    if booster == "lightgbm":
        scorer = Stopwatch(LightGBMMetric(**options))
        params |= {
            "objective": BUILT_IN[booster].get(loss, "none"),
            "metric": "None",
            "verbose": -1,
        }
        data = library.Dataset(*training, params={"verbose": -1})
    else:
        scorer = Stopwatch(XGBoostMetric(**options), "smape")
        params |= {"objective": BUILT_IN[booster].get(loss, "reg:squarederror")}
        params |= {"disable_default_eval_metric": True}
        data = library.QuantileDMatrix(*training, nthread=threads)
        valid = library.QuantileDMatrix(*validation, ref=data, nthread=threads)

    def run(count: int, metric: bool) -> Run:
        objective.seconds, scorer.seconds = [], []
        curve: list[float] = []
        if booster == "lightgbm":
            model = library.Booster(params, data)
            if metric:
                model.add_valid(data.create_valid(*validation), "valid")
        else:
            model = library.Booster(params, [data, valid])
        moments = [time.perf_counter()]
        for number in range(count):
            if booster == "lightgbm":
                model.update(fobj=custom)
                curve.extend(result[2] for result in model.eval_valid(scorer))
            else:
                model.update(data, number, custom)
                if metric:
                    report = model.eval_set([(valid, "valid")], number, scorer)
                    curve.append(float(report.rpartition(":")[2]))
            moments.append(time.perf_counter())
        ours = sum(objective.seconds + scorer.seconds)
        return Run(np.array(moments[1:]) - moments[0], ours, curve, peak_bytes())

    run(1, metric=True)  # loads the kernels, which `first_call` times
    return [run(rounds, metric) for metric in (False, True)]


def first_call() -> float:
    y = np.arange(1000, dtype=np.float32)
    start = time.perf_counter()
    SMAPEObjective()(y, np.ones(1000))
    return time.perf_counter() - start


def seconds_to_reach(run: Run, goal: float) -> str:
    reached = np.flatnonzero(np.array(run.curve) <= goal)
    if len(reached) == 0:
        return f"not reached ({min(run.curve):.2f})"
    return f"{run.seconds[reached[0]]:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--boosters", nargs="+", default=list(BUILT_IN), choices=BUILT_IN)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    args = parser.parse_args()
    in_new_process(first_call)
    print(f"First objective call with a warm cache: {in_new_process(first_call):.2f} s\n")
    print("| Booster | Threads | Objective | ms a round | Ours, ms | Ours, % ", end="")
    print("| With metric: ms | Ours, % | s to the recipe's best | Peak MB |")
    print("|---|--:|---|" + "--:|" * 7)
    for booster, threads in itertools.product(args.boosters, args.threads):
        runs = {
            method: in_new_process(train, booster, args.rows, threads, method, args.rounds)
            for method in METHODS
            if method in (*args.methods, "MAE")
        }
        goal = min(runs["MAE"][1].curve)
        for method, (plain, scored) in runs.items():
            bare, full = plain.seconds[-1], scored.seconds[-1]
            to_ms = 1e3 / args.rounds
            print(
                f"| {booster} {import_module(booster).__version__} | {threads} | {method} "
                f"| {bare * to_ms:.0f} | {plain.our_seconds * to_ms:.1f} "
                f"| {100 * plain.our_seconds / bare:.1f} | {full * to_ms:.0f} "
                f"| {100 * scored.our_seconds / full:.1f} | {seconds_to_reach(scored, goal)} "
                f"| {scored.peak_bytes / 1e6:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
