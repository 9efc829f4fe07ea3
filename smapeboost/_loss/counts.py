"""The least curvature that lets the booster count the largest rows.

The boosters measure a leaf by its curvature, and large rows have little of it. More curvature
would let their noise into every leaf that they share with small rows. So each row gets just
enough that the rows of its size and above add up to a leaf.
"""

from typing import NamedTuple, Self

import numpy as np

from .._support.jit import Output, f32, formula, kernel
from .._support.types import Array
from .sample import Sample

SPARE_ROWS = 2.0  # for each that a leaf needs, since bagging and random weights lose some
_BANDS = 512  # of sizes, two to each power of two
_GROUP_BANDS = 2  # rows this many bands down still count, since one group spans several


class LeastCurvature(NamedTuple):
    by_band: Array
    zero: float
    per_unit: float

    @classmethod
    def measure(
        cls, sample: Sample, zero: float, unit: float, leaf_rows: float, mean: float
    ) -> Self:
        """No row gets more than the `mean` curvature."""
        by_band, needed = np.zeros(_BANDS, f32), SPARE_ROWS * leaf_rows
        rows = sample.weight * (sample.rows.sum() / sample.weight.sum())  # as the booster counts
        _tabulate(sample.y, sample.p, rows, zero, 1 / unit, needed, mean, by_band)
        return cls(by_band, zero, 1 / unit)

    def of_rows(self, y: Array, p: Array) -> Array:
        least = np.empty(len(y), f32)
        _look_up(y, p, self.zero, self.per_unit, self.by_band, least)
        return least


@formula
def _band(y: float, p: float, zero: float, per_unit: float) -> int:
    """A float's leading bits are its logarithm, rounded down."""
    size = f32((abs(y - zero) + abs(p - zero)) * per_unit)
    return (size.view(np.int32) >> 22) & (_BANDS - 1)


@kernel
def _tabulate(
    y: Array,
    p: Array,
    rows: Array,
    zero: float,
    per_unit: float,
    needed: float,
    mean: float,
    by_band: Output,
) -> None:
    for i in range(len(y)):
        by_band[min(_band(y[i], p[i], zero, per_unit) + _GROUP_BANDS, _BANDS - 1)] += rows[i]
    rows_as_large = 1.0
    for band in range(_BANDS - 1, -1, -1):
        rows_as_large += by_band[band]
        by_band[band] = mean * min(needed / rows_as_large, 1.0)


@kernel
def _look_up(
    y: Array, p: Array, zero: float, per_unit: float, by_band: Array, least: Output
) -> None:
    for i in range(len(y)):
        least[i] = by_band[_band(y[i], p[i], zero, per_unit)]
