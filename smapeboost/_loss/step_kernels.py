"""One row's gradient and curvature, and the compiled loops that apply that formula.

docs/maths.md derives it. `step.py` measures the constants that it takes.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import uint32 as u32

from .._support.jit import Kernel, Output, f32, formula, kernel, summing_kernel
from .._support.types import Array
from .residuals import Floors, Residual
from .sample import LARGEST_ERROR

_MIN_CURVATURE = 1e-9  # anything finer would be lost in the rounding of a histogram


class Shape(NamedTuple):
    """The loss of one round."""

    is_even: float  # 1 in an even round, and 0 in a relative one
    unit: float  # the size of a row that has a curvature of 1
    min_slope: float
    least_reach: float  # in sizes
    max_pull: float  # the largest gradient that a reach may give
    delta: float  # the smoothing of the gradient, in u
    curvature_delta: float
    shift: float  # of u
    noise: float  # the size of u that is left to SMAPE's own gradient
    divide: float  # the size under which a far-small group lies, or inf
    sway: float  # what the rows above it add to their request, in sizes
    boost: float  # multiplies their smallness
    top_divide: float  # the highest one
    top_boost: float  # takes the place of the boost above it


class Scale(NamedTuple):
    """What fits the step to the booster."""

    gradient: float
    curvature: float
    jitter: float  # each row's random weight is uniform within this distance of 1


@formula
def _derivatives(
    u: float, span: float, size: float, reach: float, least_curvature: float, shape: Shape
) -> tuple[float, float]:
    """Return a row's gradient, in the labels' units, and its positive curvature."""
    v = u - shape.shift
    smoothed = math.sqrt(v * v + shape.curvature_delta * shape.curvature_delta)
    # The row asks for its whole error, unless it is nearly exact under a narrow smoothing.
    request = v * span * (smoothed / math.sqrt(v * v + shape.delta * shape.delta))
    # That times this weight is the smoothed SMAPE's gradient: 1 for an exact row, less when far.
    slope = max(f32(1) - u * u, shape.min_slope)
    weight = slope * shape.curvature_delta / smoothed * (f32(2) * size / span)
    sway = shape.sway * size if size > shape.divide else f32(0)
    boost = shape.boost if size > shape.divide else f32(1)
    boost = shape.top_boost if size > shape.top_divide else boost
    smallness = boost * shape.unit / size
    if shape.is_even:
        curvature = max(smallness, least_curvature)
        # A row that the trees follow may ask for more than SMAPE's gradient, up to its reach.
        beyond_noise = (math.copysign(f32(1), v) * u - shape.noise) * span
        trusted = min(beyond_noise, max(reach, shape.least_reach * size))
        pull = max(weight * smallness * abs(request), min(curvature * trusted, shape.max_pull))
        gradient = math.copysign(pull, request) + smallness * sway
    else:
        curvature = weight * smallness * smallness
        gradient = curvature * (request + sway)
    return gradient, max(curvature, f32(_MIN_CURVATURE))


@formula
def _uniform(row: int, seed: u32) -> float:
    """Hash a row's number to a value from -1 to 1."""
    bits = u32(u32(u32(row) * u32(0x9E3779B1)) + seed)
    bits = u32(u32(bits ^ (bits >> u32(16))) * u32(0x85EBCA6B))
    bits = u32(u32(bits ^ (bits >> u32(13))) * u32(0xC2B2AE35))
    return f32(np.int32(bits)) * f32(2.0**-31)


@cache
def filling(residual: Residual) -> Kernel:
    """Return the loop over all rows, for one kind of label."""

    def fill_step(
        y: Array,
        p: Array,
        weight: Array | None,
        reach: Array | None,
        least_curvature: Array | None,
        floors: Floors,
        shape: Shape,
        scale: Scale,
        seed: int,
        gradient: Output,
        curvature: Output,
    ) -> bool:
        """Fill in the gradient and curvature; return whether all input was valid."""
        # One float64 in the main loop would halve its vectors, so the outputs lend it their space.
        for i in range(len(y)):
            gradient[i], curvature[i] = p[i] - y[i], p[i]
        # As integers, the bits of NaN and of negatives are larger than those of any finite size.
        # One integer maximum thus does every check, in a quarter of the instructions.
        largest_bits = u32(0)
        for i in range(len(y)):
            error = gradient[i]
            u, span, size = residual(error, f32(y[i]), curvature[i], floors)
            own_reach = f32(0) if reach is None else reach[i]
            least = f32(0) if least_curvature is None else least_curvature[i]
            g, h = _derivatives(u, span, size, own_reach, least, shape)
            w = f32(1) + scale.jitter * _uniform(i, u32(seed))
            if weight is not None:
                w = w * f32(weight[i]) + f32(0)  # -0 + 0 is 0
                largest_bits = max(largest_bits, f32(w).view(u32))
            g, h = w * scale.gradient * g, w * scale.curvature * h
            largest_bits = max(largest_bits, f32(abs(error) + abs(g) + h).view(u32))
            gradient[i], curvature[i] = g, h
        return largest_bits < f32(LARGEST_ERROR).view(u32)

    return kernel(fill_step)


@cache
def listing(residual: Residual) -> Kernel:
    """Return the loop that writes each sampled row's u, span and size into three rows."""

    def list_residuals(y: Array, p: Array, floors: Floors, table: Output) -> None:
        for i in range(len(y)):
            row = residual(f32(p[i] - y[i]), f32(y[i]), f32(p[i]), floors)
            table[0, i], table[1, i], table[2, i] = row

    return kernel(list_residuals)


@summing_kernel
def mean_derivatives(table: Array, share: Array, shape: Shape) -> tuple[float, float, float, float]:
    """Return the means of |gradient| and gain, both in units, of curvature and of its inverse."""
    gradient = gain = curvature = inverse = f32(0)
    for i in range(len(share)):
        g, h = _derivatives(table[0, i], table[1, i], table[2, i], f32(0), f32(0), shape)
        g = abs(g) / shape.unit
        gradient, gain = gradient + share[i] * g, gain + share[i] * g * (g / h)
        curvature, inverse = curvature + share[i] * h, inverse + share[i] / h
    return gradient, gain, curvature, inverse
