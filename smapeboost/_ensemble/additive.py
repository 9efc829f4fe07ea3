"""An additive model: a smooth curve for each number, and an effect for each category."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from .._support.types import Array
from .ridge import fit_ridge

# Knots are evenly spaced in normal scores, so a straight line suits skewed columns too.
_KNOT_SHARES = np.r_[0, ndtr(np.linspace(-2, 2, 11)), 1]
ALPHAS = np.array([300, 60, 12, 2.5, 0.5, 0.1])
_BENDING, _SLOPING = 4.0, 0.4  # a curve's penalties, where a category's is 1
_LEVEL = 1e-3


class Additive(NamedTuple):
    """Each column has a run of coefficients. The last of a run is for missing values."""

    knots: list[list[float] | None]  # None for a category
    starts: list[int]  # of the runs
    coefficients: Array

    @classmethod
    def fit(
        cls,
        X: Array,
        counts: Mapping[int, int],
        target: Array,
        weight: Array,
        alphas: Array = ALPHAS,
    ) -> tuple[Self, Array]:
        """Return the model and held-out predictions. `counts` has each column's categories."""
        knots = [None if j in counts else _knots(column) for j, column in enumerate(X.T)]
        blocks = [_penalty(each, counts.get(j, 0)) for j, each in enumerate(knots)]
        starts = np.cumsum([0, *(block.shape[0] for block in blocks)]).tolist()
        blank = cls(knots, starts, np.empty(0))
        penalty = sparse.block_diag(blocks, format="csr")
        ridge = fit_ridge(blank._design(X), penalty, target, weight, alphas)
        return blank._replace(coefficients=ridge.coefficients), ridge.held_out

    def predict(self, X: Array) -> Array:
        return self.effects(self.places(X)).sum(axis=1)

    def places(self, X: Array) -> Array:
        """Return where each value lies in its column's run, between two knots or on a code."""
        places = np.empty(X.shape, order="F")
        for j, knots in enumerate(self.knots):
            places[:, j] = (
                X[:, j] if knots is None else np.interp(X[:, j], knots, range(len(knots)))
            )
        return np.where(np.isnan(X), np.diff(self.starts) - 1, places)

    def effects(self, places: Array) -> Array:
        steps = np.arange(len(self.coefficients))
        return np.interp(places + self.starts[:-1], steps, self.coefficients)

    def _design(self, X: Array) -> Any:
        upper_share, lower = np.modf(self.places(X) + self.starts[:-1])
        upper = lower + (upper_share > 0)
        columns, shares = np.c_[lower, upper].astype(np.int32), np.c_[1 - upper_share, upper_share]
        rows = np.arange(len(X) + 1) * columns.shape[1]
        design = sparse.csr_matrix(
            (shares.ravel(), columns.ravel(), rows), (len(X), self.starts[-1])
        )
        design.eliminate_zeros()
        return design


def _knots(column: Array) -> list[float]:
    known = column[~np.isnan(column)].astype(np.float64)
    if not len(known):
        return [0.0]
    return np.unique(np.quantile(known, _KNOT_SHARES, method="nearest")).tolist()


def _penalty(knots: list[float] | None, categories: int) -> Any:
    if knots is None:
        return sparse.identity(categories + 1)
    values = np.eye(len(knots) + 1)
    curve, missing = values[:-1], values[-1:] - values[:-1].mean(axis=0)
    slopes, bends = np.diff(curve, axis=0), np.diff(curve, 2, axis=0)
    roughness = _SLOPING * slopes.T @ slopes + _BENDING * bends.T @ bends
    return sparse.csr_matrix(roughness + missing.T @ missing + _LEVEL * values)
