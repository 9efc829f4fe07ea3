"""The forecast of exponential smoothing, averaged over logs, roots and levels by their fit."""

import itertools

import numpy as np

from ..._support.types import Array
from ..features.holt_winters import Judging, Smoothed, holt_winters
from ..features.smoothers import linear_fit, seasonal_indices, sizes_of, tail_mean

_ALPHAS = (0.02, 0.07, 0.15, 0.3, 0.5, 0.75, 1.0)
_GAMMAS = (0.03, 0.25, 0.55)
# (gain of a local trend, its damping, share of the window's own slope that goes on)
_TRENDS = (*((0, 0, share) for share in (0, 0.4, 0.6, 1)), (0.1, 0.95, 0), (0.3, 0.85, 0.5))
_TEMPER = 0.4  # of the likelihood
# (a scale to smooth on, the way back, and what turns an error on it into one of x at some size)
_SCALES = (
    (np.log, np.exp, np.positive),
    (np.sqrt, lambda z: np.maximum(z, 0) ** 2, lambda size: 2 * np.sqrt(size)),
    (np.positive, np.positive, lambda size: 1),
)
_LONGEST = 40.0  # the most points that count as evidence


def exponential_forecasts(windows: Array, season: int, horizon: int) -> Array:
    """Return a row of sizes for each window, or NaN. The width is a whole number of seasons."""
    x, is_signed = sizes_of(windows), (windows < 0).any(axis=1, keepdims=True)
    count = np.minimum((x == x).sum(axis=1, keepdims=True), _LONGEST)
    forecasts, errors = [], []
    with np.errstate(all="ignore"):  # logs and roots of a signed window are NaN, and get no weight
        size = np.exp(tail_mean(np.log(np.abs(x)), x.shape[1]))
        for forward, back, stretch in _SCALES:
            z = x if forward is np.positive else np.where(is_signed, np.nan, forward(x))
            smoothed = _smoothed(z, season, horizon)
            forecasts.append(back(smoothed.forecasts))
            errors.append(smoothed.error * stretch(size))
        relative = np.fmin.reduce(errors) / np.array(errors)
        weights = np.nan_to_num(relative)[..., None] ** (_TEMPER * count) * (count > 0)
        return (weights * np.nan_to_num(forecasts)).sum(axis=0) / weights.sum(axis=0)


def _smoothed(z: Array, season: int, horizon: int) -> Smoothed:
    options = itertools.product(_ALPHAS, _TRENDS, _GAMMAS if season > 1 else (0,))
    grid = np.array([(a, beta, damping, g, share) for a, (beta, damping, share), g in options])
    # Far above zero, a season of factors is one of amounts.
    flat = z - _slopes(z)[:, None] * np.arange(z.shape[1])
    height = 1000 * np.fmax.reduce(np.abs(flat), axis=1, keepdims=True)
    indices = seasonal_indices(flat + height, season, uses_ends=True)[0]
    patterns = np.nan_to_num((indices - 1) * (height + tail_mean(flat, z.shape[1])[:, None]))
    slopes = _slopes(z - np.tile(patterns, z.shape[1] // season))
    # In a long season, the next point is always near the last. So errors further ahead count too.
    judging = Judging(_TEMPER, _LONGEST, 1 - 1 / max(_LONGEST, 3 * season), min(season / 30, 0.8))
    return holt_winters(z, grid.T.copy(), judging, patterns, slopes, horizon)


def _slopes(z: Array) -> Array:
    return np.where(np.count_nonzero(z == z, axis=1) > 2, linear_fit(z, z.shape[1])[1], 0)
