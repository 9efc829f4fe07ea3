"""Smaller folds inside the folds' training rows, from which their blends learn weights.

The other folds' forecasts would not do, since their models trained on this fold's labels.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import GroupShuffleSplit

from .._support.types import Array
from .folds import Fold

_LEAST_SHARE = 0.45  # of a fold's training rows: five folds then share two rehearsals
_TEST_SHARE = 1 / 3


def make_rehearsals(
    folds: Sequence[Fold], weight: Array, groups: Array | None, seed: int
) -> list[Fold]:
    """Return a few folds, so that each of `folds` has one of either kind inside it."""
    rehearsals: list[Fold] = []
    for number, fold in enumerate(folds):
        if inside(fold, [*folds, *rehearsals], weight):
            continue
        rows = fold.train
        for later in folds[number + 1 :]:
            shared = rows[np.isin(rows, later.train)]
            if len(shared) >= _LEAST_SHARE * len(fold.train):
                rows = shared
        kept_whole = rows if groups is None else groups[rows]
        if (kept_whole != kept_whole[0]).any():
            splitter = GroupShuffleSplit(1, test_size=_TEST_SHARE, random_state=seed)
            train, test = next(splitter.split(rows, groups=kept_whole))
            rehearsals.append(Fold(rows[train], rows[test]))
    return rehearsals


def inside(fold: Fold, others: Sequence[Fold], weight: Array) -> list[int]:
    """Return the positions of the `others` that train and test within the fold's training rows."""
    is_free = weight == 0
    is_free[fold.train] = True
    return [
        k for k, (train, test) in enumerate(others) if is_free[test].all() and is_free[train].all()
    ]
