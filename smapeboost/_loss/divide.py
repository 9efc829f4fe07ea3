"""A gap in the rows' sizes, with a group of far smaller rows below it.

Trees add up, so a leaf that holds both sides gives the small rows a move that was meant for the
large ones, and that can be many times their size. Where there is such a divide, the step makes
the trees part the two sides first.
"""

import math
from typing import NamedTuple

import numpy as np

from .._support.types import Array
from .sample import Sample, median

_LEAST_GAP = 2.0  # as a ratio
_LEAST_RATIO = 8.0  # of the two sides' medians: nearer than that, they can share a leaf
_MIDDLES = (np.arange(1024) + 0.5) / 1024  # of equal shares of the weight
_LEAST_ROWS = 10  # on each side, of those that are searched
_STRAY_ROWS = 2  # that may lie within the gap
_MANY_LARGE = 0.3  # of the weight: with less, it is the large rows that are the far group
# The least of a row below all divides, between them and above them. With more, a leaf that holds
# two sides would harm the smaller; with less, the larger would count as too few rows to split off.
_SIDE_CURVATURES = np.array([1.0, 0.5, 0.1])
_EVEN_SWAY = 1.3  # over that of a relative round


class Divide(NamedTuple):
    size: float  # the lowest divide
    sway: float
    boost: float  # of the rows between the lowest divide and the highest
    top_size: float  # the highest divide, which may be the same
    top_boost: float  # of the rows above it

    @classmethod
    def measure(
        cls, sample: Sample, u: Array, sizes: Array, share: Array, is_even: bool
    ) -> "Divide":
        """Look among the forecasts' sizes."""
        found = find_divides(ranked(sizes, sample))
        divides = [size for size in found if share @ (sizes > size) >= _MANY_LARGE]
        if not divides:
            return NO_DIVIDE
        # If all large rows ask for the same extra move, the best first split is at the divide.
        # It goes the way of the error that they share, which could otherwise cancel it.
        large = share * (sizes > divides[0])
        shared = np.float32(large @ u.astype(np.float64) / large.sum(dtype=np.float64))
        sway = math.copysign(2 * median(np.abs(u - shared), large), shared)

        low, top = divides[0], divides[-1]
        if not is_even:
            return NO_DIVIDE._replace(size=low, sway=sway)
        boosts, totals = _boosts(
            np.searchsorted([low, top], sizes), low / sizes.astype(float), share
        )
        # The more the top side outweighs the one below it, the less a split between them gains.
        sway *= _EVEN_SWAY * math.sqrt(1 + totals[2] / (totals[1] or totals[0]))
        return cls(low, sway, boosts[1], top, boosts[2])


def _boosts(sides: Array, curvature: Array, share: Array) -> tuple[Array, Array]:
    """Return the boost of each of the three sides, and the total curvature that it then has.

    Rows are counted within the leaf that is being split, so it is row against row that matters.
    Each side is judged by the rows that hold its curvature.
    """
    totals, squares = (np.bincount(sides, share * curvature**power, 3) for power in (1, 2))
    typical = np.divide(squares, totals, out=np.ones(3), where=totals > 0)
    boosts = np.maximum(_SIDE_CURVATURES * typical[0] / typical, 1)
    return boosts, boosts * totals


NO_DIVIDE = Divide(size=math.inf, sway=0.0, boost=1.0, top_size=math.inf, top_boost=1.0)


def ranked(sizes: Array, sample: Sample) -> Array:
    """Return the sample's positive sizes in rising order, each as often as its weight says."""
    order = sizes.argsort()
    # A rare group is sampled more densely so that it shows, which its rows' own weights keep.
    below = (sample.weight / sample.rows)[order].cumsum()
    ordered = sizes[order[below.searchsorted(_MIDDLES * below[-1])]]
    return ordered[ordered > 0]


def find_divides(ordered: Array) -> list[float]:
    """Return them all, in rising order."""
    if (divide := find_divide(ordered)) == math.inf:
        return []
    small, large = ordered[ordered <= divide], ordered[ordered > divide]
    return [*find_divides(small), divide, *find_divides(large)]


def find_divide(ordered: Array) -> float:
    """Return the middle of the widest gap between positive sizes, or inf if it is no divide."""
    inner = ordered[_LEAST_ROWS - 1 : 1 - _LEAST_ROWS]
    lows, highs = inner[: -_STRAY_ROWS - 1], inner[_STRAY_ROWS + 1 :]
    if not len(lows):
        return math.inf
    widest = int((lows / highs).argmin())
    low, high, rows_below = float(lows[widest]), float(highs[widest]), widest + _LEAST_ROWS
    small, large = ordered[rows_below // 2], ordered[(rows_below + len(ordered)) // 2]
    is_divide = high > _LEAST_GAP * low and small < large / _LEAST_RATIO
    return math.sqrt(low * high) if is_divide else math.inf
