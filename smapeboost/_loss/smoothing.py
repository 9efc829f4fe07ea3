"""How widely a round smooths SMAPE, and the shift that keeps its optimum in place."""

import math
from typing import NamedTuple

import numpy as np

from .._support.jit import f32, summing_kernel
from .._support.types import Array
from .sample import quantile
from .schedule import Round

NARROW = 0.3  # in typical residuals: smoothing this narrow leaves SMAPE's optimum where it is
_MIN_CURVATURE_WIDTH = 0.5  # narrower, and rows that are nearly exact would freeze their leaves
_HEAVY_TAILS = 0.5  # the median absolute residual over the mean, which is 0.85 under normal noise
_QUARTILES_IN_A_MEDIAN = 2.2  # of the absolute residuals, under normal noise
_MIN_RESIDUAL = 1e-6  # about the resolution of float32 labels


class Smoothing(NamedTuple):
    delta: float
    curvature_delta: float
    shift: float
    noise: float


def smoothing_of(
    u: Array, exact_u: Array, share: Array, this: Round, given: float | None
) -> Smoothing:
    """Measure it on the sample's residuals, with and without floors, unless it is `given`."""
    sizes = np.abs(u)
    mean = float(share @ sizes)
    # Where most rows are already exact, as with counts, the median alone would be 0.
    least = max(0.1 * mean, _MIN_RESIDUAL)
    typical = max(quantile(sizes, share, 0.5), least)
    # Where half of the rows are a group that is still far off, the median is no measure of noise.
    noise = min(typical, max(_QUARTILES_IN_A_MEDIAN * quantile(sizes, share, 0.25), least))
    # Under a sharp peak and heavy tails, the rows of the peak can place a leaf exactly.
    sharpness = max(_HEAVY_TAILS * mean / typical, 1) ** 2
    shift = 0.0
    if given is not None:
        delta = min(max(given / 2, 1e-12), 1e3)
    elif (delta := typical * this.width / sharpness) > NARROW * typical:
        # Wide smoothing moves the optimum of skewed noise towards its mean. This undoes that.
        wide = _optimum(u, share, delta, this.kind.min_slope)
        shift = this.shift_share * (wide - _optimum(exact_u, share, NARROW * typical, 1e-6))
    return Smoothing(delta, max(delta, _MIN_CURVATURE_WIDTH * typical), shift, noise)


@summing_kernel
def _optimum(u: Array, share: Array, delta: float, min_slope: float) -> float:
    """Approach the constant u that minimises the smoothed SMAPE, by reweighted means."""
    centre = f32(0)
    for _ in range(4):
        total = total_weight = f32(0)
        for i in range(len(u)):
            slope, v = max(f32(1) - u[i] * u[i], f32(min_slope)), u[i] - centre
            weight = share[i] * slope / math.sqrt(v * v + f32(delta * delta))
            total, total_weight = total + weight * u[i], total_weight + weight
        centre = total / total_weight
    return centre
