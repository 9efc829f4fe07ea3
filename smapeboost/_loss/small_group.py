"""A group whose labels lie so far under the start that ordinary rounds would never get there.

Its rows may be outliers that no column marks. So the first tree is asked to take them a little of
the way, and only if it does is the second tree asked for the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from .._support.averaging import weighted_quantile
from .._support.types import Array
from .divide import find_divide
from .fit import TreeRules
from .sample import Sample

_PROBE = 0.02  # of the way
_FOLLOWED_SHARE = 0.8  # of the group's rows
# A booster that counts rows by curvature neglects the large ones once the group has arrived.
# So there, a group with this many rows and within this ratio is left to ordinary rounds.
_MANY_ROWS, _MANY_SHARE, _NEAR_RATIO = 100, 0.04, 1000.0


class SmallGroup(NamedTuple):
    zero: float  # the label of a level of zero
    divide: float
    move: float  # what this round's tree should add to the group's predictions

    def holds(self, y: Array) -> Array:
        sizes = np.abs(y - self.zero)
        return (sizes > 0) & (sizes < self.divide)


def probe(sample: Sample, zero: float, offset: float, rules: TreeRules) -> SmallGroup | None:
    """Plan the first round, in which every row also moves by `offset`."""
    group = _find(sample, zero, sample.quantile(sample.p) + offset, rules)
    return group and group._replace(move=_PROBE * group.move)


def follow_up(sample: Sample, zero: float, rules: TreeRules) -> SmallGroup | None:
    """Plan the second round, if the first tree moved the group as it was asked to."""
    start = sample.quantile(sample.p, 0.9)  # the group may be half of the rows
    if (group := _find(sample, zero, start, rules)) is None:
        return None
    is_in = group.holds(sample.y)
    start = _median(sample.p, sample, ~is_in)
    granted = (sample.p[is_in] - start) / (_PROBE * group.move)
    if np.average(np.abs(granted - 1) < 0.5, weights=sample.weight[is_in]) < _FOLLOWED_SHARE:
        return None
    return group._replace(move=_median(sample.y - sample.p, sample, is_in))


def _find(sample: Sample, zero: float, start: float, rules: TreeRules) -> SmallGroup | None:
    """Return the group with its whole way from `start` as the move."""
    sizes = np.abs(sample.y - zero)
    divide = find_divide(sizes[(sizes > 0) & (sizes < 2 * abs(start - zero))])
    if divide == math.inf:
        return None
    group = SmallGroup(zero, divide, 0.0)
    is_in = group.holds(sample.y)
    label = _median(sample.y, sample, is_in)
    is_near = _NEAR_RATIO * abs(label - zero) > abs(start - zero)
    is_many = sample.rows[is_in].sum() >= max(_MANY_ROWS, _MANY_SHARE * sample.rows.sum())
    if rules.min_leaf_rows and is_near and is_many:
        return None
    return group._replace(move=label - start)


def _median(values: Array, sample: Sample, rows: Array) -> float:
    return weighted_quantile(values[rows], sample.weight[rows], 0.5)
