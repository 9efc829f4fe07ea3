"""Groups whose labels lie so far under the start that ordinary rounds would never get there.

Their rows may be outliers that no column marks. So one tree is asked to take most of them a little
of the way. Only if those that it was not shown move too is the next tree asked for the rest.
"""

from typing import NamedTuple

import numpy as np

from .._support.averaging import weighted_quantile
from .._support.types import Array
from .divide import find_divides
from .fit import TreeRules
from .sample import Sample

PROBE_ROUND, MOVE_ROUND = 1, 2
_PROBE = 0.02  # of the way
_HIDDEN_SHARE = 0.25  # of all rows
_SEED = 0x5EED_1E55  # not a small one, with which a user may have drawn the group itself
_FOLLOWED_SHARE = 0.8  # of those hidden
_MANY_ROWS, _MANY_SHARE = 100, 0.04  # with less, ordinary rounds would lose sight of a group
_FAR_ROWS, _FAR_MULTIPLE = 0.95, 3.0  # a quantile of the other rows' ways, and a multiple of it


class SmallGroups(NamedTuple):
    zero: float  # the label of a level of zero
    divides: Array  # the upper limit of each group's sizes, in rising order
    moves: Array  # what a tree should add to each group's predictions
    probed: float | None = None  # after the probe: the size under which it took a row for small

    def numbers(self, y: Array) -> Array:
        """Return each row's group. Large rows and zeros get the number after the last."""
        sizes = np.abs(y - self.zero)
        return np.where(sizes > 0, self.divides.searchsorted(sizes), len(self.divides))

    def moves_and_weights(self, y: Array, p: Array) -> tuple[Array, Array]:
        """Each group keeps its total weight. A zero has none: it belongs to neither side."""
        numbers, is_hidden = self.numbers(y), _is_hidden(np.arange(len(y)))
        moves = np.append(self.moves, 0.0)[numbers]
        if self.probed is None:
            is_shown = ~is_hidden
        else:
            # A stray label would keep its leaf from going all the way. The probe outvoted most
            # strays, but may have learned some by heart, unless they were hidden from it.
            has_moved = np.abs(p - self.zero) < self.probed
            is_shown = np.where(moves != 0, has_moved, is_hidden & ~has_moved)
        scale = np.bincount(numbers) / np.maximum(np.bincount(numbers, is_shown), 1)
        return moves, is_shown * scale[numbers] * (y != self.zero)


def _is_hidden(places: Array) -> Array:
    """Draw at random, since any pattern could match that of a panel's rows."""
    return np.random.default_rng(_SEED).random(places.max(initial=0) + 1)[places] < _HIDDEN_SHARE


def find_groups(sample: Sample, zero: float, start: float, rules: TreeRules) -> SmallGroups | None:
    """Return the groups under `start`, each with its whole way from there."""
    # Rows count here, whatever their weight, since a tree could learn a few by heart.
    sizes = np.sort(np.abs(sample.y - zero))
    divides = np.array(find_divides(sizes[(sizes > 0) & (sizes < 2 * abs(start - zero))]))
    if not len(divides):
        return None
    groups = SmallGroups(zero, divides, np.zeros(len(divides)))
    numbers = groups.numbers(sample.y)
    labels = np.array([_median(sample.y, sample, numbers == k) for k in range(len(divides))])
    others = (numbers == len(divides)) & (sample.y != zero)
    is_many = sample.rows @ (numbers == 0) >= max(_MANY_ROWS, _MANY_SHARE * sample.rows.sum())
    is_counted = rules.min_leaf_rows and is_many
    if is_counted and _arrives_with_others(sample, others, labels[0], zero, start):
        return None
    return groups._replace(moves=labels - start)


def _arrives_with_others(
    sample: Sample, others: Array, label: float, zero: float, start: float
) -> bool:
    """Say whether the other rows are so far from the start that this label is not much farther.

    Once a group has arrived, it takes most of the counts, so the other rows would never get there.
    """
    ways = np.abs(np.log(np.abs((np.append(label, sample.y[others]) - zero) / (start - zero))))
    return ways[0] < _FAR_MULTIPLE * weighted_quantile(ways[1:], sample.weight[others], _FAR_ROWS)


def probe(sample: Sample, zero: float, rules: TreeRules) -> SmallGroups | None:
    groups = find_groups(sample, zero, sample.quantile(sample.p), rules)
    return groups and groups._replace(moves=_PROBE * groups.moves)


def follow_up(sample: Sample, zero: float, rules: TreeRules) -> SmallGroups | None:
    """Return the rest of the way, for each group that the last tree moved as the probe asked."""
    start = sample.quantile(sample.p, 0.9)  # the groups may be most of the rows
    if (groups := find_groups(sample, zero, start, rules)) is None:
        return None
    numbers, moves = groups.numbers(sample.y), np.zeros(len(groups.moves))
    unmoved = _median(sample.p, sample, numbers == len(moves))
    moved = sample.p - unmoved
    is_hidden = _is_hidden(sample.places.astype(np.intp))
    for number, way in enumerate(groups.moves):
        is_in = numbers == number
        hidden = sample.weight * (is_in & is_hidden)
        is_followed = np.abs(moved - _PROBE * way) < 0.5 * _PROBE * abs(way)
        if hidden @ is_followed >= _FOLLOWED_SHARE * hidden.sum() > 0:
            moves[number] = _median(sample.y - sample.p, sample, is_in)
    probed = abs(unmoved + 0.5 * _PROBE * groups.moves[-1] - zero)
    return groups._replace(moves=moves, probed=probed) if moves.any() else None


def _median(values: Array, sample: Sample, rows: Array) -> float:
    return weighted_quantile(values[rows], sample.weight[rows], 0.5)
