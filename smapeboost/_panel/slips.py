"""Refuse frames that can be read, but that plainly mean something else than they say."""

import numpy as np
import pandas as pd

from .._support.types import Array
from .calendar import Calendar
from .grid import TimedRows, regularity, usual_step

_FAR_STEPS, _MISTYPED_MONTH, _MISTYPED_YEAR = 10, 25, 355  # the last two in days


def refuse_transactions(rows: TimedRows, steps: Array, y: Array) -> None:
    """Sales with their zeros left out have many short gaps, and lumpy values."""
    later = rows.later
    is_gap = steps[later] - steps[later - 1] > 1
    if is_gap.sum() < 10 or is_gap.mean() < 0.05 or (y == 0).any():
        return
    changes = np.abs(np.log(np.abs(y[later] / y[later - 1])))
    changes = changes[~np.isnan(changes)]
    if is_gap.mean() > 0.4 or (len(changes) and changes.mean() > 0.25 and np.mean(y < 0) < 0.05):
        rows.refuse(
            later[np.argmax(is_gap)],
            "The frame looks like transactions: many rows are absent, and none is zero. Pass "
            "absent='zero' if an absent row means 0, or absent='missing' if it means unknown",
        )


def refuse_empty_grid(rows: TimedRows, steps: Array, *, is_sparse: bool) -> None:
    gaps = steps[rows.later] - steps[rows.later - 1]
    if gaps.sum(dtype=float) > (100 * len(steps) + 1e6) * (100 if is_sparse else 1):
        cause = f"Column {rows.name!r} is irregular: over 99% of its grid would be gaps"
        rows.refuse(rows.later[np.argmax(gaps)], cause)


def refuse_swapped_days(rows: TimedRows) -> None:
    """Months that were spelled day first and parsed month first are twelve days of each January."""
    dates = rows.times.index
    if not rows.times.is_dated or dates.day.max() > 12 or dates.year.nunique() < 2:
        return
    texts = dates.strftime("%Y-%d-%mT%H:%M:%S")
    swapped = pd.DatetimeIndex(texts.to_numpy(str).astype("M8[s]"))
    if regularity(swapped) > max(4 * regularity(dates), 0.5):
        index = int(np.argmax(swapped.day != dates.day))
        rows.refuse(
            int(np.argmax(rows.time == index)),
            f"Column {rows.name!r} seems to have day and month swapped, since only then is it "
            "regular. Pass the dates as their original text, or pass freq='D' if they are right",
        )


def refuse_stray_times(rows: TimedRows) -> None:
    """Where absent rows are zeros, a few times off the others' grid would set a finer one."""
    times = rows.times
    ticks = times.wall.astype(np.int64) if times.is_dated else times.index.to_numpy()
    gaps = rows.gaps(ticks)
    if len(rows.time) < 8 or not (gaps > 0).any():
        return
    places = [ticks % usual_step(gaps[gaps > 0])]
    if times.is_dated and ticks.max() - ticks.min() > 100 * 86_400_000_000:
        wall = pd.DatetimeIndex(times.wall)
        places += [np.where(wall.is_month_end, 31, wall.day), (wall - wall.normalize()).asi8]
    for place in places:
        index = pd.factorize(place)[0][rows.time]
        is_odd = index != np.bincount(index).argmax()
        # A whole series may keep a weekday of its own.
        if 0 < is_odd.sum() <= _few(len(index)) and (np.diff(index)[rows.later - 1] != 0).any():
            cause = f"Column {rows.name!r} is irregular: a few times are off the grid of all others"
            rows.refuse(int(np.argmax(is_odd)), cause)


def refuse_stray_dates(
    rows: TimedRows,
    steps: Array,
    has_value: Array,
    earlier: Array | None,
    calendar: Calendar,
    fills: bool,
) -> None:
    """A mistyped date would move its series' end there, or lose a value, or fill in zeros."""
    own = steps[has_value]
    distinct, counts = np.unique(
        own if earlier is None else np.r_[own, earlier], return_counts=True
    )
    gaps, before, total = np.diff(distinct), counts.cumsum()[:-1], counts.sum()
    beyond = np.minimum(before, total - before)
    is_core, is_late = beyond > _few(total), before > total / 2
    if not is_core.any():
        return
    # The gap dwarfs all others, and at the usual rate it would have held many more rows.
    is_stray = (gaps > 3 * gaps[is_core].max()) & (gaps * total / gaps[is_core].sum() > 20 * beyond)
    is_stray &= ~is_core
    days = gaps * calendar.days_a_step if calendar.is_dated else np.full(len(gaps), np.nan)
    if not fills:  # a series may be some steps ahead, and a very old row does a fit no harm
        is_stray &= (
            (gaps >= _FAR_STEPS) & ~(days < _MISTYPED_MONTH) & (is_late | (earlier is not None))
        )
    # A year may be mistyped in any number of rows: for a fit's last time, or for an update's times.
    is_new = distinct[1:] > (distinct[-2] if earlier is None else earlier.max())
    is_stray |= (
        is_new
        & (days >= _MISTYPED_YEAR)
        & (gaps > 3 * gaps[~is_new].max(initial=1))
        & (distinct[-1] - distinct[1:] < gaps)
    )
    is_vouched_for = np.zeros(len(steps), bool)
    is_vouched_for[rows.later] = (np.diff(steps) == 1)[rows.later - 1] & ~has_value[rows.later - 1]
    for place in np.flatnonzero(is_stray):
        step = distinct[place + (is_late | is_new)[place]]
        if (is_row := has_value & (steps == step) & ~is_vouched_for).any():
            rows.refuse(
                int(np.argmax(is_row)),
                f"Column {rows.name!r} is irregular: a time is {gaps[place]:,} steps from all "
                "others. Mend or drop the row. If it is right, add a row with no value for the "
                "time before it",
            )


def _few(rows: int) -> int:
    return max(min(rows // 8, 2), rows // 500)
