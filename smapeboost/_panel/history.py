"""Many series end to end in one array, and the rows that can be cut from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from .._support.types import Array


class Rows(NamedTuple):
    """Forecasts to make: from the position `origin` of a series, `step` points ahead."""

    series: Array
    origin: Array
    step: Array

    def take(self, keep: Array | slice) -> "Rows":
        return Rows(*(column[keep] for column in self))

    def batches(self, size: int) -> Iterator["Rows"]:
        for start in range(0, len(self.step), size):
            yield self.take(slice(start, start + size))

    def ahead(self, horizon: int) -> "Rows":
        """Return the rows for steps 1 to `horizon` from each of these origins."""
        steps = np.tile(np.arange(1, horizon + 1), len(self.series))
        return Rows(self.series.repeat(horizon), self.origin.repeat(horizon), steps)


@dataclass(frozen=True)
class History:
    """Series on a regular grid, with NaN for gaps. Positions count from each one's start.

    A series may have room past its length, for what is held out or known of its future.
    """

    values: Array
    inputs: Array  # the values as features see them, which may leave out bad records
    anchors: Array  # the last non-zero input so far; 0 if all were zero, NaN if all were missing
    known: Array  # a column for each of `future_cols`
    starts: Array
    lengths: Array
    first_steps: Array  # on the grid that all series share, which aligns their seasons
    offsets: Array  # from that grid, in the calendar's ticks
    static: Array  # a row a series, and a column for each of `static_cols`

    @classmethod
    def of(cls, values: Array, lengths: Array, first_steps: Array, **more: Array) -> Self:
        starts = np.cumsum(lengths) - lengths
        more = {
            "known": np.empty((len(values), 0)),
            "offsets": np.zeros_like(starts),
            "static": np.empty((len(starts), 0)),
        } | more
        anchors = _anchors(values, starts, lengths)
        return cls(
            values, values, anchors, starts=starts, lengths=lengths, first_steps=first_steps, **more
        )

    @property
    def spans(self) -> Array:
        return np.diff(self.starts, append=len(self.values))

    @property
    def ends(self) -> Array:
        """The step on the shared grid that follows each series."""
        return self.first_steps + self.lengths

    @property
    def series(self) -> Array:
        """The series of each place."""
        return np.arange(len(self.starts)).repeat(self.spans)

    @property
    def positions(self) -> Array:
        return np.arange(len(self.values)) - self.starts.repeat(self.spans)

    @property
    def steps(self) -> Array:
        """The step of each place, on the shared grid."""
        return self.positions + self.first_steps.repeat(self.spans)

    @property
    def is_past(self) -> Array:
        return self.positions < self.lengths.repeat(self.spans)

    def with_values(self, values: Array) -> Self:
        return replace(self, values=values).with_inputs(values)

    def with_inputs(self, inputs: Array) -> Self:
        return replace(self, inputs=inputs, anchors=_anchors(inputs, self.starts, self.spans))

    def without_last(self, points: int | Array) -> Self:
        """Hide each series' last points. A series may be left empty."""
        return replace(self, lengths=np.maximum(self.lengths - np.maximum(points, 0), 0))

    def without_final_gaps(self) -> Self:
        """End each series at its last value."""
        lengths, has_value = np.zeros_like(self.lengths), self.is_past & ~np.isnan(self.values)
        lengths[self.series[has_value]] = self.positions[has_value] + 1
        return replace(self, lengths=lengths)

    def index(self, rows: Rows) -> Array:
        """Return where each row's target is stored."""
        return self.starts[rows.series] + rows.origin + rows.step

    def ahead(self, horizon: int) -> Array:
        """Return where the steps that follow each series are stored, a row a series."""
        return self.index(self.last_origins().ahead(horizon)).reshape(-1, horizon)

    def targets(self, rows: Rows) -> Array:
        return self.values[self.index(rows)]

    def anchors_at(self, rows: Rows) -> Array:
        return self.anchors[self.starts[rows.series] + rows.origin]

    def at(self, column: Array, series: Array, position: Array) -> Array:
        """Look up a matrix of positions, a row a series. Those before the start are NaN."""
        values = column[self.starts[series, None] + np.maximum(position, 0)]
        values[position < 0] = np.nan
        return values

    def windows(self, column: Array, origins: Rows, width: int) -> Array:
        """Return a column's values up to each origin, oldest first, padded with NaN."""
        return self.at(column, origins.series, origins.origin[:, None] + np.arange(1 - width, 1))

    def last_origins(self) -> Rows:
        """Return the origin at the end of each series that is not empty."""
        series = np.flatnonzero(self.lengths)
        return Rows(series, self.lengths[series] - 1, np.ones_like(series))

    def sources(self, origins: Rows, reach: int, room: int) -> tuple[Array, Array, Array]:
        """For each place of `tails`: where it is stored here, whether it is, and if it is past."""
        series, lengths = origins.series, np.minimum(origins.origin + 1, reach)
        spans, firsts = lengths + room, origins.origin + 1 - lengths
        position = np.arange(spans.sum()) + (firsts - np.cumsum(spans) + spans).repeat(spans)
        is_stored = position < self.spans[series].repeat(spans)
        is_past = position < np.minimum(origins.origin + 1, self.lengths[series]).repeat(spans)
        return (
            np.where(is_stored, position + self.starts[series].repeat(spans), 0),
            is_stored,
            is_past,
        )

    def tails(self, origins: Rows, reach: int, room: int) -> Self:
        """Copy the `reach` points up to each origin as a series, with `room` for its future.

        That future has no values, but keeps what is known in advance.
        """
        series, lengths = origins.series, np.minimum(origins.origin + 1, reach)
        source, is_stored, is_past = self.sources(origins, reach, room)
        values, inputs, anchors = (
            np.where(is_past, c[source], np.nan) for c in (self.values, self.inputs, self.anchors)
        )
        known = np.where(is_stored[:, None], self.known[source], np.nan)
        starts = np.cumsum(lengths + room) - lengths - room
        first_steps = self.first_steps[series] + origins.origin + 1 - lengths
        more = self.offsets[series], self.static[series]
        return type(self)(values, inputs, anchors, known, starts, lengths, first_steps, *more)

    def up_to(self, origins: Rows, room: int) -> Self:
        """Copy all the points up to each origin, which may lie past the end of its series."""
        whole = self.tails(origins, int(origins.origin.max()) + 1, room)
        return whole.with_values(whole.values)

    def batches(self, origins: Rows, points: int, least: int = 0) -> Iterator[Rows]:
        """Split origins into runs of about this many points, counting each as `least` or more."""
        totals = np.cumsum(np.maximum(origins.origin + 1, least)) // points
        cuts = np.flatnonzero(np.diff(totals, prepend=-1, append=-1))
        for start, stop in pairwise(cuts):
            yield origins.take(slice(start, stop))

    def sample(self, steps: int, recent: int, max_rows: int, seed: int) -> Rows:
        """Draw evenly from the rows whose target is among its series' `recent` last points."""
        counts = np.clip(self.lengths - 1, 0, recent) * steps
        ends = np.cumsum(counts)
        picks = choose(int(ends[-1]), max_rows, seed)
        series = ends.searchsorted(picks, side="right")
        back, step = np.divmod(ends[series] - 1 - picks, steps)
        rows = Rows(series, self.lengths[series] - 2 - back - step, step + 1)
        rows = rows.take(np.lexsort((rows.origin, rows.series)))
        return self.learnable(rows.take(rows.origin >= 0))

    def learnable(self, rows: Rows) -> Rows:
        """Keep the rows that have an actual, and an anchor to scale it by."""
        return rows.take(~np.isnan(self.targets(rows)) & (np.abs(self.anchors_at(rows)) > 0))


def _anchors(inputs: Array, starts: Array, spans: Array) -> Array:
    index, own_start = np.arange(len(inputs)), np.repeat(starts, spans)
    anchors = np.full(len(inputs), np.nan)
    for counts in (~np.isnan(inputs), np.abs(inputs) > 0):
        latest = np.maximum.accumulate(np.where(counts, index, -1))
        np.copyto(anchors, inputs[latest], where=latest >= own_start)
    return anchors


def choose(total: int, most: int, seed: int) -> Array:
    """Return all of range(total), or a sorted random choice where that is too many."""
    if total <= most:
        return np.arange(total)
    return np.sort(np.random.default_rng(seed).choice(total, most, replace=False))
