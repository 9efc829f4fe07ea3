"""Combine forecasts under SMAPE, with weights that leave a prior as far as the evidence goes."""

from collections.abc import Callable

import numpy as np

from .._loss.scoring import Pairs, row_smape
from .._loss.targets import LEVEL
from .._support.jit import Output, kernel
from .._support.types import Array
from .lattice import in_units

_CAUTION = 2.0
_SHARES = (1.0, 0.5, 0.5, 0.25, 0.25, 0.25, 0.1, 0.1, 0.1, 0.1)


def combine(forecasts: Array, weights: Array) -> Array:
    """Vote on the sign, then average those that have it: a mean of 0 and 10 is never right."""
    combined = np.empty(len(forecasts))
    _combine(forecasts, weights, combined)
    return combined


def combine_in_units(forecasts: Array, weights: Array, unit: float, epsilon: float) -> Array:
    """Combine, and round to the unit in which y comes, if that is not 0."""
    return in_units(combine(forecasts, weights), forecasts, unit, epsilon / 2)


@kernel
def _combine(forecasts: Array, weights: Array, combined: Output) -> None:
    for row in range(len(forecasts)):
        above = below = zero = sum_above = sum_below = 0.0
        for member in range(len(weights)):
            value, weight = forecasts[row, member], weights[member]
            if value > 0:
                above, sum_above = above + weight, sum_above + weight * value
            elif value < 0:
                below, sum_below = below + weight, sum_below + weight * value
            else:
                zero += weight
        total, votes = (sum_above, above) if above >= below else (sum_below, below)
        combined[row] = total / votes if votes > zero else 0.0


def fit_weights(
    forecasts: Array,
    actual: Array,
    prior: Array,
    epsilon: float,
    standard_error: Callable[[Array], float],
    row_weight: Array | None = None,
    *,
    vote_caution: float = _CAUTION,
) -> Array:
    """Minimise SMAPE, plus a charge for leaving the prior that grows with the evidence's noise.

    `standard_error` takes each row's difference between two scores, and is that of their mean.
    Changing the prior's votes on the sign must gain `vote_caution` standard errors.
    """
    forecasts = np.ascontiguousarray(forecasts)
    at_prior = combine(forecasts, prior)
    base = row_smape(actual, at_prior, epsilon)
    doubt = np.array([standard_error(row_smape(actual, f, epsilon) - base) for f in forecasts.T])
    doubt *= _CAUTION / (np.average(base, weights=row_weight) or 1)

    def cost(weights: Array, combined: Array) -> float:
        score = LEVEL.score(Pairs(actual, combined, row_weight), epsilon=epsilon)
        # As a factor, the charge cannot hold back a member that is nearly exact.
        return score * (1 + float(doubt @ (weights - prior) ** 2))

    def vote_charge(combined: Array) -> float:
        """A small change of weight can hand the vote to one member, so its effect is charged."""
        is_changed = np.sign(combined) != np.sign(at_prior)
        if not is_changed.any():
            return 0.0
        return vote_caution * standard_error(
            (row_smape(actual, combined, epsilon) - base) * is_changed
        )

    weights, corners = prior, np.eye(len(prior))
    best = cost(weights, at_prior)
    for share in _SHARES:
        towards = (1 - share) * weights + share * corners
        away = weights * (1 - min(2.5 * share, 1) * corners[(weights > 0) & (weights < 1)])
        options = [*towards, *(away / away.sum(axis=1, keepdims=True))]
        for option in options:
            combined = combine(forecasts, option)
            if (total := cost(option, combined)) < best:
                total += vote_charge(combined)
                weights, best = (option, total) if total < best else (weights, best)
    return weights
