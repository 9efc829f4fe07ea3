"""From a long frame to checked series on one regular grid."""

import numbers
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from .._support.checks import require_option
from .._support.types import Array, Frame, Plain
from .calendar import Calendar
from .grid import TimedRows, learn_calendar, place_rows, stated_calendar
from .history import History
from .keys import Keys
from .panel import Panel, Timeline
from .spellings import PLAIN, read_times
from .table import LongTable, Schema


@dataclass
class Reader:
    """How frames are read. What the first frame teaches it holds for all later ones."""

    schema: Schema
    absent: str = "auto"
    calendar: Calendar | None = None
    categories: dict[str, Any] = field(default_factory=dict)  # None for a numeric column
    # Format 1 kept no calendar, so its models learn one from each frame, by its rules.
    as_format_1: bool = False

    def learn(self, frame: Frame, freq: Any = None) -> tuple[Self, Panel]:
        """Read a first frame, and return the reader for later ones too."""
        require_option(self.absent, "absent", ("auto", "missing", "zero"))
        table = LongTable(frame, self.schema.arguments())
        extras = (*self.schema.future_cols, *self.schema.static_cols)
        reader = replace(self, categories={name: table.categories(name) for name in extras})
        panel = reader._read(table, freq)
        absent = "zero" if self.absent == "zero" else "missing"
        return replace(reader, absent=absent, calendar=panel.timeline.calendar), panel

    def read(self, frame: Frame) -> Panel:
        return self._read(LongTable(frame, self.schema.arguments()), None)

    def to_data(self) -> Plain:
        return asdict(self) | {"calendar": self.calendar and self.calendar.to_data()}

    @classmethod
    def from_data(cls, data: Plain) -> Self:
        calendar = data["calendar"] and Calendar.from_data(data["calendar"])
        return replace(cls(**data), schema=Schema(**data["schema"]), calendar=calendar)

    def timed_rows(
        self, table: LongTable, series: Array, form: str | None
    ) -> tuple[TimedRows, Array, pd.Index]:
        """Return the rows sorted by series and time, their order in the table, and its times."""
        name = self.schema.time_col
        time, spelled = table.keys(name)

        def refuse_time(index: int, cause: str) -> NoReturn:
            table.refuse(int(np.argmax(time == index)), f"Column {name!r} {cause}")

        times = read_times(spelled, refuse_time, form)
        rank = np.unique(times.instants if times.is_dated else times.index, return_inverse=True)[1]
        order = np.argsort(series * len(spelled) + rank[time], kind="stable")
        rows = TimedRows(
            series[order], time[order], times, name, lambda r, c: table.refuse(order[r], c)
        )
        if (is_duplicate := rows.gaps(rank) == 0).any():
            cause = "The frame has duplicate rows for one id and time"
            if self.schema.id_col not in table.table.columns:
                cause += f", and id_col={self.schema.id_col!r} is missing from its columns "
                cause += str(table.all_columns[:20])
            rows.refuse(rows.later[np.argmax(is_duplicate)], cause)
        return rows, order, spelled

    def _read(self, table: LongTable, freq: Any) -> Panel:
        schema = self.schema
        series, ids = table.series(schema.id_col)
        y = table.numbers(schema.target_col)
        if np.isnan(y).all():
            raise ValueError(f"Column {schema.target_col!r} has only missing values")
        form = self.calendar.form if self.calendar else None
        is_plain = self.as_format_1 or isinstance(freq, numbers.Real)
        rows, order, spelled = self.timed_rows(table, series, PLAIN if is_plain else form)
        if freq is None and isinstance(spelled, pd.PeriodIndex) and not len(rows.later):
            freq = None if is_plain else spelled.freq
        calendar = self.calendar or (
            learn_calendar(rows, is_sparse=self.absent == "zero", as_format_1=self.as_format_1)
            if freq is None
            else stated_calendar(freq, rows)
        )
        steps, ticks = place_rows(rows, calendar, is_sparse=self.absent == "zero")
        y = y[order]
        if self.absent == "auto" and _looks_like_transactions(rows, steps, y):
            row = rows.later[np.argmax(steps[rows.later] - steps[rows.later - 1] > 1)]
            rows.refuse(
                row,
                "The frame looks like transactions: many rows are absent, and none is zero. Pass "
                "absent='zero' if an absent row means 0, or absent='missing' if it means unknown",
            )
        known = table.encoded(schema.future_cols, self.categories)[order]
        history, has_row = self._lay_out(rows, steps, ticks % calendar.step, y, known)
        static = _static(table, series, schema, self.categories)
        timeline = Timeline(calendar, rows.times, spelled, table.table[schema.time_col].head(1))
        keys = None if ids is None else Keys.like(table.table[str(schema.id_col)], ids)
        last_rows = np.maximum.reduceat(
            np.where(steps < history.ends[rows.series], np.arange(len(y)), -1),
            np.flatnonzero(np.diff(rows.series, prepend=-1)),
        )
        return Panel(
            replace(history, static=static),
            has_row,
            table.library,
            keys,
            timeline,
            rows.time[last_rows],
        )

    def _lay_out(
        self, rows: TimedRows, steps: Array, offsets: Array, y: Array, known: Array
    ) -> tuple[History, Array]:
        """Return the history, and which of its places the frame has a row for."""
        firsts = np.flatnonzero(np.diff(rows.series, prepend=-1))
        # Times at the end on which no series has a value are the future.
        end = steps.max() if self.as_format_1 else steps[~np.isnan(y)].max()
        first_steps = np.minimum(np.minimum.reduceat(steps, firsts), end)
        last_steps = np.maximum.reduceat(steps, firsts)
        if self.absent == "zero":
            last_steps = np.maximum(last_steps, end)
        spans = last_steps - first_steps + 1
        if spans.sum(dtype=float) > (100 * len(y) + 1e6) * (100 if self.absent == "zero" else 1):
            row = rows.later[np.argmax(np.diff(steps)[rows.later - 1])] if len(rows.later) else 0
            rows.refuse(
                row, f"Column {rows.name!r} is irregular: over 99% of its grid would be gaps"
            )
        starts = np.cumsum(spans) - spans
        places = starts[rows.series] + steps - first_steps[rows.series]
        values = np.full(spans.sum(), 0.0 if self.absent == "zero" else np.nan)
        has_row, laid_out = (
            np.zeros(len(values), bool),
            np.full((len(values), known.shape[1]), np.nan),
        )
        # Of an hour that the clock repeats, the later value is kept, if there is one.
        values[places], has_row[places], laid_out[places] = np.nan, True, known
        values[places[~np.isnan(y)]] = y[~np.isnan(y)]
        history = History.of(values, spans, first_steps, known=laid_out, offsets=offsets[firsts])
        return history.without_last(last_steps - end), has_row


def _looks_like_transactions(rows: TimedRows, steps: Array, y: Array) -> bool:
    """Sales with their zeros left out have many short gaps, and lumpy values."""
    later = rows.later
    is_gap = steps[later] - steps[later - 1] > 1
    if is_gap.sum() < 10 or is_gap.mean() < 0.05 or (y == 0).any():
        return False
    changes = np.abs(np.log(np.abs(y[later] / y[later - 1])))
    changes = changes[~np.isnan(changes)]
    return bool(
        is_gap.mean() > 0.4 or (len(changes) and changes.mean() > 0.25 and np.mean(y < 0) < 0.05)
    )


def _static(table: LongTable, series: Array, schema: Schema, categories: Plain) -> Array:
    columns = table.encoded(schema.static_cols, categories)
    static = np.full((series.max() + 1, columns.shape[1]), np.nan)
    for name, column, target in zip(schema.static_cols, columns.T, static.T, strict=True):
        is_given = ~np.isnan(column)
        target[series[is_given][::-1]] = column[is_given][::-1]
        if (differs := is_given & (column != target[series])).any():
            table.refuse(
                int(np.argmax(differs)), f"Column {name!r} of static_cols changes within a series"
            )
    return static
