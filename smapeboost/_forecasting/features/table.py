"""The table of features for some rows, from what was known at their origins and nothing later."""

from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from ..._panel.calendar import Calendar
from ..._panel.history import History, Rows
from ..._support.types import Array, Plain
from . import outside, own, retired
from .batch import Batch, Features, in_anchors, unitless

ANCHOR = "anchor"
_BATCH_VALUES = 2_000_000
_NOISE_REACH = 4  # in mean errors of the smoothing


def window_width(season: int) -> int:
    return season * max(own.CYCLES + 2, -(-72 // season))


@dataclass(frozen=True)
class FeatureSet:
    """All that decides what the features mean. It is saved with the model that they trained."""

    season: int
    width: int
    cycles: dict[str, int] = field(default_factory=dict)  # besides the season
    future_cols: dict[str, int] = field(default_factory=dict)  # with the number of categories
    static_cols: dict[str, int] = field(default_factory=dict)
    calendar: Calendar | None = None
    date_parts: list[str] = field(default_factory=list)
    holidays: list[int] | None = None
    labels_ends: bool = False  # whether a period's time is that of its last day
    in_own_units: bool = False  # whether the division by the anchor is undone
    smooths_anchor: bool = False  # whether a smoothed forecast takes the last value's place
    smooths_sizes: bool = False  # whether zeros count as missing in summaries of the level
    has_retired: bool = False  # whether its trees read features that new ones do not

    @property
    def reach(self) -> int:
        """The most points up to an origin that a feature reads."""
        longest = own.LONG_CYCLES * max(self.cycles.values(), default=0)
        return max(self.width, longest + 4 * max(self.season, 3))

    def table(self, history: History, rows: Rows, per_origin: int = 1) -> pd.DataFrame:
        """Return a row for each of `rows`. Those that share an origin should adjoin."""
        # The windows of a batch take a fixed amount of memory. Retired features copy them by row.
        copies = per_origin if self.has_retired and self.future_cols else 1
        origins = _BATCH_VALUES // (self.width * copies)
        size = per_origin * max(min(origins, 50_000 // per_origin), 1)
        parts = [
            self._table(Batch(history, part, self.width, self.smooths_sizes))
            for part in rows.batches(size)
        ]
        return parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)

    def _table(self, batch: Batch) -> pd.DataFrame:
        anchors = batch.anchors[batch.which]
        with np.errstate(all="ignore"):  # short or all-zero windows give NaN, which boosters accept
            features = self._features(batch)
            if self.smooths_anchor:
                features, anchors = _on_smoothed_anchor(features, anchors)
            matrix = np.empty((1 + len(features), len(anchors)))
            for target, (values, is_level) in zip(matrix[1:], features.values(), strict=True):
                # Rounding to float32 drops the last-digit noise that depends on the series' scale.
                target[:] = values.astype(np.float32)
                if self.in_own_units and is_level:
                    target *= np.abs(anchors)
        matrix[0] = anchors
        matrix[np.isinf(matrix)] = np.nan
        table = pd.DataFrame(matrix.T, columns=[ANCHOR, *features], copy=False)
        for kind, columns in (("future", self.future_cols), ("static", self.static_cols)):
            for name in filter(columns.get, columns):
                codes = np.nan_to_num(features[f"{kind}.{name}"].values, nan=-1).astype(np.int64)
                table[f"{kind}.{name}"] = pd.Categorical.from_codes(codes, range(columns[name]))
        return table

    def _features(self, batch: Batch) -> Features:
        season = self.season
        features = unitless(step=batch.step, phase=batch.grid_steps % season)
        features |= own.recent(batch, season) | own.smoothed(batch, season)
        if season > 1:
            features |= own.same_phase(batch, season)
        for name, length in self.cycles.items():
            features |= own.other_cycle(batch, season, name, length, features["blend"].values)
        if self.calendar:
            features |= outside.dated(batch, self.calendar, self.date_parts)
        if self.calendar and self.holidays is not None:
            features |= outside.near_holidays(batch, self.calendar, self.holidays, self.labels_ends)
        if self.future_cols:
            features |= outside.known_in_advance(batch, self.future_cols, season)
        del features[retired.SHARE if self.has_retired else retired.COUNT]
        if self.has_retired and self.future_cols:
            features |= retired.responses(batch, self.future_cols, season)
        static = zip(self.static_cols, batch.history.static[batch.rows.series].T, strict=True)
        return features | unitless(**{f"static.{name}": column for name, column in static})

    def to_data(self) -> Plain:
        return asdict(self) | {"calendar": self.calendar and self.calendar.to_data()}

    @classmethod
    def from_data(cls, data: Plain) -> Self:
        return replace(
            cls(**data), calendar=data["calendar"] and Calendar.from_data(data["calendar"])
        )


def _on_smoothed_anchor(features: Features, anchors: Array) -> tuple[Features, Array]:
    """Trees would otherwise spend most of their splits on undoing the last value's noise."""
    smoothed, last = (np.abs(features[name].values) for name in ("smoothed", "naive"))
    error = np.nan_to_num(smoothed * features["noise"].values)
    # A last value that is too far off to be noise is a new level.
    reach = np.where(last > 0, _NOISE_REACH * error, np.inf)
    factor = np.hypot(np.fmin(np.fmax(smoothed, last - reach), last + reach), error / 2)
    factor = np.where((factor > 0) & (factor < np.inf), factor, 1).astype(np.float32)
    levels = {n: f.values / factor for n, f in features.items() if f.is_level}
    return features | in_anchors(**levels), anchors * factor
