"""Weigh the forecaster's members: the prior, and what held-out forecasts can prove."""

import numpy as np

from ..._estimators.blending import combine, fit_weights
from ..._loss.scoring import row_smape
from ..._support.types import Array
from ..members.statistical import LAST, SMOOTH
from .validation import HeldOut

_MIN_WEIGHT = 0.02
_MOST_TRUST, _POINTS_FOR_HALF_TRUST = 0.85, 800
_FLATTERY = 0.02


def choose_weights(
    members: dict[str, Array], trained: list[str], held: HeldOut, points: int, epsilon: float
) -> dict[str, float]:
    """Weigh the members by their held-out forecasts. `points` is the size of the history."""
    is_known = ~np.isnan(held.actual)
    forecasts = np.column_stack([each[is_known] for each in members.values()])
    actual, error = held.actual[is_known], held.standard_error()
    shares = {SMOOTH: 1.0}
    if trained:
        # Trees deserve more trust as the data grow, unless they barely beat the last value.
        trust = _MOST_TRUST * points / (points + _POINTS_FOR_HALF_TRUST)
        groups = (np.isin(list(members), group) * 1.0 for group in (trained, LAST, SMOOTH))
        trees, last, smooth = (row_smape(actual, combine(forecasts, g), epsilon) for g in groups)
        stay = trust * _chance_of_no_skill(trees, last, smooth, error(last - trees))
        shares = dict.fromkeys(trained, (1 - stay) * trust / len(trained))
        shares |= {SMOOTH: (1 - stay) * (1 - trust), LAST: stay}
    prior = np.array([shares.get(name, 0.0) for name in members])
    # This prior is a guess, and no vote among peers, so less evidence is needed to overrule it.
    weights = fit_weights(forecasts, actual, prior, epsilon, error, vote_caution=1)
    kept = {name: w for name, w in zip(members, weights.tolist(), strict=True) if w >= _MIN_WEIGHT}
    return {name: weight / sum(kept.values()) for name, weight in kept.items()}


def _chance_of_no_skill(trees: Array, last: Array, smooth: Array, error: float) -> float:
    """Return how likely it is that the series are random walks, and the trees' lead is luck."""
    # The trees were stopped where these very rows scored best, which flatters them.
    gain = last.mean() - (1 + _FLATTERY) * trees.mean()
    if last.mean() >= min(smooth.mean(), 1.1 * trees.mean()):
        return 0.0
    return float(np.clip(1 - gain / (2 * error + 1e-300), 0, 1))
