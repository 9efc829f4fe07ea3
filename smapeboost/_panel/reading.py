"""From a long frame to checked series on one regular grid."""

import numbers
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np

from .._support.checks import require_option
from .._support.types import Array, Frame, Plain
from . import slips
from .calendar import Calendar
from .clocks import Wall
from .duplicates import without_duplicates
from .grid import TimedRows, learn_calendar, place_rows, regularity, stated_calendar
from .ids import Ids
from .keys import Keys
from .known import fill_absent_rows, refuse_telling_gaps
from .panel import Panel, Timeline
from .records import Plan, Records
from .spellings import PLAIN, Times, read_times
from .table import LongTable, Schema


@dataclass
class Reader:
    """How frames are read. What the first frame teaches it holds for all later ones."""

    schema: Schema
    absent: str = "auto"
    calendar: Calendar | None = None
    categories: dict[str, Any] = field(default_factory=dict)  # None for a numeric column

    @property
    def fill(self) -> float:
        return 0.0 if self.absent == "zero" else np.nan

    def learn(self, frame: Frame, freq: Any = None) -> tuple[Self, Panel]:
        """Read a first frame, and return the reader for later ones too."""
        require_option(self.absent, "absent", ("auto", "missing", "zero"))
        table = LongTable(frame, self.schema.arguments())
        extras = (*self.schema.future_cols, *self.schema.static_cols)
        reader = replace(self, categories={name: table.categories(name) for name in extras})
        panel = reader.panel(reader._records(table, freq))
        refuse_telling_gaps(panel, self.schema)
        absent = "zero" if self.absent == "zero" else "missing"
        return replace(reader, absent=absent, calendar=panel.timeline.calendar), panel

    def panel(self, records: Records, end: int | None = None) -> Panel:
        panel = records.as_panel(self.fill, end)
        fill_absent_rows(panel)
        return panel

    def read(self, frame: Frame, fitted: tuple[Ids, Array] | None = None) -> Records:
        """`fitted` has the ids of a history that the frame may continue, and its values' steps."""
        table = LongTable(frame, self.schema.arguments())
        continues = fitted and (fitted[0].find(table.series(self.schema.id_cols)[1]) >= 0).any()
        return self._records(table, None, fitted[1] if fitted and continues else None)

    def read_additions(self, frame: Frame, earlier: Array) -> Records:
        """Read rows that add to a history, whose values are at the steps `earlier`."""
        wanted = self.schema.arguments()
        table = LongTable(frame, wanted, "new_rows", optional=self.schema.static_cols)
        return self._records(table, None, earlier, is_whole=False)

    def read_plan(self, frame: Frame, like: Times) -> Plan:
        """Read the ids, times and known columns of the future."""
        wanted = [pair for pair in self.schema.arguments() if pair[0] != "target_col"]
        return self._plan(LongTable(frame, wanted, "future", self.schema.static_cols), like)

    def read_times(self, frame: Frame, like: Times) -> Records:
        """Read ids and times alone."""
        wanted = [pair for pair in self.schema.arguments() if pair[0] in ("id_col", "time_col")]
        plan = self._plan(LongTable(frame, wanted, "rows"), like)
        if not plan.is_open.all():
            time = plan.times[plan.is_open.argmin()]
            raise ValueError(f"rows has the time {time}, which is not on the calendar")
        return plan.records

    def _plan(self, table: LongTable, like: Times) -> Plan:
        calendar, name = self.calendar, self.schema.time_col
        assert calendar is not None
        rows, keys = self._timed_rows(table, calendar.form)
        if rows.times.is_dated != calendar.is_dated:
            rows.refuse(0, f"Column {name!r} holds another kind of time than at fit")
        times = rows.times = rows.times.in_zone_of(like)
        records = self._on_grid(table, rows, keys, calendar, np.full(len(rows.time), np.nan))
        ticks = calendar.clock.ticks(times)
        is_open = calendar.steps(ticks)[1] & calendar.clock.fits(times)
        index = Wall().index(times.wall.astype(np.int64), like) if times.is_dated else times.index
        return Plan(records, is_open[rows.time], ticks[rows.time] % calendar.step, index[rows.time])

    def to_data(self) -> Plain:
        return asdict(self) | {"calendar": self.calendar and self.calendar.to_data()}

    @classmethod
    def from_data(cls, data: Plain) -> Self:
        calendar = data["calendar"] and Calendar.from_data(data["calendar"])
        return replace(cls(**data), schema=Schema(**data["schema"]), calendar=calendar)

    def _form(self, freq: Any) -> str | None:
        """Return the spelling of the times, where it is known beforehand."""
        return PLAIN if isinstance(freq, numbers.Real) else self.calendar and self.calendar.form  # type: ignore[return-value]

    def _calendar(self, rows: TimedRows, freq: Any) -> Calendar:
        if self.calendar or freq is not None:
            return self.calendar or stated_calendar(freq, rows)
        slips.refuse_swapped_days(rows)
        if self.absent == "zero":
            slips.refuse_stray_times(rows)
        return learn_calendar(rows, is_sparse=self.absent == "zero")

    def _records(
        self, table: LongTable, freq: Any, earlier: Array | None = None, *, is_whole: bool = True
    ) -> Records:
        y = table.numbers(self.schema.target_col)
        if is_whole and np.isnan(y).all():
            raise ValueError(f"Column {self.schema.target_col!r} has only missing values")
        rows, keys = self._timed_rows(table, self._form(freq), freq, y)
        if (
            freq is None
            and "period" in keys.options
            and rows.times.is_dated
            and not len(rows.later)
        ):
            freq = keys.labels().freq
        calendar, y = self._calendar(rows, freq), y[rows.order]
        steps = place_rows(rows, calendar, is_sparse=self.absent == "zero" or not is_whole)
        if self.absent == "auto":
            slips.refuse_transactions(rows, steps, y)
        slips.refuse_stray_dates(
            rows, steps, ~np.isnan(y), earlier, calendar, self.absent == "zero"
        )
        slips.refuse_empty_grid(rows, steps, is_sparse=self.absent == "zero")
        return self._on_grid(table, rows, keys, calendar, y)

    def _timed_rows(
        self, table: LongTable, form: str | None, freq: Any = None, y: Array | None = None
    ) -> tuple[TimedRows, Keys]:
        """Return the rows sorted by series and time, and the distinct times as they are spelled."""
        name, (series, ids) = self.schema.time_col, table.series(self.schema.id_cols)
        time, spelled = table.keys(name)

        def refuse_time(index: int, cause: str) -> NoReturn:
            table.refuse(int(np.argmax(time == index)), f"Column {name!r} {cause}")

        times = read_times(spelled, refuse_time, form, partial(regularity, freq=freq))
        rank = np.unique(times.instants if times.is_dated else times.index, return_inverse=True)[1]
        order = np.argsort(series * len(spelled) + rank[time], kind="stable")
        rows = TimedRows(series[order], time[order], times, name, order, table.refuse, ids)
        # Lines that each count one item all have the same value.
        may_be_sales = y is not None and (self.absent == "zero" or bool((y == y[0]).all()))
        rows = without_duplicates(rows, rank, table, self.schema, may_be_sales=may_be_sales)
        return rows, Keys.like(table.table[name], spelled)

    def _on_grid(
        self, table: LongTable, rows: TimedRows, keys: Keys, calendar: Calendar, y: Array
    ) -> Records:
        times = rows.times
        ticks = calendar.clock.ticks(times)
        steps = calendar.steps(ticks)[0]
        lags = times.instants - ticks if calendar.folds_hours else 0 * ticks
        offsets = np.zeros(rows.series[-1] + 1, np.int64)
        offsets[rows.series[::-1]] = (ticks % calendar.step)[rows.time[::-1]]
        known = table.encoded(self.schema.future_cols, self.categories)[rows.order]
        static = _static(table, rows, self.schema, self.categories)
        timeline = Timeline(calendar, table.library, keys)
        columns = rows.series, steps[rows.time], y, known, lags[rows.time]
        return Records(rows.ids, timeline, *columns, offsets, static)


def _static(table: LongTable, rows: TimedRows, schema: Schema, categories: Plain) -> Array:
    series, columns = rows.series, table.encoded(schema.static_cols, categories)[rows.order]
    static = np.full((series[-1] + 1, columns.shape[1]), np.nan)
    for name, column, target in zip(schema.static_cols, columns.T, static.T, strict=True):
        is_given = ~np.isnan(column)
        target[series[is_given][::-1]] = column[is_given][::-1]
        if (differs := is_given & (column != target[series])).any():
            cause = f"Column {name!r} of static_cols changes within a series"
            rows.refuse(int(np.argmax(differs)), cause)
    return static
