"""Statistics over all the rows of a fit, whether one machine holds them or several workers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._support.averaging import weighted_quantile
from .._support.types import Array

_SKETCH = (np.arange(2000) + 0.5) / 2000


class Workers(NamedTuple):
    """Every worker must make the same calls in the same order, even one with no rows."""

    gather: Callable[[Any], list[Any]] = lambda value: [value]

    def sum(self, value: Any) -> Any:
        return sum(self.gather(value))

    def any(self, flags: Array) -> bool:
        return any(self.gather(bool(flags.any())))

    def mean(self, values: Array, weight: Array) -> float:
        total, total_weight = self.sum(np.array([weight @ values, weight.sum()]))
        return float(total / total_weight) if total_weight else 0.0

    def median(self, values: Array, weight: Array) -> float:
        if len(self.gather(None)) > 1:
            parts = self.gather(_sketch(values, weight))
            values, weight = (np.concatenate(column) for column in zip(*parts, strict=True))
        return weighted_quantile(values, weight, 0.5)


def _sketch(values: Array, weight: Array) -> tuple[Array, Array]:
    if len(values) <= len(_SKETCH):
        return values, weight
    order = values.argsort()
    cumulative = weight[order].cumsum()
    picks = order[cumulative.searchsorted(_SKETCH * cumulative[-1])]
    return values[picks], np.full(len(picks), cumulative[-1] / len(picks))
