"""Rules for what is too rare for trees to learn. Each reads one series' own past alone."""

import numpy as np

from ..._panel.history import History
from ..._support.jit import Output, kernel
from ..._support.types import Array
from ..features.smoothers import tail_mean

_MIN_POINTS = 8
_NEW_RUN = 3  # the fewest values that make a launch or a return
_MANY_ZEROS = 0.3


def without_bad_records(history: History, season: int) -> History:
    """Hide from the features each value that was wildly out of line when it came."""
    inputs = history.values.copy()
    _hide_spikes(history.values, history.starts, history.spans, season, inputs)
    return history.with_inputs(inputs)


def jumps_last(history: History) -> bool:
    """Say whether the values that `without_bad_records` hid have mostly been new levels."""
    index = history.hidden_places()
    series = history.starts.searchsorted(index, side="right") - 1
    index = index[index + 1 < (history.starts + history.lengths)[series]]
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


def follow_new_runs(tails: History, width: int) -> tuple[History, Array]:
    """A run of zeros or of sales that is over twice as long as any other is a new state.

    Returns the tails, with the zeros of a state that has ended made missing, and the steps for
    which each series stays at zero: a stop lasts as long again.
    """
    resting, ended = np.zeros((2, len(tails.starts)), np.int64)
    _find_runs(tails.values, tails.starts, tails.lengths, resting, ended)
    if not ended.any():
        return tails, resting
    series, is_zero = tails.series, tails.values == 0
    position = tails.positions
    is_stale, is_recent = (
        is_zero & (position < ended[series]),
        position >= tails.lengths[series] - width,
    )
    stale, known = (
        np.bincount(series, is_recent & flags) for flags in (is_stale, ~np.isnan(tails.values))
    )
    is_stale &= (stale >= _MANY_ZEROS * known)[series]  # fewer mislead no member
    tails.values[is_stale] = tails.inputs[is_stale] = np.nan
    return tails, resting


@kernel
def _find_runs(
    values: Array, starts: Array, lengths: Array, resting: Output, ended: Output
) -> None:
    for series in range(len(starts)):
        zeros = sales = longest = second = longest_sales = end = balance = 0
        for t in range(lengths[series]):
            value = values[starts[series] + t]
            if value == 0:
                longest_sales, sales = max(longest_sales, sales), 0
                zeros, balance = zeros + 1, balance - 1
            elif value == value:
                if zeros > longest:
                    second, longest, end, balance = longest, zeros, t, 0
                else:
                    second = max(second, zeros)
                zeros, sales, balance = 0, sales + 1, balance + 1
        if zeros >= 2 * longest + 2:
            resting[series] = zeros - 1
        elif longest > 0 and sales >= 2 * longest_sales + _NEW_RUN:
            ended[series] = lengths[series]
        elif longest >= 2 * max(second, zeros) + 2 and balance >= _NEW_RUN:
            ended[series] = end


def is_unchanged(tails: History, horizon: int) -> Array:
    """Mark the steps up to the first change in a known column, which may be a reopening."""
    known = tails.tails(tails.last_origins(), 1, horizon).known
    known = known.reshape(len(tails.starts), horizon + 1, known.shape[1])
    return (np.abs(known[:, 1:] - known[:, :1]) > 0).any(axis=2).cumsum(axis=1) == 0


def ceilings(tails: History, horizon: int) -> Array:
    """Return the largest size that each step may have: growth may go on, but not compound.

    The recent values say nothing of a step whose known columns they have never met.
    """
    origins, width = tails.last_origins(), int(tails.lengths.max()) + 3
    sizes = np.abs(tails.windows(tails.values, origins, width))
    largest = np.fmax(np.fmax.reduce(sizes, axis=1), np.abs(tails.anchors_at(origins)))
    rise = np.fmax(tail_mean(np.diff(sizes[:, -4:], axis=1), 3), 0)
    limits = 4 * largest[:, None] + 1.5 * rise[:, None] * np.arange(1, horizon + 1)
    ahead = tails.index(origins.ahead(horizon)).reshape(limits.shape)
    for column in tails.known.T:
        seen = tails.windows(column, origins, width)
        low, high = (bound.reduce(seen, axis=1, keepdims=True) for bound in (np.fmin, np.fmax))
        limits[(column[ahead] < low) | (column[ahead] > high)] = np.inf
    return np.fmin(limits, np.inf)
