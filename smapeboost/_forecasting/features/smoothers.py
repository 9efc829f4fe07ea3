"""Compiled summaries of windows: one window a row, oldest first, NaN for a missing value.

The kernels are plain loops over arrays that NumPy allocates. Numba compiles those several times
as fast as array expressions, and a new user's first forecast waits for the compiler.
"""

import math

import numpy as np

from ..._support.jit import Output, kernel
from ..._support.types import Array

_CYCLE_DECAY = 0.9


def tail_mean(windows: Array, width: int) -> Array:
    means = np.empty(len(windows))
    _tail_mean(np.asarray(windows, np.float64), max(windows.shape[1] - int(width), 0), means)
    return means


@kernel
def _tail_mean(windows: Array, first: int, means: Output) -> None:
    for row in range(len(windows)):
        total = count = 0.0
        for t in range(first, windows.shape[1]):
            value = windows[row, t]
            total += value if value == value else 0.0
            count += 1.0 if value == value else 0.0
        means[row] = total / count


def known_median(windows: Array) -> Array:
    ordered, rows = np.sort(windows, axis=1), np.arange(len(windows))  # NaN sorts last
    count = np.count_nonzero(ordered == ordered, axis=1)
    return (ordered[rows, count // 2] + ordered[rows, (count - 1) // 2]) / 2


def seasonal_indices(windows: Array, season: int) -> tuple[Array, Array]:
    """Return multiplicative indices, by column modulo `season`, and how far they are trusted.

    This is classical decomposition, with the indices shrunk towards 1 by the share of their
    spread that noise would explain. The width is a whole number of seasons.
    """
    count, width = windows.shape
    if season == 1:
        return np.ones((count, 1)), np.zeros(count)
    weights = _CYCLE_DECAY ** ((width - np.arange(width)) // season)
    sums = np.zeros((5, count, season))
    _sum_ratios_to_trend(windows, weights, np.zeros((2, width + 1)), sums)
    weighted, weight, counts, totals, squares = sums
    with np.errstate(all="ignore"):
        index, points = weighted / weight, counts.sum(axis=1)
        index /= index.mean(axis=1, keepdims=True)
        noise = (squares - 2 * index * totals + counts * index**2).sum(axis=1) / (points - season)
        spread = ((index - 1) ** 2).sum(axis=1) / (season - 1)
        trust = np.clip(1 - noise * season / points / spread, 0, 1)
    is_known = (points >= season + 2) & (spread > 1e-20)
    trust = np.where(is_known, trust, 0)
    return np.where(is_known[:, None], 1 + trust[:, None] * (index - 1), 1), trust


@kernel
def _sum_ratios_to_trend(windows: Array, weights: Array, running: Output, sums: Output) -> None:
    width, season = windows.shape[1], sums.shape[2]
    half, even = season // 2, 1 - season % 2
    for row in range(len(windows)):
        for t in range(width):
            x = windows[row, t]
            running[0, t + 1] = running[0, t] + (x if x == x else 0.0)
            running[1, t + 1] = running[1, t] + (1.0 if x == x else 0.0)
        phase = (half + 1) % season
        for t in range(half + 1, width - half):
            # The trend is the mean of two windows, which differ where the season is even.
            lo, hi, x = t - half, t + half + 1, windows[row, t]
            total = running[0, hi] - running[0, lo + even] + running[0, hi - even] - running[0, lo]
            known = running[1, hi] - running[1, lo + even] + running[1, hi - even] - running[1, lo]
            if known > 1.5 * season and running[1, lo + 1] > 0 and total * x >= 0 and total != 0:
                ratio = x * known / total
                sums[0, row, phase] += weights[t] * ratio
                sums[1, row, phase] += weights[t]
                sums[2, row, phase] += 1.0
                sums[3, row, phase] += ratio
                sums[4, row, phase] += ratio * ratio
            phase = phase + 1 if phase + 1 < season else 0


def holt(windows: Array, alphas: Array, beta: float, damping: float) -> Array:
    """Run damped-trend exponential smoothing; `beta` 0 is simple smoothing.

    Returns the level, trend, alpha and mean absolute error, averaged over `alphas` by how
    well each fitted.
    """
    level, trend, loss = np.zeros((3, len(alphas), len(windows)))
    seen = np.zeros(len(windows))
    _holt(windows.T, alphas, beta, damping, level, trend, loss, seen)
    loss += 1e-12
    least = loss.min(axis=0)
    weight = np.exp(np.log(least / loss) * np.minimum(seen, 30))
    weight /= weight.sum(axis=0)
    means = [(weight * each).sum(axis=0) for each in (level, trend, alphas[:, None])]
    return np.where(seen > 0, [*means, least / np.maximum(seen, 1)], np.nan)


@kernel
def _holt(
    columns: Array,
    alphas: Array,
    beta: float,
    damping: float,
    level: Output,
    trend: Output,
    loss: Output,
    seen: Output,
) -> None:
    """The windows are columns here, so that the innermost loop vectorises across them."""
    for t in range(len(columns)):
        for i in range(len(seen)):
            seen[i] += 1.0 if columns[t, i] == columns[t, i] else 0.0
        for k in range(len(alphas)):
            alpha = alphas[k]
            for i in range(len(seen)):
                # Until there are enough points, plain averages start the level and the trend.
                value, share = columns[t, i], 1.0 / seen[i]
                gain = 0.0 if beta == 0 else beta if beta > share else share
                error = value - level[k, i] - damping * trend[k, i]
                change = (alpha if alpha > share else share) * error
                is_known, is_later = value == value, (value == value) & (seen[i] > 1)
                level[k, i] += damping * trend[k, i] + change if is_known else 0.0
                trend[k, i] = damping * trend[k, i] + gain * change if is_later else trend[k, i]
                loss[k, i] += abs(error) if is_later else 0.0


def linear_fit(windows: Array, width: int) -> Array:
    """Return the least-squares line's value at the origin, its slope, and the correlation."""
    x = windows[:, -width:] - 1  # values are near 1, so this keeps digits
    is_known, time = x == x, np.arange(1.0 - x.shape[1], 1)
    x[~is_known] = 0
    n, sum_t, sum_tt = (np.einsum("ij,j->i", is_known, time**power) for power in range(3))
    sum_x, sum_tx, sum_xx = (
        x.sum(axis=1),
        np.einsum("ij,j->i", x, time),
        np.einsum("ij,ij->i", x, x),
    )
    covariance, spread = n * sum_tx - sum_t * sum_x, n * sum_tt - sum_t * sum_t
    with np.errstate(all="ignore"):
        slope = np.where(n > 1, covariance / spread, 0.0)
        correlation = covariance / np.sqrt(spread * (n * sum_xx - sum_x * sum_x) + 1e-18)
        return np.array([1 + (sum_x - slope * sum_t) / n, slope, correlation])


def alike_mean(
    windows: Array,
    known: Array,
    wanted: Array,
    which: Array,
    first: Array,
    stride: int,
    is_label: Array,
) -> Array:
    """Average the values whose known columns were like `wanted`, the later ones counting more.

    Each row looks at its window `which` from `first` points before the end, `stride` apart.
    `known` has a window for each column, and `is_label` says which hold categories.
    """
    width, means = known.shape[2], np.empty(len(which))
    variances = [tail_mean((c - tail_mean(c, width)[:, None]) ** 2, width) for c in known]
    # Two categories that differ are as far apart as two numbers can be.
    spreads = np.where(is_label[:, None], 0, variances) + 1e-300
    _alike_mean(windows, known, spreads, wanted, which, first, stride, means)
    return means


@kernel
def _alike_mean(
    windows: Array,
    known: Array,
    spreads: Array,
    wanted: Array,
    which: Array,
    first: Array,
    stride: int,
    means: Output,
) -> None:
    width, decay = windows.shape[1], 0.8 if stride > 1 else 0.95
    for row in range(len(which)):
        window, recency, total, total_weight = which[row], 1.0, 0.0, 0.0
        for t in range(width - 1 - first[row], max(width - 1 - 70 * stride, -1), -stride):
            distance = 0.0
            for column in range(len(known)):
                gap = known[column, window, t] - wanted[row, column]
                if abs(gap) > 0:
                    distance += min(gap * gap / spreads[column, window], 4.0)
            if not math.isnan(windows[window, t]):
                weight = recency * math.exp(-3 * distance)
                total, total_weight = total + weight * windows[window, t], total_weight + weight
            recency *= decay
        means[row] = total / total_weight
