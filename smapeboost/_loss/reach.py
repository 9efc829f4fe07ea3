"""How far each row may ask the next tree to move it: a trust region.

A row that is far from its label may be an outlier, or one of a group that has yet to be learned.
The trees tell them apart. An outlier is outvoted in its leaf and hardly moves, while a group gets
a leaf of its own and moves as far as it asked. So a row may ask for a multiple of its last move
towards its label.
"""

from typing import NamedTuple

import numpy as np

from .._support.jit import Output, f32, kernel
from .._support.types import Array


class Trust(NamedTuple):
    growth: float  # the reach, over the request that the last tree granted
    decay: float  # in each round


_DECAY = 0.7  # for each tree that could have moved a row, so that its reach outlasts a few
# Above this growth, outliers that fill a third of a leaf would carry it off with them.
_FAST_GROWTH = 3.0
# On levels, large rows that move fast drag the small ones along wherever a tree cannot part them.
_SLOW_GROWTH = 2.0
_FAR = 1 / 50  # a row whose reach is under this share of its error gets the fast growth


def trust_of(is_log: bool, column_share: float) -> Trust:
    return Trust(_FAST_GROWTH if is_log else _SLOW_GROWTH, _DECAY**column_share)


class Reach:
    def __init__(self, p: Array, round_: int, pace: float, trust: Trust) -> None:
        with np.errstate(over="ignore"):
            self._last = p.astype(f32)
        self._reach, self._round, self._trust = np.zeros(len(p), f32), round_, trust
        self._pace = pace  # the share of its request that a row gets from a tree that follows it

    def update(self, y: Array, p: Array, round_: int, pace: float) -> Array:
        """Return each row's reach for this round. A second call in one round changes nothing."""
        if round_ != self._round:
            per_pace = 1 / self._pace if self._pace else 0.0  # a schedule may touch a rate of 0
            _follow(y, p, per_pace, *self._trust, self._last, self._reach)
            self._round, self._pace = round_, pace
        return self._reach


@kernel
def _follow(
    y: Array, p: Array, per_pace: float, growth: float, decay: float, last: Output, reach: Output
) -> None:
    for i in range(len(y)):
        move = (f32(p[i]) - last[i]) * f32(per_pace)
        granted = move if f32(y[i]) > last[i] else -move
        hurried = min(f32(_FAR) * abs(f32(p[i] - y[i])), f32(_FAST_GROWTH) * granted)
        reach[i] = max(max(f32(growth) * granted, hurried), f32(decay) * reach[i])
        last[i] = p[i]
