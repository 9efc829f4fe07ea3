"""Learn a calendar from a frame's times, and check that a frame's rows lie on one."""

import contextlib
import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from .._support.checks import positive_integer
from .._support.types import Array
from .calendar import Calendar
from .clocks import Clock, Count, Months, Wall, clocks_for
from .ids import Ids
from .opening import open_slots
from .spellings import Times

# Raises an error that shows this row of the frame.
RefuseRow = Callable[[int, str], NoReturn]
_MAX_PERIOD = 7 * 86_400


@dataclass
class TimedRows:
    """A frame's rows in order of series and time, with each one's index into `times`."""

    series: Array
    time: Array
    times: Times
    name: str
    order: Array  # each one's row in the frame
    refuse_row: RefuseRow
    ids: Ids

    def refuse(self, row: int, cause: str) -> NoReturn:
        self.refuse_row(self.order[row], cause)

    @cached_property
    def later(self) -> Array:
        """The rows that follow another of their series."""
        return np.flatnonzero(np.diff(self.series) == 0) + 1

    def gaps(self, counts: Array) -> Array:
        return counts[self.time[self.later]] - counts[self.time[self.later - 1]]


def learn_calendar(
    rows: TimedRows, *, is_sparse: bool = False, clocks: Iterable[Clock] | None = None
) -> Calendar:
    """Return the calendar of the first clock on which the series are regular.

    With `is_sparse`, series may skip most steps.
    """
    times = rows.times
    if len(rows.later) == 0:
        if times.is_dated:
            rows.refuse(
                0, "No series has two rows, so the spacing of the times is unknown; pass freq"
            )
        return Calendar(Count(), 1, form=times.form)
    stray = None
    for clock in clocks or clocks_for(times):
        ticks = clock.ticks(times)
        gaps = rows.gaps(ticks)
        if gaps.max() <= 0:
            continue
        usual = usual_step(gaps[gaps > 0])
        # Mondays, Wednesdays and Fridays have a step of one day, which none of their gaps shows.
        for step in dict.fromkeys((usual, int(np.gcd.reduce(gaps)))):
            calendar = _with_closed_times(Calendar(clock, step, form=times.form), ticks)
            is_off = (gaps % step != 0) | ((gaps <= 0) & (not calendar.folds_hours))
            is_full = (
                is_sparse or step == usual or np.median(rows.gaps(calendar.steps(ticks)[0])) == 1
            )
            if is_full and not is_off.any():
                return calendar
            stray = stray or rows.later[is_off][:1].tolist()
    row = _odd_day_of_month(times, rows.time) or stray or [0]
    rows.refuse(
        row[0], f"Column {rows.name!r} is irregular: its times lie on no one evenly spaced grid"
    )


def stated_calendar(freq: Any, rows: TimedRows) -> Calendar:
    """Return the calendar that `freq` names: a step for whole numbers, or a pandas frequency."""
    times = rows.times
    if isinstance(freq, numbers.Real) == times.is_dated:
        wanted = "a pandas frequency such as 'D'" if times.is_dated else "a whole number"
        raise ValueError(f"freq must be {wanted} for column {rows.name!r}, but is {freq!r}")
    if not times.is_dated:
        return Calendar(Count(), positive_integer(freq, "freq"), form=times.form)
    try:
        offset, start = pd.tseries.frequencies.to_offset(freq), pd.Timestamp(times.wall.min())
        is_fine = (start + 2 * offset) - (start + offset) < pd.Timedelta(days=28)
        example = pd.date_range(start, periods=1000 if is_fine else 30, freq=offset, unit="us")
    except (TypeError, ValueError) as error:
        raise ValueError(f"freq={freq!r} is not a pandas frequency: {error}") from None
    index = np.arange(len(example))
    calendar = learn_calendar(replace(rows, series=0 * index, time=index, times=Times(example)))
    # "MS" for times in the middle of each month can only mean those times.
    own = next(clocks_for(times))
    is_monthly = isinstance(own, Months) and isinstance(calendar.clock, Months)
    clock = own if is_monthly and not calendar.clock.fits(times).all() else calendar.clock
    if isinstance(clock, Wall) and (rows.gaps(clock.ticks(times)) % calendar.step).any():
        *_, clock = clocks_for(times)  # pandas takes steps of some hours in absolute time
    return replace(calendar, clock=clock, form=times.form)


def regularity(dates: pd.DatetimeIndex, freq: Any = None) -> float:
    """Return the share of their own grid that the dates fill, or less if it is not `freq`'s."""
    times = Times(dates.unique().sort_values())
    gaps = np.diff(next(clocks_for(times)).ticks(times))
    gaps = gaps[gaps > 0]
    share = float(len(gaps) * gaps.min() / gaps.sum()) if len(gaps) else 1.0
    if freq is not None:
        with contextlib.suppress(TypeError, ValueError):  # `stated_calendar` names a bad one
            grid = pd.date_range(times.index[0], periods=3 * len(times.index), freq=freq)
            counts = len(times.index), int(np.sum(grid <= times.index[-1]))
            return share * min(counts) / max(counts)
    return share


def place_rows(rows: TimedRows, calendar: Calendar, *, is_sparse: bool) -> Array:
    """Return each row's step. With `is_sparse`, a series may skip steps at will."""

    def refuse(row: int, cause: str = "is irregular, or of another frequency") -> NoReturn:
        rows.refuse(row, f"Column {rows.name!r} {cause}: the calendar has {calendar.describe()}")

    if rows.times.is_dated != calendar.is_dated:
        refuse(0, "holds another kind of time than at fit")
    ticks = calendar.clock.ticks(rows.times)
    steps, is_open = calendar.steps(ticks)
    is_off = ~(is_open & calendar.clock.fits(rows.times))[rows.time]
    is_off[rows.later] |= rows.gaps(ticks) % calendar.step != 0
    if not is_sparse and len(rows.later):
        is_off[rows.later] |= _on_coarser_grid(rows.gaps(steps), rows.series[rows.later])
    if is_off.any():
        refuse(int(np.argmax(is_off)))
    return steps[rows.time]


def usual_step(gaps: Array) -> int:
    sizes, counts = np.unique(gaps, return_counts=True)
    # Missing rows make multiples of the step common. A stray row makes a rare, small gap.
    return int(sizes[np.argmax(counts > counts.max() / 5)])


def _with_closed_times(calendar: Calendar, ticks: Array) -> Calendar:
    clock: Clock = calendar.clock
    offsets, is_week = np.unique(ticks % calendar.step), not isinstance(clock, Months)
    period = calendar.period
    if not 1 < period <= _MAX_PERIOD or len(offsets) > 1 or (is_week and period % 7):
        return calendar
    steps = np.unique((ticks - clock.origin) // calendar.step)
    slots = open_slots(steps, period, is_week=is_week)
    return replace(calendar, open=slots, offset=int(offsets[0]))


def _on_coarser_grid(gaps: Array, series: Array) -> Array:
    """Mark series whose gaps are nearly all of one larger size: a monthly one among daily ones."""
    firsts = np.flatnonzero(np.diff(series, prepend=-1))
    counts, smallest = np.diff(firsts, append=len(gaps)), np.minimum.reduceat(gaps, firsts)
    alike = np.add.reduceat(gaps <= 1.15 * smallest.repeat(counts), firsts, dtype=np.int64)
    # The coarser the grid, the fewer gaps it takes to rule out chance: eight for every other step.
    evidence = alike * np.log2(np.maximum(smallest, 1))
    return np.repeat((alike >= 3) & (alike >= 0.75 * counts) & (evidence >= 8), counts)


def _odd_day_of_month(times: Times, time_index: Array) -> list[int]:
    """In nearly monthly data, find the row to blame: in days, most gaps look irregular."""
    if not times.is_dated:
        return []
    day = np.where(times.index.is_month_end, 31, times.index.day)[time_index]
    is_odd = day != np.bincount(day).argmax()
    return np.flatnonzero(is_odd)[:1].tolist() if is_odd.mean() < 0.25 else []
