"""Compiled summaries of windows: one window a row, oldest first, NaN for a missing value."""

import numpy as np

from .._support.jit import formula
from .._support.types import Array

_CYCLE_DECAY = 0.9


@formula
def tail_mean(windows: Array, width: int) -> Array:
    means = np.empty(len(windows))
    for row in range(len(windows)):
        total = count = 0.0
        for value in windows[row, -width:]:
            if not np.isnan(value):
                total, count = total + value, count + 1
        means[row] = total / count
    return means


@formula
def seasonal_indices(windows: Array, season: int) -> tuple[Array, Array]:
    """Return multiplicative indices, by column modulo `season`, and how far they are trusted.

    This is classical decomposition, with the indices shrunk towards 1 by the share of their
    spread that noise would explain.
    """
    count, width = windows.shape
    indices, trust = np.ones((count, season)), np.zeros(count)
    trend, half = np.empty(width), season // 2
    for row in range(count if season > 1 else 0):
        x = windows[row]
        sums = np.cumsum(np.where(np.isnan(x), 0, x))
        seen = np.cumsum(~np.isnan(x))
        values, levels, points = np.zeros(season), np.zeros(season), 0
        trend[:] = np.nan
        for t in range(half + 1, width - half):
            # The mean of two windows, which differ where the season is even.
            lo, hi = t - half - 1, t + half
            even = 1 - season % 2
            total = sums[hi] - sums[lo + even] + sums[hi - even] - sums[lo]
            known = seen[hi] - seen[lo + even] + seen[hi - even] - seen[lo]
            if known > 1.5 * season and seen[lo + 1] > 0 and total * x[t] >= 0 and total != 0:
                trend[t] = total / known
                weight = _CYCLE_DECAY ** ((width - t) // season)
                values[t % season] += weight * x[t] / trend[t]
                levels[t % season] += weight
                points += 1
        if points < season + 2 or not levels.all():
            continue
        index = values / levels
        index /= index.mean()
        noise = 0.0
        for t in range(width):
            if not np.isnan(trend[t]):
                noise += (x[t] / trend[t] - index[t % season]) ** 2 / (points - season)
        spread = np.sum((index - 1) ** 2) / (season - 1)
        if spread > 1e-20:
            trust[row] = max(1 - noise * season / points / spread, 0)
            indices[row] = 1 + trust[row] * (index - 1)
    return indices, trust


@formula
def holt(windows: Array, alphas: Array, beta: float, damping: float) -> Array:
    """Run damped-trend exponential smoothing; `beta` 0 is simple smoothing.

    Returns the level, trend, alpha and mean absolute error, averaged over `alphas` by how
    well each fitted.
    """
    results = np.full((4, len(windows)), np.nan)
    level, trend, loss = np.empty((3, len(alphas)))
    for row in range(len(windows)):
        seen = 0
        for value in windows[row]:
            if np.isnan(value):
                continue
            if seen == 0:
                level[:], trend[:], loss[:] = value, 0, 1e-12
            seen += 1
            # Until there are enough points, plain averages start the level and the trend.
            least_alpha, gain = 1 / seen, max(beta, 1 / seen) if beta else 0.0
            for k in range(len(alphas)):
                error = value - level[k] - damping * trend[k]
                change = max(alphas[k], least_alpha) * error
                level[k] += damping * trend[k] + change
                trend[k] = damping * trend[k] + gain * change
                loss[k] += abs(error)
        if seen:
            weight = (loss.min() / loss) ** min(seen, 30)
            weight /= weight.sum()
            results[0, row], results[1, row] = np.sum(weight * level), np.sum(weight * trend)
            results[2, row], results[3, row] = np.sum(weight * alphas), loss.min() / seen
    return results


@formula
def linear_fit(windows: Array, width: int) -> Array:
    """Return the least-squares line's value at the origin, its slope, and the correlation."""
    results = np.empty((3, len(windows)))
    for row in range(len(windows)):
        n = sum_t = sum_x = sum_tt = sum_tx = sum_xx = 0.0
        for t in range(1 - min(width, windows.shape[1]), 1):
            x = windows[row, t - 1] - 1  # values are near 1, so this keeps digits
            if not np.isnan(x):
                n, sum_t, sum_x = n + 1, sum_t + t, sum_x + x
                sum_tt, sum_tx, sum_xx = sum_tt + t * t, sum_tx + t * x, sum_xx + x * x
        covariance, spread = n * sum_tx - sum_t * sum_x, n * sum_tt - sum_t * sum_t
        slope = covariance / spread if n > 1 else 0.0
        results[0, row], results[1, row] = 1 + (sum_x - slope * sum_t) / n, slope
        results[2, row] = covariance / np.sqrt(spread * (n * sum_xx - sum_x * sum_x) + 1e-18)
    return results


@formula
def known_median(windows: Array) -> Array:
    medians = np.full(len(windows), np.nan)
    known = np.empty(windows.shape[1])
    for row in range(len(windows)):
        count = 0
        for value in windows[row]:  # an insertion sort: the windows are short
            if not np.isnan(value):
                place = count
                while place and known[place - 1] > value:
                    known[place] = known[place - 1]
                    place -= 1
                known[place] = value
                count += 1
        if count:
            medians[row] = (known[count // 2] + known[(count - 1) // 2]) / 2
    return medians


@formula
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
    columns, count, width = known.shape
    spreads = np.empty((columns, count))
    for column in range(columns):
        for window in range(count):
            spreads[column, window] = np.nanvar(known[column, window]) + 1e-300
    means, decay = np.empty(len(which)), 0.8 if stride > 1 else 0.95
    for row in range(len(which)):
        window, recency, total, total_weight = which[row], 1.0, 0.0, 0.0
        for t in range(width - 1 - first[row], max(width - 1 - 70 * stride, -1), -stride):
            distance = 0.0
            for column in range(columns):
                gap = known[column, window, t] - wanted[row, column]
                if abs(gap) > 0:
                    distance += (
                        4.0 if is_label[column] else min(gap * gap / spreads[column, window], 4.0)
                    )
            if not np.isnan(windows[window, t]):
                weight = recency * np.exp(-3 * distance)
                total, total_weight = total + weight * windows[window, t], total_weight + weight
            recency *= decay
        means[row] = total / total_weight
    return means
