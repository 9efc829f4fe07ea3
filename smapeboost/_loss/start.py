"""The round that moves a booster to a good constant, since neither does so for a custom loss."""

import math
from typing import NamedTuple

import numpy as np

from .._support.averaging import weighted_quantile
from .._support.types import Array
from .fit import Fit, TreeRules
from .sample import GOLDEN, LARGEST_ERROR, Sample
from .scoring import Pairs
from .small_group import SmallGroup, follow_up, probe
from .step import RESCALE, Loss

_MAX_ROUNDS = 25
_MAX_SCALE = 2.0**50
_ISOLATED_SCALE = 2.0**40  # workers that cannot compare notes must still weigh their rows alike
_UNSHRUNK = 1e6  # the total curvature over the penalty
_TRACE = 1e-6  # of the step: a few of float32's last digits


class Gap(NamedTuple):
    """How far the predictions are from the best that adding one constant would make them."""

    offset: float
    spread: float  # the median error that would be left
    score: float
    score_after: float

    @classmethod
    def of(cls, sample: Sample, loss: Loss) -> "Gap":
        (target, _, epsilon), residual, weight = loss, sample.y - sample.p, sample.weight
        if math.isfinite(target.zero):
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
    """A least-squares step: each row asks for `step`, plus its own residual up to `bound`."""

    offset: float
    step: float
    bound: float
    scale: float
    group: SmallGroup | None = None  # whose rows ask for `group_step` more
    group_step: float = 0.0

    def fill(
        self, y: Array, p: Array, weight: Array | None, gradient: Array, curvature: Array
    ) -> bool:
        with np.errstate(all="ignore"):
            residual = y.astype(np.float64) - p - self.offset
            curvature[:] = self.scale if weight is None else self.scale * weight
            is_valid = np.abs(residual).max(initial=0) < LARGEST_ERROR
            if self.bound:  # a constant label leaves no residual to split on, so noise stands in
                noise = np.arange(len(y)) ** 2 * GOLDEN % 1 - 0.5
                residual = residual.clip(-self.bound, self.bound) + _TRACE * self.step * noise
            request = self.step + bool(self.bound) * residual
            if self.group:
                request = np.where(self.group.holds(y), self.step + self.group_step, request)
                curvature *= y != self.group.zero  # a zero says nothing of its side of the divide
            gradient[:] = -request * curvature
            return bool(is_valid and ((curvature >= 0) & (curvature < math.inf)).all())


def may_start(fit: Fit) -> bool:
    """One round reaches the start, unless it is rounded, fails, is limited or is dropped."""
    is_limited = fit.rules.max_leaf < math.inf and fit.round < _MAX_ROUNDS
    is_continued = fit.is_first and fit.isolated_size is None  # its labels may have drifted
    return fit.round < 2 or fit.is_blank or is_limited or is_continued or fit.rules.refill > 0


def plan_start(sample: Sample, loss: Loss, fit: Fit) -> Start | None:
    """Return the step to the start value, or None where an ordinary round is due."""
    rules, gap, is_new = fit.rules, Gap.of(sample, loss), fit.round == 0 or fit.is_blank
    if rules.rate <= 0:
        raise ValueError("learning_rate is 0, so the booster can never leave its start")
    is_due = gap.saves(0.02 if is_new else 0.1)
    is_shared = is_new and fit.isolated_size is not None  # so every worker must decide alike
    if fit.is_stuck and (is_shared or gap.saves(0.1)):
        raise ValueError(
            f"The booster cannot leave its start for labels that are {abs(gap.offset):.3g} away, "
            "because no tree finds a split. Lower min_child_samples (min_data_in_leaf), "
            "min_data_per_group or min_child_weight, or use SMAPERegressor."
        )
    if is_shared:
        return _start(gap, gap.offset / rules.rate, 1.0, rules)._replace(scale=_ISOLATED_SCALE)
    weight = float(sample.weight.sum())
    if group := _small_group(sample, loss, fit, gap.offset * is_due):
        return _start_with(group, gap, gap.offset * is_due / rules.rate, weight, rules)
    if not is_due:
        return None
    step = gap.offset * rules.refill if rules.refill and not is_new else gap.offset / rules.rate
    # Leaves that are all cut to the limit would make no split worth anything.
    limit = 0.8 * rules.max_leaf
    if is_new and abs(step) > _MAX_ROUNDS * limit and gap.saves(0.1):
        raise ValueError(
            f"max_delta_step={rules.max_leaf:g} keeps the booster from labels that are "
            f"{abs(gap.offset):.3g} away from its start. Remove it, or use SMAPERegressor."
        )
    return _start(gap, min(max(step, -limit), limit), weight, rules)


def _small_group(sample: Sample, loss: Loss, fit: Fit, offset: float) -> SmallGroup | None:
    """Only a tree that stays as it was asked for can take a group all the way."""
    rules, zero = fit.rules, loss.target.zero
    is_exact = rules.max_leaf == math.inf and not rules.refill
    if not (loss.target.has_sizes and is_exact and fit.isolated_size is None):
        return None
    if fit.round == 0:
        return probe(sample, zero, offset, rules)
    return follow_up(sample, zero, rules) if fit.round == 1 and not offset else None


def _start_with(group: SmallGroup, gap: Gap, step: float, weight: float, rules: TreeRules) -> Start:
    """Keep the other rows' residuals faint, so that the first split is the group's."""
    group_step = group.move / rules.rate
    faint = gap._replace(spread=min(gap.spread, 0.01 * abs(group_step)))
    start = _start(faint, max(step, group_step, key=abs), weight, rules)
    scale = max(start.scale, _UNSHRUNK * (rules.l2 + rules.category_l2) / weight)
    return Start(gap.offset, step, start.bound, scale, group, group_step)


def _start(gap: Gap, step: float, weight: float, rules: TreeRules) -> Start:
    """Return a step that the penalties neither veto nor shrink, on rows of this total weight.

    The scale is no larger than it must be, because it multiplies the tree's recorded gains.
    """
    size = abs(step)
    if not (rules.needs_split or rules.refill):
        penalty = rules.l2 + rules.l1 / (size or 1)
        total = max(_UNSHRUNK * penalty, 1e3 * rules.min_leaf_curvature, 1)
        if total * size > 1e6 * rules.max_gradient_sum:
            raise ValueError(f"The labels are too large for the booster's float32. {RESCALE}")
        return Start(gap.offset, step, 0.0, total / weight)
    # Even a split on noise gains about the square of the spread, for each unit of a row's weight.
    spread = max(gap.spread, _TRACE * size, 1e-150)
    veto = (rules.l2 * size**2 + 2 * rules.l1 * size + rules.min_gain) / spread**2
    scale = 100 * max(veto * max(1, 1e3 / weight), rules.min_leaf_curvature / weight, 0.01)
    largest = min(1e30, rules.max_gradient_sum / weight) / (size + spread)
    return Start(gap.offset, step, spread, min(scale, _MAX_SCALE, largest))
