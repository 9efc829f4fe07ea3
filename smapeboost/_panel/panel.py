"""A history, and what it takes to name its series and times as the user's frame does."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from .._support.types import Array
from .calendar import Calendar
from .history import History, Rows
from .keys import Keys
from .spellings import Times


@dataclass
class Timeline:
    calendar: Calendar
    times: Times  # the frame's own
    spelled: pd.Index  # the same, as it has them
    column: nw.Series[Any]

    def keys(self, index: pd.Index) -> Keys:
        return Keys.like(self.column, self.times.write(index))

    def keys_of_ticks(self, ticks: Array) -> Keys:
        """Spell distinct ticks. A time that the frame has is given back just as it came."""
        written = self.times.write(self.calendar.clock.index(ticks, self.times))
        if written.dtype.kind == "O" and self.times.is_dated:
            own = dict(
                zip(self.calendar.clock.ticks(self.times).tolist(), self.spelled, strict=True)
            )
            written = pd.Index(list(map(own.get, ticks.tolist(), written)), dtype=written.dtype)
        return Keys.like(self.column, written)


@dataclass
class Panel:
    history: History
    has_row: Array  # for each place in the history
    library: str
    ids: Keys | None  # None for one series with no id column
    timeline: Timeline
    last_times: Array  # each series' last row, as an index into the frame's times

    def times(self, rows: Rows) -> tuple[Keys, Array]:
        """Return the distinct times of these rows' targets, and each row's index into them."""
        ticks, index = np.unique(self._ticks(rows), return_inverse=True)
        return self.timeline.keys_of_ticks(ticks), index

    def future(self, horizon: int) -> tuple[Rows, Keys, Array]:
        """Return the rows for the `horizon` times that follow each series, and `times` of them."""
        rows = self.history.last_origins().ahead(horizon)
        calendar, times = self.timeline.calendar, self.timeline.times
        if not (calendar.folds_hours and calendar.open is None and times.index.tz is not None):
            return rows, *self.times(rows)
        # Real time runs on through a clock change, so a step may be skipped or come twice.
        last, origins = self.last_times, self.history.last_origins()
        behind = (
            self._ticks(origins._replace(step=0 * origins.step)) - calendar.clock.ticks(times)[last]
        )
        instants = (times.instants[last] + behind)[rows.series] + rows.step * calendar.step
        instants, index = np.unique(instants, return_inverse=True)
        future = pd.DatetimeIndex(instants.astype("M8[us]"), tz="UTC").tz_convert(times.index.tz)
        steps = calendar.steps(calendar.clock.ticks(Times(future)))[0][index]
        ahead = np.maximum(steps + 1 - self.history.ends[rows.series], 1)
        return rows._replace(step=ahead), self.timeline.keys(future), index

    def _ticks(self, rows: Rows) -> Array:
        steps = self.history.first_steps[rows.series] + rows.origin + rows.step
        return self.timeline.calendar.ticks(steps, self.history.offsets[rows.series])
