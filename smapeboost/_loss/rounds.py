"""The kinds of boosting round, and the order in which each target takes them.

No one weighting of the rows lets a tree find every split, so rounds take turns. docs/maths.md
explains each quantity, and benchmarks/constants.py measures the choice of each.
"""

from typing import NamedTuple


class Round(NamedTuple):
    relative: float = 1.0  # 1 weighs a row by 1 / size, as SMAPE does, 0 evenly, and -1 by size
    min_pull: float = 0.02  # the share of the pull that a far miss keeps
    quantile: float = 0.5  # of the misses: the typical one
    smoothing: float = 0.25  # the automatic one, in typical misses
    reach: float = 1000.0  # the longest step that one row asks for, in typical misses
    unit_quantile: float = 0.1  # of the curvatures: the one that is scaled to 1
    floor: float = 0.3  # no row counts as smaller than this many errors of the smallest rows
    floors_labels: bool = False  # or else only forecasts and zeros, which leaves SMAPE's optimum
    stride: float = 0.7  # multiplies every step
    max_pace: float = 0.3  # a stride above 1 may not take learning rate * stride past this
    is_smooth: bool = False  # whether its own smoothing is a floor under the user's

    def at_rate(self, rate: float) -> "Round":
        return self._replace(stride=min(self.stride, max(self.max_pace / rate, 1.0)))


# Far from the fit, long steps are safe, and an even pull lets any group be split off.
_LONG = Round(
    quantile=0.6, smoothing=0.4, floor=5.0, floors_labels=True, stride=2.0, is_smooth=True
)
_EVEN = _LONG._replace(relative=0.0, min_pull=1.0, reach=20.0, unit_quantile=0.01)
_ROBUST = _LONG._replace(min_pull=0.1, floor=3.0, unit_quantile=0.3)


class Schedule(NamedTuple):
    late: tuple[Round, ...]
    early: tuple[Round, ...] = (_EVEN, _ROBUST)
    early_span: float = 1.0  # in rounds times the learning rate

    def at(self, number: int, rate: float) -> Round:
        progress = number * rate / self.early_span
        if progress >= 1:
            return self.late[number % len(self.late)]
        kind = self.early[number % len(self.early)]
        # Long strides pay while the trees find mostly signal, and soon overfit.
        return kind._replace(stride=kind.stride + (1 - kind.stride) * min(2 * progress, 1))


# Rows differ in their noise, so the typical miss takes turns to be a large one and a small one.
LEVEL_ROUNDS = Schedule(
    (Round(quantile=0.75, smoothing=0.15), Round(quantile=0.25, smoothing=0.15, stride=1.0)),
    early_span=2.5,
)
RATIO_ROUNDS = Schedule(
    (
        Round(relative=0.5, quantile=0.3, smoothing=0.4, floor=0.1, stride=1.0),
        Round(relative=0.5, quantile=0.75, smoothing=0.15, floor=0.1, stride=0.5),
    )
)
LOG_ROUNDS = Schedule((Round(stride=0.9),), early_span=1.5)
# Leaves of very many ratios or logs have little noise, and can take long, smooth steps to the end.
BULK_ROUNDS = Schedule((Round(smoothing=1.0, reach=3.0, floor=0.1, stride=2.0, max_pace=0.6),))

_FLAT = Round(quantile=0.85, smoothing=0.6, floors_labels=True, stride=1.1)
# Where levels cross zero, the few rows near it must not take all the curvature.
SIGNED_ROUNDS = Schedule(
    (_FLAT._replace(relative=0.3, min_pull=0.5, reach=2.0, floor=10.0, stride=0.9),),
    tuple(kind._replace(smoothing=1.2, floor=10.0) for kind in (_EVEN, _ROBUST)),
    early_span=2.5,
)
# Where a category's rows are counted by their curvature, large levels need their share of it.
_COUNTED = _FLAT._replace(min_pull=0.1, reach=20.0, floor=3.0, unit_quantile=0.01)
COUNTED_ROUNDS = Schedule((_COUNTED, _COUNTED._replace(relative=0.3)), early_span=2.5)
# Distributed LightGBM counts all leaves' rows in that way, and its workers cannot agree on when to
# catch up. So there, rounds take turns to favour large levels, all of them, and small ones.
ISOLATED_ROUNDS = Schedule(
    tuple(_COUNTED._replace(relative=relative) for relative in (-0.5, 0.0, 1.0)),
    (_EVEN._replace(relative=-0.5), _EVEN, _ROBUST),
    early_span=2.5,
)

# Late rounds all but ignore far misses, and would never find a group that early ones had missed.
SEARCH = _EVEN._replace(stride=1.0)
# A whole group that is far off has so little curvature that it counts as too few rows to split.
CATCH_UP = _EVEN._replace(relative=-0.2, max_pace=0.6)
# A category must count as a hundred rows, which takes one curvature for all.
CATEGORY_CATCH_UP = CATCH_UP._replace(
    relative=-1.0, quantile=0.99, smoothing=1.0, reach=1.0, stride=3.0
)
# A tree that lacks the category's column would spread that round's long step over small rows.
SAMPLED_CATEGORY_CATCH_UP = CATCH_UP._replace(reach=2.0)
