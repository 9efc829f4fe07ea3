"""Forecasts that need no model, and the scale that MASE takes from one."""

import numpy as np

from .._panel.history import History
from .._support.checks import Array


def naive_forecast(method: str, history: History, horizon: int, season: int) -> Array:
    """Forecast `history.future(horizon)`. A missing value gives way to the last known one."""
    rows = history.future(horizon)
    if method == "zeros":
        return np.zeros(len(rows.step))
    start = history.starts[rows.series]
    index = np.arange(len(history.values))
    known = np.maximum.accumulate(np.where(np.isnan(history.values), -1, index))[
        start + rows.origin
    ]
    last = np.where(known >= start, history.values[known], 0.0)
    if method == "last_value":
        return last
    position = rows.origin - (-rows.step % season)
    value = history.values[start + np.maximum(position, 0)]
    return np.where((position < 0) | np.isnan(value), last, value)


def seasonal_naive_error(history: History, season: int) -> Array:
    """Return each series' mean absolute change over one season; NaN where it has none."""
    spans = np.diff(history.starts, append=len(history.values))
    series = np.repeat(np.arange(len(spans)), spans)
    position = np.arange(len(series)) - history.starts[series]
    later = np.flatnonzero((position >= season) & (position < history.lengths[series]))
    changes = np.abs(history.values[later] - history.values[later - season])
    known = ~np.isnan(changes)
    totals = np.bincount(series[later[known]], changes[known], len(spans))
    counts = np.bincount(series[later[known]], minlength=len(spans))
    return totals / np.where(counts, counts, np.nan)
