"""Forecasts that need no training. Each is a size, or zero where a sale is unlikely."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._panel.history import History
from ..._support.types import Array
from ..features.batch import Batch
from ..features.own import other_cycle
from ..features.smoothers import seasonal_indices, tail_mean
from ..features.table import FeatureSet
from .exponential import exponential_forecasts
from .guards import SHORT_RUN

LAST, SMOOTH = "last_value", "smoothing"
_LEAST_RECENT = 24  # points from which the chance of a sale is taken, in whole seasons
_EVEN_CHANCE = 0.6  # above a half, because a forecast that meets a sale still misses its size
_PLAIN_CYCLES = 2  # with no season, added so that sales in one month of two years prove little


def statistical_forecasts(tails: History, features: FeatureSet, horizon: int) -> dict[str, Array]:
    """Return each one's forecasts, a row of steps for each series."""
    ends, season = tails.last_origins(), features.season
    anchor, windows = (
        tails.anchors_at(ends)[:, None],
        tails.windows(tails.inputs, ends, features.width),
    )
    with np.errstate(all="ignore"):
        windows = windows / anchor
        growth = exponential_forecasts(windows, season, horizon)
    # A trend may run a series down, but not through a zero that it has never crossed.
    least = 0.1 * np.fmin.reduce(np.where(windows == 0, np.nan, windows), axis=1, keepdims=True)
    growth = np.where(least > 0, np.maximum(growth, least), growth)
    # Rounding to float32 drops last-digit noise, as it does in the features.
    size = anchor * np.nan_to_num(growth, nan=1).astype(np.float32)

    sold = np.where(np.isnan(windows), np.nan, windows != 0)
    chance = _chance_of_sale(sold, season)[:, None]
    indices = seasonal_indices(sold, season, uses_ends=True)[0][:, np.arange(horizon) % season]
    cycles = np.sum(sold == sold, axis=1, keepdims=True) / season
    raised = 1 + np.maximum(indices - 1, 0) * cycles / (cycles + _PLAIN_CYCLES)
    # The edges of a stock-out lower an index too, so only one that is under a half counts against.
    indices = np.where(indices < 0.5, indices, raised)
    forecasts = {
        LAST: np.where(chance <= _EVEN_CHANCE, 0, anchor).repeat(horizon, axis=1),
        SMOOTH: np.where(chance * indices <= _EVEN_CHANCE, 0, size),
    }
    batch = Batch(tails, ends.ahead(horizon), features.width, of_sizes=True)
    for name, length in features.cycles.items():
        with np.errstate(all="ignore"):
            earlier = other_cycle(batch, season, name, length, np.ones(1))[
                f"rescaled_{name}_median"
            ]
        same = np.abs(anchor) * earlier.values.reshape(size.shape).astype(np.float32)
        forecasts[f"same_time_of_{name.strip('_')}"] = np.where(
            np.isfinite(same), same, forecasts[SMOOTH]
        )
    return forecasts


def _chance_of_sale(sold: Array, season: int) -> Array:
    """Take the recent share of sales or, just after a sale, their share after earlier ones."""
    recent = tail_mean(sold, season * -(-_LEAST_RECENT // season))
    is_selling: Array = np.max(sliding_window_view(sold == 1, SHORT_RUN, axis=1), axis=2)
    after_sales = np.where(is_selling[:, :-1], sold[:, SHORT_RUN:], np.nan)
    # One more point with no sale keeps a single pair of sales from proving much.
    follows = np.nansum(after_sales, axis=1) / (np.sum(after_sales == after_sales, axis=1) + 1)
    return np.fmax(recent, np.where(is_selling[:, -1], follows, np.nan))
