"""What can have an effect on a row: the season, known columns, holidays and the time of year."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from ..._panel.history import History
from ..._panel.holidays import Holidays, covered_days
from ..._support.types import Array
from ..features.table import FeatureSet
from .numbers import Number
from .terms import Curve, Levels, Sample, Term

SEASON, HOLIDAY, TIME_OF_YEAR = "season", "holiday", "time_of_year"
# A pattern from fewer rows would fit their noise. The members' own seasons then do better.
_SEASON_ROWS = 16
_FROM_MARCH = 306  # a shift that puts the year's odd days beside the leap day, and not at Christmas
_MONTH_END = 3  # days
_DAYS_AROUND = 3
_EVENT_DAYS = 28  # the longest event that is told from a change of level


@dataclass(frozen=True)
class Causes:
    features: FeatureSet
    holidays: Holidays = field(default_factory=dict)
    numbers: dict[str, Number] = field(default_factory=dict)  # the numeric known columns
    longest: int = 0  # the points of the longest series at fit
    week_shift: int = 0  # in days, of the weeks into which the time of year is cut

    @classmethod
    def learn(cls, history: History, features: FeatureSet, holidays: Holidays) -> Self:
        columns = np.where(history.is_past, history.known.T, np.nan)
        numbers = {
            name: Number.learn(history, values)
            for (name, categories), values in zip(
                features.future_cols.items(), columns, strict=True
            )
            if not categories
        }
        return cls(features, holidays, numbers, int(history.lengths.max()))

    def shifts(self) -> list[Self]:
        """Return the ways to cut the year. A peak on one date must fall in one part each year."""
        days = range(self._days_a_part) if self._days_a_part > 1 else ()
        return [*(replace(self, week_shift=_FROM_MARCH + each) for each in days), self]

    @property
    def _days_a_part(self) -> int:
        return max(round(self._days_a_step), 1) if self._has_years else 1

    @property
    def names(self) -> list[str]:
        """The effects, in the order in which `explain` shows them."""
        features = self.features
        names = [SEASON] * bool(self._cycles or self._has_months)
        names += [TIME_OF_YEAR] * self._has_years + [HOLIDAY] * (features.holidays is not None)
        return [*names, *features.future_cols]

    @property
    def level_width(self) -> int:
        """The points over which a series' level is taken."""
        # The level follows what it can of a cycle that has come too seldom to be estimated.
        cycles = [length for length in self._cycles if length * _SEASON_ROWS <= 2 * self.longest]
        event = int(_EVENT_DAYS / self._days_a_step * 2) if self._has_years or self.holidays else 0
        return max(2 * max(cycles, default=1), 14, event) + 1

    @property
    def _cycles(self) -> list[int]:
        """A cycle that was only found in the data may drift, so it is left to the members."""
        features = self.features
        others = (n for name, n in features.cycles.items() if name in ("day", "week"))
        return sorted({features.season, *others} - {1})

    @property
    def _has_years(self) -> bool:
        return "day_of_year" in self.features.date_parts and self._days_a_step <= 7

    @property
    def _has_months(self) -> bool:
        return "day_of_month" in self.features.date_parts and self._days_a_step <= 1

    @property
    def _days_a_step(self) -> float:
        return self.features.calendar.days_a_step if self.features.calendar else np.inf

    def terms(self, history: History, sample: Sample) -> dict[str, Term]:
        """Return the terms by key. Where two could explain the same rows, the earlier one does."""
        steps, terms = history.steps, dict[str, Term]()
        everywhere = np.arange(len(steps))
        for length in self._cycles:
            terms[f"cycle {length}"] = Levels(
                sample,
                SEASON,
                everywhere,
                steps % length,
                length,
                steps,
                least_occasions=3,
                least_rows=_SEASON_ROWS,
                may_close=False,
                is_centred=True,
            )
        others = dict(self._of_columns(history, sample, steps))
        if self.holidays or self._has_years or self._has_months:
            others |= self._of_dates(history, sample, steps)
        # A cycle of 52 weeks slips against the calendar, so dates that fit better go first.
        return others | terms if self.week_shift else terms | others

    def _of_columns(
        self, history: History, sample: Sample, steps: Array
    ) -> Iterator[tuple[str, Term]]:
        columns = zip(self.features.future_cols.items(), history.known.T, strict=True)
        for (name, count), values in columns:
            places, codes = np.flatnonzero(values == values), values
            if number := self.numbers.get(name):
                if len(number.knots) > 1:
                    scaled = number.on_scale(history, values)
                    yield f"curve {name}", Curve(sample, name, scaled, np.array(number.knots))
                codes = values != number.apart
            levels = codes[places].astype(np.intp), count or 2, steps[places]
            yield f"levels {name}", Levels(sample, name, places, *levels, is_centred=True)

    def _of_dates(
        self, history: History, sample: Sample, steps: Array
    ) -> Iterator[tuple[str, Term]]:
        calendar = self.features.calendar
        assert calendar is not None
        time, ticks = pd.factorize(calendar.ticks(steps, history.offsets[sample.series]))
        first, last = covered_days(calendar, ticks, self.features.labels_ends)
        repeats = max(1 / calendar.days_a_step, 1)

        def term(name: str, codes: Array, count: int, least_occasions: int) -> Levels:
            places = np.flatnonzero((codes >= 0)[time])
            occasions = first[time[places]] if repeats > 1 else steps[places]
            return Levels(
                sample,
                name,
                places,
                codes[time[places]],
                count,
                occasions,
                repeats,
                least_occasions,
            )

        if self.holidays:
            reach = _DAYS_AROUND if calendar.days_a_step < 2 else 1
            every = _distances(self.features.holidays or [], first, last)
            # What all holidays share comes first, so that a rare one can lean on the others.
            named = {
                name: days
                for name, days in self.holidays.items()
                if name and len(self.holidays) > 1
            }
            for name, days in {"": self.features.holidays or [], **named}.items():
                distance = _distances(days, first, last)
                is_near = (np.abs(distance) <= reach) & ((every != 0) | (distance == 0))
                codes = np.where(is_near, distance + reach, -1)
                yield f"holiday {name}", term(HOLIDAY, codes, 2 * reach + 1, 1)
        dates = pd.DatetimeIndex(middle := ((first + last) // 2).astype("M8[D]"))
        if self._has_months:
            # Months differ in length, so their last open days are also counted from the end.
            weekdays = np.array(calendar.open) * 7 // calendar.period if calendar.open else range(7)
            next_month = (middle.astype("M8[M]") + np.timedelta64(1, "M")).astype("M8[D]")
            left = np.busday_count(middle, next_month, [int(day in weekdays) for day in range(7)])
            yield (
                "month end",
                term(SEASON, np.where(left <= _MONTH_END, left - 1, -1), _MONTH_END, 3),
            )
            yield "month", replace(term(SEASON, dates.day.to_numpy() - 1, 31, 3), is_centred=True)
        if self._has_years:
            day = (dates.day_of_year - 1 + ((dates.month > 2) & ~dates.is_leap_year)).to_numpy()
            count = 366 // self._days_a_part
            part = (day + self.week_shift) % 366 // self._days_a_part
            yield TIME_OF_YEAR, term(TIME_OF_YEAR, np.minimum(part, count - 1), count, 2)


def _distances(days: list[int], first: Array, last: Array) -> Array:
    """Return how many periods each one lies after the nearest of these days, or before it."""
    bounded = np.array([-(10**9), *days, 10**9])
    coming, length = bounded.searchsorted(first), last - first + 1
    ahead = -(-np.maximum(bounded[coming] - last, 0) // length)
    behind = -((bounded[coming - 1] - first) // length)
    return np.where(ahead <= behind, -ahead, behind)
