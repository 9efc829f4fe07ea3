"""The rows that `fit` is given, checked."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from .._support.checks import as_column, as_finite_column, require_length, require_weights
from .._support.types import Array, Table
from .workers import Workers


class Given(NamedTuple):
    """One set of rows, as the user passed it."""

    X: Table
    y: Any
    weight: ArrayLike | None
    y_name: str = "y"
    weight_name: str = "sample_weight"

    def target(self, rows: int) -> tuple[Array, Array | None]:
        y = self.y
        if y is None:
            raise ValueError("This regressor requires y to be passed, but the target y is None")
        if np.ndim(np.asarray(y)) == 2:
            y = column_or_1d(y, warn=True)
        y = as_finite_column(y, self.y_name)
        require_length(y, self.y_name, rows)
        if self.weight is None:
            return y, None
        weight = as_column(self.weight, self.weight_name).astype(np.float64, copy=False)
        require_length(weight, self.weight_name, rows)
        require_weights(weight, self.weight_name)
        return y, weight


def eval_sets(eval_set: Any, X: Any, y: Any, weights: Any) -> list[Given]:
    """Take `eval_set`, or else `eval_X` and `eval_y`."""
    if X is not None or y is not None:
        if eval_set is not None or X is None or y is None:
            raise ValueError("Pass either eval_set, or both eval_X and eval_y")
        X, y = (X, y) if isinstance(X, tuple) else ((X,), (y,))
        if len(X) != len(y):
            raise ValueError("eval_X and eval_y must hold the same number of sets")
        eval_set = list(zip(X, y, strict=True))
    if isinstance(eval_set, tuple) and len(eval_set) == 2 and not isinstance(eval_set[0], tuple):
        eval_set = [eval_set]
    pairs = [] if eval_set is None else list(eval_set)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise ValueError("eval_set must be a list of (X, y) pairs")
    if weights is None:
        weights = [None] * len(pairs)
    elif len(pairs) == 1 and np.isscalar(next(iter(weights), None)):
        weights = [weights]
    if len(weights) != len(pairs):
        raise ValueError("eval_sample_weight must be a list as long as eval_set")
    return [
        Given(X, y, weight, "y of eval_set", "eval_sample_weight")
        for (X, y), weight in zip(pairs, weights, strict=True)
    ]


class Data(NamedTuple):
    """Checked rows. `X` is the boosters' matrix, or the user's table for another estimator."""

    X: Table
    y: Array
    weight: Array | None
    anchor: Array  # a column for each candidate, until the fit has chosen among them

    @property
    def weight_or_ones(self) -> Array:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    def split(self, fraction: float, workers: Workers) -> tuple[Self, Self]:
        """Return the rows to train on, and a seeded random share to validate on."""
        rows = np.flatnonzero(self.weight_or_ones)
        count = max(min(math.ceil(fraction * len(rows)), len(rows) - 1), 0)
        if not workers.sum(count):
            raise ValueError("validation_fraction needs more than one sample")
        is_held_out = np.zeros(len(self.y), dtype=bool)
        is_held_out[np.random.default_rng(0).permutation(rows)[:count]] = True
        return self.rows(~is_held_out), self.rows(is_held_out)

    def rows(self, keep: Array) -> Self:
        if keep.all():
            return self
        weight = None if self.weight is None else self.weight[keep]
        return type(self)(self.X[keep], self.y[keep], weight, self.anchor[keep])
