"""Many series end to end in one array, and the rows that can be cut from them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._support.checks import Array


class Rows(NamedTuple):
    """Forecasts to make: from the position `origin` of a series, `step` points ahead."""

    series: Array
    origin: Array
    step: Array

    def take(self, keep: Array | slice) -> "Rows":
        return Rows(*(column[keep] for column in self))


@dataclass(frozen=True)
class History:
    """Series on a regular grid, with NaN for gaps. Positions count from each one's start."""

    values: Array
    anchors: Array  # the last non-zero value so far; 0 if all were zero, NaN if all were missing
    starts: Array
    lengths: Array
    first_steps: Array  # on the grid that all series share, which aligns their seasons

    @classmethod
    def of(cls, values: Array, starts: Array, lengths: Array, first_steps: Array) -> "History":
        index, own_start = np.arange(len(values)), np.repeat(starts, lengths)
        anchors = np.full(len(values), np.nan)
        for counts in (~np.isnan(values), np.abs(values) > 0):
            latest = np.maximum.accumulate(np.where(counts, index, -1))
            np.copyto(anchors, values[latest], where=latest >= own_start)
        return cls(values, anchors, starts, lengths, first_steps)

    def without_last(self, points: int | Array) -> "History":
        """Hide each series' last points. A series may be left empty."""
        return replace(self, lengths=np.maximum(self.lengths - points, 0))

    def targets(self, rows: Rows) -> Array:
        return self.values[self.starts[rows.series] + rows.origin + rows.step]

    def anchors_at(self, rows: Rows) -> Array:
        return self.anchors[self.starts[rows.series] + rows.origin]

    def windows(self, series: Array, origin: Array, width: int) -> Array:
        """Return the values up to each origin, oldest first, padded with NaN."""
        position = origin[:, None] + np.arange(1 - width, 1)
        values = self.values[self.starts[series, None] + np.maximum(position, 0)]
        values[position < 0] = np.nan
        return values

    def future(self, horizon: int) -> Rows:
        """Return the rows that follow the end of each series that is not empty."""
        series = np.flatnonzero(self.lengths)
        steps = np.tile(np.arange(1, horizon + 1), len(series))
        series = series.repeat(horizon)
        return Rows(series, self.lengths[series] - 1, steps)

    def zeros(self) -> Rows:
        """Return a row with step 0 at each zero that follows a series' first non-zero value."""
        index = np.flatnonzero((self.values == 0) & (self.anchors != 0))
        series = self.starts.searchsorted(index, side="right") - 1
        rows = Rows(series, index - self.starts[series], np.zeros_like(index))
        return rows.take(rows.origin < self.lengths[series])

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


def choose(total: int, most: int, seed: int) -> Array:
    """Return all of range(total), or a sorted random choice where that is too many."""
    if total <= most:
        return np.arange(total)
    return np.sort(np.random.default_rng(seed).choice(total, most, replace=False))
