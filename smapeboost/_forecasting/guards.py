"""Rules for what is too rare for trees to learn. Each reads one series' own past alone."""

import numpy as np

from .._panel.history import History, Rows
from .._support.jit import formula, kernel
from .._support.types import Array
from .smoothers import tail_mean

_MIN_POINTS = 8
_MIN_SERIES = 5


def without_bad_records(history: History, season: int) -> History:
    """Hide from the features each value that was wildly out of line when it came."""
    inputs = _hide_spikes(history.values, history.starts, history.spans, season)
    return history.with_inputs(inputs)


def jumps_last(history: History) -> bool:
    """Say whether the values that `without_bad_records` hid have mostly been new levels."""
    index = history.hidden_places()
    series = history.starts.searchsorted(index, side="right") - 1
    index = index[index + 1 < (history.starts + history.lengths)[series]]
    following = history.values[index + 1] / history.values[index]
    return bool(np.sum((following > 0.5) & (following < 2)) > max(len(index) / 2, 1))


@kernel
def _hide_spikes(values: Array, starts: Array, spans: Array, season: int) -> Array:
    inputs, lookback = values.copy(), max(2 * season, 24)
    for start, span in zip(starts, spans):  # noqa: B905
        previous = np.nan
        for t in range(start, start + span):
            size = abs(values[t])
            if not size > 0:
                continue
            # A second value at a new level confirms it, and so does one a season earlier.
            is_confirmed = 0.5 <= size / previous <= 2 or (
                t - season >= start and 0.5 <= size / abs(values[t - season]) <= 2
            )
            previous = size
            if not is_confirmed and t - start > season:
                inputs[t] = (
                    np.nan if _is_spike(size, inputs[max(start, t - lookback) : t]) else values[t]
                )
    return inputs


@formula
def _is_spike(size: float, earlier: Array) -> bool:
    """It is twice beyond all earlier sizes, by a jump that dwarfs every earlier one."""
    count, last, low, high, factor, change = 0, np.nan, np.inf, 0.0, 1.0, 0.0
    for value in earlier:
        if abs(value) > 0:
            if count:
                factor = max(factor, abs(value / last), abs(last / value))
                change = max(change, abs(value - last))
            count, last, low, high = count + 1, value, min(low, abs(value)), max(high, abs(value))
    if count < _MIN_POINTS or low / 2 <= size <= 2 * high:
        return False
    return bool(
        max(size / abs(last), abs(last) / size) > factor**2 and abs(size - abs(last)) > change / 2
    )


def steps_at_rest(history: History, origins: Rows, reach: int) -> Array:
    """Return how long each series stays at zero: an unheard-of run lasts as long again."""
    ends = history.starts[origins.series] + origins.origin + 1
    return _steps_at_rest(history.values, ends - np.minimum(origins.origin + 1, reach), ends)


def without_lone_outages(history: History, rows: Rows, reach: int) -> Rows:
    """Drop the rows from within an outage, unless enough series have had one to learn from."""
    is_resting = history.targets(rows._replace(step=0 * rows.step)) == 0
    is_resting[is_resting] = steps_at_rest(history, rows.take(is_resting), reach) > 0
    return rows.take(~is_resting) if len(np.unique(rows.series[is_resting])) < _MIN_SERIES else rows


@kernel
def _steps_at_rest(values: Array, firsts: Array, ends: Array) -> Array:
    steps = np.zeros(len(ends), np.int64)
    for row in range(len(ends)):
        run = longest = 0
        for value in values[firsts[row] : ends[row]]:
            if value == 0:
                run += 1
            elif not np.isnan(value):
                run, longest = 0, max(longest, run)
        steps[row] = run - 1 if run >= 2 * longest + 2 else 0
    return steps


def ceilings(history: History, origins: Rows, reach: int, horizon: int) -> Array:
    """Return the largest size that each step may have: growth may go on, but not compound."""
    sizes = np.abs(
        history.windows(history.values, origins, min(reach, int(origins.origin.max()) + 4))
    )
    largest = np.fmax(np.fmax.reduce(sizes, axis=1), np.abs(history.anchors_at(origins)))
    rise = np.fmax(tail_mean(np.diff(sizes[:, -4:], axis=1), 3), 0)
    return 4 * largest[:, None] + 1.5 * rise[:, None] * np.arange(1, horizon + 1)
