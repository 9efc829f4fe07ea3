"""Time the objective and `smape` against vectorised NumPy and a bare streaming loop."""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from numpy_objective import NumPyObjective

from smapeboost import SMAPEObjective, smape
from smapeboost._support.types import Array


@numba.njit(fastmath=True)
def stream_to_arrays(y: Array, p: Array, first: Array, second: Array) -> None:
    for i in range(len(y)):
        first[i], second[i] = p[i] - y[i], p[i] + y[i]


def copy_to_arrays(y: Array, p: Array, first: Array, second: Array) -> None:
    first[:], second[:] = y, p


@numba.njit(fastmath=True)
def stream_to_sum(y: Array, p: Array) -> float:
    total = 0.0
    for i in range(len(y)):
        total += p[i] - y[i]
    return total


def numpy_smape(y: Array, p: Array) -> float:
    size = np.abs(y) + np.abs(p)
    return 200 * np.mean(np.abs(y - p) / np.where(size == 0, 1, size))


def median_seconds(calls: list[Callable[[], Any]], repeats: int) -> Array:
    """Interleave the calls, so that a busy moment slows them all alike."""
    seconds = np.empty((repeats + 1, len(calls)))
    for row in seconds:
        for column, call in enumerate(calls):
            start = time.perf_counter()
            call()
            row[column] = time.perf_counter() - start
    return np.median(seconds[1:], axis=0)


def report(name: str, rivals: list[Callable[..., Any]], y: Array, p: Array, repeats: int) -> None:
    ours, numpy, *streams = median_seconds([partial(f, y, p) for f in rivals], repeats)
    stream = min(streams)
    tracemalloc.start()
    rivals[0](y, p)
    bytes_per_row = tracemalloc.get_traced_memory()[1] / len(y)
    tracemalloc.stop()
    print(
        f"| {name} | {p.dtype} | {ours * 1e3:.1f} | {numpy / ours:.1f} | {ours / stream:.2f} "
        f"| {bytes_per_row:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=15)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    logs = rng.normal(size=args.rows)
    forecast_logs = logs + rng.normal(scale=0.2, size=args.rows)
    first, second = np.empty((2, args.rows), np.float32)
    # Which is the faster way to stream depends on the processor.
    streams = [partial(f, first=first, second=second) for f in (stream_to_arrays, copy_to_arrays)]
    print(
        "| Call | Predictions | ms | Times as fast as NumPy | Time / bare loop | New bytes a row |"
    )
    print("|---|---|--:|--:|--:|--:|")
    for dtype in (np.float32, np.float64):  # XGBoost's and LightGBM's
        spaces: dict[Any, Any] = {"level": np.exp, "ratio": np.expm1, "log": np.asarray}
        for target, to_labels in spaces.items():
            y, p = to_labels(logs).astype(np.float32), to_labels(forecast_logs).astype(dtype)
            rival = NumPyObjective(target)
            rival.check_agrees(y, p)
            rivals: list[Any] = [SMAPEObjective(target), rival, *streams]
            report(f"objective, {target}", rivals, y, p, args.repeats)
        y, p = np.exp(logs).astype(dtype), np.exp(forecast_logs).astype(dtype)
        report("smape", [smape, numpy_smape, stream_to_sum], y, p, args.repeats)


if __name__ == "__main__":
    main()
