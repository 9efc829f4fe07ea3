"""Time the objective and the metrics against what a user would call instead."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics

import smapeboost
from smapeboost import SMAPEObjective
from smapeboost._support.types import Array

SMOOTHING = 0.2


def numpy_step(y: Array, p: Array, target: str) -> tuple[Array, Array]:
    """A relative round in float32, without the sample, floors, random weights and checks."""
    p = p.astype(np.float32, copy=False)
    error = p - y
    if target == "log":
        u, size = np.tanh(error / 2), np.ones(1, np.float32)
        span = np.divide(error, u, out=np.full_like(u, 2), where=u != 0)
    else:
        size = np.abs(p)
        span = size + np.abs(y)
        u = error / span
    weight = np.maximum(1 - u * u, 0.05) / (size * np.sqrt(u * u + (SMOOTHING / 2) ** 2))
    return weight * u, weight / span


def numpy_smape(y: Array, p: Array) -> float:
    size = np.abs(y) + np.abs(p)
    return 200 * np.mean(np.abs(y - p) / np.where(size == 0, 1, size))


RIVALS: dict[str, tuple[str, Callable[..., Any]]] = {
    "smape": ("NumPy", numpy_smape),
    "wape": ("NumPy", lambda y, p: np.abs(y - p).sum() / np.abs(y).sum()),
    "bias": ("NumPy", lambda y, p: p.sum() / y.sum() - 1),
    "mae": ("scikit-learn", metrics.mean_absolute_error),
    "rmse": ("scikit-learn", metrics.root_mean_squared_error),
    "mape": ("scikit-learn", metrics.mean_absolute_percentage_error),
    "pinball": ("scikit-learn", metrics.mean_pinball_loss),
}


def median_seconds(calls: list[Callable[[], Any]], repeats: int) -> Array:
    """Interleave the calls, so that a busy moment slows them all alike."""
    seconds = np.empty((repeats + 1, len(calls)))
    for row in seconds:
        for column, call in enumerate(calls):
            start = time.perf_counter()
            call()
            row[column] = time.perf_counter() - start
    return np.median(seconds[1:], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=25)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    logs = rng.normal(size=args.rows)
    forecast_logs = logs + rng.normal(scale=0.2, size=args.rows)

    def report(name: str, rival: str, calls: list[Any], y: Array, p: Array) -> None:
        ours, theirs = median_seconds([partial(call, y, p) for call in calls], args.repeats)
        print(f"{name},{1e3 * ours:.3g},{rival},{1e3 * theirs:.3g}")

    print("call,ms,rival,rival_ms")
    spaces: dict[Any, Any] = {"level": np.exp, "log": np.asarray}
    for target, to_labels in spaces.items():
        y, p = to_labels(logs).astype(np.float32), to_labels(forecast_logs)
        calls = [SMAPEObjective(target, SMOOTHING), partial(numpy_step, target=target)]
        report(f"The objective on {target}s", "NumPy", calls, y, p)
    for name, (rival, theirs) in RIVALS.items():
        ours = partial(getattr(smapeboost, name), **{"quantile": 0.5} if name == "pinball" else {})
        report(f"`{name}`", rival, [ours, theirs], np.exp(logs), np.exp(forecast_logs))


if __name__ == "__main__":
    main()
