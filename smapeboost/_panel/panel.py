"""A history, and what it takes to name its series and times as the user's frame does."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from .._support.types import Array
from .calendar import Calendar
from .history import History, Rows
from .ids import Ids
from .keys import Keys, distinct
from .spellings import Times, read_times


@dataclass
class Timeline:
    """Spells any time of the calendar as a frame spelled its own."""

    calendar: Calendar
    library: str
    examples: Keys  # the frame's distinct times

    @cached_property
    def _column(self) -> nw.Series[Any]:
        return self.examples.column(self.library)

    @cached_property
    def _spelled(self) -> pd.Index:
        index, spelled = distinct(self._column)
        return spelled[index]

    @cached_property
    def times(self) -> Times:
        return self.read(self.examples)

    def read(self, keys: Keys) -> Times:
        """Return times that were spelled for this timeline, in their order."""
        index, spelled = distinct(keys.column(self.library))

        def refuse(place: int, cause: str) -> NoReturn:
            raise ValueError(f"The time {spelled[place]} {cause}")

        return read_times(spelled[index], refuse, self.calendar.form)

    def keys(self, index: pd.Index) -> Keys:
        return Keys.like(self._column, self.times.write(index))

    def keys_of_ticks(self, ticks: Array) -> Keys:
        """Spell distinct ticks. A time that the frame has is given back just as it came."""
        written = self.times.write(self.calendar.clock.index(ticks, self.times))
        if written.dtype.kind == "O" and self.times.is_dated:
            own_ticks = self.calendar.clock.ticks(self.times).tolist()
            own = dict(zip(own_ticks, self._spelled, strict=True))
            written = pd.Index(list(map(own.get, ticks.tolist(), written)), dtype=written.dtype)
        return Keys.like(self._column, written)


@dataclass
class Panel:
    history: History
    has_row: Array  # for each place in the history
    ids: Ids
    timeline: Timeline
    clock_lags: Array  # UTC less the wall clock at each series' last row, where that matters
    is_whole: bool = True  # whether it holds all the points that the features read

    def take(self, series: Array, lengths: Array, room: int) -> Self:
        """Return some series at these lengths, each with room for its future."""
        origins = Rows(series, lengths - 1, np.ones_like(series))
        source, is_stored, _ = self.history.sources(origins, int(lengths.max()), room)
        return replace(
            self,
            history=self.history.up_to(origins, room),
            has_row=is_stored & self.has_row[source],
            ids=self.ids.take(series),
            clock_lags=self.clock_lags[series],
        )

    def times(self, rows: Rows) -> tuple[Keys, Array]:
        """Return the distinct times of these rows' targets, and each row's index into them."""
        ticks, index = np.unique(self._ticks(rows), return_inverse=True)
        try:
            return self.timeline.keys_of_ticks(ticks), index
        except (pd.errors.OutOfBoundsDatetime, OverflowError, NotImplementedError) as error:
            raise ValueError(
                f"horizon reaches past the times that the frame can hold: {error}"
            ) from None

    def future(self, horizon: int) -> tuple[Rows, Keys, Array]:
        """Return the rows for the `horizon` times that follow each series, and `times` of them."""
        origins = self.history.last_origins()
        rows, calendar, times = origins.ahead(horizon), self.timeline.calendar, self.timeline.times
        if not (calendar.folds_hours and calendar.open is None and times.index.tz is not None):
            return rows, *self.times(rows)
        # Real time runs on through a clock change, so a step may be skipped or come twice.
        last = self._ticks(origins._replace(step=0 * origins.step)) + self.clock_lags
        instants, index = np.unique(
            last[rows.series] + rows.step * calendar.step, return_inverse=True
        )
        future = pd.DatetimeIndex(instants.astype("M8[us]"), tz="UTC").tz_convert(times.index.tz)
        steps = calendar.steps(calendar.clock.ticks(Times(future)))[0][index]
        ahead = np.maximum(steps + 1 - self.history.ends[rows.series], 1)
        return rows._replace(step=ahead), self.timeline.keys(future), index

    def _ticks(self, rows: Rows) -> Array:
        steps = self.history.first_steps[rows.series] + rows.origin + rows.step
        return self.timeline.calendar.ticks(steps, self.history.offsets[rows.series])
