"""What a booster's labels are: levels, ratios or logs. SMAPE is always that of the levels."""

import math
from typing import Literal, NamedTuple

import numpy as np

from .._support.checks import largest_weight, non_negative, require_finite, require_option
from .._support.types import Array
from .kernels import row_scores, score_sums
from .rounds import LEVEL_ROUNDS, LOG_ROUNDS, RATIO_ROUNDS, Schedule

TargetName = Literal["level", "ratio", "log"]


class Target(NamedTuple):
    name: str
    zero: float | None  # the label of a level of zero, if there is one
    has_units: bool
    schedule: Schedule

    def is_zero(self, labels: Array) -> Array:
        return np.zeros(len(labels), dtype=bool) if self.zero is None else labels == self.zero

    def score(
        self,
        y_true: Array,
        y_pred: Array,
        weight: Array | None = None,
        smoothing: float = 0.0,
        epsilon: float = 0.0,
    ) -> float:
        """Return SMAPE in one pass. The input is searched for a cause only where that fails."""
        options = self.zero, delta_of(smoothing), epsilon
        total, total_weight = score_sums(y_true, y_pred, weight, *options)
        if not (math.isfinite(total) and 1e-100 < total_weight < 1e300):
            require_finite(y_true=y_true, y_pred=y_pred)
            if weight is not None:
                weight = weight / np.float64(largest_weight(weight))
            total, total_weight = score_sums(y_true, y_pred, weight, *options)
        return 200 * min(total / total_weight, 1.0)


LEVEL = Target("level", zero=0.0, has_units=True, schedule=LEVEL_ROUNDS)
RATIO = Target("ratio", zero=-1.0, has_units=False, schedule=RATIO_ROUNDS)
LOG = Target("log", zero=None, has_units=False, schedule=LOG_ROUNDS)
_TARGETS = {target.name: target for target in (LEVEL, RATIO, LOG)}


def target_named(name: str, epsilon: float = 0.0) -> Target:
    """Return the target, having checked that it can take this `epsilon`."""
    require_option(name, "target", _TARGETS)
    if non_negative(epsilon, "epsilon") and not _TARGETS[name].has_units:
        raise ValueError(
            f"epsilon is in the target's units, which target={name!r} has divided out. Use "
            "target='level' or SMAPERegressor, or add epsilon / 2 to y before you transform it."
        )
    return _TARGETS[name]


def delta_of(smoothing: float) -> float | None:
    """Return the kernels' smoothing: a relative error of `smoothing` makes u half as large."""
    smoothing = non_negative(smoothing, "smoothing")
    # Beyond these bounds the score no longer changes in float64, and the square would not fit.
    return min(max(smoothing / 2, 1e-150), 1e150) if smoothing else None


def row_smape(y_true: Array, y_pred: Array, epsilon: float = 0.0) -> Array:
    """Return each row's SMAPE, from 0 to 200, for levels that are already checked."""
    columns = (np.ascontiguousarray(each, dtype=np.float64) for each in (y_true, y_pred))
    return 200 * row_scores(*columns, None, float(epsilon))
