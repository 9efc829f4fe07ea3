"""The scale of MASE: each series' mean absolute change over one season."""

import numpy as np

from .._support.types import Array
from .kernels import absolute_error
from .scoring import Pairs, Score

MAE = Score(absolute_error, has_units=True)


def naive_errors(history: Array, series: Array | None, count: int, season: int) -> Array:
    """Return the scale of each of `count` series, or NaN for one with no change to measure.

    The series adjoin, each in time order, and -1 marks a gap. None stands for one series.
    """
    scales, pairs = np.full(count, np.nan), Pairs(history[season:], history[:-season])
    if series is not None:
        is_pair = (series[season:] == series[:-season]) & (series[season:] >= 0)
        columns = (each[is_pair] for each in (*pairs[:2], series[season:]))
        later, earlier, series = columns
        pairs = Pairs(later, earlier, None, series, range(count))
    if len(pairs.y_true):
        present, errors = pairs.scores(MAE)
        scales[present] = errors
    return scales
