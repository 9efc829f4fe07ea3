"""A frame's rows on the calendar's grid. They can be merged, and laid out as a panel."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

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
        history, places = panel.history, np.flatnonzero(panel.has_row)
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
        """Add newer rows, which replace any at their times. `own` and `other` renumber series."""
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
        is_replaced = (np.diff(both.series) == 0) & (np.diff(both.steps) == 0)
        return both.rows(~np.append(is_replaced, False))

    def as_panel(self, fill: float) -> Panel:
        """A time with no row gets the value `fill`. 0 also takes each series to the panel's end."""
        series, steps, y = self.series, self.steps, self.y
        firsts = np.flatnonzero(np.diff(series, prepend=-1))
        # Times at the end on which no series has a value are the future.
        end = steps[~np.isnan(y)].max()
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
        known = np.full((len(values), self.known.shape[1]), np.nan)
        # Of an hour that the clock repeats, the later value is kept, if there is one.
        values[places], has_row[places], known[places] = np.nan, True, self.known
        values[places[~np.isnan(y)]] = y[~np.isnan(y)]
        more = {"known": known, "offsets": self.offsets, "static": self.static}
        history = History.of(values, spans, first_steps, **more).without_last(last_steps - end)
        last_rows = np.maximum.reduceat(np.where(steps <= end, np.arange(len(y)), -1), firsts)
        lags = self.clock_lags[np.maximum(last_rows, firsts)]
        return Panel(history, has_row, self.ids, self.timeline, lags)
