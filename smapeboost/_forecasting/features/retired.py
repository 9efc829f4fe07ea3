"""Features that only the trees of formats up to 3 read."""

from collections.abc import Mapping

import numpy as np

from .batch import Batch, Features, in_anchors
from .outside import recent_span
from .smoothers import tail_mean

# Trees took this count for a date, which misled them on short series. The share replaces it.
COUNT, SHARE = "known_points", "known_share"


def responses(batch: Batch, columns: Mapping[str, int], season: int) -> Features:
    """Give y's straight line on each number, and its mean where the columns were alike.

    Effects now model the known columns.
    """
    history, which, width, span = batch.history, batch.which, batch.width, recent_span(season)
    features, distance = {}, np.zeros((len(which), width))
    for (name, count), column in zip(columns.items(), history.known.T, strict=True):
        value = column[history.index(batch.rows)]
        window = history.windows(column, batch.origins, width)
        # Two categories that differ are as far apart as two numbers can be.
        spread = (
            0
            if count
            else tail_mean((window - tail_mean(window, width)[:, None]) ** 2, width)[which, None]
        )
        gaps = (window[which] - value[:, None]) ** 2 / (spread + 1e-300)
        distance += np.nan_to_num(np.minimum(gaps, 4))
        if not count:
            mean, level = tail_mean(window, span), tail_mean(batch.x, span)
            centred = window - mean[:, None]
            slope = tail_mean(centred * (batch.x - level[:, None]), span) / tail_mean(
                centred**2, span
            )
            features[f"future.{name}.fit"] = level[which] + slope[which] * (value - mean[which])
    back, x = np.arange(width)[::-1], batch.x[which]
    strides = {"alike": (1, 0.95)} | ({"season_alike": (season, 0.8)} if season > 1 else {})
    for name, (stride, decay) in strides.items():
        is_used = ((back + batch.step[:, None]) % stride == 0) & (back < 70 * stride) & (x == x)
        weight = is_used * decay ** (back // stride) * np.exp(-3 * distance)
        features[name] = np.nansum(weight * x, axis=1) / weight.sum(axis=1)
    return in_anchors(**features)
