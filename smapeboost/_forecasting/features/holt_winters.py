"""Holt-Winters smoothing, averaged over a grid of its parameters by how well each one fitted.

On a short series, that average is steadier than the one best fit.
"""

from typing import NamedTuple

import numpy as np

from ..._support.jit import Output, summing_kernel
from ..._support.types import Array


class Judging(NamedTuple):
    """A choice of parameters has the weight (least loss / its loss) ** (temper * points)."""

    temper: float
    most_points: float
    decay: float = 1.0  # of an error's part in the loss, at each later point
    far_share: float = 0.0  # of the loss, for the errors half a season ahead


class Smoothed(NamedTuple):
    """For each window, or NaN where it is empty."""

    level: Array
    trend: Array
    alpha: Array
    error: Array  # the least mean absolute one
    forecasts: Array


def holt_winters(
    windows: Array, grid: Array, judging: Judging, patterns: Array, slopes: Array, horizon: int
) -> Smoothed:
    """`grid` has the rows alpha, beta, damping, gamma, and the share of `slopes` that goes on.

    `patterns` are each window's additive season to start from, by column modulo its length.
    """
    season, size = patterns.shape[1], grid.shape[1]
    states = (np.empty((rows, size)) for rows in (3, season, max(season // 2, 1)))
    results = np.full((len(windows), 4 + horizon), np.nan)
    _smooth(np.ascontiguousarray(windows), grid, judging, patterns, slopes, *states, results)
    return Smoothed(*results.T[:4], results[:, 4:])  # type: ignore[call-arg]


@summing_kernel
def _smooth(
    windows: Array,
    grid: Array,
    judging: Judging,
    patterns: Array,
    slopes: Array,
    state: Output,
    seasonal: Output,
    earlier: Output,  # the level that was expected half a season before
    results: Output,
) -> None:
    alpha, beta, damping, gamma, share = grid[0], grid[1], grid[2], grid[3], grid[4]
    level, trend, loss, size = state[0], state[1], state[2], grid.shape[1]
    season, lead, width = len(seasonal), len(earlier), windows.shape[1]
    decay, far_share = judging.decay, judging.far_share
    for row in range(len(windows)):
        first, slope = 0, slopes[row]
        while first < width and windows[row, first] != windows[row, first]:
            first += 1
        if first == width:
            continue
        start = windows[row, first] - patterns[row, first % season]
        for k in range(size):
            level[k], trend[k], loss[k] = start, 0.0, 0.0
            for phase in range(season):
                seasonal[phase, k], earlier[phase % lead, k] = patterns[row, phase], start
        seen = total = 1.0
        for t in range(first + 1, width):
            known = 1.0 if windows[row, t] == windows[row, t] else 0.0
            value = windows[row, t] if known else 0.0
            seen, total = seen + known, decay * total + known
            # Until there are enough points, plain averages start the level and the trend.
            phase, lag, least = t % season, t % lead, 1 / seen
            for k in range(size):
                slant = trend[k] * damping[k]
                guess = level[k] + known * slant + share[k] * slope
                error = known * (value - guess - seasonal[phase, k])
                far_error = known * (value - earlier[lag, k] - seasonal[phase, k])
                change = (alpha[k] if alpha[k] > least else least) * error
                gain = beta[k] if beta[k] > least else least
                level[k] = guess + change
                trend[k] += known * (slant - trend[k]) + gain * change
                seasonal[phase, k] += gamma[k] * (error - change)
                loss[k] = (
                    decay * loss[k] + (1 - far_share) * abs(error) + far_share * abs(far_error)
                )
                earlier[lag, k] = level[k] + lead * (damping[k] * trend[k] + share[k] * slope)
        best, power = np.inf, judging.temper * min(seen, judging.most_points)
        for k in range(size):
            best = loss[k] if loss[k] < best else best
        weights = mean_level = mean_trend = mean_alpha = 0.0
        for k in range(size):  # each loss gives way to its weight
            loss[k] = ((best + 1e-12) / (loss[k] + 1e-12)) ** power
            weights, mean_level = weights + loss[k], mean_level + loss[k] * level[k]
            mean_trend, mean_alpha = (
                mean_trend + loss[k] * trend[k],
                mean_alpha + loss[k] * alpha[k],
            )
        results[row, 0], results[row, 1] = mean_level / weights, mean_trend / weights
        results[row, 2], results[row, 3] = mean_alpha / weights, (best + 1e-12) / total
        for step in range(results.shape[1] - 4):
            phase, mean = step % season, 0.0
            for k in range(size):
                trend[k] *= damping[k]
                level[k] += trend[k] + share[k] * slope
                mean += loss[k] * (level[k] + seasonal[phase, k])
            results[row, 4 + step] = mean / weights
