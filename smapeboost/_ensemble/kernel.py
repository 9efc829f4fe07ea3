"""A kernel ridge on what an additive model leaves: smooth interactions, which trees find hard."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from .._support.types import Array
from .additive import Additive
from .ridge import fit_ridge

_LANDMARKS, _COLUMNS = 300, 24
_ALPHAS = np.array([30, 6, 1.2, 0.25, 0.05, 0.01, 0.002])
_WIDTH = 0.4  # in the points' own spread
_RELEVANCE_POWER = 0.35  # a column with a large additive effect counts for more in a distance


class Kernel(NamedTuple):
    columns: list[int]
    scales: Array
    landmarks: Array
    coefficients: Array

    @classmethod
    def fit(cls, additive: Additive, X: Array, target: Array, weight: Array) -> tuple[Self, Array]:
        """Return the model and held-out predictions."""
        coordinates, effects = _coordinates_and_effects(additive, X)
        relevance = effects.std(axis=0) ** _RELEVANCE_POWER
        columns = np.argsort(-relevance, kind="stable")[:_COLUMNS]
        points = coordinates[:, columns]
        length, spreads = _WIDTH * np.linalg.norm(relevance[columns]) or 1.0, points.std(axis=0)
        scales = relevance[columns] / np.where(spreads > 1e-9, length * spreads, np.inf)
        points *= scales
        landmarks = np.random.default_rng(0).permutation(points)[:_LANDMARKS]
        # Nyström's features make the kernel's own penalty an identity matrix.
        sizes, directions = np.linalg.eigh(_similarity(landmarks, landmarks))
        whitening = directions[:, sizes > 1e-7] / np.sqrt(sizes[sizes > 1e-7])
        design = _similarity(points, landmarks) @ whitening
        penalty = sparse.identity(design.shape[1], format="csr")
        ridge = fit_ridge(design, penalty, target, weight, _ALPHAS)
        model = cls(columns.tolist(), scales, landmarks, whitening @ ridge.coefficients)
        return model, ridge.held_out

    def predict(self, additive: Additive, X: Array) -> Array:
        points = _coordinates_and_effects(additive, X)[0][:, self.columns] * self.scales
        return (_similarity(points, self.landmarks) * self.coefficients).sum(axis=1)


def _coordinates_and_effects(additive: Additive, X: Array) -> tuple[Array, Array]:
    """Numbers lie at their place among the knots, or midway if missing; categories at effects."""
    places, is_category = additive.places(X), [knots is None for knots in additive.knots]
    numbers, effects = np.where(np.isnan(X), (places - 1) / 2, places), additive.effects(places)
    return np.where(is_category, effects, numbers), effects


def _similarity(points: Array, landmarks: Array) -> Array:
    """Matérn's kernel of order 3/2."""
    distances = cdist(points, landmarks)
    return (1 + distances) * np.exp(-distances)
