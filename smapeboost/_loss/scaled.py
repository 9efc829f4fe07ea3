"""The scale of MASE: each series' mean absolute change over one season."""

from typing import NamedTuple

import numpy as np

from .._support.averaging import Rows
from .._support.types import Array


class NaiveErrors(NamedTuple):
    series: Array  # those that have a change to measure
    means: Array  # in multiples of `unit`, which keeps the largest floats from overflowing
    unit: float


def naive_errors(history: Array, series: Array, season: int) -> NaiveErrors | None:
    """Take series that adjoin, each in time order, with NaN for gaps."""
    later = np.arange(season, len(history))
    is_known = ~np.isnan(history[later]) & ~np.isnan(history[later - season])
    later = later[is_known & (series[later] == series[later - season])]
    if len(later) == 0:
        return None
    rows = Rows(history[later], history[later - season], None, series[later])
    errors, unit = rows.errors()
    assert rows.labels is not None
    return NaiveErrors(rows.labels, rows.means(np.abs(errors)), unit)
