"""The compiled training step, in float32, which is all that the boosters keep.

docs/maths.md derives the formula. A round's constants pass between the kernels in one array.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint32 as u32

from .._support.jit import Kernel, Output, formula, kernel, summing_formula, summing_kernel
from .._support.types import Array

# LightGBM stores an infinite label as 1e38, and float32 itself ends at 3.4e38.
LARGEST_ERROR = 1e37
GOLDEN = 0.6180339887498949
_NARROW = 0.3  # in median residuals: smoothing this narrow leaves SMAPE's optimum in place
_MIN_CURVATURE_SMOOTHING = 0.5  # narrower, and rows that are nearly exact would freeze their leaves
_NORMAL_TAILS = 0.8  # the median absolute residual over the mean, which heavier tails lower
_MIN_RESIDUAL = 1e-6  # about the resolution of float32 labels
_SIZE_RANGE = 1e-5  # finer curvatures would be lost in the rounding of a histogram

# The places in the array of constants. Sizes are in units of 1 / PER_UNIT.
ZERO, PER_UNIT, PAD, LABEL_FLOOR, SIZE_FLOOR, IS_RELATIVE, MIN_SLOPE, RMS_SHARE, LIGHT_SHARE = (
    range(9)
)
DELTA, CURVATURE_DELTA, SHIFT = range(9, 12)
GRADIENT_SCALE, CURVATURE_SCALE, MIN_CURVATURE, JITTER, CONSTANTS = range(12, 17)


@formula
def _level_residual(y: float, p: float, c: Array) -> tuple[f32, f32, f32]:
    """Return u = (p - y) / (|p| + |y|), the error for each unit of u, and the forecast's size."""
    actual = abs(f32(y) - c[ZERO]) * c[PER_UNIT] + c[PAD]
    forecast = abs(f32(p) - c[ZERO]) * c[PER_UNIT] + c[PAD]
    total = max(actual, c[LABEL_FLOOR]) + max(forecast, c[LABEL_FLOOR])
    return f32(p - y) * c[PER_UNIT] / total, total, max(forecast, c[SIZE_FLOOR])


@formula
def _log_residual(y: float, p: float, c: Array) -> tuple[f32, f32, f32]:
    """Here u = tanh(error / 2), by its [7/6] Padé approximant: within 2e-6 up to 3."""
    error = f32(p - y)
    x2 = min(error * error * f32(0.25), f32(9))
    numerator = f32(135135) + x2 * (f32(17325) + x2 * (f32(378) + x2))
    denominator = f32(135135) + x2 * (f32(62370) + x2 * (f32(3150) + x2 * f32(28)))
    span = max(abs(error) * f32(1 / 3), f32(2)) * (denominator / numerator)
    return error / span, span, f32(1)


@formula
def _slope(u: f32, c: Array) -> f32:
    return max(f32(1) - u * u, c[MIN_SLOPE])


@formula
def _derivatives(u: f32, span: f32, size: f32, c: Array) -> tuple[f32, f32]:
    """Return smoothed SMAPE's gradient, and the curvature of reweighted least squares."""
    if c[IS_RELATIVE]:
        weight = _slope(u, c) / size
    else:  # a far row asks for less than its whole error, and so keeps more curvature
        weight, size = _slope(u, c) * math.sqrt(size), f32(2) * size
        span = f32(math.sqrt(span * size))
    v = u - c[SHIFT]
    gradient = weight * v / math.sqrt(v * v + c[DELTA] * c[DELTA])
    return gradient, weight / (span * math.sqrt(v * v + c[CURVATURE_DELTA] * c[CURVATURE_DELTA]))


@formula
def _uniform(row: int, seed: u32) -> f32:
    """Hash a row's number to a value from -1 to 1."""
    bits = u32(u32(u32(row) * u32(0x9E3779B1)) + seed)
    bits = u32(u32(bits ^ (bits >> u32(16))) * u32(0x85EBCA6B))
    bits = u32(u32(bits ^ (bits >> u32(13))) * u32(0xC2B2AE35))
    return f32(np.int32(bits)) * f32(2.0**-31)


def _filling(residual: Callable[..., tuple[f32, f32, f32]]) -> Kernel:
    def fill_step(
        y: Array,
        p: Array,
        weight: Array | None,
        c: Array,
        seed: int,
        gradient: Output,
        curvature: Output,
    ) -> bool:
        """Fill in the gradient and positive curvature; return whether all input was valid."""
        # As integers, the bits of NaN and of negatives are larger than those of any finite size.
        # One integer maximum thus does every check, in a quarter of the instructions.
        largest_bits = u32(0)
        for i in range(len(y)):
            u, span, size = residual(y[i], p[i], c)
            g, h = _derivatives(u, span, size, c)
            w = f32(1) + c[JITTER] * _uniform(i, u32(seed))
            if weight is not None:
                w = w * f32(weight[i]) + f32(0)  # -0 + 0 is 0
                largest_bits = max(largest_bits, f32(w).view(u32))
            g, h = w * c[GRADIENT_SCALE] * g, w * max(c[CURVATURE_SCALE] * h, c[MIN_CURVATURE])
            largest_bits = max(largest_bits, f32(abs(f32(p[i] - y[i])) + abs(g) + h).view(u32))
            gradient[i], curvature[i] = g, h
        return largest_bits < f32(LARGEST_ERROR).view(u32)  # type: ignore[return-value]

    return kernel(fill_step)


def _measuring(residual: Callable[..., tuple[f32, f32, f32]]) -> Kernel:
    def measure_step(
        sample: Array, smoothing: float, tail_power: float, delta: float, c: Output, work: Output
    ) -> tuple[float, float, float, float]:
        """Set the smoothing from the sample's residuals, unless `delta` gives it.

        Returns a low curvature, and the mean gradient size, gain and curvature.
        """
        n = len(sample)
        u, span, size, weight, spare = work[0], work[1], work[2], work[3], work[4]
        per_weight, mean, square = 1 / _total_weight(sample), f32(0), f32(0)
        for i in range(n):
            u[i], span[i], size[i] = residual(sample[i, 0], sample[i, 1], c)
            spare[i], weight[i] = abs(u[i]), sample[i, 2] * per_weight
            mean, square = mean + weight[i] * spare[i], square + weight[i] * u[i] * u[i]
        # Where most rows are already exact, as with counts, the median alone would be 0.
        typical = max(_quantile(spare, weight, f32(0.5)), f32(0.1) * mean, f32(_MIN_RESIDUAL))
        # A small group that is far off must not fall outside the smoothing once the rest is fitted.
        typical = max(typical, c[RMS_SHARE] * math.sqrt(square))
        if typical < _NORMAL_TAILS * mean:
            smoothing *= float(typical / (_NORMAL_TAILS * mean)) ** tail_power
        c[DELTA] = smoothing * typical if delta != delta else delta
        c[CURVATURE_DELTA] = max(c[DELTA], f32(_MIN_CURVATURE_SMOOTHING) * typical)
        if delta != delta and smoothing > _NARROW:
            # Wide smoothing moves the optimum of skewed noise towards its mean. This undoes that.
            c[SHIFT] = _centre(u, weight, c[DELTA], c) - _centre(
                u, weight, f32(_NARROW) * typical, c
            )
        inverse = curvature = gradient = gain = f32(0)
        for i in range(n):
            g, h = _derivatives(u[i], span[i], size[i], c)
            inverse, gradient = inverse + weight[i] / h, gradient + weight[i] * abs(g)
            curvature, gain = curvature + weight[i] * h, gain + weight[i] * g * (g / h)
            spare[i] = h
        low = _quantile(spare, weight, c[LIGHT_SHARE]) if c[LIGHT_SHARE] else f32(1) / inverse
        return float(low), float(gradient), float(gain), float(curvature)

    return summing_kernel(measure_step)


@summing_formula
def _total_weight(sample: Array) -> float:
    total = 0.0
    for i in range(len(sample)):
        total += sample[i, 2]
    return total


@summing_formula
def _quantile(values: Array, weight: Array, target: f32) -> f32:
    """Return the least of values >= 0 up to which the weights reach `target`, within 0.1%.

    Floats order as their bits do, so this bisects on those. It vectorises, as no sort does.
    """
    bits = np.int32(0)
    for place in range(30, 12, -1):
        trial = np.int32(bits | (1 << place))
        limit, below = np.int32(trial).view(f32), f32(0)
        for i in range(len(values)):
            below += weight[i] * f32(values[i] < limit)
        bits = trial if below < target * f32(0.9999) else bits
    return np.int32(bits).view(f32)


@summing_formula
def _centre(u: Array, weight: Array, delta: f32, c: Array) -> f32:
    """Approach the shift of the residuals that minimises SMAPE at this smoothing."""
    centre = f32(0)
    for _ in range(4):
        total = total_weight = f32(0)
        for i in range(len(u)):
            w = weight[i] * _slope(u[i], c) / math.sqrt((u[i] - centre) ** 2 + delta * delta)
            total, total_weight = total + w * u[i], total_weight + w
        centre = total / total_weight
    return centre


@kernel
def _level_sizes(sample: Array, zero: float, pad: float, work: Output) -> tuple[float, float]:
    """Return the forecasts' median size, and the median error of the smallest tenth of them.

    A forecast that is smaller than its own error says nothing of the row's size.
    """
    size, error, weight = work[0], work[1], work[2]
    per_weight, mean_error = 1 / _total_weight(sample), 0.0
    for i in range(len(sample)):
        size[i], error[i] = abs(sample[i, 1] - zero) + pad, abs(sample[i, 1] - sample[i, 0])
        weight[i] = sample[i, 2] * per_weight
        mean_error += weight[i] * error[i]
    median, small = _quantile(size, weight, f32(0.5)), 1.001 * _quantile(size, weight, f32(0.1))
    share = 0.0
    for i in range(len(sample)):
        weight[i] = weight[i] if size[i] <= small else 0
        share += weight[i]
    floor = float(_quantile(error, weight, f32(share / 2)))
    floor = max(max(floor, _SIZE_RANGE * median), max(1e-6 * mean_error, 1e-30))  # type: ignore[assignment]
    return max(float(median), floor), floor


def _log_sizes(sample: Array, zero: float, pad: float, work: Array) -> tuple[float, float]:
    return 1.0, 1.0


class StepKernels(NamedTuple):
    sizes: Callable[[Array, float, float, Array], tuple[float, float]]
    measure: Kernel
    fill: Kernel


ON_LEVELS = StepKernels(_level_sizes, _measuring(_level_residual), _filling(_level_residual))
ON_LOGS = StepKernels(_log_sizes, _measuring(_log_residual), _filling(_log_residual))
