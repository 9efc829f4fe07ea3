"""Join later rows to a fitted panel."""

from dataclasses import replace

import numpy as np

from .._support.types import Frame
from .panel import Panel
from .reading import Reader
from .records import Records


def updated(panel: Panel, reader: Reader, new_rows: Frame) -> Panel:
    """Return the panel with these rows added. They replace any at their times."""
    old = Records.of(panel)
    new = reader.read_additions(new_rows, old.steps[~np.isnan(old.y)])
    ids, own, other = old.ids.joined(new.ids, old.timeline.library, "new_rows")
    both = old.merged(new, ids, own, other)
    if (is_off := both.offsets[other] != new.offsets).any():
        series = ", ".join(new.ids.describe(int(np.argmax(is_off)))) or "the series"
        raise ValueError(f"new_rows has times that are off the fitted grid of {series}")
    if np.isnan(both.y).all():
        raise ValueError(f"new_rows would leave column {reader.schema.target_col!r} with no value")
    times = old.timeline.times, new.timeline.times
    has_offsets = all(each.local is not None and each.index.tz for each in times)
    if has_offsets and times[1].instants.max() > times[0].instants.max():
        # Text continues with its latest UTC offset.
        examples = replace(old.timeline.examples, values=new.timeline.examples.values)
        both.timeline = replace(old.timeline, examples=examples)
    return both.as_panel(reader.fill)


def with_earlier_rows(records: Records, fitted: Panel) -> Records:
    """Put before each series the fitted rows that it follows on from.

    A series whose values mostly differ from the fitted ones at the same times is another one.
    """
    history, found = fitted.history, fitted.ids.find(records.ids)
    series = found[records.series]
    position = records.steps - history.first_steps[series]
    is_shared = (series >= 0) & (position >= 0) & (position < history.lengths[series])
    old, new = history.values[(history.starts[series] + position)[is_shared]], records.y[is_shared]
    votes = np.where(np.isnan(old + new), 0, np.where(np.isclose(old, new, 1e-6, 0), 1, -1))
    is_same = np.bincount(records.series[is_shared], votes, len(found)) >= 0
    is_same &= (found >= 0) & (history.offsets[found] == records.offsets)
    first_steps = records.steps[np.flatnonzero(np.diff(records.series, prepend=-1))]
    is_same &= first_steps > history.first_steps[found]
    if not is_same.any():
        return records
    place = np.full(len(history.starts), -1)
    place[found[is_same]] = np.flatnonzero(is_same)
    earlier = Records.of(fitted)
    own = place[earlier.series]
    earlier = replace(earlier, series=own).rows((own >= 0) & (earlier.steps < first_steps[own]))
    earlier = replace(
        earlier, timeline=records.timeline, offsets=records.offsets, static=records.static
    )
    each = np.arange(len(found))
    return earlier.merged(records, records.ids, each, each)
