"""Choose among a negative, a zero and a positive forecast for the lowest expected SMAPE."""

import numpy as np

from .._support.checks import Array
from .anchor import effective_rows

# A rarer sign cannot be told from noise, and one false alarm costs as much as one hit saves.
_MIN_ROWS = 10


def learnable_signs(y: Array, weight: Array) -> list[int]:
    """Return the signs, in order, that are common enough to forecast."""
    weights = {-1: weight[y < 0], 0: weight[y == 0], 1: weight[y > 0]}
    needed = min(_MIN_ROWS, 0.2 * effective_rows(weight))
    return [sign for sign, each in weights.items() if effective_rows(each) >= needed]


def savings(y: Array, right_forecast: Array) -> Array:
    """Return the share of 200 that each row saves by getting its own sign's forecast.

    Every other sign costs the full 200. So a classifier weighted by these savings ranks the
    signs by expected SMAPE.
    """
    size = np.abs(y) + np.abs(right_forecast)
    return 1 - np.abs(y - right_forecast) / np.where(size == 0, 1, size)


def as_probabilities(output: Array) -> Array:
    """Return a column for each sign; a booster with two classes gives only the second."""
    return np.column_stack([1 - output, output]) if output.ndim == 1 else output


def combine(forecasts: Array, probabilities: Array, decide: bool) -> Array:
    """Return the likeliest sign's forecast, or else their probability-weighted mean."""
    if decide:
        return forecasts[np.arange(len(forecasts)), probabilities.argmax(axis=1)]
    return (forecasts * probabilities).sum(axis=1)
