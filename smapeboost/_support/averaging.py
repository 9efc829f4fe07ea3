"""Statistics of rows. One of weight 3 counts as three."""

import math

import numpy as np

from .types import Array


def weighted_quantile(values: Array, weight: Array, share: float) -> float:
    """Return the quantile that repeating each row by its weight would give."""
    order = values.argsort()
    cumulative = weight[order].cumsum()
    return float(values[order[cumulative.searchsorted(share * cumulative[-1])]])


def effective_rows(weight: Array) -> float:
    """Count rows, taking one of weight 3 as three."""
    return float(np.maximum(weight, weight > 0).sum())


def standard_error(values: Array, group: Array | None = None, weight: Array | None = None) -> float:
    """Return that of the mean, for weighted rows, or by leaving out one group at a time."""
    deviations = values - np.average(values, weights=weight)
    if group is None:
        rows = len(values) if weight is None else effective_rows(weight)
        return math.sqrt(np.average(deviations**2, weights=weight) / rows)
    sizes, totals = np.bincount(group), np.bincount(group, deviations)
    if (groups := np.count_nonzero(sizes)) < 2:
        return math.nan
    return math.sqrt((groups - 1) * np.var((totals / (len(values) - sizes))[sizes > 0]))
