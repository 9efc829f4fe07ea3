"""Choose the kind of each round, from its number, the booster's rules and the errors so far."""

from typing import NamedTuple

import numpy as np

from . import rounds
from .calibration import Sample, TreeRules
from .rounds import Round, Schedule
from .targets import Target

_NEIGHBOURS = 24
_SEARCH_ROUNDS = range(5, 45, 4)
_BULK_ROWS = 250_000


class Straggling(NamedTuple):
    """When a group of levels counts as left behind."""

    above_median: float
    above_forecast: float
    crowd: float  # the share of such rows among some neighbours in prediction


_FAR_BEHIND, _BEHIND = Straggling(3.0, 1.3, 0.85), Straggling(1.5, 1.15, 0.72)


def choose_round(
    number: int, sample: Sample, target: Target, rules: TreeRules, *, is_isolated: bool
) -> Round:
    """Isolated workers must all choose alike, so there the rows have no say."""
    if is_isolated:
        kind = (rounds.ISOLATED_ROUNDS if target.has_units else target.schedule).at(
            number, rules.rate
        )
    elif number % 2 and (catch_up := _catch_up(sample, target, rules)):
        kind = catch_up
    elif number in _SEARCH_ROUNDS and _far_share(sample, target) > 0.01:
        kind = rounds.SEARCH
    else:
        kind = _schedule(sample, target, rules).at(number, rules.rate)
    return kind.at_rate(rules.rate)


def _schedule(sample: Sample, target: Target, rules: TreeRules) -> Schedule:
    if target.zero is not None and 0.05 < sample.mean(sample.y < target.zero) < 0.95:
        return rounds.SIGNED_ROUNDS
    if target.has_units:
        return rounds.COUNTED_ROUNDS if rules.counts_categories else target.schedule
    return rounds.BULK_ROUNDS if sample.rows.sum() >= _BULK_ROWS else target.schedule


def _catch_up(sample: Sample, target: Target, rules: TreeRules) -> Round | None:
    if not (target.has_units and rules.counts_categories):
        return rounds.CATCH_UP if has_stragglers(sample, target, _FAR_BEHIND) else None
    kind = rounds.SAMPLED_CATEGORY_CATCH_UP if rules.samples_columns else rounds.CATEGORY_CATCH_UP
    return kind if has_stragglers(sample, target, _BEHIND) else None


def _far_share(sample: Sample, target: Target) -> float:
    """Return the share of the rows that are off by a factor of 20, and by ten typical misses."""
    if target.zero is None:
        miss = np.abs(sample.y - sample.p)
    else:
        actual, size = (np.abs(each - target.zero) + 1e-300 for each in (sample.y, sample.p))
        miss = np.abs(np.log(actual) - np.log(size))
    return sample.mean(miss > max(3, 10 * sample.quantile(miss)))


def has_stragglers(sample: Sample, target: Target, limits: Straggling) -> bool:
    """Say whether rows of very low curvature crowd together among similar predictions.

    Outliers are scattered. A group that the trees have found, but not yet reached, is not.
    """
    if len(sample.y) < 4 * _NEIGHBOURS:
        return False
    if target.zero is None:
        sides = np.sign(sample.y - sample.p) * (np.abs(sample.y - sample.p) > 1)
    else:  # large values that are forecast too small
        actual, size = np.abs(sample.y - target.zero), np.abs(sample.p - target.zero)
        sides = actual > np.maximum(
            limits.above_forecast * size, limits.above_median * sample.quantile(actual)
        )
    crowds = np.convolve(sides[sample.p.argsort(kind="stable")], np.ones(_NEIGHBOURS), "valid")
    return bool(np.abs(crowds).max() >= limits.crowd * _NEIGHBOURS)
