"""What a booster's labels are: levels, ratios or logs. SMAPE is always that of the levels."""

from typing import Literal, NamedTuple

import numpy as np

from .._support.checks import non_negative, require_option
from .._support.types import Array
from . import kernels
from .rounds import LEVEL_ROUNDS, LOG_ROUNDS, RATIO_ROUNDS, Schedule
from .scoring import Pairs, Score

TargetName = Literal["level", "ratio", "log"]


class Target(NamedTuple):
    name: str
    zero: float | None  # the label of a level of zero, if there is one
    has_units: bool
    schedule: Schedule
    terms: kernels.Formula

    def is_zero(self, labels: Array) -> Array:
        return np.zeros(len(labels), dtype=bool) if self.zero is None else labels == self.zero

    def score(self, pairs: Pairs, smoothing: float = 0.0, epsilon: float = 0.0) -> float:
        """Return the SMAPE of the levels, in percent."""
        return 200 * min(pairs.mean(Score(self.terms, (delta_of(smoothing), float(epsilon)))), 1.0)


LEVEL = Target(
    "level", zero=0.0, has_units=True, schedule=LEVEL_ROUNDS, terms=kernels.smape_of_levels
)
RATIO = Target(
    "ratio", zero=-1.0, has_units=False, schedule=RATIO_ROUNDS, terms=kernels.smape_of_ratios
)
LOG = Target("log", zero=None, has_units=False, schedule=LOG_ROUNDS, terms=kernels.smape_of_logs)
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
