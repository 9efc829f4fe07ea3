"""Penalised least squares on a sparse or dense design, with the penalty's size cross-validated."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from .._support.types import Array

_FOLDS = 4
_TOLERANCE, _MAX_STEPS = 2e-3, 100


class Ridge(NamedTuple):
    coefficients: Array
    held_out: Array  # each row's prediction by a fit without it


def fit_ridge(design: Any, penalty: Any, target: Array, weight: Array, alphas: Array) -> Ridge:
    """Try `alphas` in falling order, for as long as the held-out error falls."""
    is_held_out = np.random.default_rng(0).permutation(len(target))[:, None] % _FOLDS == range(
        _FOLDS
    )
    transposed = design.T
    squares = transposed.power(2) if sparse.issparse(design) else transposed**2

    def solve(row_weights: Array, alpha: float, guesses: Array) -> Array:
        """Fit once for each column of weights, as one system, so that they share each pass."""

        def normal(v: Array) -> Array:
            v = v.reshape(guesses.shape)
            return (transposed @ (row_weights * (design @ v)) + alpha * (penalty @ v)).ravel()

        diagonal = (squares @ row_weights + alpha * penalty.diagonal()[:, None]).ravel()
        system, scaling = (
            LinearOperator((guesses.size,) * 2, matvec=product, dtype=float)
            for product in (normal, lambda v: v / diagonal)
        )
        moments = (transposed @ (row_weights * target[:, None])).ravel()
        fits = cg(system, moments, guesses.ravel(), rtol=_TOLERANCE, maxiter=_MAX_STEPS, M=scaling)
        return fits[0].reshape(guesses.shape)

    fits, fold_weights = np.zeros((design.shape[1], _FOLDS)), weight[:, None] * ~is_held_out
    best, least = (alphas[0], fits, np.zeros(len(target))), np.inf
    for alpha in alphas:
        fits = solve(fold_weights, alpha, fits)
        held_out = (design @ fits)[is_held_out]
        if (error := weight @ np.abs(target - held_out)) >= least:
            break
        best, least = (alpha, fits, held_out), error
    alpha, fits, held_out = best
    return Ridge(solve(weight[:, None], alpha, fits.mean(axis=1, keepdims=True))[:, 0], held_out)
