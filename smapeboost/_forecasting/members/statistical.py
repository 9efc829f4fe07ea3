"""Forecasts that need no training."""

import numpy as np

from ..._support.types import Array
from ..features.table import ANCHOR
from .exponential import exponential_forecasts
from .strategies import Origins

LAST, SMOOTH = "last_value", "smoothing"


def statistical_forecasts(origins: Origins) -> dict[str, Array]:
    """Return each one's forecasts, a row of steps for each origin."""
    features, shape = origins.features, (len(origins.tails.starts), origins.horizon)
    is_seasonal = features.season > 1

    def column(name: str) -> Array:
        return origins.table[name].to_numpy().reshape(shape)

    tails, ends = origins.tails, origins.tails.last_origins()
    anchor = tails.anchors_at(ends)[:, None].repeat(shape[1], axis=1)
    windows = tails.windows(tails.inputs, ends, features.width)
    # A trend may run a series down, but not through a zero that it has never crossed.
    is_one_signed = ~(windows * anchor[:, :1] < 0).any(axis=1, keepdims=True)
    floor = 0.1 * np.fmin.reduce(
        np.where(windows == 0, np.nan, np.abs(windows)), axis=1, keepdims=True
    )

    def checked(forecast: Array, fallback: Array) -> Array:
        has_crossed = is_one_signed & (forecast * np.sign(anchor) < floor) & (forecast != 0)
        return np.where(
            has_crossed, np.sign(anchor) * floor, np.where(np.isnan(forecast), fallback, forecast)
        )

    def feature(name: str, fallback: Array) -> Array:
        return checked(
            column(name) * (1 if features.in_own_units else np.abs(column(ANCHOR))), fallback
        )

    is_mostly_zero = column("season_zero_share" if is_seasonal else "recent_zero_share") >= 0.5
    with np.errstate(all="ignore"):
        growth = exponential_forecasts(windows / anchor[:, :1], features.season, shape[1])
        smooth = anchor * growth.astype(np.float32)  # drops last-digit noise, as the features do
    smooth = np.where(is_mostly_zero, 0, checked(smooth, anchor))
    forecasts = {
        LAST: np.where(column("recent_zero_share") >= 0.5, 0, anchor),  # flat: it has no season
        SMOOTH: smooth,
        "recent_median": np.where(is_mostly_zero, 0, feature("non_zero_median", anchor)),
    }
    if is_seasonal:
        forecasts["seasonal_naive"] = feature("season1", smooth)
        forecasts["seasonal_median"] = feature("season_median", smooth)
    for name in features.cycles:
        forecasts[f"same_time_of_{name.strip('_')}"] = feature(f"rescaled_{name}_median", smooth)
    if features.future_cols:
        alike = feature("season_alike" if is_seasonal else "alike", smooth)
        forecasts["alike"] = np.where(
            np.abs(alike) <= np.fmax(floor, 0.02 * np.abs(anchor)), 0, alike
        )
    return {name: np.where(anchor == 0, 0, forecast) for name, forecast in forecasts.items()}
