"""The path that every score takes: one compiled pass, and a careful one where that fails."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .._support.checks import as_pairs, largest_weight, require_finite
from .._support.groups import as_groups
from .._support.types import Array
from .kernels import Formula, smape_of_levels, summing

_SMALLEST, _LARGEST = 1e-150, 1e300


class Score(NamedTuple):
    """A formula of `kernels`, with its options."""

    terms: Formula
    options: tuple[Any, Any] = (None, None)
    has_units: bool = False  # whether doubling actuals and forecasts doubles it
    power: int = 1  # 2 makes it a root mean square


class Pairs(NamedTuple):
    """Actuals and forecasts of one length. Their values are checked as they are scored."""

    y_true: Array
    y_pred: Array
    weight: Array | None = None
    series: Array | None = None  # each row's index into `labels`
    labels: Any = (None,)

    @classmethod
    def of(
        cls,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
    ) -> Self:
        columns = as_pairs(y_true, y_pred, sample_weight)
        if groups is None:
            return cls(*columns)
        return cls(*columns, *as_groups(groups, "groups", len(columns[0])))

    def scores(self, score: Score) -> tuple[Array, Array]:
        """Return the series that have any weight, and their scores: NaN where undefined."""
        sums = self._sums(score)
        with np.errstate(over="ignore"):
            if not _is_exact(*sums).all():
                return self._careful_scores(score)
        return np.arange(sums.shape[1]), (sums[0] / sums[1]) ** (1 / score.power)

    def mean(self, score: Score) -> float:
        """Return the mean over series of their scores."""
        if self.series is not None:
            return plain_mean(self.scores(score)[1])
        top, bottom, size = self._sums(score).ravel().tolist()  # floats are quicker than arrays
        if not _is_exact(top, bottom, size):
            return plain_mean(self._careful_scores(score)[1])
        return float((top / bottom) ** (1 / score.power))

    def _sums(self, score: Score) -> Array:
        sums = np.zeros((3, len(self.labels)))
        summing(score.terms, score.power == 2)(*self[:4], *score.options, sums)
        return sums

    def _careful_scores(self, score: Score) -> tuple[Array, Array]:
        """Name any bad input, and sum terms that are scaled to neither overflow nor underflow."""
        require_finite(y_true=self.y_true, y_pred=self.y_pred)
        weight = np.ones(len(self.y_true)) if self.weight is None else self.weight
        largest_weight(weight)
        kept = weight > 0
        y, p, weight = (each[kept].astype(np.float64) for each in (*self[:2], weight))
        present, series = np.unique(
            np.zeros(len(y), np.intp) if self.series is None else self.series[kept],
            return_inverse=True,
        )
        top, bottom = row_terms(score, y, p)
        unit = 2.0 if np.isinf(top).any() else 1.0  # the difference of two floats may not be one
        if unit > 1:
            top, bottom = row_terms(score, y / unit, p / unit)

        def scaled(values: Array) -> tuple[Array, Array]:
            """Divide each series by a power of two near its largest value, which is exact."""
            largest = np.zeros(len(present))
            np.maximum.at(largest, series, np.abs(values))
            scale = np.ldexp(0.5, np.frexp(largest)[1])
            return values / scale[series], scale

        power = score.power
        with np.errstate(all="ignore"):
            (top, top_scale), (bottom, bottom_scale), (weight, _) = map(
                scaled, (top, bottom, weight)
            )
            total = np.bincount(series, weight * bottom)
            scores = (np.bincount(series, weight * top**power) / total) ** (1 / power)
            scores *= top_scale / bottom_scale
            return present, np.where(total == 0, np.nan, scores * (unit if score.has_units else 1))


def _is_exact(top: Any, bottom: Any, size: Any) -> Any:
    """Say whether sums have met no bad input, overflow or underflow."""
    top, bottom = abs(top), abs(bottom)
    return (top + bottom < _LARGEST) & (bottom > _SMALLEST) & ((top > _SMALLEST) | (size == 0))


def row_terms(score: Score, y_true: Array, y_pred: Array) -> tuple[Array, Array]:
    sums = np.zeros((3, len(y_true)))
    summing(score.terms, False)(y_true, y_pred, None, np.arange(len(y_true)), *score.options, sums)
    return sums[0], sums[1]


def row_smape(y_true: Array, y_pred: Array, epsilon: float = 0.0) -> Array:
    """Return each row's SMAPE, from 0 to 200, for levels that are already checked."""
    columns = (np.asarray(each, dtype=np.float64) for each in (y_true, y_pred))
    return 200 * row_terms(Score(smape_of_levels, (None, float(epsilon))), *columns)[0]


def plain_mean(values: Array) -> float:
    return float(values[0] if len(values) == 1 else np.sum(values / len(values)))
