"""An ordinary round: smoothed SMAPE's gradient and a positive curvature, scaled for the booster."""

import math
from typing import NamedTuple

import numpy as np

from .._support.types import Array
from . import schedule
from . import step_kernels as at
from .fit import Fit
from .sample import Sample
from .targets import Target

RESCALE = "Rescale the labels, train on their logs with target='log', or use SMAPERegressor."
_MIN_MEAN_WEIGHT = 0.1
_CURVATURE_RANGE = 1e-9


class Loss(NamedTuple):
    target: Target
    smoothing: float | None  # None follows the schedule
    epsilon: float


class Step(NamedTuple):
    """One round's constants, for one output."""

    target: Target
    constants: Array
    seed: int
    gain: float  # the mean of gradient ** 2 / curvature

    def with_gain(self, gain: float) -> "Step":
        constants = self.constants.copy()
        constants[at.GRADIENT_SCALE : at.MIN_CURVATURE + 1] *= min(gain / (self.gain or gain), 1e20)
        return self._replace(constants=constants, gain=gain)

    def fill(self, y: Array, p: Array, weight: Array | None, *outputs: Array) -> bool:
        return self.target.step.fill(y, p, weight, self.constants, self.seed, *outputs)


def plan_step(sample: Sample, loss: Loss, fit: Fit) -> Step:
    rules, (target, smoothing, epsilon) = fit.rules, loss
    weight, rows = float(sample.weight.sum()), float(sample.table[:, 3].sum())
    this = schedule.round_at(fit.round, rules.rate, rows)
    kind, work = this.kind, np.empty((5, len(sample.table)), np.float32)
    unit, floor = target.step.sizes(sample.table, target.zero, epsilon / 2, work)
    if fit.isolated_size is not None:  # a unit from its own rows would weigh each shard wrongly
        unit = (target.has_units and fit.isolated_size) or 1.0
    floor /= unit
    sizes = epsilon / 2 / unit, max(this.label_floor, 1e-6) * floor, kind.size_floor * floor
    c = np.zeros(at.CONSTANTS, np.float32)
    c[: at.IS_RELATIVE] = target.zero, 1 / unit, *sizes
    light_share = kind.light_share * (rules.min_leaf_curvature > 1)
    c[at.IS_RELATIVE : at.DELTA] = kind.is_relative, kind.min_slope, kind.rms_share, light_share
    delta = math.nan if smoothing is None else min(max(smoothing / 2, 1e-12), 1e3)
    low, gradient, gain, curvature = target.step.measure(
        sample.table, this.smoothing, this.tail_power, delta, c, work
    )
    reach = unit * this.step_size
    gradient, gain = gradient * reach, gain * reach * reach
    scale = 1.0
    if fit.isolated_size is None:
        # Nearly every row counts for 1 or more, as under a built-in loss, and no penalty weighs
        # more than under MAE. Weights that sum to 1, say, would leave every leaf too light.
        least_gain = 1.0 if rules.min_gain else rules.gain_floor
        wanted = max(least_gain / gain, bool(rules.l1) / gradient) if gain else 0.0
        scale = min(max(1 / max(low, _CURVATURE_RANGE * curvature), wanted), 1e20 / curvature)
        scale *= max(1.0, _MIN_MEAN_WEIGHT * rows / weight)
        ceiling = rules.max_gradient_sum / (weight * gradient or 1e-300)
        if ceiling < scale and ceiling * curvature < 0.01:
            raise ValueError(f"The errors are too large for the booster's float32 gains. {RESCALE}")
        scale = min(scale, ceiling, rules.max_curvature_sum / (weight * curvature))
    jitter = schedule.JITTER * fit.is_random
    c[at.GRADIENT_SCALE :] = scale * reach, scale, _CURVATURE_RANGE * scale * curvature, jitter
    seed = (fit.round * 0x632BE5AB + rules.seed * 0x2545F491) % 2**32
    return Step(target, c, seed, scale * gain)
