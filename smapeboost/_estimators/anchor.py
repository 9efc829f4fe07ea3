"""The anchor: each row's last known value, to which its forecast is relative."""

import numbers
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._support.averaging import effective_rows
from .._support.types import Array, Plain
from .columns import Columns
from .data import Data
from .workers import Workers

AnchorKey = str | int | list[str | int] | None
_ENOUGH_ROWS = 10
_ROWS_TO_JUDGE, _VALUES_TO_JUDGE = 50, 5


@dataclass
class Anchor:
    """Takes the first usable value of some columns, or else a size learned in training."""

    positions: list[int]
    allows_negative: bool
    fallback: float = np.nan  # where all the columns are missing
    at_zero: float = np.nan  # where one is known, but none is usable

    @classmethod
    def learn(
        cls, positions: list[int], data: Data, workers: Workers, *, allows_negative: bool
    ) -> Self:
        """Each stand-in is the median size of y on the training rows that need it."""
        anchor, weight = cls(positions, allows_negative, at_zero=0.0), data.weight_or_ones
        chosen, has_size = anchor.choose(data.anchor), data.y != 0

        def median(best: Array, otherwise: Array, default: float) -> float:
            is_enough = workers.sum(effective_rows(weight[best])) >= _ENOUGH_ROWS
            rows = (best if is_enough else otherwise) & (weight > 0)
            return workers.median(abs(data.y[rows]), weight[rows]) if workers.any(rows) else default

        # Where y is all zero, so is every forecast, and any anchor will do.
        anchor.fallback = median(has_size & np.isnan(chosen), has_size, default=1.0)
        # Forecasts shrink with their anchor, so with no evidence to the contrary, 0 gives 0.
        anchor.at_zero = median(has_size & (chosen == 0), chosen == 0, default=0.0)
        return anchor

    def constants(self) -> Plain:
        return {
            "anchor_columns": list(self.positions),
            "anchor_may_be_negative": self.allows_negative,
            "anchor_fallback": self.fallback,
            "anchor_at_zero": self.at_zero,
        }

    def choose(self, candidates: Array) -> Array:
        """Return each row's anchor, from a matrix of the columns at `positions`."""
        anchors = np.where(np.isnan(candidates).all(axis=1), self.fallback, self.at_zero)
        for column in candidates.T[::-1]:
            is_usable = (np.abs(column) if self.allows_negative else column) > 0
            anchors = np.where(is_usable, column, anchors)
        return anchors

    def is_stand_in(self, anchors: Array) -> Array:
        return (anchors == self.fallback) | (anchors == self.at_zero)


def require_last_values(data: Data, workers: Workers) -> None:
    """Refuse an anchor column whose signs or sizes are plainly not those of y."""
    for column in data.anchor.T:
        rows = (np.abs(column) > 0) & (data.y != 0) & (data.weight_or_ones > 0)
        y, anchor, weight = data.y[rows], column[rows], data.weight_or_ones[rows]
        variety = workers.sum(len(np.unique(y[:: len(y) // 1000 + 1])))
        if workers.sum(len(y)) < _ROWS_TO_JUDGE or variety < _VALUES_TO_JUDGE:
            continue
        negative = [workers.mean(values < 0, weight) for values in (anchor, y)]
        logs = np.log(np.abs(y)), np.log(np.abs(y)) - np.log(np.abs(anchor))
        centres = [workers.mean(values, weight) for values in logs]
        spreads = [workers.mean(np.abs(v - c), weight) for v, c in zip(logs, centres, strict=True)]
        if negative[0] > negative[1] + 0.25:
            cause = f"{negative[0]:.0%} of its values are negative, against {negative[1]:.0%} of y"
        elif spreads[1] > 3 * spreads[0] and abs(centres[1]) > np.log(50):
            cause = f"y is about {np.exp(centres[1]):.3g} times as large, and varies far less"
        else:
            continue
        raise ValueError(
            f"anchor is not a last value of y: {cause}. If the column was standardised or "
            "rescaled, pass it through unchanged; trees need no scaling."
        )


def anchor_positions(anchor: Any, columns: Columns, labels: list[Any]) -> list[int]:
    """Resolve names to positions now, since some frameworks predict from bare arrays."""
    keys = [] if anchor is None else list(anchor) if np.ndim(anchor) else [anchor]
    if anchor is not None and not keys:
        raise ValueError("anchor is an empty list")
    return [_position(key, columns, labels) for key in keys]


def _position(key: Any, columns: Columns, labels: list[Any]) -> int:
    width = len(columns.categories)
    if isinstance(key, str):
        if columns.names is None:
            raise ValueError(f"anchor is the name {key!r}, but X has no names; give a position")
        if key not in columns.names:
            raise ValueError(f"anchor {key!r} is not a column of X, which has {columns.names}")
        position = columns.names.index(key)
    elif isinstance(key, numbers.Integral) and not isinstance(key, bool):
        if not -width <= int(key) < width:
            raise ValueError(f"anchor is position {key}, but X has n_features = {width}")
        position = int(key) % width
        if key in labels and labels.index(key) != position:
            raise ValueError(
                f"anchor {key} is both a position and another column's label; "
                f"write {str(key)!r} for the label, or give the columns text names"
            )
    else:
        raise ValueError(f"anchor must be a column's name or position, or a list, not {key!r}")
    if columns.categories[position] is not None:
        raise ValueError(f"anchor {key!r} must be a numeric column, but holds categories or text")
    return position
