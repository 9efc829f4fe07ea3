"""Join later rows to a fitted panel. An id always names the same series."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._support.types import Array, Frame
from .ids import Ids
from .panel import Panel
from .reading import Reader
from .records import Records


def updated(panel: Panel, reader: Reader, new_rows: Frame) -> Panel:
    """Return the panel with these rows added."""
    old = Records.of(panel)
    new = reader.read_additions(new_rows, old.steps[~np.isnan(old.y)])
    ids, own, other = old.ids.joined(new.ids, old.timeline.library, "new_rows")
    old = _with_passed_plan(old, new, old.ids.find(new.ids), _end(panel), reader.fill)
    both = _merged(old, new, ids, own, other, "new_rows")
    times = old.timeline.times, new.timeline.times
    has_offsets = all(each.local is not None and each.index.tz for each in times)
    if has_offsets and times[1].instants.max() > times[0].instants.max():
        # Text continues with its latest UTC offset.
        examples = replace(old.timeline.examples, values=new.timeline.examples.values)
        both.timeline = replace(old.timeline, examples=examples)
    return reader.panel(both, max(new.end, _end(panel)))


def with_earlier_rows(fitted: Panel, reader: Reader, frame: Frame) -> tuple[Records, bool]:
    """Return the frame's series as `updated` would have them, up to where the frame ends.

    Also say whether any of them begins in the fitted history, before the frame does.
    """
    old = Records.of(fitted)
    new = reader.read(frame, (old.ids, old.steps[~np.isnan(old.y)]))
    old.ids.refuse_respellings(new.ids, "frame")
    found, each = old.ids.find(new.ids), np.arange(len(new.offsets))
    place = np.full(len(old.offsets), -1)
    place[found[found >= 0]] = each[found >= 0]
    firsts = np.flatnonzero(np.diff(new.series, prepend=-1))
    lasts = np.full(len(each), new.end)
    if reader.fill != 0:
        lasts = np.minimum(lasts, np.maximum.reduceat(new.steps, firsts))
    old = _with_passed_plan(old, new, found, _end(fitted), reader.fill)
    old.series = place[old.series]
    old = old.rows((old.series >= 0) & (old.steps <= lasts[old.series]))
    old.timeline = new.timeline
    old.offsets = np.where(found >= 0, old.offsets[found], new.offsets)
    old.static = np.where(found[:, None] >= 0, old.static[found], np.nan)
    follows_on = bool((old.steps < new.steps[firsts][old.series]).any())
    return _merged(old, new, new.ids, each, each, "frame"), follows_on


def with_unknown_values(panel: Panel, reader: Reader, rows: Frame) -> Panel:
    """Return the panel with no value at these rows' ids and times."""
    old, marked = Records.of(panel), reader.read_times(rows, panel.timeline.times)
    found = old.ids.find(marked.ids)
    if (found < 0).any():
        series = ", ".join(marked.ids.describe(int(found.argmin()))) or "a series with no id"
        raise ValueError(f"rows has {series}, which is not in the history")
    if (marked.steps > _end(panel)).any():
        raise ValueError(
            "rows has times after the history's end. Call update first, then mark them"
        )
    old.y[_are_among(old.series, old.steps, found[marked.series], marked.steps)] = np.nan
    if np.isnan(old.y).all():
        raise ValueError(f"rows would leave column {reader.schema.target_col!r} with no value")
    return reader.panel(old, _end(panel))


def _end(panel: Panel) -> int:
    return int(panel.history.ends[panel.history.lengths > 0].max()) - 1


def _are_among(series: Array, steps: Array, other_series: Array, other_steps: Array) -> Array:
    return pd.MultiIndex.from_arrays([series, steps]).isin(
        pd.MultiIndex.from_arrays([other_series, other_steps])
    )


def _with_passed_plan(old: Records, new: Records, found: Array, end: int, fill: float) -> Records:
    """A planned time that has passed with no new row is an absent row. `found` places new's ids."""
    passed = np.flatnonzero((old.steps > end) & (old.steps <= new.end))
    is_sent = _are_among(old.series[passed], old.steps[passed], found[new.series], new.steps)
    old.y[passed[~is_sent]] = fill
    return old


def _merged(old: Records, new: Records, ids: Ids, own: Array, other: Array, title: str) -> Records:
    both = old.merged(new, ids, own, other)
    if (is_off := both.offsets[other] != new.offsets).any():
        series = ", ".join(new.ids.describe(int(np.argmax(is_off)))) or "the series"
        raise ValueError(f"{title} has times that are off the fitted grid of {series}")
    return both
