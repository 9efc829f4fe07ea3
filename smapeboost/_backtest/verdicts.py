"""Is one method better than another? An interval for the difference, and a word for it.

Series that live through the same days share their luck, so windows are the units of evidence.
Series are units too, where a few of them make the whole difference. The wider interval counts.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from .._support.averaging import standard_error
from .._support.types import Array

_CONFIDENCE = 0.95
_MIN_SERIES = 5
_ROUNDING = 1e-6  # differences this small are no evidence, however consistent


class Verdict(NamedTuple):
    difference: float
    low: float
    high: float
    verdict: str


def judge(differences: Array, series: Array, window: Array) -> Verdict:
    """`differences` are each forecast's score less the other method's."""
    mean = float(differences.mean())
    by_window = _half_width(differences, window, fewest=2)
    by_series = _half_width(differences, series, fewest=_MIN_SERIES)
    if math.isnan(by_window):
        word = "tie" if np.abs(differences).max() < _ROUNDING else "too few windows"
        return Verdict(mean, math.nan, math.nan, word)
    half = float(np.fmax(by_window, by_series))
    if abs(mean) > half + _ROUNDING:
        word = "better" if mean < 0 else "worse"
    else:  # the series, or else a narrower interval, may hint at what the windows cannot confirm
        hint = half / 2 if math.isnan(by_series) else by_series
        word = "too few windows" if abs(mean) > hint + _ROUNDING else "tie"
    return Verdict(mean, mean - half, mean + half, word)


def _half_width(differences: Array, group: Array, fewest: int) -> float:
    """Return that of a t interval for the mean."""
    if (groups := len(np.unique(group))) < fewest:
        return math.nan
    return float(stdtrit(groups - 1, (1 + _CONFIDENCE) / 2)) * standard_error(differences, group)
