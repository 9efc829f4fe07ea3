"""A fixed number of rows that stand for all, from which each round's constants are measured."""

import math
from typing import NamedTuple, NoReturn

import numpy as np

from .._support.averaging import weighted_quantile
from .._support.checks import require_finite, require_weights
from .._support.jit import Output, kernel
from .._support.types import Array
from .fit import Fit
from .step_kernels import GOLDEN, LARGEST_ERROR

_SIZE = 1024


class Sample(NamedTuple):
    table: Array  # each row holds a label, a prediction, and the weight and count it stands for

    @property
    def y(self) -> Array:
        return self.table[:, 0]

    @property
    def p(self) -> Array:
        return self.table[:, 1]

    @property
    def weight(self) -> Array:
        return self.table[:, 2]

    def quantile(self, values: Array, share: float = 0.5) -> float:
        return weighted_quantile(values, self.weight, share)

    def mean(self, values: Array) -> float:
        return float(self.weight @ values / self.weight.sum())


def draw_sample(y: Array, p: Array, weight: Array | None, fit: Fit, skipped: float) -> Sample:
    """Sample the rows of all workers. Those whose label is `skipped` count only if all are."""
    for label in (skipped, math.nan):
        table = np.empty((min(len(y), _SIZE), 4))
        count = _sample_rows(y, p, weight, label, table)
        parts = fit.gather(table[:count] if count >= 0 else None)
        if any(part is None for part in parts):
            refuse_input(y, p, weight)
        table = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if len(table):
            return Sample(table)
    if fit.isolated_size is None:
        raise ValueError("sample_weight is all zero: at least one weight must be above zero")
    return Sample(np.ones((1, 4)))  # this shard adds nothing to the trees, so any step will do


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
    count, stop, length = 0, 0, len(y) / len(table)
    for block in range(len(table)):
        start, stop = stop, int((block + 1) * length + 0.5)
        # Golden-ratio offsets, because a fixed stride could match the season.
        turn = block * GOLDEN
        i = start + int((turn - int(turn)) * (stop - start))
        for _ in range(stop - start):
            w = 1.0 if weight is None else np.float64(weight[i])
            if w != 0:
                if not (w > 0 and abs(y[i]) + abs(p[i]) + w < LARGEST_ERROR):
                    return -1
                table[count, 0], table[count, 1] = y[i], p[i]
                table[count, 2], table[count, 3] = w * (stop - start), stop - start
                count += y[i] != skipped
                break
            i = i + 1 if i + 1 < stop else start
    return count
