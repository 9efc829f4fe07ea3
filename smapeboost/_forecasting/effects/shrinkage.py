"""Estimates of effects that are shrunk by their evidence, to exactly zero where it is weak."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._panel.history import History
from ..._support.types import Array
from ..features.smoothers import known_median

_SIGMAS_SQUARED = 9.0
_PRIOR_ROWS = 4.0  # the usual noise counts as this many rows in a group's own variance
_NOISE_MEDIAN = 0.455  # of a squared standard normal
_USUAL_BEND = 0.05  # of a curve at one knot, in logs or in spreads
_FLATNESS = 0.02  # of the penalty on a curve's values, beside that on its bends
_CAUTION, _FEWEST_TOGETHER = 2.0, 6


class Means(NamedTuple):
    """For each group: a robust mean, its squared standard error, and the rows behind it."""

    mean: Array
    variance: Array
    rows: Array

    @classmethod
    def of(cls, group: Array, values: Array, noise: Array, groups: int, repeats: float) -> "Means":
        """`noise` is each value's usual variance, and `repeats` values count as one row."""

        def total(weights: Array | None) -> Array:
            return np.bincount(group, weights, groups)

        rows = np.maximum(total(None), 1)
        mean = total(values) / rows
        weight = 1 / np.maximum(np.abs(values - mean[group]) / (2 * np.sqrt(noise)), 1)
        mean = total(weight * values) / np.maximum(total(weight), 1e-300)
        count, squares = total(None) / repeats, total((values - mean[group]) ** 2) / repeats
        spread = (squares + _PRIOR_ROWS * total(noise) / rows) / (count + _PRIOR_ROWS - 1)
        return cls(mean, spread / np.maximum(count, 1e-9), count)

    def shrunk(self, owner: Array, levels: int, is_enough: Array) -> Array:
        """Return each group's effect. An owner has a group for each of up to `levels` levels.

        One is believed if it stands out alone, or as far as most of its owner's do together.
        """
        ratio = np.where(is_enough, self.mean**2 / (self.variance + 1e-300), np.nan)
        # Among many levels some stand out by chance, and the variance of few rows is itself unsure.
        needed = max(_SIGMAS_SQUARED, 2 * np.log(20 * levels))
        with np.errstate(all="ignore"):
            alone = 1 - (needed * (1 + 3 / np.maximum(self.rows, 1) ** 2) / ratio) ** 2
            ratio = np.where(self.rows >= _FEWEST_TOGETHER, ratio, np.nan)
            median = pd.Series(ratio).groupby(owner).transform("median").to_numpy()
            known = np.bincount(owner, ratio == ratio)[owner]
            together = 1 - (_CAUTION + 30 / known) * _NOISE_MEDIAN / median
        return self.mean * np.fmax(np.fmax(alone, np.where(ratio == ratio, together, 0)), 0)


def shrunk_curves(knots: Array, gram: Array, moments: Array, noise: Array) -> Array:
    """Return a smooth curve's value at each knot, from each owner's normal equations."""
    each, widths = np.eye(len(knots)), np.diff(knots)[:, None]
    bends = np.diff(np.diff(each, axis=0) * widths.mean() / widths, axis=0)
    stiffness = np.maximum(noise / _USUAL_BEND**2, 0.1)[:, None, None]
    penalty = stiffness * (bends.T @ bends + _FLATNESS * each)
    curves = np.linalg.solve(gram + penalty, moments[..., None])[..., 0]
    explained = np.sum(curves * moments, axis=1)
    return curves * np.clip(1 - _CAUTION * len(knots) * noise / (explained + 1e-150), 0, 1)[:, None]


def series_means(values: Array, series: Array, count: int, weight: Array | float = 1.0) -> Array:
    """Return each series' mean of the values that are not NaN, or 0 where it has none."""
    weight = weight * (values == values)
    totals = np.bincount(series, weight * np.nan_to_num(values), count)
    return totals / np.maximum(np.bincount(series, weight, count), 1e-9)


def persistence(residuals: Array, series: Array, count: int) -> Array:
    """Return how many neighbouring rows of each series are worth one independent row."""
    values = np.nan_to_num(residuals)
    products = np.bincount(series[1:], values[1:] * values[:-1], count)
    correlation = np.clip(products / (np.bincount(series, values**2, count) + 1e-300), 0, 0.97)
    return (1 + correlation) / (1 - correlation)


class Neighbourhoods:
    """Windows of `width` points around each place, within its own series."""

    def __init__(self, history: History, width: int) -> None:
        series, self._half = history.series, width // 2
        self._places = np.arange(len(series))
        self._firsts = history.starts[series]
        self._ends = self._firsts + history.lengths[series]
        position = self._places - self._firsts
        is_knot = (position % max(width // 4, 1) == 0) | (self._places == self._ends - 1)
        self._knots = np.flatnonzero(is_knot & (self._places < self._ends))
        windows = self._knots[:, None] + np.arange(-self._half, self._half + 1)
        is_own = (windows >= self._firsts[self._knots, None]) & (
            windows < self._ends[self._knots, None]
        )
        self._windows = np.where(is_own, windows, len(series))

    def median(self, values: Array) -> Array:
        """Return a running median, which events that fill under half of a window do not move."""
        medians = known_median(np.append(values, np.nan)[self._windows])
        return np.interp(self._places, self._knots, medians)

    def mean(self, values: Array) -> Array:
        lows = np.maximum(self._places - self._half, self._firsts)
        highs = np.maximum(np.minimum(self._places + self._half + 1, self._ends), lows)
        sums, counts = (
            np.r_[0, each.cumsum()] for each in (np.nan_to_num(values), values == values)
        )
        return (sums[highs] - sums[lows]) / np.maximum(counts[highs] - counts[lows], 1)
