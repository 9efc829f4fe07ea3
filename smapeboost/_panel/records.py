"""A frame's rows on the calendar's grid. They can be merged, and laid out as a panel."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from .._support.types import Array
from .history import History
from .ids import Ids
from .panel import Panel, Timeline

MAX_POINTS = 100_000_000


@dataclass
class Records:
    ids: Ids
    timeline: Timeline
    # An entry for each row, in order of series and step.
    series: Array
    steps: Array
    y: Array
    known: Array
    clock_lags: Array
    # An entry for each series.
    offsets: Array
    static: Array

    @classmethod
    def of(cls, panel: Panel) -> Self:
        """Return the panel's rows, and one for each zero that stands for an absent row."""
        history = panel.history
        places = np.flatnonzero(panel.has_row | (history.is_past & (history.values == 0)))
        series = history.starts.searchsorted(places, side="right") - 1
        steps = history.first_steps[series] + places - history.starts[series]
        rows = (
            series,
            steps,
            history.values[places],
            history.known[places],
            panel.clock_lags[series],
        )
        return cls(panel.ids, panel.timeline, *rows, history.offsets, history.static)

    def rows(self, keep: Array) -> Self:
        names = ("series", "steps", "y", "known", "clock_lags")
        return replace(self, **{name: getattr(self, name)[keep] for name in names})

    def merged(self, newer: Self, ids: Ids, own: Array, other: Array) -> Self:
        """Add newer rows. A value replaces the one at its time, but an empty one replaces nothing.

        `own` and `other` renumber the series.
        """
        count = len(ids.labels())
        offsets, static = np.zeros(count, np.int64), np.full((count, self.static.shape[1]), np.nan)
        offsets[other], offsets[own], static[own] = newer.offsets, self.offsets, self.static
        static[other] = np.where(np.isnan(newer.static), static[other], newer.static)
        series = np.r_[own[self.series], other[newer.series]]
        rows = (
            np.concatenate([getattr(each, name) for each in (self, newer)])
            for name in ("steps", "y", "known", "clock_lags")
        )
        both = type(self)(ids, self.timeline, series, *rows, offsets, static)  # type: ignore[call-arg]
        both = both.rows(np.lexsort((both.steps, both.series)))
        is_last = np.append((np.diff(both.series) != 0) | (np.diff(both.steps) != 0), True)
        times = np.cumsum(is_last) - is_last
        latest = pd.DataFrame(np.c_[both.y, both.known]).groupby(times).last().to_numpy(copy=True)
        return replace(both.rows(is_last), y=latest[:, 0], known=latest[:, 1:])

    @property
    def end(self) -> int:
        """The last step at which any series has a value. Later times are the future."""
        return int(self.steps[~np.isnan(self.y)].max(initial=np.iinfo(np.int64).min))

    def as_panel(self, fill: float, end: int | None = None) -> Panel:
        """A time with no row gets the value `fill`. 0 also takes each series to the panel's end."""
        series, steps, y = self.series, self.steps, self.y
        firsts = np.flatnonzero(np.diff(series, prepend=-1))
        end = self.end if end is None else end
        first_steps = np.minimum(steps[firsts], end)
        last_steps = np.maximum.reduceat(steps, firsts)
        if fill == 0:
            last_steps = np.maximum(last_steps, end)
        spans = last_steps - first_steps + 1
        if (points := spans.sum(dtype=float)) > MAX_POINTS:
            raise ValueError(
                f"frame would fill a grid of {points:,.0f} points with its absent rows, and the "
                f"limit is {MAX_POINTS:,}. Pass fewer series, a shorter history or a coarser freq."
            )
        places = (np.cumsum(spans) - spans - first_steps)[series] + steps
        values, has_row = np.full(spans.sum(), fill), np.zeros(spans.sum(), bool)
        values[(np.cumsum(spans) - spans)[steps[firsts] > end]] = (
            np.nan
        )  # a launch with only a plan
        known = np.full((len(values), self.known.shape[1]), np.nan)
        # Of an hour that the clock repeats, the later value is kept, if there is one.
        values[places], has_row[places], known[places] = np.nan, True, self.known
        values[places[~np.isnan(y)]] = y[~np.isnan(y)]
        more = {"known": known, "offsets": self.offsets, "static": self.static}
        history = History.of(values, spans, first_steps, **more).without_last(last_steps - end)
        last_rows = np.maximum.reduceat(np.where(steps <= end, np.arange(len(y)), -1), firsts)
        lags = self.clock_lags[np.maximum(last_rows, firsts)]
        return Panel(history, has_row, self.ids, self.timeline, lags)


class Plan(NamedTuple):
    """Rows of the future, which may be off the calendar. The arrays have an entry for each."""

    records: Records
    is_open: Array
    offsets: Array
    times: pd.Index
