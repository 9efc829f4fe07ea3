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
    is_held_out = np.random.default_rng(0).permutation(len(target)) % _FOLDS == np.c_[:_FOLDS]
    transposed = design.T
    squares = transposed.power(2) if sparse.issparse(design) else transposed**2

    def solve(row_weight: Array, alpha: float, guess: Array) -> Array:
        def normal(v: Array) -> Array:
            return transposed @ (row_weight * (design @ v)) + alpha * (penalty @ v)

        diagonal = squares @ row_weight + alpha * penalty.diagonal()
        system, scaling = (
            LinearOperator(penalty.shape, matvec=product, dtype=float)
            for product in (normal, lambda v: v / diagonal)
        )
        moments = transposed @ (row_weight * target)
        return cg(system, moments, guess, rtol=_TOLERANCE, maxiter=_MAX_STEPS, M=scaling)[0]

    fits = [np.zeros(design.shape[1])] * _FOLDS
    best, least = (np.inf, fits[0], np.zeros(len(target))), np.inf
    for alpha in alphas:
        fits = [
            solve(weight * ~rows, alpha, fit) for rows, fit in zip(is_held_out, fits, strict=True)
        ]
        held_out = (is_held_out * (design @ np.transpose(fits)).T).sum(axis=0)
        if (error := weight @ np.abs(target - held_out)) >= least:
            break
        best, least = (alpha, np.mean(fits, axis=0), held_out), error
    return Ridge(solve(weight, *best[:2]), best[2])
