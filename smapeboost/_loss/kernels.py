"""Compiled scores and derivatives. They trust their callers for shapes.

An argument that may be None is resolved when Numba compiles, so it costs no branch. `zero` is
the label that stands for a level of zero, which logs do not have. `delta` is the smoothing on
the scale of u = (p - y) / (|p| + |y|), or None for no smoothing.

The formulas stay in this file with their loops: Numba's disk cache notices a change only in
the file that defines a loop.
"""

import math

import numpy as np
from numpy import float32 as f32

from .._support.jit import formula, loop
from .._support.types import Array


@formula
def _error_and_size(y: float, p: float, zero: float, epsilon: float) -> tuple[float, float, float]:
    """Return p - y and |y| + |p| + epsilon in float64, both times a factor against overflow."""
    actual, forecast = np.float64(y) - zero, np.float64(p) - zero
    error, size = np.float64(p) - np.float64(y), abs(actual) + abs(forecast) + epsilon
    if isinstance(y, f32) and isinstance(p, f32):  # type: ignore[misc]
        return error, size, 1.0
    if size > 1e300:
        return forecast / 4 - actual / 4, abs(actual) / 4 + abs(forecast) / 4 + epsilon / 4, 0.25
    return error, size, 1.0


@formula
def _tanh_half(r: float) -> float:
    """Return tanh(|r| / 2) within 1e-13. Unlike libm's, it vectorises."""
    x = min(abs(r), 40.0) / 64
    tail = 1 / 120 + x * (1 / 720 + x * (1 / 5040 + x * (1 / 40320)))
    expm1 = x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * tail))))
    for _ in range(6):
        expm1 *= expm1 + 2  # doubles the argument
    return expm1 / (expm1 + 2) + 0 * r  # the last term turns infinity into NaN


@formula
def _score(y: float, p: float, zero: float | None, delta: float | None, epsilon: float) -> float:
    """Return one row's SMAPE from 0 to 1, or NaN where an input is not finite."""
    if zero is None:
        u = _tanh_half(np.float64(p) - np.float64(y))
    else:
        error, size, _ = _error_and_size(y, p, zero, epsilon)
        u = abs(error) / (1.0 if size == 0 else size)
    if delta is None:
        return u
    # (hypot(u, delta) - delta) / (hypot(1, delta) - delta), without the cancellation.
    return u * u * (math.sqrt(1 + delta * delta) + delta) / (math.sqrt(u * u + delta**2) + delta)


@loop
def score_sums(
    y: Array,
    p: Array,
    weight: Array | None,
    zero: float | None,
    delta: float | None,
    epsilon: float,
) -> tuple[float, float]:
    """Return the weighted sum of scores, which is NaN for bad input, and the sum of weights."""
    total = total_weight = 0.0
    for i in range(len(y)):
        w = 1.0 if weight is None else np.float64(weight[i])
        score = _score(y[i], p[i], zero, delta, epsilon)
        total += (w if w >= 0 else math.nan) * score
        total_weight += w
    return total, total_weight


@loop
def row_scores(y: Array, p: Array, delta: float | None, epsilon: float) -> Array:
    scores = np.empty(len(y))
    for i in range(len(y)):
        scores[i] = _score(y[i], p[i], 0.0, delta, epsilon)
    return scores


@formula
def exact_derivatives(
    y: Array, p: Array, delta: float | None, epsilon: float, gradient: Array, hessian: Array
) -> bool:
    """Differentiate each row's score in percent; return whether all input was finite."""
    finite = True
    for i in range(len(y)):
        actual, forecast = np.float64(y[i]), np.float64(p[i])
        error, size, factor = _error_and_size(actual, forecast, 0.0, epsilon)
        finite &= size < math.inf
        size = 1.0 if size == 0 else size
        u = error / size
        # |p| has a kink at 0: take the side that faces the actual.
        side = np.sign(actual if forecast == 0 else forecast)
        du = (abs(actual) * factor + side * actual * factor + epsilon * factor) / size
        if delta is None:
            slope, bend = 200 * np.sign(u), 0.0
        else:
            stretch = 200 * (math.sqrt(1 + delta * delta) + delta)
            root = math.sqrt(u * u + delta * delta)
            slope, bend = stretch * u / root, stretch * (delta / root) ** 2 / root
        gradient[i] = slope * du * factor / size
        hessian[i] = (bend * du - 2 * side * slope) * du * factor / size * factor / size
    return finite
