"""Split each forecast into a baseline and a factor for each effect."""

import numpy as np

from ..._panel.history import History
from ..._support.types import Array
from ..effects.backfitting import Estimate
from ..effects.causes import SEASON, Causes
from ..features.smoothers import seasonal_indices

BASELINE = "baseline"
_SMALLEST_INDEX = 0.05


def factors_of(
    if_open: Array, estimate: Estimate, ahead: Array, adjusted: History, causes: Causes
) -> dict[str, Array]:
    """`if_open` are the forecasts were nothing closed, and `ahead` their places in `adjusted`."""
    is_additive, nothing = estimate.is_additive[ahead], np.zeros(ahead.shape)
    parts = {n: estimate.parts[n][ahead] if n in estimate.parts else nothing for n in causes.names}
    if SEASON in parts:  # the members forecast whatever season the effects left in
        parts[SEASON] = parts[SEASON] + np.where(
            is_additive, 0, _season_left(adjusted, causes, ahead)
        )
    factors, value = {}, if_open
    for name, part in reversed(parts.items()):
        # An amount is shown as the factor by which it changes what comes before it.
        before = np.where(
            is_additive, value - part, value * np.exp(np.where(is_additive, 0, -part))
        )
        before = np.where(before == 0, value, before)
        factor = np.divide(value, before, out=np.exp(part * ~is_additive), where=np.abs(before) > 0)
        is_closed = estimate.closed[name][ahead] if name in estimate.closed else False
        factors[name], value = np.where(is_closed, 0, factor), before
    return {BASELINE: value} | dict(reversed(factors.items()))


def _season_left(adjusted: History, causes: Causes, ahead: Array) -> Array:
    season = causes.features.season
    windows = adjusted.windows(adjusted.inputs, adjusted.last_origins(), causes.features.width)
    indices = seasonal_indices(windows, season)[0][:, np.arange(ahead.shape[1]) % season]
    return np.log(np.maximum(indices, _SMALLEST_INDEX))
