"""Weigh the forecaster's members: the prior, and what held-out forecasts can prove."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._estimators.blending import combine, fit_weights
from ..._loss.scoring import row_smape
from ..._support.types import Array
from ..members.statistical import LAST, SMOOTH
from .validation import HeldOut

_FEW_POINTS = 40
_MIN_WEIGHT = 0.02
_MOST_TRUST, _POINTS_FOR_HALF_TRUST = 0.85, 800
_FLATTERY = 0.02


class Evidence(NamedTuple):
    """Held-out forecasts, with a column for each member."""

    forecasts: Array
    actual: Array
    series: Array
    period: Array  # a stretch of time, within which series may share their surprises
    points: int  # distinct actuals


def choose_weights(
    members: dict[str, Array], trained: list[str], held: HeldOut, points: int, epsilon: float
) -> dict[str, float]:
    """Weigh the members by their held-out forecasts. `points` is the size of the history."""
    is_known, rows = ~np.isnan(held.actual), held.rows()
    forecasts = np.column_stack([each[is_known] for each in members.values()])
    distinct = len(np.unique(held.past.index(rows)))
    evidence = Evidence(
        forecasts, held.actual[is_known], rows.series, held.period[is_known], distinct
    )
    # Trees deserve more trust as the data grow, unless they barely beat the last value.
    trust = _MOST_TRUST * points / (points + _POINTS_FOR_HALF_TRUST) if trained else 0.0
    names = list(members)
    stay = _chance_of_no_skill(evidence, names, trained, epsilon) if trained else 0.0
    shares = {name: (1 - stay * trust) * trust / len(trained) for name in trained}
    shares |= {SMOOTH: (1 - stay * trust) * (1 - trust), LAST: stay * trust}
    prior = np.array([shares.get(name, 0.0) for name in names])
    weights = held_out_weights(evidence, prior, epsilon)
    return {name: float(weight) for name, weight in zip(members, weights, strict=True) if weight}


def _chance_of_no_skill(
    evidence: Evidence, names: list[str], trained: list[str], epsilon: float
) -> float:
    """Return how likely it is that the series are random walks, and the trees' lead is luck."""
    trees, last, smooth = (
        row_smape(
            evidence.actual, combine(evidence.forecasts, np.isin(names, group) * 1.0), epsilon
        )
        for group in (trained, [LAST], [SMOOTH])
    )
    # The trees were stopped where these very rows scored best, which flatters them.
    gain = last.mean() - (1 + _FLATTERY) * trees.mean()
    if last.mean() >= min(smooth.mean(), 1.1 * trees.mean()):
        return 0.0
    return float(np.clip(1 - gain / (2 * _standard_error(last - trees, evidence) + 1e-300), 0, 1))


def held_out_weights(evidence: Evidence, prior: Array, epsilon: float) -> Array:
    error = partial(_standard_error, evidence=evidence)
    # This prior is a guess, and no vote among peers, so less evidence is needed to overrule it.
    weights = fit_weights(
        evidence.forecasts, evidence.actual, prior, epsilon, error, vote_caution=1
    )
    weights = np.where(weights < _MIN_WEIGHT, 0, weights)
    return weights / weights.sum()


def _standard_error(differences: Array, evidence: Evidence) -> float:
    """Take the larger of the errors from treating series, or periods, as the independent units."""
    errors: list[float] = []
    for group in (evidence.series, evidence.period):
        totals = np.bincount(group, differences - differences.mean())
        if (count := len(np.unique(group))) > 1:
            errors.append(math.sqrt(totals @ totals * count / (count - 1)) / len(differences))
    # A handful of units can agree by chance.
    units = len(np.unique(evidence.series * (evidence.period.max() + 1) + evidence.period))
    size = float(np.abs(differences).mean())
    return max([*errors, size / units]) + size * (_FEW_POINTS / evidence.points) ** 2
