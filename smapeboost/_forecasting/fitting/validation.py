"""The latest stretch of a history, held out to choose tree counts, weights and ranges."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._panel.history import History, Rows, choose
from ..._support.averaging import standard_error
from ..._support.types import Array

_MOST_ORIGINS, _FEW_POINTS = 16, 40


class HeldOut(NamedTuple):
    past: History  # what may be trained on
    origins: Rows
    actual: Array  # a row of steps for each origin, with NaN where there is none
    period: Array  # the same shape: which of the stretches, each a horizon long, the target is in

    @property
    def independent(self) -> float:
        """About how many of the forecasts' paths do not overlap."""
        keys = self.origins.series[:, None] * (self.period.max(initial=0) + 1) + self.period
        return float(len(np.unique(keys[~np.isnan(self.actual)])))

    def standard_error(self) -> Callable[[Array], float]:
        """Of a mean over `rows`: the larger from taking series, or periods, as independent."""
        groups = self.rows().series, self.period[~np.isnan(self.actual)]
        # A handful of paths or points can agree by chance.
        paths, luck = (
            self.independent,
            (_FEW_POINTS / len(np.unique(self.past.index(self.rows())))) ** 2,
        )

        def error(differences: Array) -> float:
            errors, size = (
                [standard_error(differences, g) for g in groups],
                np.abs(differences).mean(),
            )
            return float(np.nanmax([*errors, size / paths]) + size * luck)

        return error

    def places(self) -> Array:
        """Return where each of `actual` is stored, or some other place where there is none."""
        places = self.past.index(self.origins.ahead(self.actual.shape[1]))
        return np.minimum(places, len(self.past.values) - 1).reshape(self.actual.shape)

    def rows(self) -> Rows:
        return self.origins.ahead(self.actual.shape[1]).take(~np.isnan(self.actual).ravel())


def hold_out(history: History, horizon: int, share: float, max_rows: int, seed: int) -> HeldOut:
    """Hold out several horizons, but no more than `share` of a series."""
    lengths, is_there = history.lengths, history.lengths > 0
    usual = int(np.median(lengths[is_there]))
    span = int(np.clip(usual // 8, 3 * horizon, 12 * horizon))
    hidden = np.minimum(span, (share * lengths).astype(np.int64))
    # Where the series share a calendar, one series must not show the others' held-out days.
    span = min(span, int(share * usual))
    together = np.clip(history.ends - (history.ends[is_there].max() - span), 0, lengths)
    if np.mean(together[is_there] >= min(span, horizon)) >= 0.5:
        hidden = together
    first = np.maximum(lengths - hidden - 1, 0)
    # A short stretch needs the origins that see only part of a horizon too.
    last = (
        lengths
        - 1
        - np.where(hidden >= 2 * horizon, horizon, (np.minimum(hidden, horizon) + 1) // 2)
    )
    series = np.flatnonzero((hidden > 0) & (last >= first))
    count = int(np.clip(max_rows // max(horizon * len(series), 1), 3, _MOST_ORIGINS))
    places = first[series, None] + np.round(np.linspace(0, 1, count) * (last - first)[series, None])
    pairs = np.unique(
        np.column_stack([series.repeat(count), places.ravel().astype(np.int64)]), axis=0
    )
    origins = Rows(pairs[:, 0], pairs[:, 1], np.ones(len(pairs), dtype=np.int64))
    origins = origins.take(np.abs(history.anchors_at(origins)) > 0)
    origins = origins.take(choose(len(origins.step), max(max_rows // horizon, 1), seed))
    position = origins.origin[:, None] + np.arange(1, horizon + 1)
    from_end = lengths[origins.series, None] - 1 - position
    actual = history.at(history.values, origins.series, np.where(from_end < 0, -1, position))
    return HeldOut(
        history.without_last(hidden), origins, actual, np.maximum(from_end, 0) // horizon
    )
