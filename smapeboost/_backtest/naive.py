"""Forecasts that need no model. Each returns a row of steps for each origin."""

from collections.abc import Callable

import numpy as np

from .._panel.history import History, Rows
from .._support.types import Array


def zeros(history: History, origins: Rows, horizon: int, season: int) -> Array:
    return np.zeros((len(origins.series), horizon))


def last_value(history: History, origins: Rows, horizon: int, season: int) -> Array:
    """A missing value gives way to the last known one."""
    start, index = history.starts[origins.series], np.arange(len(history.values))
    known = np.maximum.accumulate(np.where(np.isnan(history.values), -1, index))[
        start + origins.origin
    ]
    return np.where(known >= start, history.values[known], np.nan)[:, None].repeat(horizon, axis=1)


def seasonal_naive(history: History, origins: Rows, horizon: int, season: int) -> Array:
    position = origins.origin[:, None] - (-np.arange(1, horizon + 1) % season)
    values = history.at(history.values, origins.series, position)
    return np.where(np.isnan(values), last_value(history, origins, horizon, season), values)


Naive = Callable[[History, Rows, int, int], Array]
NAIVE: dict[str, Naive] = {each.__name__: each for each in (last_value, seasonal_naive, zeros)}
