"""The anchor: each row's last known value, to which its forecast is relative."""

import numbers
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._support.averaging import effective_rows
from .._support.types import Array, Plain
from .columns import Columns
from .data import Data
from .team import Team

AnchorKey = str | int | list[str | int] | None


@dataclass
class Anchor:
    """Takes the first usable value of some columns, or else `fallback`."""

    positions: list[int]
    allows_negative: bool
    fallback: float = np.nan

    @classmethod
    def learn(cls, positions: list[int], data: Data, team: Team, *, allows_negative: bool) -> Self:
        """Fall back on the median size of y on rows with no anchor, or on all if those are few."""
        anchor, weight = cls(positions, allows_negative), data.weight_or_ones
        has_size = (data.y != 0) & (weight > 0)
        rows = has_size & np.isnan(anchor.choose(data.anchor))
        rows = rows if team.sum(effective_rows(weight[rows])) >= 10 else has_size
        # Where y is all zero, so is every forecast, and any anchor will do.
        anchor.fallback = team.median(np.abs(data.y[rows]), weight[rows]) if team.any(rows) else 1.0
        return anchor

    def constants(self) -> Plain:
        return {
            "anchor_columns": list(self.positions),
            "anchor_may_be_negative": self.allows_negative,
            "anchor_fallback": self.fallback,
        }

    def choose(self, candidates: Array) -> Array:
        """Return each row's anchor, from a matrix of the columns at `positions`."""
        anchors: Any = np.float64(self.fallback)
        for column in candidates.T[::-1]:
            is_usable = (np.abs(column) if self.allows_negative else column) > 0
            anchors = np.where(is_usable, column.astype(np.float64, copy=False), anchors)
        return anchors if self.positions else np.full(len(candidates), anchors)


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
