"""Find the regular grid that a panel's times lie on, and continue it."""

import datetime
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from .._support.checks import Array

_ISO = re.compile(
    r"(\d{4}(?:-\d\d(?:-\d\d(?:[T ]\d\d(?::\d\d(?::\d\d(?:\.\d+)?)?)?)?)?)?)(Z|[+-]\d\d:?\d\d)?"
)

# Raises an error that shows the first row whose time has this index among the distinct times.
Refuse = Callable[[int, str], NoReturn]


class Clock(NamedTuple):
    """One way to count times: a whole number for each, and the way back."""

    ticks: Array
    to_times: Callable[[Array], pd.Index]
    max_step: float = np.inf  # in ticks; a coarser grid belongs to a later clock


def clocks(times: pd.Index, refuse: Refuse) -> Iterator[Clock]:
    """Yield the clocks that can count these distinct times, the most telling first."""
    if isinstance(times, pd.PeriodIndex):
        yield Clock(times.asi8, partial(pd.PeriodIndex.from_ordinals, freq=times.freq))
    elif isinstance(times, pd.DatetimeIndex):
        yield from _datetime_clocks(times)
    elif times.dtype.kind in "iuf":
        numbers = times.to_numpy()
        if not (is_whole := np.isfinite(numbers) & (numbers == np.floor(numbers))).all():
            refuse(int(np.argmin(is_whole)), "is not a whole number")
        yield Clock(numbers.astype(np.int64), pd.Index)
    elif times.inferred_type == "string":
        yield from _text_clocks(times, refuse)
    elif times.inferred_type == "date" and not any(isinstance(t, datetime.datetime) for t in times):
        for clock in _datetime_clocks(pd.DatetimeIndex(np.array(list(times), dtype="M8[D]"))):
            yield _then(clock, lambda future: pd.Index(future.date))
    else:
        refuse(0, "must hold one of integers, dates, datetimes, periods or ISO 8601 strings")


def find_step(gaps: Array) -> tuple[int, Array]:
    """Return the grid's step, from the gaps between neighbours, and which gaps are off it."""
    sizes, counts = np.unique(gaps, return_counts=True)
    # Missing rows make multiples of the step common. A stray row makes a rare, small gap.
    step = int(sizes[np.argmax(counts > counts.max() / 5)])
    return step, gaps % step != 0


def _then(clock: Clock, convert: Callable[[Any], pd.Index]) -> Clock:
    return clock._replace(to_times=lambda ticks: convert(clock.to_times(ticks)))


def _datetime_clocks(times: pd.DatetimeIndex, wall: Array | None = None) -> Iterator[Clock]:
    """Count days and months on the wall clock, so that daylight saving does not shift them."""
    wall = times.tz_localize(None).to_numpy() if wall is None else wall
    unit = f"M8[{times.unit}]"

    def from_wall(future: Array) -> pd.Index:
        naive, is_summer = pd.DatetimeIndex(future.astype(unit)), np.ones(len(future), dtype=bool)
        return naive.tz_localize(times.tz, ambiguous=is_summer, nonexistent="shift_forward")

    def from_instants(ticks: Array) -> pd.Index:
        return pd.DatetimeIndex(ticks.astype(unit), tz="UTC").tz_convert(times.tz)

    days = wall.astype("M8[D]")
    time_of_day = wall - days
    if (time_of_day == time_of_day[0]).all():
        for clock in _day_clocks(days):
            yield _then(clock, lambda future: from_wall(future + time_of_day[0]))
    yield Clock(times.asi8, from_instants)
    if times.tz is not None:
        yield Clock(wall.astype(unit).astype(np.int64), from_wall)


def _day_clocks(days: Array) -> Iterator[Clock]:
    months = days.astype("M8[M]")
    latest_day = (days - months).max()

    def first(ticks: Array) -> Array:
        return ticks.astype("M8[M]").astype("M8[D]")

    def last(ticks: Array) -> Array:
        return first(ticks + 1) - np.timedelta64(1, "D")

    rules: list[Callable[[Array], Any]] = [
        last,
        lambda ticks: np.minimum(first(ticks) + latest_day, last(ticks)),
        lambda ticks: np.busday_offset(last(ticks), 0, roll="backward"),
        lambda ticks: np.busday_offset(first(ticks), 0, roll="forward"),
    ]
    for rule in rules:
        if (rule(months.astype(np.int64)) == days).all():
            yield Clock(months.astype(np.int64), rule)
    calendar_days = days.astype(np.int64)
    spans_weekend = np.busday_count(days.min(), days.max()) < np.ptp(calendar_days)
    if spans_weekend and np.is_busday(days).all():
        monday = np.datetime64("1970-01-05")
        to_days: Any = partial(np.busday_offset, monday)
        yield Clock(np.busday_count(monday, days), to_days, max_step=1)
    yield Clock(calendar_days, lambda ticks: ticks.astype("M8[D]"))


def _text_clocks(times: pd.Index, refuse: Refuse) -> Iterator[Clock]:
    """Read ISO 8601, and write the future in the same form with the latest offset."""
    parts = []
    for index, text in enumerate(times):
        if not (match := _ISO.fullmatch(text.strip())):
            refuse(index, "is ambiguous unless it is ISO 8601, as 2024-02-01 is; parse it first")
        parts.append(match.groups(""))
    walls, offsets = zip(*parts, strict=True)
    if any(offsets) and not all(offsets):
        refuse(offsets.index(""), "has a UTC offset in some rows but not in others")
    wall = pd.to_datetime(pd.Index(walls), format="ISO8601", errors="coerce")
    if wall.hasnans:
        refuse(int(np.argmax(wall.isna())), "is not a real date")
    instants, offset, template = wall, "", max(walls, key=len)
    if any(offsets):
        instants = pd.to_datetime(times.str.strip(), format="ISO8601", utc=True)
        offset = offsets[instants.argmax()]
        instants = instants.tz_convert(pd.Timestamp(f"2000-01-01T00:00{offset}").tz)

    def write(future: pd.DatetimeIndex) -> pd.Index:
        texts = np.datetime_as_string(future.tz_localize(None).to_numpy(), unit="us")
        separator = template[10:11] or "T"
        padded = (text.replace("T", separator).ljust(len(template), "0") for text in texts.tolist())
        return pd.Index([text[: len(template)] + offset for text in padded], dtype=object)

    for clock in _datetime_clocks(instants, wall.to_numpy()):
        yield _then(clock, write)
