"""The folds, and the median of their models' forecasts."""

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, check_cv

from .._estimators.blending import combine_in_units
from .._support.checks import require_length
from .._support.types import Array, Table

_DEFAULT_FOLDS = 5


class Fold(NamedTuple):
    train: Array
    test: Array


def as_groups(groups: Any, rows: int) -> Array | None:
    if groups is None:
        return None
    if np.shape(groups)[1:] not in ((), (1,)):
        raise ValueError(f"groups must be one column, but has shape {np.shape(groups)}")
    column = np.ravel(groups)
    require_length(column, "groups", rows)
    if pd.isna(column).any():
        raise ValueError("groups has missing values; give those rows a group")
    return column


def make_folds(
    cv: Any, X: Table, y: Array, weight: Array, groups: Array | None, seed: int
) -> list[Fold]:
    """Return the folds that have weight on both sides. Rows with none train nothing."""
    cv = _DEFAULT_FOLDS if cv is None else cv
    if isinstance(cv, numbers.Number):
        if not (isinstance(cv, numbers.Integral) and int(cv) >= 2):
            raise ValueError(f"cv must be 2 or more folds, or a splitter, but is {cv!r}")
        cv = (KFold if groups is None else GroupKFold)(cv, shuffle=True, random_state=seed)
    rows, folds = np.arange(len(y)), []
    for train, test in check_cv(cv).split(X, y, groups):
        train, test = rows[train], rows[test]
        if np.isin(test, train).any():
            raise ValueError("cv has a fold that trains on some of its own test rows")
        if weight[train].any() and weight[test].any():
            folds.append(Fold(train[weight[train] > 0], test))
    if not folds:
        raise ValueError(
            "cv gave no fold that has weighted rows on both sides. If it is a generator, which "
            "serves one fit only, pass a list."
        )
    return folds


def trains_on_all(folds: Sequence[Fold], weight: Array) -> bool:
    is_left_out = weight > 0
    for fold in folds:
        is_left_out[fold.train] = False
    return not is_left_out.any()


def middle(forecasts: Array, unit: float, epsilon: float) -> Array:
    """Return the median over folds, which are the rows. Two middle values vote on the sign.

    Where y has several humps, a mean would land between them.
    """
    count = len(forecasts)
    central = np.sort(forecasts, axis=0)[(count - 1) // 2 : count // 2 + 1]
    return combine_in_units(central.T, np.ones(len(central)), unit, epsilon)
