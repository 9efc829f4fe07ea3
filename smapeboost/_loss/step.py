"""An ordinary round: measure its constants on the sample, and then apply them to every row."""

import math
from typing import NamedTuple

import numpy as np

from .._support.jit import in_float32
from .._support.types import Array
from . import schedule
from .counts import LeastCurvature
from .divide import NO_DIVIDE, Divide, find_divide, ranked
from .fit import Fit, TreeRules
from .residuals import Floors
from .sample import Sample, median, quantile
from .smoothing import smoothing_of
from .step_kernels import Scale, Shape, filling, listing, mean_derivatives
from .targets import Target

RESCALE = "Rescale the labels, train on their logs with target='log', or use SMAPERegressor."
_MIN_MEAN_WEIGHT = 0.1
_SIZE_RANGE = 1e-5  # below the median: finer curvatures would be lost in a histogram's rounding
_NO_FLOORS = in_float32(Floors(zero=0, pad=0, label=0, size=0))


class Loss(NamedTuple):
    target: Target
    smoothing: float | None  # None follows the schedule
    epsilon: float


class Step(NamedTuple):
    """The constants of a round, for one output."""

    target: Target
    floors: Floors
    shape: Shape
    scale: Scale
    least_curvature: LeastCurvature | None
    pace: float  # the step size times the learning rate
    gain: float  # the mean of gradient ** 2 / curvature

    def with_gain(self, gain: float) -> "Step":
        factor = min(gain / (self.gain or gain), 1e20)
        gradient, curvature, jitter = map(float, self.scale)
        scale = in_float32(Scale(gradient * factor, curvature * factor, jitter))
        return self._replace(scale=scale, gain=gain)

    def fill(
        self, y: Array, p: Array, weight: Array | None, reach: Array | None, seed: int, *out: Array
    ) -> bool:
        least = self.least_curvature.of_rows(y, p) if self.least_curvature else None
        fill = filling(self.target.residual)
        return fill(y, p, weight, reach, least, self.floors, self.shape, self.scale, seed, *out)


def plan_step(sample: Sample, loss: Loss, fit: Fit, is_first: bool) -> Step:
    """`is_first` says that no round of this kind has gone before."""
    target, rules = loss.target, fit.rules
    total_weight, rows = float(sample.weight.sum()), float(sample.rows.sum())
    share = (sample.weight / total_weight).astype(np.float32)
    this = schedule.round_at(fit.round, rules.rate, rows, drops_trees=rules.refill > 0)

    if target.has_sizes:
        exact, floors = _floors(sample, share, loss, this, fit.may_part_rows)
        table, exact_u = _residuals(sample, target, floors), _residuals(sample, target, exact)[0]
        own_unit = 1 / float(share @ (1 / table[2]))  # the harmonic mean of the sizes
    else:
        floors, table = _NO_FLOORS, _residuals(sample, target, _NO_FLOORS)
        exact_u, own_unit = table[0], 1.0
    kind, unit, divide = this.kind, own_unit, NO_DIVIDE
    if fit.isolated_size is not None:  # a unit from its own rows would weigh each shard wrongly
        unit = (target.has_units and fit.isolated_size) or 1.0
    elif target.has_sizes and fit.may_part_rows:
        divide = Divide.measure(sample, table[0], table[2], share, kind.is_even)
    smoothing = smoothing_of(table[0], exact_u, share, this, loss.smoothing)
    # Where curvature counts the rows, no tree has yet moved a far group, so it has no reach.
    least_reach = _first_reach(table[0], share) if is_first and rules.min_leaf_rows else 0.0
    reach = least_reach, unit * _max_pull(rules)
    shape = in_float32(Shape(kind.is_even, unit, kind.min_slope, *reach, *smoothing, *divide))

    least = None
    if target.has_sizes and kind.is_even:
        least = LeastCurvature.measure(sample, target.zero, unit, rules.leaf_rows, unit / own_unit)

    gradient, gain, curvature, inverse = mean_derivatives(table, share, shape)
    stride = unit * this.step_size
    means = _Means(gradient * stride, gain * stride * stride, curvature, inverse)
    factor = 1.0 if fit.isolated_size is not None else _factor(means, total_weight, rows, fit)
    scale = in_float32(Scale(factor * this.step_size, factor, schedule.JITTER * fit.is_random))
    pace = rules.rate * this.step_size
    return Step(target, floors, shape, scale, least, pace, factor * means.gain)


def _first_reach(u: Array, share: Array) -> float:
    """With much more than the noise, a single outlier would carry off its whole leaf."""
    return min(schedule.FIRST_REACH, schedule.FIRST_REACH_RESIDUALS * 2 * median(np.abs(u), share))


def _max_pull(rules: TreeRules) -> float:
    """A tree that lacks a far group's column spreads the group's pull over all the other rows.

    The more rows a leaf needs, the more curvature a group must carry, and the more pull it needs.
    At a lower rate, more trees share the harm, and more of it averages out.
    """
    if rules.column_share == 1:
        return math.inf
    return schedule.MAX_PULL * math.sqrt(max(rules.leaf_rows, 1) / (rules.rate or 1))


def _residuals(sample: Sample, target: Target, floors: Floors) -> Array:
    table = np.empty((3, len(sample.y)), np.float32)
    listing(target.residual)(sample.y, sample.p, floors, table)
    return table


def _floors(
    sample: Sample, share: Array, loss: Loss, this: schedule.Round, may_part_rows: bool
) -> tuple[Floors, Floors]:
    """Return floors that only prevent 0 / 0, and those of this round.

    A forecast that is smaller than its own error says nothing of the row's size. So the floors
    follow the median error of the tenth of the rows that have the smallest levels, or of
    those below a divide if that is less. That error is in the labels' units, in which trees add
    up: under log1p it is a level's own near zero, and nothing beside a large level.
    """
    actual, forecast = sample.y - loss.target.zero, sample.p - loss.target.zero
    size, error = np.abs(actual).astype(np.float32), np.abs(forecast - actual).astype(np.float32)
    floor = median(error, share * (size <= 1.001 * quantile(size, share, 0.1)))
    multiple = this.kind.size_floor
    if may_part_rows and (divide := find_divide(ranked(size, sample))) < math.inf:
        # These errors are a way still to go, and under a higher floor they would pass for noise.
        floor, multiple = min(floor, median(error, share * (size < divide))), 1.0
    floor = max(
        floor,
        _SIZE_RANGE * quantile(np.abs(forecast).astype(np.float32), share, 0.5),
        _SIZE_RANGE**2 * float(share @ error),
        1e-30,
    )
    exact = Floors(loss.target.zero, loss.epsilon / 2, label=1e-6 * floor, size=floor)
    label, size_floor = max(multiple * this.label_floor, 1e-6) * floor, multiple * floor
    return in_float32(exact), in_float32(exact._replace(label=label, size=size_floor))


class _Means(NamedTuple):
    """Over the sample, before scaling."""

    gradient: float  # in absolute value
    gain: float
    curvature: float
    inverse_curvature: float


def _factor(means: _Means, total_weight: float, rows: float, fit: Fit) -> float:
    """Return what multiplies both gradient and curvature, which leaves the step as it is."""
    rules = fit.rules
    # Nearly every row counts for 1 or more, as under a built-in loss.
    factor = means.inverse_curvature
    if means.gain:  # no penalty weighs more than under MAE, whose gradients are all 1
        least_gain = 1.0 if rules.min_gain else rules.gain_floor
        factor = max(factor, least_gain / means.gain, bool(rules.l1) / means.gradient)
    factor = min(factor, 1e20 / means.curvature)
    # Weights that sum to 1, say, would leave every leaf too light.
    factor *= max(1.0, _MIN_MEAN_WEIGHT * rows / total_weight)
    ceiling = rules.max_gradient_sum / (total_weight * means.gradient or 1e-300)
    if ceiling < factor and ceiling * means.curvature < 0.01:
        raise ValueError(f"The errors are too large for the booster's float32 gains. {RESCALE}")
    return min(factor, ceiling, rules.max_curvature_sum / (total_weight * means.curvature))
