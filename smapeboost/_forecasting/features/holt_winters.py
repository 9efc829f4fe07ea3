"""Holt-Winters smoothing, averaged over a grid of its parameters by how well each one fitted.

On a short series, that average is steadier than the one best fit.
"""

from typing import NamedTuple

import numpy as np

from ..._support.jit import Output, kernel
from ..._support.types import Array

_BATCH_VALUES = 150_000  # few enough to stay in the processor's cache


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
    size = max(_BATCH_VALUES // max(grid.shape[1] * patterns.shape[1], windows.shape[1]), 16)
    batches = (slice(start, start + size) for start in range(0, len(windows), size))
    parts = [_average(windows[b], grid, judging, patterns[b], slopes[b], horizon) for b in batches]
    return Smoothed(*map(np.concatenate, zip(*parts, strict=True)))


def _average(
    windows: Array, grid: Array, judging: Judging, patterns: Array, slopes: Array, horizon: int
) -> Smoothed:
    (count, season), (alpha, _, damping, _, share) = patterns.shape, grid
    level, trend, loss = state = np.zeros((3, len(alpha), count))
    seasonal, earlier = (
        np.tile(patterns.T, (len(alpha), 1, 1)),
        np.full((len(alpha), max(season // 2, 1), count), np.nan),
    )
    seen, total, *_ = counts = np.zeros((5, count))
    _smooth(windows.T, grid, judging, slopes, state, seasonal, earlier, counts)
    least = loss.min(axis=0) + 1e-12
    weight = np.exp(
        np.log(least / (loss + 1e-12)) * judging.temper * np.minimum(seen, judging.most_points)
    )
    weight /= np.where(seen > 0, weight.sum(axis=0), np.nan)
    steps, mean_level = np.arange(horizon), (weight * level).sum(axis=0)
    forecasts = np.einsum(
        "kn,kh->nh", weight * trend, np.cumsum(damping[:, None] ** (steps + 1), axis=1)
    )
    forecasts += mean_level[:, None] + np.outer(
        (weight * share[:, None]).sum(axis=0) * slopes, steps + 1
    )
    forecasts += np.einsum("kn,ksn->ns", weight, seasonal)[:, steps % season]
    means = ((weight * each).sum(axis=0) for each in (trend, alpha[:, None]))
    return Smoothed(mean_level, *means, least / np.where(seen > 0, total, np.nan), forecasts)  # type: ignore[call-arg]


@kernel
def _smooth(
    columns: Array,
    grid: Array,
    judging: Judging,
    slopes: Array,
    state: Output,
    seasonal: Output,
    earlier: Output,  # the level that was expected half a season before
    counts: Output,
) -> None:
    """The windows are columns here, so that the loops across them vectorise. Each of those loops
    uses few arrays, since the compiler gives up on many.
    """
    seen, total, known, least, error = counts[0], counts[1], counts[2], counts[3], counts[4]
    lead, decay, far_share = earlier.shape[1], judging.decay, judging.far_share
    for t in range(len(columns)):
        values = columns[t]
        for i in range(len(seen)):
            known[i] = 1.0 if values[i] == values[i] else 0.0
            seen[i] += known[i]
        for i in range(len(seen)):
            # Until there are enough points, plain averages start the level and the trend.
            least[i], total[i] = 1 / max(seen[i], 1.0), decay * total[i] + known[i]
        for k in range(grid.shape[1]):
            alpha, beta, damping, gamma, share = (
                grid[0, k],
                grid[1, k],
                grid[2, k],
                grid[3, k],
                grid[4, k],
            )
            level, trend, loss = state[0, k], state[1, k], state[2, k]
            season, expected = seasonal[k, t % seasonal.shape[1]], earlier[k, t % lead]
            for i in range(len(seen)):
                miss = values[i] - level[i] - damping * trend[i] - share * slopes[i] - season[i]
                error[i] = miss if miss == miss else 0.0
                size = (1 - far_share) * abs(error[i])
                loss[i] = decay * loss[i] + (size if least[i] < 1 else 0.0)
            if far_share:
                for i in range(len(seen)):
                    far = values[i] - expected[i] - season[i]
                    far = far if far == far else error[i]
                    loss[i] += far_share * abs(far) if least[i] < 1 else 0.0
            for i in range(len(seen)):
                change, slant = max(alpha, least[i]) * error[i], known[i] * damping * trend[i]
                level[i] += slant + change
                gain = max(beta, least[i]) if least[i] < 1 else 0.0
                trend[i] += slant - known[i] * trend[i] + gain * change
            if share or gamma:
                for i in range(len(seen)):
                    level[i] += share * slopes[i]
                    season[i] += gamma * (1 - max(alpha, least[i])) * error[i]
            if far_share:
                for i in range(len(seen)):
                    ahead = level[i] + lead * (damping * trend[i] + share * slopes[i])
                    expected[i] = ahead if seen[i] > 0 else np.nan
