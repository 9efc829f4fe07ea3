"""Holt-Winters smoothing, averaged over a grid of its parameters by how well each one fitted.

On a short series, that average is steadier than the one best fit.
"""

import itertools

import numpy as np

from ..._support.jit import Output, summing_kernel
from ..._support.types import Array
from ..features.smoothers import linear_fit

_ALPHAS = (0.02, 0.07, 0.15, 0.3, 0.5, 0.75, 1.0)
_GAMMAS = (0.1, 0.3, 0.6)
# (share of the window's own slope that goes on, gain of a local trend, its damping)
_TRENDS = (
    (0.0, 0.0, 0.0),
    (0.4, 0.0, 0.0),
    (0.6, 0.0, 0.0),
    (1.0, 0.0, 0.0),
    (0.0, 0.1, 0.95),
    (0.5, 0.3, 0.85),
)
_TEMPER = 0.4  # of the likelihood
# (a scale to smooth on, the way back, and what turns an error on it into one of x at some size)
_SCALES = (
    (np.log, np.exp, np.positive),
    (np.sqrt, lambda z: np.maximum(z, 0) ** 2, lambda size: 2 * np.sqrt(size)),
    (np.positive, np.positive, lambda size: 1),
)
_LONGEST = 40  # the most points that count as evidence


def exponential_forecasts(windows: Array, season: int, horizon: int) -> Array:
    """Return a row of steps for each window, or NaN. Zeros, decided apart, count as missing.

    The width is a whole number of seasons.
    """
    gammas = _GAMMAS if season > 1 else (0.0,)
    grid = np.array([(a, g, *t) for a, g, t in itertools.product(_ALPHAS, gammas, _TRENDS)]).T
    is_signed = (windows < 0).any(axis=1, keepdims=True)
    x = np.where((windows == 0) & ~is_signed, np.nan, windows)
    count = np.minimum((~np.isnan(x)).sum(axis=1, keepdims=True), _LONGEST)
    forecasts, losses = [], []
    with np.errstate(all="ignore"):  # logs and roots of a signed window are NaN, and get no weight
        size = np.exp(np.nansum(np.log(np.abs(x)), axis=1) / (~np.isnan(x)).sum(axis=1))
        for forward, back, stretch in _SCALES:
            z = x if forward is np.positive else np.where(is_signed, np.nan, forward(x))
            z, loss = _additive_forecasts(z, season, horizon, grid)
            forecasts.append(back(z))
            losses.append(loss * stretch(size))
        relative = np.fmin.reduce(losses) / np.array(losses)
        weights = np.nan_to_num(relative)[..., None] ** (_TEMPER * count) * (count > 0)
        return (weights * np.nan_to_num(forecasts)).sum(axis=0) / weights.sum(axis=0)


def _additive_forecasts(z: Array, season: int, horizon: int, grid: Array) -> tuple[Array, Array]:
    """Return the forecasts, and each window's least mean absolute error."""
    firsts = np.where((z == z).any(axis=1), (z == z).argmax(axis=1), z.shape[1])
    pattern, trust = _seasonal_pattern(z, firsts, season)
    slopes = _slopes(z - np.tile(pattern, z.shape[1] // season))
    forecasts, losses = np.full((len(z), horizon), np.nan), np.full(len(z), np.nan)
    # In a long season, the next point is always near the last. So errors further ahead count too.
    states = (np.empty((rows, grid.shape[1])) for rows in (3, season, max(season // 2, 1)))
    rates = min(season / 30, 0.8), 1 - 1 / max(_LONGEST, 3 * season)
    _smooth(z, firsts, pattern, trust, slopes, grid, *rates, *states, forecasts, losses)
    return forecasts, losses


def _slopes(z: Array) -> Array:
    return np.where(np.count_nonzero(z == z, axis=1) > 2, linear_fit(z, z.shape[1])[1], 0)


def _seasonal_pattern(z: Array, firsts: Array, season: int) -> tuple[Array, Array]:
    """Return each phase's mean distance from the trend, shrunk by the share that is no noise."""
    (count, width), is_known = z.shape, z == z
    if season == 1:
        return np.zeros((count, 1)), np.zeros(count)
    z = np.where(is_known, z - _slopes(z)[:, None] * np.arange(width), 0)
    # The level at each point is the mean of one whole cycle around it.
    starts = np.clip(np.arange(width) - season // 2, firsts[:, None], width - season)
    running = np.zeros((2, count, width + 1))
    np.cumsum([z, is_known], axis=2, out=running[..., 1:])
    places = starts + (width + 1) * np.arange(count)[:, None]
    sums, seen = (each.take(places + season) - each.take(places) for each in running)
    distances = np.where(is_known, z - sums / seen, 0)
    totals, counts = (each.reshape(count, -1, season).sum(axis=1) for each in (distances, is_known))
    pattern, phases = totals / np.maximum(counts, 1), np.count_nonzero(counts, axis=1)
    explained, spare = (pattern * totals).sum(axis=1), counts.sum(axis=1) - phases - 1
    noise = ((distances**2).sum(axis=1) - explained) / spare
    is_measured = (
        (width - firsts >= season + 3) & (spare >= 2) & (phases >= 2) & (explained >= 1e-20)
    )
    trust = np.where(is_measured, np.maximum(1 - noise * (phases - 1) / explained, 0), 0)
    return trust[:, None] * pattern, trust


@summing_kernel
def _smooth(
    windows: Array,
    firsts: Array,
    patterns: Array,
    trust: Array,
    slopes: Array,
    grid: Array,
    far_share: float,
    decay: float,
    state: Output,
    seasonal: Output,
    earlier: Output,  # the level that was expected some steps before
    forecasts: Output,
    losses: Output,
) -> None:
    alpha, gamma, share, beta, damping = grid[0], grid[1], grid[2], grid[3], grid[4]
    level, trend, loss, size = state[0], state[1], state[2], grid.shape[1]
    season, lead, width = len(seasonal), len(earlier), windows.shape[1]
    for row in range(len(windows)):
        first, slope, seasonal_gain = firsts[row], slopes[row], trust[row]
        if first == width:
            continue
        start = windows[row, first] - patterns[row, first % season]
        for k in range(size):
            level[k], trend[k], loss[k] = start, 0.0, 0.0
            for phase in range(season):
                seasonal[phase, k], earlier[phase % lead, k] = patterns[row, phase], start
        seen, total = 1.0, 1e-12
        for t in range(first + 1, width):
            known = 1.0 if windows[row, t] == windows[row, t] else 0.0
            value = windows[row, t] if known else 0.0
            seen, total = seen + known, decay * total + known
            # Until there are enough points, the level is their plain mean.
            states, expected, least = seasonal[t % season], earlier[t % lead], 1 / seen
            for k in range(size):
                slant = trend[k] * damping[k]
                guess = level[k] + slant + share[k] * slope
                error, far_error = (
                    known * (value - guess - states[k]),
                    known * (value - expected[k] - states[k]),
                )
                change = (alpha[k] if alpha[k] > least else least) * error
                level[k], trend[k] = guess + change, slant + beta[k] * change
                states[k] += seasonal_gain * gamma[k] * (error - change)
                loss[k] = (
                    decay * loss[k] + (1 - far_share) * abs(error) + far_share * abs(far_error)
                )
                expected[k] = level[k] + lead * (damping[k] * trend[k] + share[k] * slope)
        best, weights, power = np.inf, 0.0, _TEMPER * (seen if seen < _LONGEST else _LONGEST)
        for k in range(size):
            best = loss[k] if loss[k] < best else best
        for k in range(size):  # each loss gives way to its weight
            loss[k] = ((best + 1e-12) / (loss[k] + 1e-12)) ** power
            weights += loss[k]
        losses[row] = (best + 1e-12) / total
        for step in range(forecasts.shape[1]):
            states, mean = seasonal[step % season], 0.0
            for k in range(size):
                trend[k] *= damping[k]
                level[k] += trend[k] + share[k] * slope
                mean += loss[k] * (level[k] + states[k])
            forecasts[row, step] = mean / weights
