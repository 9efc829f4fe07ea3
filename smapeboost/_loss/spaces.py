"""Notice labels and predictions in different spaces: one holds levels, and the other their logs."""

import math

import numpy as np

from .._support.types import Array
from .scoring import Pairs
from .targets import LEVEL, LOG, Target

_ROWS = 1024
_LARGEST_LOG = math.log(np.finfo(np.float64).max)
_HOPELESS = 140.0  # the SMAPE of forecasts that are about six times off
_LEAST_LOG = 1.5  # nearer to 0, predictions may simply not have left their start
_SHIFT_MARGIN = 0.8


def find_mismatch(y: Array, p: Array, target: Target, *, may_shift: bool) -> str | None:
    """Return the cause, if predictions that are hopeless become fair once one side is unlogged.

    With `may_shift`, they must also beat the same predictions moved by a constant.
    """
    stride = len(y) // _ROWS + 1
    y, p = y[::stride].astype(np.float64), p[::stride].astype(np.float64)
    if target.is_log and y.max() > _LARGEST_LOG:
        return f"target={target.name!r} needs logs, but the labels reach {y.max():.4g}"
    if (score := target.score(Pairs(y, p))) < _HOPELESS:
        return None
    for logs, levels, space, cause in [
        (p, y, LEVEL, "the predictions are logs, and the labels are not"),
        (y, p, LOG, "the labels are logs, and the predictions are not"),
    ]:
        if np.median(levels) <= 0 or abs(np.median(logs)) < _LEAST_LOG:
            continue
        fair = score / 2
        if may_shift:
            fair = min(fair, _SHIFT_MARGIN * space.score(Pairs(y, p + np.median(y - p))))
        unlogged = np.exp(logs.clip(max=_LARGEST_LOG - 1))
        best = min(LEVEL.score(Pairs(levels, each)) for each in (unlogged, unlogged - 1))
        if best < fair:
            return cause
    return None
