"""Statistics in which a row of weight 3 counts as three rows."""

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
