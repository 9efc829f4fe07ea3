"""The round that moves a booster to a good constant, since neither does so for a custom loss."""

import math
from typing import NamedTuple

import numpy as np

from .._support.averaging import weighted_quantile
from .._support.types import Array
from .fit import Fit, TreeRules
from .sample import GOLDEN, LARGEST_ERROR, Sample
from .scoring import Pairs
from .small_group import MOVE_ROUND, PROBE_ROUND, SmallGroups, find_groups, follow_up, probe
from .step import RESCALE, Loss

_MAX_ROUNDS = 25
_MAX_SCALE = 2.0**50
_ISOLATED_SCALE = 2.0**40  # workers that cannot compare notes must still weigh their rows alike
_UNSHRUNK = 1e6  # the total curvature over the penalty
_FAINT = 0.01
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
    groups: SmallGroups | None = None  # whose rows ask for their group's move instead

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
            if self.groups:
                moves, weights = self.groups.moves_and_weights(y, p)
                request = np.where(moves != 0, moves, request)
                curvature *= weights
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
        if is_new:
            raise ValueError("learning_rate is 0, so the booster can never leave its start")
        return None  # a schedule may touch 0
    is_due = gap.saves(0.02 if is_new else 0.1)
    is_shared = is_new and fit.isolated_size is not None  # so every worker must decide alike
    if fit.is_stuck and (is_shared or gap.saves(0.1)):
        raise ValueError(
            f"The booster cannot leave its start for labels that are {abs(gap.offset):.3g} away, "
            "because no tree finds a split. Lower min_child_samples (min_data_in_leaf), "
            "min_data_per_group or min_child_weight, or use SMAPERegressor."
        )
    if is_shared:
        start = _start(gap.offset, gap.spread, gap.offset / rules.rate, 1.0, rules)
        return start._replace(scale=_ISOLATED_SCALE)
    trace = _trace(sample, loss, fit, gap)
    if not (is_due or trace < gap.spread):
        return None
    step = gap.offset * rules.refill if rules.refill and not is_new else gap.offset / rules.rate
    # Leaves that are all cut to the limit would make no split worth anything.
    limit = 0.8 * rules.max_leaf
    if is_new and abs(step) > _MAX_ROUNDS * limit and gap.saves(0.1):
        raise ValueError(
            f"max_delta_step={rules.max_leaf:g} keeps the booster from labels that are "
            f"{abs(gap.offset):.3g} away from its start. Remove it, or use SMAPERegressor."
        )
    step = min(max(step, -limit), limit)
    return _start(gap.offset, trace, step, float(sample.weight.sum()), rules)


def plan_second_start(sample: Sample, loss: Loss, fit: Fit) -> Start | None:
    """Return one of the two rounds that take far-small groups from the start to their labels."""
    plan = {PROBE_ROUND: probe, MOVE_ROUND: follow_up}.get(fit.round)
    if not (plan and _may_move_groups(loss, fit)):
        return None
    rules, weight = fit.rules, float(sample.weight.sum())
    if (groups := plan(sample, loss.target.zero, rules)) is None:
        return None
    groups = groups._replace(moves=groups.moves / rules.rate)
    step = float(np.abs(groups.moves).max())
    # The other rows' residuals are faint, so that the first splits are the groups'.
    start = _start(0.0, _FAINT * step, step, weight, rules)
    scale = max(start.scale, _UNSHRUNK * (rules.l2 + rules.category_l2) / weight)
    return start._replace(step=0.0, scale=scale, groups=groups)


def _may_move_groups(loss: Loss, fit: Fit) -> bool:
    """Only a tree that stays as it was asked for can take a group all the way."""
    is_exact = fit.rules.max_leaf == math.inf and not fit.rules.refill and fit.rules.rate > 0
    return loss.target.has_sizes and is_exact and fit.may_part_rows


def _trace(sample: Sample, loss: Loss, fit: Fit, gap: Gap) -> float:
    """Return how much of its residual a row may add: none that would swamp a far-small group."""
    if fit.round == 0 and _may_move_groups(loss, fit):
        start = sample.quantile(sample.p) + gap.offset
        if groups := find_groups(sample, loss.target.zero, start, fit.rules):
            return min(gap.spread, _FAINT * abs(start + groups.moves[0] - groups.zero))
    return gap.spread


def _start(offset: float, spread: float, step: float, weight: float, rules: TreeRules) -> Start:
    """Return a step that the penalties neither veto nor shrink, on rows of this total weight.

    The scale is no larger than it must be, because it multiplies the tree's recorded gains.
    """
    size = abs(step)
    if not (rules.needs_split or rules.refill):
        penalty = rules.l2 + rules.l1 / (size or 1)
        total = max(_UNSHRUNK * penalty, 1e3 * rules.min_leaf_curvature, 1)
        if total * size > 1e6 * rules.max_gradient_sum:
            raise ValueError(f"The labels are too large for the booster's float32. {RESCALE}")
        return Start(offset, step, 0.0, total / weight)
    # Even a split on noise gains about the square of the spread, for each unit of a row's weight.
    spread = max(spread, _TRACE * size, 1e-150)
    veto = (rules.l2 * size**2 + 2 * rules.l1 * size + rules.min_gain) / spread**2
    scale = 100 * max(veto * max(1, 1e3 / weight), rules.min_leaf_curvature / weight, 0.01)
    largest = min(1e30, rules.max_gradient_sum / weight) / (size + spread)
    return Start(offset, step, spread, min(scale, _MAX_SCALE, largest))
