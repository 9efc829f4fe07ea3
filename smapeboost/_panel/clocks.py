"""The ways to count times: a whole number of ticks for each, and the way back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from .._support.types import Array
from .keys import zone_name
from .spellings import Times

HOUR = 3_600_000_000  # in microseconds
DAY = 24 * HOUR
_MONDAY = 4  # in days from 1970-01-01
_MONTH_RULES = ("last", "fixed", "last business", "first business")


class Clock(ABC):
    # The ticks in the week or year within which times may be closed, and a tick that starts one.
    cycle: ClassVar[int] = 0
    origin: ClassVar[int] = 0

    @abstractmethod
    def ticks(self, times: Times) -> Array:
        """Count the times. One that is off this clock gets a nearby tick."""

    @abstractmethod
    def wall(self, ticks: Array) -> Array: ...

    def fits(self, times: Times) -> Array:
        return self.wall(self.ticks(times)) == times.wall

    def index(self, ticks: Array, like: Times) -> pd.Index:
        naive, is_summer = pd.DatetimeIndex(self.wall(ticks)), np.ones(len(ticks), dtype=bool)
        return naive.tz_localize(like.index.tz, ambiguous=is_summer, nonexistent="shift_forward")


@dataclass(frozen=True)
class Count(Clock):
    def ticks(self, times: Times) -> Array:
        return times.index.to_numpy()

    def wall(self, ticks: Array) -> Array:
        raise TypeError("Whole numbers have no dates")

    def fits(self, times: Times) -> Array:
        return np.ones(len(times.index), dtype=bool)

    def index(self, ticks: Array, like: Times) -> pd.Index:
        return pd.Index(ticks)


@dataclass(frozen=True)
class Months(Clock):
    rule: str
    day: int  # from 0, for the rule "fixed"
    time_of_day: int
    cycle = 12

    def ticks(self, times: Times) -> Array:
        return times.wall.astype("M8[M]").astype(np.int64)

    def wall(self, ticks: Array) -> Array:
        first = ticks.astype("M8[M]").astype("M8[D]")
        last = (ticks + 1).astype("M8[M]").astype("M8[D]") - np.timedelta64(1, "D")
        days = {
            "last": lambda: last,
            "fixed": lambda: np.minimum(first + np.timedelta64(self.day, "D"), last),
            "last business": lambda: np.busday_offset(last, 0, roll="backward"),
            "first business": lambda: np.busday_offset(first, 0, roll="forward"),
        }[self.rule]()
        return days + np.timedelta64(self.time_of_day, "us")


@dataclass(frozen=True)
class Days(Clock):
    """Days on the wall clock, so that daylight saving does not shift them."""

    time_of_day: int
    cycle, origin = 7, _MONDAY

    def ticks(self, times: Times) -> Array:
        return times.wall.astype("M8[D]").astype(np.int64)

    def wall(self, ticks: Array) -> Array:
        return ticks.astype("M8[D]") + np.timedelta64(self.time_of_day, "us")


@dataclass(frozen=True)
class Wall(Clock):
    """Microseconds on the wall clock, which skips an hour in spring and repeats one in autumn."""

    cycle, origin = 7 * DAY, _MONDAY * DAY

    def ticks(self, times: Times) -> Array:
        return times.wall.astype(np.int64)

    def wall(self, ticks: Array) -> Array:
        return ticks.astype("M8[us]")


@dataclass(frozen=True)
class Instants(Clock):
    """Microseconds in UTC, for times whose steps ignore the clock changes of their zone."""

    zone: str = "UTC"  # of the wall clock, which decides the date

    def ticks(self, times: Times) -> Array:
        return times.instants

    def wall(self, ticks: Array) -> Array:
        instants = pd.DatetimeIndex(ticks.astype("M8[us]"), tz="UTC")
        return instants.tz_convert(self.zone).tz_localize(None).to_numpy()

    def fits(self, times: Times) -> Array:
        return np.ones(len(times.index), dtype=bool)

    def index(self, ticks: Array, like: Times) -> pd.Index:
        return pd.DatetimeIndex(ticks.astype("M8[us]"), tz="UTC").tz_convert(like.index.tz)


CLOCKS: dict[str, type[Clock]] = {c.__name__: c for c in (Count, Months, Days, Wall, Instants)}


def clocks_for(times: Times) -> Iterator[Clock]:
    """Yield the clocks that can count all of these times, the most telling first."""
    if not times.is_dated:
        yield Count()
        return
    days = times.wall.astype("M8[D]")
    time_of_day = int((times.wall[0] - days[0]).astype(np.int64))
    latest_day = int((days - days.astype("M8[M]")).astype(np.int64).max())
    daily = [*(Months(rule, latest_day, time_of_day) for rule in _MONTH_RULES), Days(time_of_day)]
    yield from (clock for clock in daily if clock.fits(times).all())
    yield from (Wall(), Instants(zone_name(times.index) if times.index.tz else "UTC"))
