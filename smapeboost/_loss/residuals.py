"""For each kind of label, a row's residual in SMAPE's terms. All are float32, like the boosters.

Each function takes the error p - y as well, which may be finer than float32 could tell from the
two. It returns three numbers:

- u = (p - y) / (|p| + |y|) of the levels, from -1 to 1;
- the span, which is the error in the labels' units for each unit of u;
- the size, which is the change of the prediction that would double the level at today's slope.
"""

from collections.abc import Callable
from typing import NamedTuple

from .._support.jit import f32, formula
from .kernels import level_of_log1p


class Floors(NamedTuple):
    """What keeps levels near zero from counting as tiny."""

    zero: float  # the label of a level of zero
    pad: float  # half of epsilon
    label: float  # the least size of a level within u
    size: float  # the least size of a forecast when rows are weighed against each other


Residual = Callable[[float, float, float, Floors], tuple[float, float, float]]


@formula
def _span_and_size(y: float, p: float, floors: Floors) -> tuple[float, float]:
    actual, forecast = abs(y) + floors.pad, abs(p) + floors.pad
    return max(actual, floors.label) + max(forecast, floors.label), max(forecast, floors.size)


@formula
def of_levels(error: float, y: float, p: float, floors: Floors) -> tuple[float, float, float]:
    span, size = _span_and_size(y - floors.zero, p - floors.zero, floors)
    return error / span, span, size


@formula
def of_logs(error: float, y: float, p: float, floors: Floors) -> tuple[float, float, float]:
    """Here u = tanh(error / 2), by its [7/6] Padé approximant: within 2e-6 up to 3."""
    x2 = min(error * error * f32(0.25), f32(9))
    numerator = f32(135135) + x2 * (f32(17325) + x2 * (f32(378) + x2))
    denominator = f32(135135) + x2 * (f32(62370) + x2 * (f32(3150) + x2 * f32(28)))
    span = max(abs(error) * f32(1 / 3), f32(2)) * (denominator / numerator)
    return error / span, span, f32(1)


@formula
def of_log1p(error: float, y: float, p: float, floors: Floors) -> tuple[float, float, float]:
    """These are the logs of 1 + level, so u is theirs with the levels' own denominator."""
    actual, forecast = level_of_log1p(y), level_of_log1p(p)
    span, size = _span_and_size(f32(actual), f32(forecast), floors)
    span = of_logs(error, y, p, floors)[1] * span / f32(2 + actual + forecast)
    return error / span, span, size / f32(1 + forecast)
