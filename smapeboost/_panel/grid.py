"""Learn a calendar from a frame's times, and check that a frame's rows lie on one."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from .._support.checks import positive_integer
from .._support.types import Array
from .calendar import Calendar
from .clocks import Clock, Count, Days, Months, clocks_for
from .opening import open_slots
from .spellings import Times

# Raises an error that shows this row of the frame.
RefuseRow = Callable[[int, str], NoReturn]
_WORKDAYS = [0, 1, 2, 3, 4]
_MAX_PERIOD = 7 * 86_400


@dataclass
class TimedRows:
    """A frame's rows in order of series and time, with each one's index into `times`."""

    series: Array
    time: Array
    times: Times
    name: str
    refuse: RefuseRow

    @cached_property
    def later(self) -> Array:
        """The rows that follow another of their series."""
        return np.flatnonzero(np.diff(self.series) == 0) + 1

    def gaps(self, counts: Array) -> Array:
        return counts[self.time[self.later]] - counts[self.time[self.later - 1]]


def learn_calendar(
    rows: TimedRows, *, is_sparse: bool = False, as_format_1: bool = False
) -> Calendar:
    """Return the first calendar on which the series are regular.

    With `is_sparse`, series may skip most steps.
    Format 1 knew no closed times but weekends, and counted hours in UTC.
    """
    times = rows.times
    if len(rows.later) == 0:
        if times.is_dated:
            rows.refuse(
                0, "No series has two rows, so the spacing of the times is unknown; pass freq"
            )
        return Calendar(Count(), 1, form=times.form)
    stray = None
    for clock in clocks_for(times, prefers_wall=not as_format_1):
        ticks = clock.ticks(times)
        gaps = rows.gaps(ticks)
        if gaps.max() <= 0 or (as_format_1 and gaps.min() <= 0):
            continue
        usual = _usual_step(gaps[gaps > 0])
        # Mondays, Wednesdays and Fridays have a step of one day, which none of their gaps shows.
        for step in dict.fromkeys((usual, int(np.gcd.reduce(gaps)))):
            calendar = _with_closed_times(
                Calendar(clock, step, form=times.form), ticks, as_format_1
            )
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
    own = next(clocks_for(times, prefers_wall=True))
    is_monthly = isinstance(own, Months) and isinstance(calendar.clock, Months)
    clock = own if is_monthly and not calendar.clock.fits(times).all() else calendar.clock
    return replace(calendar, clock=clock, form=times.form)


def place_rows(rows: TimedRows, calendar: Calendar, *, is_sparse: bool) -> tuple[Array, Array]:
    """Return each row's step and tick. With `is_sparse`, a series may skip steps at will."""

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
    return steps[rows.time], ticks[rows.time]


def _usual_step(gaps: Array) -> int:
    sizes, counts = np.unique(gaps, return_counts=True)
    # Missing rows make multiples of the step common. A stray row makes a rare, small gap.
    return int(sizes[np.argmax(counts > counts.max() / 5)])


def _with_closed_times(calendar: Calendar, ticks: Array, as_format_1: bool) -> Calendar:
    clock: Clock = calendar.clock
    offsets, is_week = np.unique(ticks % calendar.step), not isinstance(clock, Months)
    period = calendar.period
    if not 1 < period <= _MAX_PERIOD or len(offsets) > 1 or (is_week and period % 7):
        return calendar
    steps = np.unique((ticks - clock.origin) // calendar.step)
    if as_format_1:
        skips_weekends = isinstance(clock, Days) and (steps % 7 < 5).all() and np.ptp(steps // 7)
        slots = _WORKDAYS if skips_weekends else None
    else:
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
