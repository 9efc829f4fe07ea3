"""What the metrics, the eval metrics and the objective share: targets, smoothing, the mean."""

import math

import numpy as np

from .._support.checks import Array, largest_weight, non_negative, require_finite, require_option
from .kernels import score_sums

_SHIFTS = {"level": 0.0, "ratio": 1.0, "log": None}


def shift_of(target: str) -> float | None:
    """Return what the kernels add to a label to get a level; None stands for logs."""
    require_option(target, "target", _SHIFTS)
    return _SHIFTS[target]


def delta_of(smoothing: float) -> float | None:
    """Return the kernels' smoothing: a relative error of `smoothing` makes u half as large."""
    smoothing = non_negative(smoothing, "smoothing")
    # Beyond these bounds the score no longer changes in float64, and the square would not fit.
    return min(max(smoothing / 2, 1e-150), 1e150) if smoothing else None


def mean_score(
    y_true: Array,
    y_pred: Array,
    weight: Array | None,
    shift: float | None = 0.0,
    delta: float | None = None,
    epsilon: float = 0.0,
) -> float:
    """Return SMAPE in one pass. The input is searched for a cause only where that pass fails."""
    total, total_weight = score_sums(y_true, y_pred, weight, shift, delta, epsilon)
    if not (math.isfinite(total) and 1e-100 < total_weight < 1e300):
        require_finite(y_true=y_true, y_pred=y_pred)
        if weight is not None:
            weight = weight / np.float64(largest_weight(weight))
        total, total_weight = score_sums(y_true, y_pred, weight, shift, delta, epsilon)
    return 200 * min(total / total_weight, 1.0)
