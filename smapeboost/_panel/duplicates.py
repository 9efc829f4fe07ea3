"""Rows that share a series and a time: drop those that have one meaning, and refuse the rest."""

import zoneinfo
from dataclasses import replace

import numpy as np
import pandas as pd

from .._support.types import Array
from .grid import TimedRows
from .table import JOIN_TIMES, LongTable, Schema

_MOST_REPEATED_TIMES = 2_000  # an hour of minutes in each of thirty autumns


def without_duplicates(
    rows: TimedRows, rank: Array, table: LongTable, schema: Schema, *, may_be_sales: bool
) -> TimedRows:
    """Keep the later of two copies, or of an hour that the clock repeats.

    `rank` orders the times. Where rows `may_be_sales`, two equal ones may be two orders.
    """
    later = rows.later[rows.gaps(rank) == 0]
    if len(later) == 0:
        return rows
    pairs = rows.order[later - 1], rows.order[later]
    differing = later if may_be_sales else later[~table.are_copies(*pairs)]
    if len(differing) and not _is_repeated_hour(rows, differing):
        rows.refuse(differing[0], _advice(rows, table, schema))
    is_kept = np.ones(len(rows.order), bool)
    is_kept[later - 1] = False
    return replace(
        rows, series=rows.series[is_kept], time=rows.time[is_kept], order=rows.order[is_kept]
    )


def _is_repeated_hour(rows: TimedRows, later: Array) -> bool:
    """Say whether some time zone has each of these local times twice."""
    times = rows.times.index
    if not rows.times.is_dated or times.tz or times.is_normalized or (np.diff(later) == 1).any():
        return False
    repeated = times[np.unique(rows.time[later])]
    zones = zoneinfo.available_timezones() if len(repeated) <= _MOST_REPEATED_TIMES else ()
    return any(_are_ambiguous(repeated, zoneinfo.ZoneInfo(zone)) for zone in zones)


def _are_ambiguous(times: pd.DatetimeIndex, zone: zoneinfo.ZoneInfo) -> bool:
    offsets = (
        [zone.utcoffset(t.replace(fold=fold)) for fold in (0, 1)] for t in times.to_pydatetime()
    )
    return all(first > second for first, second in offsets)  # type: ignore[operator]


def _advice(rows: TimedRows, table: LongTable, schema: Schema) -> str:
    keys = [*rows.ids.columns, schema.time_col]
    cause = "The frame has duplicate rows for one id and time"
    if not rows.ids.columns and (
        unread := [c for c in table.all_columns if c not in table.table.columns]
    ):
        cause += f", and id_col={schema.id_col!r} is missing from its other columns {unread[:20]}"
    return (
        f"{cause}. If they are order lines, sum them with frame.groupby({keys}, as_index=False)"
        f"[{schema.target_col!r}].sum(). If they are copies, use drop_duplicates(). If another "
        f"column holds the hour, {JOIN_TIMES}"
    )
