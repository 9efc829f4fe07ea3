"""Combine several models' forecasts without undoing their decisions about zeros and signs."""

from __future__ import annotations

from dataclasses import asdict
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._estimators.blending import combine, combine_in_units, fit_weights
from ._estimators.columns import Columns, as_table
from ._estimators.data import Given
from ._estimators.lattice import find_unit, is_multiple, round_signed
from ._estimators.saving import Saved, State
from ._estimators.skill import smape_skill
from ._estimators.workers import Workers
from ._support.archive import ReadMember
from ._support.averaging import effective_rows, standard_error
from ._support.checks import as_numbers, as_weights, largest_weight, non_negative, require_finite
from ._support.types import Array, Plain, Table

_VALUES_FOR_A_UNIT = 8  # fewer can share a factor by chance
_FEW_ROWS = 40


def blend(forecasts: Table, weights: ArrayLike | None = None) -> Array:
    """Combine a column of forecasts from each model into one forecast for each row.

    The models first vote on the sign: negative, zero or positive, with zero winning a tie. The
    forecasts of the winning sign are then averaged. A row whose forecasts are all whole numbers,
    or multiples of a unit that the whole table shares, gets such a value too.

    Parameters
    ----------
    forecasts : array, or pandas or polars frame
        Finite numbers, with a row for each forecast and a column for each model.
    weights : array-like, optional
        Each model's weight. The default is equal weights.

    Examples
    --------
    >>> blend([[0, 0, 3.0], [0, 2.5, 3.5], [10, 11, 14]])
    array([ 0.,  3., 12.])
    """
    table = as_numbers(forecasts, "forecasts").astype(np.float64, copy=False)
    if table.ndim != 2 or table.size == 0:
        raise ValueError(
            f"forecasts must have rows, and a column for each model, but has shape {table.shape}"
        )
    require_finite(forecasts=table)
    if weights is not None and np.size(weights) != table.shape[1]:
        raise ValueError(
            f"weights has length {np.size(weights)}, but forecasts has {table.shape[1]} columns"
        )
    shares = as_weights(weights, table.shape[1], "weights")
    shares = np.ones(table.shape[1]) if shares is None else shares / shares.max()
    table, shares = table[:, shares > 0], shares[shares > 0] / shares.sum()
    unit = find_unit(table.ravel(), Workers(), min_distinct=_VALUES_FOR_A_UNIT) or 1.0
    combined = combine(table, shares)
    is_whole = is_multiple(np.abs(table), unit).all(axis=1)
    combined = np.where(is_whole, round_signed(combined, unit), combined)
    return np.where((table == table[:, :1]).all(axis=1), table[:, 0], combined)


class SMAPEBlender(RegressorMixin, Saved):
    """Learn the weights of a `blend` from out-of-fold forecasts.

    X has a column of forecasts from each model, which may be any kind of model. The weights
    minimise SMAPE, and stay near equal as far as the evidence for a difference is weak. It can be
    the `final_estimator` of a `StackingRegressor`.

    Parameters
    ----------
    epsilon : float
        Added to |y| + |p|, as in `smape`.

    Attributes
    ----------
    weights_ : array
        Each column's weight. They add up to 1.
    unit_ : float
        The unit in which y comes, to which forecasts are rounded, or 0 if there is none.

    Examples
    --------
    >>> y = np.linspace(1, 9, 200)
    >>> SMAPEBlender().fit(np.c_[y, 3 * y], y).weights_
    array([1., 0.])
    """

    _fitted = ("weights_", "unit_", "_columns", "_epsilon")

    def __init__(self, *, epsilon: float = 0.0) -> None:
        self.epsilon = epsilon

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit on forecasts of y that each model made without having trained on those rows."""
        self._forget()
        self._epsilon = non_negative(self.epsilon, "epsilon")
        self._columns = Columns.of(as_table(X))
        forecasts = self._read(X)
        actual, given = Given(X, y, sample_weight).target(len(forecasts))
        weight = np.ones(len(actual)) if given is None else given
        largest_weight(weight)
        rows, members = effective_rows(weight), forecasts.shape[1]

        def error(differences: Array) -> float:
            # A handful of rows can agree by chance.
            luck = np.average(abs(differences), weights=weight) * (_FEW_ROWS / rows) ** 2
            return standard_error(differences, weight=weight) + float(luck)

        prior = np.full(members, 1 / members)
        self.unit_ = find_unit(actual[weight > 0], Workers(), rows=rows)
        self.weights_ = fit_weights(forecasts, actual, prior, self._epsilon, error, given)
        return self

    def predict(self, X: Table) -> Array:
        """Blend each row's forecasts. A frame's columns are matched by name."""
        check_is_fitted(self)
        return combine_in_units(self._read(X), self.weights_, self.unit_, self._epsilon)

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of the best constant's SMAPE that the blend removes."""
        return smape_skill(y, self.predict(X), sample_weight, self._epsilon)

    @property
    def n_features_in_(self) -> int:
        check_is_fitted(self)
        return len(self.weights_)

    @property
    def feature_names_in_(self) -> Array:
        check_is_fitted(self)
        return self._columns.feature_names()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on columns that are no forecasts
        return tags

    def _read(self, X: Table) -> Array:
        if self._columns.codes or sparse.issparse(X):
            raise ValueError("X must be dense forecasts, but is sparse or holds categories or text")
        forecasts = self._columns.encode(self._columns.align(as_table(X), type(self).__name__))
        require_finite(X=forecasts)
        return forecasts.astype(np.float64, copy=False)

    def _export_state(self) -> State:
        data = {"weights": self.weights_.tolist(), "unit": self.unit_, "epsilon": self._epsilon}
        return State(data | {"columns": asdict(self._columns)}, {})

    def _import_state(self, data: Plain, read: ReadMember) -> Self:
        self._columns, self._epsilon = Columns(**data["columns"]), data["epsilon"]
        self.weights_, self.unit_ = np.array(data["weights"], dtype=np.float64), data["unit"]
        return self
