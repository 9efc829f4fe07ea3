"""A far-small group that is too rare for the sample to notice, so that it is sampled apart."""

import math

import numpy as np

from .._support.types import Array
from .divide import find_divide
from .sample import GOLDEN, Stratum

_SEARCHED_ROWS = 16_384  # a group that these miss would gain less than the other rows lose
_RARE_SHARE = 0.02


def find_rare_group(y: Array, zero: float) -> Stratum | None:
    count = min(len(y), _SEARCHED_ROWS)
    turns, stride = np.arange(count), len(y) / max(count, 1)
    searched = (turns * stride + turns * GOLDEN % 1 * (stride - 1)).astype(np.intp)
    sizes = np.abs(y[searched] - zero)
    divide = find_divide(np.sort(sizes[(sizes > 0) & (sizes < math.inf)]))
    rows = searched[(sizes > 0) & (sizes < divide)]
    if divide == math.inf or len(rows) > _RARE_SHARE * count:
        return None
    return Stratum(rows, stride, zero, divide)
