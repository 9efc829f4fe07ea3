"""What a booster's labels are: levels, ratios or logs. SMAPE is always that of the levels."""

import math
from dataclasses import dataclass
from typing import Literal

from .._support.checks import non_negative, require_option
from . import kernels, step_kernels
from .scoring import Pairs, Score
from .step_kernels import StepKernels

TargetName = Literal["level", "ratio", "log"]


@dataclass(frozen=True)
class Target:
    name: str
    zero: float  # the label of a level of zero
    has_units: bool
    score_terms: kernels.Formula
    step: StepKernels

    def score(self, pairs: Pairs, smoothing: float = 0.0, epsilon: float = 0.0) -> float:
        """Return the SMAPE of the levels, in percent."""
        options = delta_of(smoothing), float(epsilon)
        return 200 * min(pairs.mean(Score(self.score_terms, options)), 1.0)


LEVEL = Target("level", 0.0, True, kernels.smape_of_levels, step_kernels.ON_LEVELS)
RATIO = Target("ratio", -1.0, False, kernels.smape_of_ratios, step_kernels.ON_LEVELS)
LOG = Target("log", -math.inf, False, kernels.smape_of_logs, step_kernels.ON_LOGS)
TARGETS = {target.name: target for target in (LEVEL, RATIO, LOG)}


def check_target(name: str, epsilon: float) -> None:
    """Check that the target exists, and that it can take this `epsilon`."""
    require_option(name, "target", TARGETS)
    if non_negative(epsilon, "epsilon") and not TARGETS[name].has_units:
        raise ValueError(
            f"epsilon is in the target's units, which target={name!r} has divided out. Use "
            "target='level' or SMAPERegressor, or add epsilon / 2 to y before you transform it."
        )


def delta_of(smoothing: float) -> float | None:
    """Return the kernels' smoothing: a relative error of `smoothing` makes u half as large."""
    smoothing = non_negative(smoothing, "smoothing")
    # Beyond these bounds the score no longer changes in float64, and the square would not fit.
    return min(max(smoothing / 2, 1e-150), 1e150) if smoothing else None
