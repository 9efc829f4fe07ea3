"""Notice labels and predictions in different spaces: one holds levels, and the other their logs."""

import numpy as np

from .._support.types import Array

_ROWS = 1024
_MIN_SKILL = 0.03  # the share of the labels' variance that converted predictions must explain
_MARGIN = 1.2  # over the skill of predictions that are merely too high or too low
_CAUSES = {
    "the predictions are logs, and the labels are not": (np.exp, np.expm1),
    "the labels are logs, and the predictions are not": (np.log, np.log1p),
}


def find_mismatch(y: Array, p: Array) -> str | None:
    """Return the cause, if the predictions explain the labels only once they are converted."""
    stride = len(y) // _ROWS + 1
    y, p = y[::stride].astype(np.float64), p[::stride].astype(np.float64)
    if np.ptp(p) == 0:
        return None
    with np.errstate(all="ignore"):
        actual, direct = _root(y), _root(p)

        def skill(forecast: Array) -> float:
            return max(0.0, 1 - np.mean((actual - forecast) ** 2) / actual.var())  # 0 for NaN

        rescaled = direct * (direct @ actual) / (direct @ direct)
        to_beat = max(_MIN_SKILL, _MARGIN * skill(rescaled))
        for cause, conversions in _CAUSES.items():
            if any(skill(_root(convert(p))) > to_beat for convert in conversions):
                return cause
    return None


def _root(values: Array) -> Array:
    """Square roots keep the largest rows from deciding alone, and allow zeros as logs do not."""
    return np.copysign(np.sqrt(np.abs(values)), values)
