"""Rules for what is too rare for trees to learn. Each reads one series' own past alone."""

import numpy as np

from ..._panel.history import History
from ..._support.jit import Output, kernel
from ..._support.types import Array
from ..features.smoothers import tail_mean

_MIN_POINTS = 8
SHORT_RUN = 3  # of zeros, such as a weekend or an outage, after which a series still sells


def without_bad_records(history: History, season: int) -> History:
    """Hide from the features each value that was wildly out of line when it came."""
    inputs = history.values.copy()
    _hide_spikes(history.values, history.starts, history.spans, season, inputs)
    return history.with_inputs(inputs)


def jumps_last(history: History) -> bool:
    """Say whether the values that `without_bad_records` hid have mostly been new levels."""
    has_next = history.positions + 1 < history.lengths[history.series]
    index = np.flatnonzero(np.isnan(history.inputs) & ~np.isnan(history.values) & has_next)
    following = history.values[index + 1] / history.values[index]
    return bool(np.sum((following > 0.5) & (following < 2)) > max(len(index) / 2, 1))


@kernel
def _hide_spikes(values: Array, starts: Array, spans: Array, season: int, inputs: Output) -> None:
    """A spike is twice beyond all recent sizes, by a jump that dwarfs every recent one.

    It is itself a recent size for the next value, so a second new value is always believed.
    """
    for series in range(len(starts)):
        start, last = starts[series], np.nan
        for t in range(start, start + spans[series]):
            size = abs(values[t])
            if not size > 0:
                continue
            jump, step, last = max(size / last, last / size), abs(size - last), size
            if not (jump > 2 and t - start > season):
                continue
            count, before, low, high, factor, change = 0, np.nan, np.inf, 0.0, 1.0, 0.0
            for earlier in range(max(start, t - max(2 * season, 24)), t):
                value = values[earlier]
                if abs(value) > 0:
                    if count:
                        factor = max(factor, max(abs(value / before), abs(before / value)))
                        change = max(change, abs(value - before))
                    count, before = count + 1, value
                    low, high = min(low, abs(value)), max(high, abs(value))
            is_outside = count >= _MIN_POINTS and (size < low / 2 or size > 2 * high)
            if is_outside and jump > factor * factor and step > change / 2:
                inputs[t] = np.nan


def stops(tails: History) -> Array:
    """Return each series' last run of zeros if that is over twice any earlier one, and else 0."""
    runs = np.zeros(len(tails.starts), np.int64)
    _find_stops(tails.values, tails.starts, tails.lengths, runs)
    return runs


@kernel
def _find_stops(values: Array, starts: Array, lengths: Array, runs: Output) -> None:
    for series in range(len(starts)):
        zeros = longest = 0
        for t in range(starts[series], starts[series] + lengths[series]):
            if values[t] == 0:
                zeros += 1
            elif values[t] == values[t]:
                longest, zeros = max(longest, zeros), 0
        runs[series] = zeros if zeros > max(2 * longest + 1, SHORT_RUN) else 0


def ceilings(tails: History, horizon: int) -> Array:
    """Return the largest size that each step may have: growth may go on, but not compound.

    The recent values say nothing of a step whose known columns they have never met.
    """
    origins, width = tails.last_origins(), int(tails.lengths.max()) + 3
    sizes = np.abs(tails.windows(tails.values, origins, width))
    largest = np.fmax(np.fmax.reduce(sizes, axis=1), np.abs(tails.anchors_at(origins)))
    rise = np.fmax(tail_mean(np.diff(sizes[:, -4:], axis=1), 3), 0)
    limits = 4 * largest[:, None] + 1.5 * rise[:, None] * np.arange(1, horizon + 1)
    ahead = tails.ahead(horizon)
    for column in tails.known.T:
        seen = tails.windows(column, origins, width)
        low, high = (bound.reduce(seen, axis=1, keepdims=True) for bound in (np.fmin, np.fmax))
        limits[(column[ahead] < low) | (column[ahead] > high)] = np.inf
    return np.fmin(limits, np.inf)
