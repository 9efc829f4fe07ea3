"""The anchor: each row's last known value, to which its forecast is relative."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support.averaging import weighted_quantile
from .._support.checks import Array
from .columns import Columns


@dataclass
class Anchor:
    """Takes the first usable value of some columns, or else `fallback`."""

    positions: list[int]
    allows_negative: bool
    fallback: float = np.nan

    @classmethod
    def named(cls, anchor: Any, table: Any, columns: Columns, *, allows_negative: bool) -> "Anchor":
        """Resolve names to positions now, since some frameworks predict from bare arrays."""
        keys = [] if anchor is None else list(anchor) if np.ndim(anchor) else [anchor]
        if anchor is not None and not keys:
            raise ValueError("anchor is an empty list")
        return cls([_position(key, table, columns) for key in keys], allows_negative)

    def learn_fallback(self, table: Any, columns: Columns, y: Array, weight: Array) -> None:
        """Use the median size of y on rows with no anchor, or on all rows where those are few."""
        self.fallback = np.nan
        has_size = (y != 0) & (weight > 0)
        rows = has_size & np.isnan(self.values(table, columns))
        rows = rows if effective_rows(weight[rows]) >= 10 else has_size
        # Where y is all zero, so is every forecast, and any anchor will do.
        self.fallback = weighted_quantile(np.abs(y[rows]), weight[rows], 0.5) if rows.any() else 1.0

    def values(self, table: Any, columns: Columns) -> Array:
        anchors = np.full(len(table), self.fallback)
        for position in reversed(self.positions):
            column = columns.encode(table, [position])[:, 0]
            usable = (np.abs(column) if self.allows_negative else column) > 0
            np.copyto(anchors, column, where=usable)
        return anchors


def effective_rows(weight: Array) -> float:
    """Count rows, taking one of weight 3 as three."""
    return float(np.maximum(weight, weight > 0).sum())


def _position(key: Any, table: Any, columns: Columns) -> int:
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
        labels = list(getattr(table, "columns", []))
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
