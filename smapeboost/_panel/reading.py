"""From a long frame to checked series on one regular grid."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from .._estimators.columns import numeric_values
from .._support.checks import Array
from .calendar import Clock, clocks, find_step
from .history import History
from .keys import Keys, distinct

# Raises an error that shows this row of the frame.
RefuseRow = Callable[[int, str], NoReturn]


@dataclass
class Panel:
    """A history, and what it takes to name its series and times as the user's frame does."""

    history: History
    library: str
    ids: Keys
    _time_column: Any
    _clock: Clock
    _first_ticks: Array
    _step: int

    def times(self, series: Array, position: Array) -> tuple[Keys, Array]:
        """Return the distinct times at these positions, past the end too, and each one's index."""
        ticks = self._first_ticks[series] + position * self._step
        ticks, index = np.unique(ticks, return_inverse=True)
        return Keys.like(self._time_column, self._clock.to_times(ticks)), index


def read_panel(frame: Any, id_col: str, time_col: str, target_col: str) -> Panel:
    table = _select(frame, {"id_col": id_col, "time_col": time_col, "target_col": target_col})

    def refuse(row: int, cause: str) -> NoReturn:
        shown = ", ".join(f"{name}={table[name][int(row)]!s}" for name in table.columns)
        raise ValueError(f"{cause}. See row {row}: {shown}")

    series, ids = distinct(table[id_col])
    time_index, times = distinct(table[time_col])
    y = numeric_values(table[target_col], f"Column {target_col!r}")
    for is_bad, cause in [
        (series < 0, f"Column {id_col!r} has a missing value"),
        (time_index < 0, f"Column {time_col!r} has a missing value"),
        (np.isinf(y), f"Column {target_col!r} contains infinity"),
    ]:
        if is_bad.any():
            refuse(int(np.argmax(is_bad)), cause)
    if np.isnan(y).all():
        raise ValueError(f"Column {target_col!r} has only missing values")

    # Sorted ids make the fit independent of the rows' order.
    rank, ids = pd.factorize(ids, sort=True)
    series = rank[series]
    clock, order, step = _find_grid(series, time_index, times, time_col, refuse)
    series, ticks = series[order], clock.ticks[time_index[order]]
    first_rows = np.flatnonzero(np.diff(series, prepend=-1))
    first_ticks = ticks[first_rows]
    position = (ticks - first_ticks[series]) // step
    lengths = np.maximum.reduceat(position, first_rows) + 1
    if lengths.sum(dtype=float) > 100 * len(y) + 1e6:
        row = order[np.argmax(np.diff(position)) + 1]
        refuse(row, f"Column {time_col!r} is irregular: over 99% of its grid would be gaps")
    starts = np.cumsum(lengths) - lengths
    values = np.full(lengths.sum(), np.nan)
    values[starts[series] + position] = y[order]
    history = History.of(values, starts, lengths, first_ticks // step)
    library, keys = table.implementation.name.lower(), Keys.like(table[id_col], ids)
    return Panel(history, library, keys, table[time_col].head(1), clock, first_ticks, step)


def _select(frame: Any, names: dict[str, str]) -> Any:
    table = nw.from_native(frame, pass_through=True)
    if not isinstance(table, nw.DataFrame | nw.LazyFrame):
        raise TypeError(f"frame must be a pandas or polars frame, not {type(frame).__name__}")
    columns = table.collect_schema().names()
    for argument, name in names.items():
        if name not in columns:
            raise ValueError(f"{argument}={name!r} is missing from the frame's columns: {columns}")
    if len(set(names.values())) < len(names):
        raise ValueError(f"id_col, time_col and target_col must differ, but are {names}")
    table = table.select(nw.col(list(names.values())))
    table = table.collect() if isinstance(table, nw.LazyFrame) else table
    if len(table) == 0:
        raise ValueError("frame is empty")
    return table


def _find_grid(
    series: Array, time_index: Array, times: pd.Index, time_col: str, refuse: RefuseRow
) -> tuple[Clock, Array, int]:
    """Return the first clock on which the series are regular, the rows' order and the step."""

    def refuse_time(index: int, cause: str) -> NoReturn:
        refuse(int(np.argmax(time_index == index)), f"Column {time_col!r} {cause}")

    candidates = list(clocks(times, refuse_time))
    time_rank = np.unique(candidates[0].ticks, return_inverse=True)[1]
    order = np.argsort(series * len(times) + time_rank[time_index], kind="stable")
    follows = np.flatnonzero(np.diff(series[order]) == 0)
    earlier, later = order[follows], order[follows + 1]
    if (is_duplicate := time_rank[time_index[earlier]] == time_rank[time_index[later]]).any():
        refuse(later[np.argmax(is_duplicate)], "The frame has duplicate rows for one id and time")
    if len(later) == 0:
        if not (times.dtype.kind in "iuf" or isinstance(times, pd.PeriodIndex)):
            refuse(0, "No series has two rows, so the spacing of the times is unknown")
        return candidates[0], order, 1
    stray = None
    for clock in candidates:
        gaps = clock.ticks[time_index[later]] - clock.ticks[time_index[earlier]]
        if gaps.min() <= 0:  # the hour that a wall clock repeats
            continue
        step, is_off = find_step(gaps)
        if step > clock.max_step:
            continue
        is_off |= _on_coarser_grid(gaps, series[later], step)
        if not is_off.any():
            return clock, order, step
        stray = stray or later[np.argmax(is_off) :][:1].tolist()
    row = _odd_day_of_month(times, time_index) or stray or [0]
    refuse(row[0], f"Column {time_col!r} is irregular: its times lie on no one evenly spaced grid")


def _on_coarser_grid(gaps: Array, series: Array, step: int) -> Array:
    """Mark series with many gaps, all of one larger size: a weekly one among daily ones."""
    firsts = np.flatnonzero(np.diff(series, prepend=-1))
    counts = np.diff(firsts, append=len(gaps))
    smallest, largest = np.minimum.reduceat(gaps, firsts), np.maximum.reduceat(gaps, firsts)
    return np.repeat((counts >= 8) & (smallest == largest) & (smallest > step), counts)


def _odd_day_of_month(times: pd.Index, time_index: Array) -> list[int]:
    """In nearly monthly data, find the row to blame: in days, most gaps look irregular."""
    if not isinstance(times, pd.DatetimeIndex):
        return []
    day = np.where(times.is_month_end, 31, times.day)[time_index]
    is_odd = day != np.bincount(day).argmax()
    return np.flatnonzero(is_odd)[:1].tolist() if is_odd.mean() < 0.25 else []
