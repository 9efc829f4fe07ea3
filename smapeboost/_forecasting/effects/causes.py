"""What can have an effect on a row: the season, known columns, holidays and the time of year."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from ..._panel.history import History
from ..._support.types import Array, Plain
from ..features.holidays import Holidays, covered_days
from ..features.table import FeatureSet
from .terms import Curve, Levels, Sample, Term

SEASON, HOLIDAY, TIME_OF_YEAR = "season", "holiday", "time_of_year"
# A pattern from fewer rows would fit their noise. The members' own seasons then do better.
_SEASON_ROWS = 16
_KNOTS = 7
_DAYS_AROUND = 3
_EVENT_DAYS = 28  # the longest event that is told from a change of level


@dataclass(frozen=True)
class Causes:
    features: FeatureSet
    holidays: Holidays = field(default_factory=dict)
    # For each numeric known column: its knots, and whether it is taken over its series' mean.
    curves: dict[str, Plain] = field(default_factory=dict)
    longest: int = 0  # the points of the longest series at fit

    @classmethod
    def learn(cls, history: History, features: FeatureSet, holidays: Holidays) -> Self:
        curves, is_past = {}, history.is_past
        for place, (name, categories) in enumerate(features.future_cols.items()):
            values = np.where(is_past, history.known[:, place], np.nan)
            if categories or np.isnan(values).all():
                continue
            # Prices differ from product to product, and it is each one's changes that count.
            relative = _over_series_mean(history, values) if np.nanmin(values) > 0 else None
            is_relative = relative is not None and (
                2 * np.nanvar(relative) < np.nanvar(np.log(values)) and np.nanvar(relative) > 1e-12
            )
            curves[name] = {
                "knots": _knots(relative if relative is not None and is_relative else values),
                "is_relative": bool(is_relative),
            }
        return cls(features, holidays, curves, int(history.lengths.max()))

    @property
    def names(self) -> list[str]:
        """The effects, in the order in which `explain` shows them."""
        features = self.features
        names = [SEASON] * (features.season > 1 or bool(self._cycles))
        names += [TIME_OF_YEAR] * self._has_years + [HOLIDAY] * (features.holidays is not None)
        return [*names, *features.future_cols]

    @property
    def level_width(self) -> int:
        """The points over which a series' level is taken."""
        # The level follows what it can of a cycle that has come too seldom to be estimated.
        cycles = [length for length in self._cycles if length * _SEASON_ROWS <= 2 * self.longest]
        calendar, width = self.features.calendar, max(2 * max(cycles, default=1), 14)
        if calendar and (self._has_years or self.holidays):
            width = max(width, int(2 * _EVENT_DAYS / calendar.days_a_step))
        return width + 1

    @property
    def _cycles(self) -> list[int]:
        """A cycle that was only found in the data may drift, so it is left to the members."""
        features = self.features
        others = (n for name, n in features.cycles.items() if name in ("day", "week"))
        return sorted({features.season, *others} - {1})

    @property
    def _has_years(self) -> bool:
        calendar = self.features.calendar
        is_fine = calendar is not None and calendar.days_a_step <= 7
        return is_fine and "day_of_year" in self.features.date_parts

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
                may_close=False,
                least_occasions=3,
                least_rows=_SEASON_ROWS,
                is_centred=True,
            )
        terms |= self._of_columns(history, sample, steps)
        if self.holidays or self._has_years:
            terms |= self._of_dates(history, sample, steps)
        return terms

    def _of_columns(
        self, history: History, sample: Sample, steps: Array
    ) -> Iterator[tuple[str, Term]]:
        for (name, count), values in zip(
            self.features.future_cols.items(), history.known.T, strict=True
        ):
            curve = self.curves.get(name, {"knots": [], "is_relative": False})
            knots = np.array(curve["knots"])
            if curve["is_relative"]:
                values = _over_series_mean(history, values)
            if len(knots) > 2:
                yield f"column {name}", Curve(sample, name, values, knots)
            elif count or len(knots) == 2:
                places = np.flatnonzero(values == values)
                codes = values[places] if count else values[places] > knots.mean()
                levels = codes.astype(np.intp), count or 2, steps[places]
                yield f"column {name}", Levels(sample, name, places, *levels, is_centred=True)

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
            for name, days in {"": self.features.holidays or [], **self._named()}.items():
                distance = _distances(days, first, last)
                is_near = (np.abs(distance) <= reach) & ((every != 0) | (distance == 0))
                codes = np.where(is_near, distance + reach, -1)
                yield f"holiday {name}", term(HOLIDAY, codes, 2 * reach + 1, 1)
        if self._has_years:
            dates = pd.DatetimeIndex(((first + last) // 2).astype("M8[D]"))
            day = (dates.day_of_year - 1 + ((dates.month > 2) & ~dates.is_leap_year)).to_numpy()
            width = int(np.ceil(calendar.days_a_step - 0.5)) or 1
            count = 366 // width
            yield TIME_OF_YEAR, term(TIME_OF_YEAR, np.minimum(day // width, count - 1), count, 2)

    def _named(self) -> Holidays:
        named = {name: days for name, days in self.holidays.items() if name}
        return named if len(self.holidays) > 1 else {}


def _distances(days: list[int], first: Array, last: Array) -> Array:
    """Return how many periods each one lies after the nearest of these days, or before it."""
    bounded = np.array([-(10**9), *days, 10**9])
    coming, length = bounded.searchsorted(first), last - first + 1
    ahead = -(-np.maximum(bounded[coming] - last, 0) // length)
    behind = -((bounded[coming - 1] - first) // length)
    return np.where(ahead <= behind, -ahead, behind)


def _over_series_mean(history: History, values: Array) -> Array:
    """Return logs, less their mean in each series' past, or in its future if it has no past."""
    logs, series, means = np.log(np.where(values > 0, values, np.nan)), history.series, 0.0
    for is_used in (logs == logs, (logs == logs) & history.is_past):
        rows, totals = (
            np.bincount(series[is_used], w, len(history.starts)) for w in (None, logs[is_used])
        )
        means = np.where(rows > 0, totals / np.maximum(rows, 1), means)  # type: ignore[assignment]
    return logs - means[series]  # type: ignore[index]


def _knots(values: Array) -> list[float]:
    distinct = np.unique(values[values == values])
    if len(distinct) > _KNOTS:
        # Between quantiles, which follow the rows, and even steps, which reach the rare values.
        shares = np.linspace(0.005, 0.995, _KNOTS)
        quantiles = np.nanquantile(values, shares)
        ends = quantiles[[0, -1]] if np.ptp(quantiles) else distinct[[0, -1]]
        distinct = np.unique((quantiles + 2 * np.linspace(ends[0], ends[1], _KNOTS)) / 3)
    return distinct.tolist()
