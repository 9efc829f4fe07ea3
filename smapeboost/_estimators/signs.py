"""Choose among a negative, a zero and a positive forecast for the lowest expected SMAPE."""

import numpy as np

from .._loss.scoring import row_smape
from .._support.averaging import effective_rows
from .._support.types import Array
from .workers import Workers

# A rarer sign cannot be told from noise, and one false alarm costs as much as one hit saves.
_MIN_SIGN_ROWS = 10


def learnable_signs(y: Array, weight: Array, workers: Workers) -> list[int]:
    counts = np.array([effective_rows(weight[np.sign(y) == s]) for s in (-1, 0, 1)])
    return common_signs(workers.sum(counts))


def common_signs(counts: Array) -> list[int]:
    """Return the signs that are common enough to forecast, from the counts of -1, 0 and 1."""
    needed = min(_MIN_SIGN_ROWS, 0.2 * counts.sum())
    return [sign for sign, count in zip((-1, 0, 1), counts, strict=True) if count >= needed]


def best_choices(y: Array, forecasts: Array, epsilon: float) -> tuple[Array, Array]:
    """Return the column of `forecasts` that is best for each row, and what it saves on the next.

    A classifier weighted by these savings ranks the columns by expected SMAPE.
    """
    costs = np.column_stack([row_smape(y, column, epsilon) for column in forecasts.T])
    ranked = np.sort(costs, axis=1)
    return costs.argmin(axis=1), ranked[:, 1] - ranked[:, 0]


def as_probabilities(output: Array, signs: int) -> Array:
    """Return a column for each sign; a booster with two classes gives only the second."""
    return np.array([1 - output, output]).T if signs == 2 else output.reshape(-1, signs)


def settle(forecasts: Array, output: Array, decide: bool) -> Array:
    """Return the likeliest sign's forecast, or else their probability-weighted mean."""
    signs = forecasts.shape[1]
    if not decide:
        return (forecasts * as_probabilities(output, signs)).sum(axis=1)
    if signs == 2:
        return np.where(output > 0.5, forecasts[:, 1], forecasts[:, 0])
    return forecasts[np.arange(len(forecasts)), output.reshape(-1, signs).argmax(axis=1)]
