"""A linear model for a sparse matrix, which stands in for the additive one and keeps it sparse."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._support.types import Array
from .additive import ALPHAS
from .ridge import fit_ridge


class Linear(NamedTuple):
    scales: Array  # bring each column within 1 of zero
    coefficients: Array

    @classmethod
    def fit(cls, X: Any, target: Array, weight: Array) -> tuple[Self, Array]:
        """Return the model and held-out predictions."""
        largest = abs(_without_nan(X)).max(axis=0).toarray().ravel()
        blank = cls(1 / np.where(largest > 0, largest, np.inf), np.empty(0))
        # The last column is the intercept.
        penalty = sparse.diags(np.r_[np.ones(X.shape[1]), 1e-3], format="csr")
        ridge = fit_ridge(blank._design(X), penalty, target, weight, ALPHAS)
        return blank._replace(coefficients=ridge.coefficients), ridge.held_out

    def predict(self, X: Any) -> Array:
        return self._design(X) @ self.coefficients

    def _design(self, X: Any) -> Any:
        design = _without_nan(X)
        design.data = (design.data * self.scales[design.indices]).clip(-1, 1)
        return sparse.hstack([design, np.ones((X.shape[0], 1))], format="csr")


def _without_nan(X: Any) -> Any:
    matrix = sparse.csr_matrix(X, dtype=np.float64, copy=True)
    matrix.data[np.isnan(matrix.data)] = 0
    return matrix
