"""Holt-Winters smoothing, averaged over a grid of its parameters by how well each one fitted.

On a short series, that average is steadier than the one best fit.
"""

import itertools

import numpy as np

from .._support.jit import formula, summing_kernel
from .._support.types import Array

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
    """Return a row of steps for each window. Zeros count as missing: they are decided apart."""
    gammas = _GAMMAS if season > 1 else (0.0,)
    grid = np.array(
        [(a, g, *t) for a, g, t in itertools.product(_ALPHAS, gammas, _TRENDS)]
    ).T.copy()
    is_signed = (windows < 0).any(axis=1, keepdims=True)
    x = np.where((windows == 0) & ~is_signed, np.nan, windows)
    count = np.minimum((~np.isnan(x)).sum(axis=1, keepdims=True), _LONGEST)
    forecasts, losses = [], []
    with np.errstate(all="ignore"):  # logs and roots of a signed window are NaN, and get no weight
        size = np.exp(np.nansum(np.log(np.abs(x)), axis=1) / (~np.isnan(x)).sum(axis=1))
        for forward, back, stretch in _SCALES:
            z = x if forward is np.positive else np.where(is_signed, np.nan, forward(x))
            z, loss = _smooth(z, season, horizon, grid)
            forecasts.append(back(z))
            losses.append(loss * stretch(size))
        relative = np.fmin.reduce(losses) / np.array(losses)
        weights = np.nan_to_num(relative[..., None] ** (_TEMPER * count))
        return (weights * np.nan_to_num(forecasts)).sum(axis=0) / weights.sum(axis=0)


@formula
def _line(z: Array) -> tuple[float, float]:
    """Return the least-squares line's value at the first point, and its slope."""
    n = sum_t = sum_z = sum_tt = sum_tz = 0.0
    for t, value in enumerate(z):
        if not np.isnan(value):
            n, sum_t, sum_z = n + 1, sum_t + t, sum_z + value
            sum_tt, sum_tz = sum_tt + t * t, sum_tz + t * value
    slope = (n * sum_tz - sum_t * sum_z) / (n * sum_tt - sum_t * sum_t) if n > 2 else 0.0
    return (sum_z - slope * sum_t) / n, slope


@formula
def _seasonal_pattern(z: Array, season: int) -> tuple[Array, float]:
    """Return each phase's mean distance from the trend, shrunk by the share that is no noise."""
    totals, counts, squares, half = np.zeros(season), np.zeros(season), 0.0, season // 2
    if season == 1 or len(z) < season + 3:
        return totals, 0.0
    start, slope = _line(z)
    sums, seen = np.zeros(len(z) + 1), np.zeros(len(z) + 1)
    for t, value in enumerate(z):
        is_known = not np.isnan(value)
        sums[t + 1] = sums[t] + (value - start - slope * t if is_known else 0.0)
        seen[t + 1] = seen[t] + is_known
    for t, value in enumerate(z):
        if not np.isnan(value):
            first = min(max(t - half, 0), len(z) - season)  # of one whole cycle around t
            level = (sums[first + season] - sums[first]) / (seen[first + season] - seen[first])
            distance = value - start - slope * t - level
            totals[t % season] += distance
            counts[t % season] += 1
            squares += distance * distance
    pattern, phases = totals / np.maximum(counts, 1), np.sum(counts > 0)
    explained, spare = np.sum(pattern * totals), counts.sum() - phases - 1
    if spare < 2 or phases < 2 or explained < 1e-20:
        return 0 * pattern, 0.0
    trust = max(1 - (squares - explained) / spare / (explained / (phases - 1)), 0.0)
    return trust * pattern, trust


@summing_kernel
def _smooth(windows: Array, season: int, horizon: int, grid: Array) -> tuple[Array, Array]:
    """Return the forecasts of additive smoothing, and each window's least mean absolute error."""
    alpha, gamma, share, beta, damping = grid[0], grid[1], grid[2], grid[3], grid[4]
    forecasts, losses = np.full((len(windows), horizon), np.nan), np.full(len(windows), np.nan)
    size = len(alpha)
    level, trend, loss, seasonal = (
        np.empty(size),
        np.empty(size),
        np.empty(size),
        np.empty((season, size)),
    )
    # In a long season, the next point is always near the last. So errors further ahead count too.
    lead, mix = max(season // 2, 1), min(season / 30, 0.8)
    earlier = np.empty((lead, size))  # the level that was expected `lead` steps before
    for row in range(len(windows)):
        known = np.flatnonzero(~np.isnan(windows[row]))
        if len(known) == 0:
            continue
        z = windows[row, known[0] :]
        pattern, trust = _seasonal_pattern(z, season)
        adjusted = z - pattern[np.arange(len(z)) % season]
        slope = _line(adjusted)[1]
        level[:], trend[:], loss[:] = adjusted[0], 0.0, 0.0
        earlier[:] = adjusted[0]
        for phase in range(season):
            seasonal[phase] = pattern[phase]
        seen, total, decay = 1, 1e-12, 1 - 1 / max(_LONGEST, 3 * season)
        for t in range(1, len(z)):
            is_known, states = not np.isnan(z[t]), seasonal[t % season]
            seen, total = seen + is_known, decay * total + is_known
            expected = earlier[t % lead]
            for k in range(size):
                trend[k] *= damping[k]
                level[k] += trend[k] + share[k] * slope
                far_error = z[t] - expected[k] - states[k] if is_known else 0.0
                error = z[t] - level[k] - states[k] if is_known else 0.0
                # Until there are enough points, the level is their plain mean.
                change = max(alpha[k], 1 / seen) * error
                level[k] += change
                trend[k] += beta[k] * change
                states[k] += trust * gamma[k] * (error - change)
                loss[k] = decay * loss[k] + (1 - mix) * abs(error) + mix * abs(far_error)
                expected[k] = level[k] + lead * (damping[k] * trend[k] + share[k] * slope)
        loss += 1e-12
        weight = (loss.min() / loss) ** (_TEMPER * min(seen, _LONGEST))
        weight /= weight.sum()
        losses[row] = loss.min() / total
        for step in range(horizon):
            states, mean = seasonal[(len(z) + step) % season], 0.0
            for k in range(size):
                trend[k] *= damping[k]
                level[k] += trend[k] + share[k] * slope
                mean += weight[k] * (level[k] + states[k])
            forecasts[row, step] = mean
    return forecasts, losses
