"""All that the training step needs to know of the fit that it serves."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from .track import Tracks


class TreeRules(NamedTuple):
    """What the booster will do with a gradient and a curvature."""

    rate: float = 0.1
    seed: int = 0
    l1: float = 0.0
    l2: float = 0.0
    category_l2: float = 0.0  # added to l2 in a split on a category
    min_gain: float = 0.0
    min_leaf_rows: float = 0.0  # which the booster counts by their share of the curvature
    min_leaf_curvature: float = 0.0
    max_leaf: float = math.inf
    gain_floor: float = 0.0  # the library's own, whatever the settings
    max_curvature_sum: float = math.inf
    max_gradient_sum: float = 1e30
    needs_split: bool = False  # whether a tree with no split is dropped
    is_free: bool = False  # whether each tree can split off any group, and move it up or down
    column_share: float = 1.0  # the chance that a split may use a given column
    shares_trees: bool = False  # whether one tree serves several outputs
    refill: float = 0.0  # where trees drop out: the step that makes up for a unit dropped

    @property
    def leaf_rows(self) -> float:
        """The rows of ordinary curvature that a leaf needs."""
        return max(self.min_leaf_rows, self.min_leaf_curvature)


def has_spare_splits(max_depth: int, max_leaves: int) -> bool:
    """Say whether a tree could still learn after a split at a divide. A limit of 0 is none."""
    return not (0 < max_depth < 3 or 0 < max_leaves < 8)


def alone(value: Any) -> list[Any]:
    return [value]


@dataclass(slots=True)
class Fit:
    rules: TreeRules
    round: int  # the number of rounds so far
    is_first: bool = False  # whether the labels have yet to be checked
    # Returns the value of each worker. All must make the same calls in the same order.
    gather: Callable[[Any], list[Any]] = alone
    # Workers that cannot reach each other still agree on this: the size of the model's output.
    isolated_size: float | None = None
    is_blank: bool = False  # whether the rounds so far have all failed to grow a tree
    is_stuck: bool = False  # whether another round would fail too
    is_random: bool = True  # whether rows get random weights
    tracks: Tracks | None = None  # None outside a booster

    @property
    def may_part_rows(self) -> bool:
        """Say whether the step may steer the trees to part far-small rows from the others."""
        return self.rules.is_free and self.isolated_size is None
