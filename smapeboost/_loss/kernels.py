"""Each score's formula for one row, and the one compiled loop that sums any of them.

A formula takes an actual, a forecast and two options. It returns a numerator and a denominator,
and a series' score is the ratio of their weighted sums. Input that is not finite must give a term
that is not finite. An argument that may be None is resolved when Numba compiles.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .._support.jit import Kernel, Output, formula, kernel, summing_kernel
from .._support.types import Array

# Beyond these labels, the level is as good as -1, or the 1 in 1 + level counts for nothing.
LOG1P_RANGE = (-30.0, 40.0)

Terms = tuple[float, float]
Formula = Callable[[float, float, Any, Any], Terms]


@formula
def _error_and_size(y: float, p: float, epsilon: float) -> tuple[float, float, float]:
    """Return p - y and |y| + |p| + epsilon, both times a factor against overflow, and that."""
    size = abs(y) + abs(p) + epsilon
    if size > 1e300:
        return p / 4 - y / 4, abs(y) / 4 + abs(p) / 4 + epsilon / 4, 0.25
    return p - y, size, 1.0


@formula
def _expm1(x: float) -> float:
    """Return exp(x) - 1 for |x| up to 40. Unlike libm's, it vectorises."""
    x /= 64
    tail = 1 / 120 + x * (1 / 720 + x * (1 / 5040 + x * (1 / 40320)))
    result = x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * tail))))
    for _ in range(6):
        result *= result + 2  # doubles the argument
    return result


@formula
def _tanh_half(r: float) -> float:
    """Return tanh(|r| / 2) within 1e-13."""
    expm1 = _expm1(min(abs(r), 40.0))
    return expm1 / (expm1 + 2) + 0 * r  # the last term turns infinity into NaN


@formula
def level_of_log1p(label: float) -> float:
    return _expm1(min(max(np.float64(label), LOG1P_RANGE[0]), LOG1P_RANGE[1]))


@formula
def _smoothed(u: float, delta: float | None) -> float:
    """Return (hypot(u, delta) - delta) / (hypot(1, delta) - delta), without the cancellation."""
    if delta is None:
        return u
    return u * u * (math.sqrt(1 + delta * delta) + delta) / (math.sqrt(u * u + delta**2) + delta)


@formula
def smape_of_levels(y: float, p: float, delta: float | None, epsilon: float) -> Terms:
    """The score runs from 0 to 1. `delta` is the smoothing on that scale."""
    error, size, _ = _error_and_size(y, p, epsilon)
    return _smoothed(abs(error) / (1.0 if size == 0 else size), delta), 1.0


@formula
def smape_of_ratios(y: float, p: float, delta: float | None, epsilon: float) -> Terms:
    return smape_of_levels(1 + y, 1 + p, delta, epsilon)


@formula
def smape_of_logs(y: float, p: float, delta: float | None, _: float) -> Terms:
    return _smoothed(_tanh_half(p - y), delta), 1.0


@formula
def smape_of_log1p(y: float, p: float, delta: float | None, epsilon: float) -> Terms:
    actual, forecast = level_of_log1p(y), level_of_log1p(p)
    error = _tanh_half(p - y) * (2 + actual + forecast)
    size = abs(actual) + abs(forecast) + epsilon
    return _smoothed(error / (1.0 if size == 0 else size), delta), 1.0


@formula
def floored_smape(y: float, p: float, floor: float, epsilon: float) -> Terms:
    error, size, _ = _error_and_size(y, p, epsilon)
    return abs(error) / max(size, floor), 1.0


@formula
def absolute_error(y: float, p: float, _: None, __: None) -> Terms:
    return abs(p - y), 1.0


@formula
def relative_error(y: float, p: float, _: None, __: None) -> Terms:
    return abs((p - y) / y), 1.0


@formula
def absolute_error_and_size(y: float, p: float, _: None, __: None) -> Terms:
    return abs(p - y), abs(y)


@formula
def error_and_actual(y: float, p: float, _: None, __: None) -> Terms:
    return p - y, y


@formula
def pinball_loss(y: float, p: float, quantile: float, _: None) -> Terms:
    return (y - p) * (quantile if y > p else quantile - 1), 1.0


@cache
def summing(terms: Formula, is_squared: bool) -> Kernel:
    """Return the loop for one formula. With `is_squared`, it sums the numerators' squares."""

    def score_sums(
        y: Array,
        p: Array,
        weight: Array | None,
        series: Array | None,
        first: Any,
        second: Any,
        sums: Output,
    ) -> None:
        """Add to each series' column: its weighted terms, and the size of its bare numerators."""
        top_sum = bottom_sum = size_sum = 0.0
        for i in range(len(y)):
            top, bottom = terms(np.float64(y[i]), np.float64(p[i]), first, second)
            size = abs(top)
            if is_squared:
                top *= top
            if weight is not None:
                w = np.float64(weight[i])
                top, bottom = (w if w >= 0 else math.nan) * top, w * bottom
            if series is None:
                top_sum, bottom_sum, size_sum = top_sum + top, bottom_sum + bottom, size_sum + size
            else:
                sums[0, series[i]] += top
                sums[1, series[i]] += bottom
                sums[2, series[i]] += size
        if series is None:
            sums[0, 0], sums[1, 0], sums[2, 0] = top_sum, bottom_sum, size_sum

    return summing_kernel(score_sums)


@kernel
def exact_derivatives(
    y: Array, p: Array, delta: float | None, epsilon: float, gradient: Output, hessian: Output
) -> bool:
    """Differentiate each row's SMAPE in percent; return whether all input was finite."""
    finite = True
    for i in range(len(y)):
        actual, forecast = np.float64(y[i]), np.float64(p[i])
        error, size, factor = _error_and_size(actual, forecast, epsilon)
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
