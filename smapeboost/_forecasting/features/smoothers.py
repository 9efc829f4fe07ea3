"""Compiled summaries of windows: one window a row, oldest first, NaN for a missing value.

The kernels are plain loops over arrays that NumPy allocates. Numba compiles those several times
as fast as array expressions, and a new user's first forecast waits for the compiler.
"""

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


def sizes_of(windows: Array) -> Array:
    """A zero says that there was no sale, and nothing of a sale's size, unless signs are mixed."""
    if not (is_zero := windows == 0).any():
        return windows
    is_signed = (windows < 0).any(axis=1, keepdims=True) & (windows > 0).any(axis=1, keepdims=True)
    return np.where(is_zero & ~is_signed, np.nan, windows)


def seasonal_indices(
    windows: Array, season: int, *, uses_ends: bool = False
) -> tuple[Array, Array]:
    """Return multiplicative indices, by column modulo `season`, and how far they are trusted.

    This is classical decomposition, with the indices shrunk towards 1 by the share of their
    spread that noise would explain. The width is a whole number of seasons. With `uses_ends`,
    the first and last half season count too, against the nearest whole one.
    """
    count, width = windows.shape
    if season == 1:
        return np.ones((count, 1)), np.zeros(count)
    weights = _CYCLE_DECAY ** ((width - np.arange(width)) // season)
    sums = np.zeros((5, count, season))
    _sum_ratios_to_trend(windows, weights, uses_ends, np.zeros((2, width + 1)), sums)
    weighted, weight, counts, totals, squares = sums
    with np.errstate(all="ignore"):
        # A phase that is always missing, such as a closed day, must not hide the others.
        phases = np.count_nonzero(counts, axis=1) if uses_ends else season
        index, points = weighted / weight, counts.sum(axis=1)
        index = np.nan_to_num(
            index / tail_mean(index, season)[:, None], nan=1 if uses_ends else np.nan
        )
        noise = (squares - 2 * index * totals + counts * index**2).sum(axis=1) / (points - phases)
        spread = ((index - 1) ** 2).sum(axis=1) / (phases - 1)
        trust = np.clip(1 - noise * phases / points / spread, 0, 1)
    is_known = (points >= phases + 2) & (spread > 1e-20)
    trust = np.where(is_known, trust, 0)
    return np.where(is_known[:, None], 1 + trust[:, None] * (index - 1), 1), trust


@kernel
def _sum_ratios_to_trend(
    windows: Array, weights: Array, uses_ends: bool, running: Output, sums: Output
) -> None:
    width, season = windows.shape[1], sums.shape[2]
    half, even = season // 2, 1 - season % 2
    for row in range(len(windows)):
        first = 0
        for t in range(width):
            x = windows[row, t]
            running[0, t + 1] = running[0, t] + (x if x == x else 0.0)
            running[1, t + 1] = running[1, t] + (1.0 if x == x else 0.0)
            first += running[1, t + 1] == 0
        start, stop = (first, width) if uses_ends else (max(first, 1) + half, width - half)
        phase = start % season
        for t in range(start, stop):
            # The trend is the mean of two windows, which differ where the season is even.
            lo, x = min(max(t - half, first), width - 2 * half - 1), windows[row, t]
            hi = lo + 2 * half + 1
            total = running[0, hi] - running[0, lo + even] + running[0, hi - even] - running[0, lo]
            known = running[1, hi] - running[1, lo + even] + running[1, hi - even] - running[1, lo]
            if known > (2 if uses_ends else 1.5 * season) and total * x >= 0 and total != 0:
                ratio = x * known / total
                sums[0, row, phase] += weights[t] * ratio
                sums[1, row, phase] += weights[t]
                sums[2, row, phase] += 1.0
                sums[3, row, phase] += ratio
                sums[4, row, phase] += ratio * ratio
            phase = phase + 1 if phase + 1 < season else 0


def linear_fit(windows: Array, width: int) -> Array:
    """Return the least-squares line's value at the origin, its slope, and the correlation."""
    x = windows[:, -width:]
    mean, time, is_known = tail_mean(x, width), np.arange(1.0 - x.shape[1], 1), x == x
    x = np.where(is_known, x - mean[:, None], 0)
    count, times, squares = (is_known @ np.vander(time, 3, increasing=True)).T
    with np.errstate(all="ignore"):
        middle, variance = times / count, np.einsum("ij,ij->i", x, x) / count
        # The sum of x is the mean's rounding error, which would pass for a constant's slope.
        covariance = (x @ time - middle * x.sum(axis=1)) / count
        spread = squares / count - middle**2
        slope = np.where(spread > 0, covariance / spread, 0.0)
        return np.array(
            [mean - slope * middle, slope, covariance / np.sqrt(spread * variance + 1e-24)]
        )
