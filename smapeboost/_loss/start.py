"""The round that moves a booster to a good constant, since neither does so for a custom loss."""

from typing import NamedTuple

import numpy as np

from .._support.averaging import weighted_quantile
from .calibration import RESCALE, Sample, TreeRules
from .scoring import Pairs
from .targets import Target

_MAX_SCALE = 2.0**50
_JITTER = 1e-6  # of the push: a few of float32's last digits


class Gap(NamedTuple):
    """How far the predictions are from the best that adding one constant would make them."""

    offset: float
    spread: float  # the median error that would be left
    score: float
    score_after: float

    @classmethod
    def of(cls, sample: Sample, target: Target, epsilon: float) -> "Gap":
        residual, weight = sample.y - sample.p, sample.weight
        if target.zero is not None:
            # Where predictions already differ, the small ones have the most to lose by a shift.
            least = sample.quantile(np.abs(sample.y - target.zero), 0.1) + epsilon or 1.0
            weight = weight / np.maximum(np.abs(sample.p - target.zero), least)
        offset = weighted_quantile(residual, weight, 0.5)
        spread = weighted_quantile(np.abs(residual - offset), weight, 0.5)
        scores = (
            target.score(Pairs(sample.y, p, sample.weight), epsilon=epsilon)
            for p in (sample.p, sample.p + offset)
        )
        return cls(offset, spread, *scores)

    def saves(self, share: float) -> bool:
        """Say whether the shift is larger than the errors left, or cuts SMAPE by this share."""
        is_far = abs(self.offset) > self.spread and self.score_after <= self.score
        return self.score > 1e-4 and (is_far or self.score_after < (1 - share) * self.score)


class Start(NamedTuple):
    """What `start_step` needs: each row asks for `push`, plus its residual up to `bound`."""

    offset: float
    push: float
    bound: float
    jitter: float
    scale: float


def plan_start(gap: Gap, push: float, weight: float, rules: TreeRules, insist: bool) -> Start:
    """Return a step of `push` that the penalties neither veto nor shrink, on rows of this `weight`.

    The scale is no larger than it must be, because it multiplies the tree's recorded gains.
    """
    size = abs(push)
    if not (rules.needs_split or rules.refill):
        total = max(1e6 * (rules.l2 + rules.l1 / (size or 1)), 1e3 * rules.min_leaf_curvature, 1)
        if total * size > 1e6 * rules.max_gradient_sum:
            raise ValueError(f"The labels are too large for the booster's float32. {RESCALE}")
        return Start(gap.offset, push, 0.0, 0.0, total / weight)
    # A constant label leaves no residual to split on, so a trace of noise stands in.
    spread = max(gap.spread, _JITTER * size, 1e-150)
    veto = rules.l2 * size**2 + 2 * rules.l1 * size + rules.min_gain
    scale = 100 * max(veto / spread**2, rules.min_leaf_curvature, 0.01 * weight) / weight
    scale = _MAX_SCALE if insist else min(scale, _MAX_SCALE)
    largest = min(1e30, rules.max_gradient_sum / weight) / (size + spread)
    return Start(gap.offset, push, spread, _JITTER * size, min(scale, largest))
