"""A fixed number of rows that stand for all, from which each round's constants are measured."""

import math
from typing import NamedTuple, NoReturn

import numpy as np

from .._support.averaging import weighted_quantile
from .._support.checks import require_finite, require_weights
from .._support.jit import Output, f32, kernel, summing_kernel
from .._support.types import Array
from .fit import Fit

# LightGBM stores an infinite label as 1e38, and float32 itself ends at 3.4e38.
LARGEST_ERROR = 1e37
GOLDEN = 0.6180339887498949
_SIZE, _STRATUM_SIZE = 1024, 32


class Sample(NamedTuple):
    y: Array
    p: Array
    weight: Array  # of all the rows that each stands for
    rows: Array  # how many those are
    places: Array  # of each, among its worker's rows

    def quantile(self, values: Array, share: float = 0.5) -> float:
        return weighted_quantile(values, self.weight, share)

    def mean(self, values: Array) -> float:
        return float(self.weight @ values / self.weight.sum())


class Stratum(NamedTuple):
    """Some rows that stand for all those whose labels lie within `divide` of zero."""

    rows: Array
    stride: float  # how many each stands for
    zero: float
    divide: float

    def replace_in(self, table: Array, y: Array, p: Array, weight: Array | None) -> Array | None:
        """Return the table with a sample of these rows in place of those that it had."""
        own_weight = None if weight is None else weight[self.rows]
        own = _table(y[self.rows], p[self.rows], own_weight, math.nan, _STRATUM_SIZE)
        if own is None:
            return None
        own[2:4] *= self.stride
        own[4] = self.rows[own[4].astype(np.intp)]
        sizes = np.abs(table[0] - self.zero)
        return np.hstack([table.compress((sizes == 0) | (sizes >= self.divide), axis=1), own])


def draw_sample(
    y: Array,
    p: Array,
    weight: Array | None,
    fit: Fit,
    skipped: float,
    stratum: Stratum | None = None,
) -> Sample:
    """Sample the rows of all workers. Those whose label is `skipped` count only if all are."""
    for label in (skipped, math.nan):
        own = _table(y, p, weight, label, _SIZE)
        if stratum and own is not None:
            own = stratum.replace_in(own, y, p, weight)
        parts = fit.gather(own)
        if any(part is None for part in parts):
            refuse_input(y, p, weight)
        table = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
        if table.size:
            return Sample(*table)
    if fit.isolated_size is None:
        raise ValueError("sample_weight is all zero: at least one weight must be above zero")
    return Sample(*np.ones((5, 1)))  # this shard adds nothing to the trees, so any step will do


def _table(y: Array, p: Array, weight: Array | None, skipped: float, size: int) -> Array | None:
    """Return the fields of a `Sample` as five rows, or None if the input is not valid."""
    table = np.empty((5, min(len(y), size)))
    count = _sample_rows(y, p, weight, skipped, table)
    return table[:, :count] if count >= 0 else None


def refuse_input(y_true: Array, y_pred: Array, weight: Array | None) -> NoReturn:
    """Find out why a kernel gave up."""
    require_finite(y_true=y_true, y_pred=y_pred)
    if weight is not None:
        require_weights(weight)
    raise ValueError(
        "y_true, y_pred or sample_weight is too large for the booster's float32 (LightGBM "
        "stores an infinite label as 1e38). Drop infinite labels, and rescale the rest or "
        "use SMAPERegressor."
    )


@kernel
def _sample_rows(y: Array, p: Array, weight: Array | None, skipped: float, table: Output) -> int:
    """Take one row that has weight from each of equal blocks. Return the count, or -1."""
    count, stop, length = 0, 0, len(y) / table.shape[1]
    for block in range(table.shape[1]):
        start, stop = stop, int((block + 1) * length + 0.5)
        # Golden-ratio offsets, because a fixed stride could match the season.
        turn = block * GOLDEN
        i = start + int((turn - int(turn)) * (stop - start))
        for _ in range(stop - start):
            w = 1.0 if weight is None else np.float64(weight[i])
            if w != 0:
                if not (w > 0 and abs(y[i]) + abs(p[i]) + w < LARGEST_ERROR):
                    return -1
                table[0, count], table[1, count], table[4, count] = y[i], p[i], i
                table[2, count], table[3, count] = w * (stop - start), stop - start
                count += y[i] != skipped
                break
            i = i + 1 if i + 1 < stop else start
    return count


@summing_kernel
def quantile(values: Array, share: Array, target: float) -> float:
    """Return the least of float32 values >= 0 up to which the shares reach `target`, within 0.1%.

    Floats order as their bits do, so this bisects on those. It vectorises, as no sort does.
    """
    bits = np.int32(0)
    for place in range(30, 12, -1):
        trial = np.int32(bits | (1 << place))
        limit, below = np.int32(trial).view(f32), f32(0)
        for i in range(len(values)):
            below += share[i] * f32(values[i] < limit)
        bits = trial if below < target * 0.9999 else bits
    return np.int32(bits).view(f32)


def median(values: Array, share: Array) -> float:
    """Return that of the rows that have a share, whatever the shares add up to."""
    return float(quantile(values, share, float(share.sum()) / 2))
