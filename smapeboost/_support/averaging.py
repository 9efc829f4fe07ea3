"""Weighted means and quantiles of row values. The means are per series, and free of overflow."""

import numpy as np
from numpy.typing import ArrayLike

from .checks import as_pairs, as_weights, require_finite, require_length
from .types import Array


def as_labels(groups: ArrayLike, name: str, rows: int) -> tuple[Array, Array]:
    """Return the distinct labels in `groups`, sorted, and each row's index into them."""
    labels = np.asarray(groups)
    if labels.ndim == 0 or labels.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be one column, but has shape {labels.shape}")
    require_length(labels, name, rows)
    try:
        distinct, index = np.unique(labels.reshape(-1), return_inverse=True)
        if (distinct != distinct).any() or (distinct.dtype == object and distinct[0] is None):
            raise TypeError
    except TypeError:
        raise ValueError(f"{name} has missing labels, or labels of mixed types") from None
    return distinct, index


class Rows:
    """Checked float64 rows. One of weight zero is left out, as if repeated no times."""

    def __init__(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
    ) -> None:
        actual, forecast, weight = as_pairs(y_true, y_pred, sample_weight)
        require_finite(y_true=actual, y_pred=forecast)
        weight = as_weights(weight, len(actual), "sample_weight")
        kept = slice(None) if weight is None else weight > 0
        self.y_true = actual[kept].astype(np.float64, copy=False)
        self.y_pred = forecast[kept].astype(np.float64, copy=False)
        self.labels: Array | None = None
        self._series = np.zeros(len(self.y_true), dtype=np.intp)
        if groups is not None:
            labels, series = as_labels(groups, "groups", len(actual))
            present, self._series = np.unique(series[kept], return_inverse=True)
            self.labels = labels[present]
        self._weight = np.ones(len(self.y_true)) if weight is None else weight[kept]
        self._weight = self._scaled(self._weight)[0]

    def _scaled(self, values: Array) -> tuple[Array, Array]:
        """Divide each series by a power of two near its largest value, which loses no digit."""
        largest = np.zeros(self._series.max() + 1)
        np.maximum.at(largest, self._series, values)
        scale = np.ldexp(0.5, np.frexp(largest)[1])
        return values / scale[self._series], scale

    def errors(self) -> tuple[Array, float]:
        """Return y_true - y_pred in the returned unit, which is 1 unless that would overflow."""
        is_huge = max(np.abs(self.y_true).max(), np.abs(self.y_pred).max()) > 1e307
        unit = 2.0 if is_huge else 1.0
        return self.y_true / unit - self.y_pred / unit, unit

    def means(self, values: Array, power: int = 1) -> Array:
        """Return each series' weighted mean of non-negative values; power 2 gives the RMS."""
        scaled, scale = self._scaled(values)
        totals = np.bincount(self._series, scaled**power * self._weight)
        return (totals / np.bincount(self._series, self._weight)) ** (1 / power) * scale

    def mean(self, values: Array) -> float:
        """Return the mean over series of their weighted means."""
        return plain_mean(self.means(values))


def plain_mean(values: Array) -> float:
    return float(np.sum(values / len(values)) if values.max() > 1e290 else values.mean())


def weighted_quantile(values: Array, weight: Array, share: float) -> float:
    """Return the quantile that repeating each row by its weight would give."""
    order = values.argsort()
    cumulative = weight[order].cumsum()
    return float(values[order[cumulative.searchsorted(share * cumulative[-1])]])


def effective_rows(weight: Array) -> float:
    """Count rows, taking one of weight 3 as three."""
    return float(np.maximum(weight, weight > 0).sum())
