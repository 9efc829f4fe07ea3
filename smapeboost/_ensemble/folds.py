"""The folds, and the blend of their out-of-fold forecasts."""

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, check_cv

from .._estimators.blending import combine_in_units
from .._estimators.lattice import find_unit
from .._estimators.workers import Workers
from .._support.checks import require_length
from .._support.types import Array, Table
from ..blending import SMAPEBlender

_DEFAULT_FOLDS = 5


class Fold(NamedTuple):
    train: Array
    test: Array


def make_folds(cv: Any, X: Table, y: Array, weight: Array, groups: Any, seed: int) -> list[Fold]:
    """Return the folds that have weight on both sides. Rows with none train nothing."""
    if groups is not None:
        if np.shape(groups)[1:] not in ((), (1,)):
            raise ValueError(f"groups must be one column, but has shape {np.shape(groups)}")
        groups = np.ravel(groups)
        require_length(groups, "groups", len(y))
        if pd.isna(groups).any():
            raise ValueError("groups has missing values; give those rows a group")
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


class OutOfFold(NamedTuple):
    """Each fold's test rows in turn, with a column of forecasts from each member."""

    rows: Array
    forecasts: Array
    y: Array
    weight: Array

    @classmethod
    def of(cls, folds: Sequence[Fold], forecasts: Array, y: Array, weight: Array) -> Self:
        rows = np.concatenate([fold.test for fold in folds])
        return cls(rows, forecasts, y[rows], weight[rows])

    def blender(self, epsilon: float, keep: Array | slice = slice(None)) -> SMAPEBlender:
        rows = self.forecasts[keep], self.y[keep], self.weight[keep]
        return SMAPEBlender(epsilon=epsilon).fit(*rows)

    def blended(self, folds: Sequence[Fold], y: Array, epsilon: float) -> Array:
        """Blend each fold with weights from its own training rows, and else with equal ones."""
        ends, members = np.cumsum([len(fold.test) for fold in folds]), self.forecasts.shape[1]
        parts = []
        for fold, forecasts in zip(folds, np.split(self.forecasts, ends[:-1]), strict=True):
            if (is_seen := np.isin(self.rows, fold.train)).any():
                parts.append(self.blender(epsilon, is_seen).predict(forecasts))
            else:
                equal, unit = np.full(members, 1 / members), find_unit(y[fold.train], Workers())
                parts.append(combine_in_units(forecasts, equal, unit, epsilon))
        return np.concatenate(parts)

    def by_row(self, values: Array, length: int) -> Array:
        """Return NaN for a row that no fold tests, and the middle value where several do."""
        by_row = pd.Series(values).groupby(self.rows).quantile(interpolation="lower")
        return by_row.reindex(range(length)).to_numpy(copy=True)
