"""What a booster's labels are: levels, ratios or logs. SMAPE is always that of the levels."""

import math
from dataclasses import dataclass
from typing import Literal

from .._support.checks import non_negative, require_option
from . import kernels, residuals
from .scoring import Pairs, Score

TargetName = Literal["level", "ratio", "log", "log1p"]


@dataclass(frozen=True)
class Target:
    name: str
    zero: float  # the label of a level of zero
    score_terms: kernels.Formula
    residual: residuals.Residual
    is_log: bool = False
    has_units: bool = False  # whether the labels are in those of y
    takes_epsilon: bool = False

    @property
    def has_sizes(self) -> bool:
        """Say whether the same error in the labels costs a small row more than a large one."""
        return self.zero > -math.inf

    def score(self, pairs: Pairs, smoothing: float = 0.0, epsilon: float = 0.0) -> float:
        """Return the SMAPE of the levels, in percent."""
        options = delta_of(smoothing), float(epsilon)
        return 200 * min(pairs.mean(Score(self.score_terms, options)), 1.0)


LEVEL = Target(
    "level",
    0.0,
    kernels.smape_of_levels,
    residuals.of_levels,
    has_units=True,
    takes_epsilon=True,
)
RATIO = Target("ratio", -1.0, kernels.smape_of_ratios, residuals.of_levels)
LOG = Target("log", -math.inf, kernels.smape_of_logs, residuals.of_logs, is_log=True)
LOG1P = Target(
    "log1p",
    0.0,
    kernels.smape_of_log1p,
    residuals.of_log1p,
    is_log=True,
    takes_epsilon=True,
)
TARGETS = {target.name: target for target in (LEVEL, RATIO, LOG, LOG1P)}


def check_target(name: str, epsilon: float) -> None:
    """Check that the target exists, and that it can take this `epsilon`."""
    require_option(name, "target", TARGETS)
    if non_negative(epsilon, "epsilon") and not TARGETS[name].takes_epsilon:
        raise ValueError(
            f"epsilon is in the target's units, which target={name!r} has divided out. Use "
            "target='level', 'log1p' or SMAPERegressor, or add epsilon / 2 to y before you "
            "transform it."
        )


def delta_of(smoothing: float) -> float | None:
    """Return the kernels' smoothing: a relative error of `smoothing` makes u half as large."""
    smoothing = non_negative(smoothing, "smoothing")
    # Beyond these bounds the score no longer changes in float64, and the square would not fit.
    return min(max(smoothing / 2, 1e-150), 1e150) if smoothing else None
