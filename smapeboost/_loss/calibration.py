"""Fit the objective's step to this round's errors, from a fixed-size sample of rows.

docs/maths.md explains each quantity. None of the constants is in the target's units.
"""

import math
from typing import NamedTuple

import numpy as np

from .._support.averaging import weighted_quantile
from .._support.types import Array
from .rounds import Round
from .step_kernels import training_step
from .targets import Target

SAMPLE_SIZE = 1024
RESCALE = "Rescale the labels, train on their logs with target='log', or use SMAPERegressor."

_MIN_MEAN_WEIGHT = 0.1
_MIN_MISS = 2e-6  # about the resolution of float32 labels
# Rows further below the median size than this are weighed as MAE would. Finer curvatures would
# be lost in the rounding of a histogram.
_SIZE_RANGE = 1e-5


class TreeRules(NamedTuple):
    """What the booster will do with a gradient and a curvature."""

    rate: float = 0.1
    l1: float = 0.0
    l2: float = 0.0
    min_gain: float = 0.0
    min_leaf_curvature: float = 0.0
    max_leaf: float = math.inf
    gain_floor: float = 0.0  # the library's own, whatever the settings
    max_curvature_sum: float = math.inf
    max_gradient_sum: float = math.inf
    counts_categories: bool = False  # by their share of the curvature
    samples_columns: bool = False
    needs_split: bool = False  # whether a tree with no split is dropped
    refill: float = 0.0  # where trees drop out: the step that makes up for a unit dropped


class Sample(NamedTuple):
    """Rows that stand for all: each `weight` is that of the rows it stands for."""

    y: Array
    p: Array
    weight: Array
    rows: Array

    def take(self, keep: Array) -> "Sample":
        return self if keep.all() else Sample(*(column[keep] for column in self))

    def quantile(self, values: Array, share: float = 0.5) -> float:
        return weighted_quantile(values, self.weight, share)

    def mean(self, values: Array) -> float:
        return float(self.weight @ values / self.weight.sum())


class Step(NamedTuple):
    """What `training_step` needs to know about the round. Sizes are in units of 1 / `per_unit`."""

    delta: float
    near: float  # the typical miss
    far: float
    min_pull: float
    relative: float
    per_unit: float
    pad: float  # half of epsilon
    floor: float
    label_floor: float
    gradient_scale: float
    curvature_scale: float
    min_curvature: float = 1e-30

    def scaled(self, factor: float) -> "Step":
        return self._replace(
            gradient_scale=factor * self.gradient_scale,
            curvature_scale=factor * self.curvature_scale,
        )

    def as_float32(self) -> tuple[np.float32, ...]:
        return tuple(np.array(self, dtype=np.float32))


def shape_step(
    sample: Sample,
    target: Target,
    kind: Round,
    smoothing: float | str,
    epsilon: float,
    unit: float | None = None,
) -> Step:
    """Return the step with a curvature of about 1 / miss for a row of size `unit`.

    The default `unit` is the median size.
    """
    distance = np.abs(sample.p - sample.y)
    floor, miss = 1.0, distance
    if target.zero is None:
        unit = 1.0
    else:
        size = np.abs(sample.p - target.zero) + epsilon / 2
        floor = _size_floor(sample, size, distance, kind.floor)
        median = sample.quantile(np.maximum(size, floor))
        floor = max(floor, _SIZE_RANGE * median)
        miss, unit = distance / np.maximum(size, floor), unit or median
    # Where most rows are already exact, as with counts, a quantile alone would be 0 and their
    # curvature would freeze every leaf.
    mean_miss = sample.mean(np.minimum(miss, 2))
    near = min(max(sample.quantile(miss, kind.quantile), 0.1 * mean_miss, _MIN_MISS), 2)
    own = kind.smoothing * near
    smoothing = own if isinstance(smoothing, str) else max(smoothing, own * kind.is_smooth)
    smoothing = min(max(smoothing, 1e-12), 1e3)
    near = max(near, smoothing)
    far = kind.reach * max(near, mean_miss)
    sizes = 1 / unit, epsilon / 2 / unit, floor / unit, kind.floors_labels * floor / unit
    return Step(
        smoothing / 2, near, far, kind.min_pull, kind.relative, *sizes, unit, 1 / kind.stride
    )


def _size_floor(sample: Sample, size: Array, distance: Array, errors: float) -> float:
    """A forecast that is smaller than its own error says nothing of the row's size."""
    is_small = size <= sample.quantile(size, 0.1)
    if is_small.all():
        floor = sample.quantile(distance, 0.1)
    else:
        floor = errors * min(
            sample.take(is_small).quantile(distance[is_small]), sample.quantile(size)
        )
    return max(floor, 1e-6 * sample.mean(distance), 1e-30)


def scale_step(step: Step, sample: Sample, target: Target, kind: Round, rules: TreeRules) -> Step:
    """Scale the step so that no penalty weighs more than it would under built-in MAE."""
    gradient, curvature = np.empty((2, len(sample.y)), dtype=np.float32)
    training_step(sample.y, sample.p, None, target.zero, step.as_float32(), gradient, curvature)
    pull = np.abs(gradient, dtype=np.float64)
    low_curvature = sample.quantile(curvature, kind.unit_quantile)
    # Nearly every row then counts for 1 or more, as limits on a leaf's weight expect.
    scale = 1 / low_curvature
    if mean_pull := sample.mean(pull):
        least_gain = 1.0 if rules.min_gain else rules.gain_floor
        for_gain = least_gain / sample.mean(pull * pull / curvature)
        scale = min(max(scale, for_gain, bool(rules.l1) / mean_pull), 1e20 * scale)
    # Weights that sum to 1, say, would leave every leaf too light.
    scale *= max(1.0, _MIN_MEAN_WEIGHT * sample.rows.sum() / sample.weight.sum())
    total = float(sample.weight.sum())
    ceiling = rules.max_gradient_sum / (total * mean_pull or 1e-300)
    if ceiling < scale and ceiling * sample.quantile(curvature) < 0.01:
        raise ValueError(f"The errors are too large for the booster's float32 gains. {RESCALE}")
    scale = min(scale, ceiling, rules.max_curvature_sum / (total * sample.mean(curvature)))
    return step.scaled(scale)._replace(min_curvature=1e-12 * scale * low_curvature)
