"""The regressors' `score`: the share of the best constant's SMAPE that a forecast removes."""

import numpy as np
from numpy.typing import ArrayLike

from .._loss.scoring import Pairs
from .._loss.targets import LEVEL
from .._support.checks import as_finite_column, as_weights
from .._support.types import Array
from ..metrics import smape

_CANDIDATES = 128


def smape_skill(y: ArrayLike, forecast: Array, weight: ArrayLike | None, epsilon: float) -> float:
    actual = as_finite_column(y, "y")
    score = smape(actual, forecast, sample_weight=weight, epsilon=epsilon)
    constant = _best_constant_score(
        actual, as_weights(weight, len(actual), "sample_weight"), epsilon
    )
    # For a constant y, this follows scikit-learn's R squared.
    return 1 - score / constant if constant else float(score < 1e-9)


def _best_constant_score(y: Array, weight: Array | None, epsilon: float) -> float:
    """Between two actuals SMAPE is concave in log |forecast|, so the best constant is one."""

    def score(value: float) -> float:
        return LEVEL.score(Pairs(y, np.full(len(y), value), weight), epsilon=epsilon)

    values, counts = np.unique(y, return_counts=True)
    best = min(score(0.0), score(values[counts.argmax()]))
    while True:  # each pass narrows the search to the neighbours of its best candidate
        picks = np.unique(np.linspace(0, len(values) - 1, _CANDIDATES).astype(int))
        scores = [score(value) for value in values[picks]]
        best, place = min(best, *scores), int(np.argmin(scores))
        if len(picks) == len(values):
            return best
        values = values[picks[max(place - 1, 0)] : picks[min(place + 1, len(picks) - 1)] + 1]
