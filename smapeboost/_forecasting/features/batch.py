"""A feature, with its units, and the batch of rows that features are computed for."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._panel.history import History, Rows
from ..._support.types import Array
from .smoothers import sizes_of


class Feature(NamedTuple):
    values: Array
    is_level: bool  # if so, it is divided by the size of the anchor


Features = dict[str, Feature]


def in_anchors(**columns: Array) -> Features:
    return {name: Feature(values, is_level=True) for name, values in columns.items()}


def unitless(**columns: Array) -> Features:
    return {name: Feature(values, is_level=False) for name, values in columns.items()}


@dataclass
class Batch:
    """Rows, and the window that ends at each distinct origin among them."""

    history: History
    rows: Rows
    width: int
    of_sizes: bool = False  # whether zeros count as missing in summaries of the level

    def __post_init__(self) -> None:
        series, origin, self.step = self.rows
        is_new = (np.diff(series, prepend=-1) != 0) | (np.diff(origin, prepend=-1) != 0)
        self.origins, self.which = self.rows.take(is_new), is_new.cumsum() - 1
        self.anchors = self.history.anchors_at(self.origins)

    @cached_property
    def x(self) -> Array:
        return self.sizes(self.raw)

    def sizes(self, windows: Array) -> Array:
        return sizes_of(windows) if self.of_sizes else windows

    @cached_property
    def raw(self) -> Array:
        """The windows, a row an origin, in anchors."""
        windows = self.history.windows(self.history.inputs, self.origins, self.width)
        return windows / np.abs(self.anchors)[:, None]

    def earlier(self, back: int, width: int) -> Array:
        """Return windows that end `back` points before each origin, bad records included."""
        origins = self.origins._replace(origin=self.origins.origin - back)
        windows = self.history.windows(self.history.values, origins, width)
        return self.sizes(windows) / np.abs(self.anchors)[:, None]

    def before_origin(self, back: Array) -> Array:
        """Return values from a matrix of distances, one row of them for each row."""
        position = self.rows.origin[:, None] - back
        values = self.history.at(self.history.values, self.rows.series, position)
        return values / np.abs(self.anchors)[self.which, None]

    @property
    def grid_steps(self) -> Array:
        return self.history.first_steps[self.rows.series] + self.rows.origin + self.step
