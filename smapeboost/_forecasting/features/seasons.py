"""Choose a panel's season and its other cycles, from the calendar and from the data."""

from typing import NamedTuple

import numpy as np

from ..._panel.calendar import Calendar
from ..._panel.history import History, choose
from ..._support.types import Array
from .smoothers import linear_fit, tail_mean

_MOST_SERIES, _MOST_POINTS = 400, 20_000
_USUAL_CYCLES = np.array([4, 7, 12, 24, 48, 52, 96, 168, 288, 336, 365])
_USUAL_LONGER_CYCLES = np.array([168, 336, 364, 672, 2016])
_SIGMAS = 4.0


class Echoes(NamedTuple):
    """A panel's pooled autocorrelations, by lag."""

    of_changes: Array
    of_levels: Array
    noise: Array  # the standard error of each of `of_changes`


def find_cycles(
    history: History, calendar: Calendar, season: int | None
) -> tuple[int, dict[str, int]]:
    """Return the season, which is `season` if that is given, and other cycles by name."""
    longest, echoes = int(history.lengths.max()), _echoes(history)
    usual = {name: n for name, n in calendar.cycles().items() if n < 0.9 * longest}
    found = _strongest_cycle(echoes)
    if season is not None:
        season = calendar.open_points(season)
    elif not usual:
        # Years have no season, however their ups and downs may line up.
        season = (
            found if not calendar.is_dated or calendar.cycles() or _is_clear(echoes, found) else 1
        )
    else:
        season = min(usual.values())
        if found % season and season % found and _is_clear(echoes, found, rival=season):
            season = found
    cycles = {name: length for name, length in usual.items() if length != season}
    other = found if season == 1 else _longer_cycle(echoes, season)
    if other > season and all(
        abs(other / length - 1) > 0.05 and other % length for length in cycles.values()
    ):
        cycles[f"cycle{other}_"] = other
    return season, cycles


def _is_clear(echoes: Echoes, lag: int, rival: int = 0) -> bool:
    strength = np.maximum(echoes.of_changes, echoes.of_levels)
    return lag > 1 and strength[lag] > 0.5 + (
        max(strength[rival], 0) / 2 if 0 < rival < len(strength) else 0
    )


def _echoes(history: History) -> Echoes:
    origins = history.last_origins()
    width = int(min(history.lengths.max(), _MOST_POINTS))
    origins = origins.take(choose(len(origins.series), min(_MOST_SERIES, 2_000_000 // width), 0))
    x = history.windows(history.inputs, origins, width)
    is_positive = ~(x <= 0).any(axis=1, keepdims=True)
    x = np.where(is_positive, np.log(np.where(x > 0, x, np.nan)), x)
    changes = _standardised(np.diff(x, axis=1, prepend=np.nan))
    of_changes, pairs = _autocorrelation(changes)
    # Series that move together are fewer witnesses than they are series.
    present = (~np.isnan(changes)).sum(axis=0)
    crowding = max(float((np.nansum(changes, axis=0) ** 2).sum() / max(present.sum(), 1)), 1)
    noise = np.sqrt(1.5 * crowding / np.maximum(pairs, 1))
    levels = _standardised(x - linear_fit(x, width)[1, :, None] * np.arange(width))
    return Echoes(of_changes, _autocorrelation(levels)[0], noise)


def _row_means(x: Array) -> Array:
    return tail_mean(x, x.shape[1])[:, None]


def _standardised(x: Array) -> Array:
    x = x - _row_means(x)
    limit = 4 * _row_means(np.abs(x))
    x = np.clip(x / np.where(limit > 0, limit, np.nan), -1, 1)  # so that a few jumps do not decide
    x = x - _row_means(x)
    spread = np.sqrt(_row_means(x**2))
    return x / np.where(spread > 1e-6, spread, np.nan)


def _autocorrelation(x: Array) -> tuple[Array, Array]:
    """Return it for lags up to half the width, with the number of pairs behind each."""
    width = x.shape[1]

    def products(values: Array) -> Array:
        power = np.abs(np.fft.rfft(values, 2 * width, axis=1)) ** 2
        return np.fft.irfft(power.sum(axis=0), 2 * width)[: width // 2 + 2]

    pairs = products(~np.isnan(x)).round()
    return products(np.nan_to_num(x)) / np.maximum(pairs, 1), pairs


def _strongest_cycle(echoes: Echoes) -> int:
    """Return the shortest cycle that the data plainly repeat, or 1."""
    changes, levels, noise = echoes
    lags = np.arange(2, len(changes) - 1)
    if len(lags) == 0:
        return 1
    # A sharp pattern shows in the changes: as a peak, not as the slow fall that a trend gives.
    lowest_before = np.minimum.accumulate(changes)[lags - 1]
    height = changes[lags] - np.maximum(lowest_before, 0)
    is_peak = (changes[lags] > changes[lags - 1]) & (changes[lags] >= changes[lags + 1])
    sigmas = np.where(np.isin(lags, _USUAL_CYCLES), _SIGMAS - 1.5, _SIGMAS)
    is_peak &= height > np.maximum(sigmas * noise[lags], 0.06)
    if is_peak.any():
        best = lags[is_peak][np.argmax((height - 2 * noise[lags])[is_peak])]
        is_part = (
            is_peak
            & (height > 0.7 * height[best - 2])
            & (np.abs(best / lags - np.round(best / lags)) < 0.03)
        )
        return _as_usual(int(lags[is_part][0]), changes, noise)
    # A smooth wave under noise shows in the levels: they fall below zero, and come back.
    is_wave = (
        (np.minimum.accumulate(levels)[lags] < -0.3)
        & (levels[lags] > 0.4)
        & (lags < len(lags) * 0.6)
    )
    if not is_wave.any():
        return 1
    first = int(lags[is_wave][0])
    return _as_usual(first + int(np.argmax(levels[first : int(1.5 * first) + 1])), levels, noise)


def _as_usual(lag: int, correlation: Array, noise: Array) -> int:
    """Noise moves a broad peak by a little, so a usual cycle close by is the likelier one."""
    usual = int(_USUAL_CYCLES[np.argmin(np.abs(_USUAL_CYCLES - lag))])
    is_close = abs(usual - lag) <= 0.09 * usual and usual < len(correlation)
    return usual if is_close and correlation[usual] > correlation[lag] - 2 * noise[lag] else lag


def _longer_cycle(echoes: Echoes, season: int) -> int:
    """Return the shortest multiple of the season that echoes more than shorter ones do, or 1."""
    changes, levels, noise = (each[::season][: 54 if season <= 7 else 9] for each in echoes)
    is_usual = np.isin(season * np.arange(2, len(changes) - 1), _USUAL_LONGER_CYCLES)
    sigmas = np.where(is_usual, _SIGMAS - 1.5, _SIGMAS + 1)
    for correlation in (changes, levels):  # up to a week of days, or a year of weeks
        # Echoes fade with the lag, unless a longer cycle brings them back.
        inner = correlation[2:-1]
        rise = inner - np.minimum.accumulate(correlation[1:])[:-2]
        is_clear = (inner > correlation[1:-2]) & (inner > correlation[3:])
        is_clear &= ~np.isin(np.arange(len(inner)) + 2, range(8, 52))
        # The rise counts against what the season leaves unexplained, however little that is.
        needed = np.maximum(sigmas * noise[2:-1], 0.035) * (1 - np.maximum(inner, 0))
        is_clear &= rise > np.maximum(needed, 0.015)
        if is_clear.any() and (correlation is changes or correlation[1] > 0.5):
            return season * (2 + int(np.argmax(is_clear & (rise > 0.7 * rise[is_clear].max()))))
    return 1
