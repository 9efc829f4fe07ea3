"""Forecast scores on arrays. Percentages run to 100 or 200, not to 1."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._loss import kernels
from ._loss.scaled import MAE, naive_errors
from ._loss.scoring import Pairs, Score, plain_mean
from ._loss.targets import LEVEL, delta_of
from ._support.checks import (
    as_column,
    as_numbers,
    as_pairs,
    is_real,
    non_negative,
    positive_integer,
    require_finite,
)
from ._support.groups import as_groups
from ._support.types import Array


def smape(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    epsilon: float = 0.0,
) -> float:
    """Symmetric mean absolute percentage error: the mean of 200 |y - p| / (|y| + |p|).

    It runs from 0 to 200. A row with y = p = 0 scores 0 and counts in the mean.

    Parameters
    ----------
    y_true, y_pred : array-like
        Finite actuals and forecasts: one column each, or two tables of one shape.
    sample_weight : array-like, optional
        How many times each row counts.
    groups : array-like, optional
        Each row's series. Each series is then scored alone, and all count equally.
    epsilon : float
        Added to |y| + |p|, in the target's units.

    Examples
    --------
    >>> round(smape([10, 33, 42, 18, 19, 21, 22], [16, 19, 24, 27, 25, 36, 48]), 3)
    49.819
    """
    return smoothed_smape(
        y_true, y_pred, smoothing=0.0, sample_weight=sample_weight, groups=groups, epsilon=epsilon
    )


def smoothed_smape(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    smoothing: float,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    epsilon: float = 0.0,
) -> float:
    """SMAPE that is quadratic for relative errors below `smoothing` (0.05 is 5%).

    With u = (p - y) / (|y| + |p|) and d = smoothing / 2, a row scores
    200 (hypot(u, d) - d) / (hypot(1, d) - d). That runs from 0 to 200, and is `smape` at
    smoothing 0. The other parameters are those of `smape`.

    Examples
    --------
    >>> round(smoothed_smape([100], [150], smoothing=0.1), 2)
    32.83
    """
    epsilon = non_negative(epsilon, "epsilon")
    return LEVEL.score(Pairs.of(y_true, y_pred, sample_weight, groups), smoothing, epsilon)


def smape_derivatives(
    y_true: ArrayLike, y_pred: ArrayLike, *, smoothing: float = 0.0, epsilon: float = 0.0
) -> tuple[Array, Array]:
    """Exact gradient and hessian, in y_pred, of each row's own `smoothed_smape`.

    Plain SMAPE has a kink at p = y, where both are 0. At p = 0 they are taken on the side of
    y. The hessian is negative for over-forecasts, so train with `SMAPEObjective` instead.

    Examples
    --------
    >>> smape_derivatives([100], [300])
    (array([0.25]), array([-0.00125]))
    """
    delta, epsilon = delta_of(smoothing), non_negative(epsilon, "epsilon")
    actual, forecast, _ = as_pairs(y_true, y_pred)
    gradient, hessian = np.empty(len(actual)), np.empty(len(actual))
    if not kernels.exact_derivatives(actual, forecast, delta, epsilon, gradient, hessian):
        require_finite(y_true=actual, y_pred=forecast)
    shape = np.shape(y_pred) if len(actual) > len(np.atleast_1d(y_pred)) else -1
    return gradient.reshape(shape), hessian.reshape(shape)


def modified_smape(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> float:
    """The Monash archive's SMAPE: the mean of 200 |y - p| / max(|y| + |p| + 0.1, 0.6).

    Its constants suit counts. The parameters are those of `smape`.

    Examples
    --------
    >>> round(modified_smape([0], [0.3]), 6)
    100.0
    """
    pairs = Pairs.of(y_true, y_pred, sample_weight, groups)
    return 200 * pairs.mean(Score(kernels.floored_smape, (0.6, 0.1)))


def mae(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> float:
    """Mean absolute error, in the target's units. The parameters are those of `smape`.

    Examples
    --------
    >>> mae([1, 2], [2, 5])
    2.0
    """
    return Pairs.of(y_true, y_pred, sample_weight, groups).mean(MAE)


def rmse(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> float:
    """Root mean squared error, in the target's units. The parameters are those of `smape`.

    Examples
    --------
    >>> rmse([0, 0], [1, 7])
    5.0
    """
    return Pairs.of(y_true, y_pred, sample_weight, groups).mean(MAE._replace(power=2))


def mape(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> float:
    """Mean absolute percentage error: the mean of 100 |y - p| / |y|, for y that is never 0.

    The parameters are those of `smape`.

    Examples
    --------
    >>> mape(100, 150), mape(50, 100)
    (50.0, 100.0)
    """
    pairs = Pairs.of(y_true, y_pred, sample_weight, groups)
    score = pairs.mean(Score(kernels.relative_error))
    if not math.isfinite(score) and not pairs.y_true.all():
        raise ValueError("mape is undefined where y_true is zero; use wape or smape")
    return 100 * score


def wape(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> float:
    """Weighted absolute percentage error: 100 sum |y - p| / sum |y|, for y not all 0.

    The parameters are those of `smape`.

    Examples
    --------
    >>> wape([0, 10], [1, 6])
    50.0
    """
    pairs = Pairs.of(y_true, y_pred, sample_weight, groups)
    series, scores = pairs.scores(Score(kernels.absolute_error_and_size))
    _require_defined(pairs, series, scores, "wape is undefined where y_true is all zero")
    return 100 * plain_mean(scores)


def bias(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> float:
    """Total forecast over total actual, less 1, in percent. It is best at 0.

    The parameters are those of `smape`.

    Examples
    --------
    >>> bias([0, 10], [1, 6])
    -30.0
    """
    pairs = Pairs.of(y_true, y_pred, sample_weight, groups)
    series, scores = pairs.scores(Score(kernels.error_and_actual))
    _require_defined(pairs, series, scores, "bias is undefined where y_true adds up to zero")
    return 100 * plain_mean(scores)


def mase(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    y_train: ArrayLike | None = None,
    season: int = 1,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    train_groups: ArrayLike | None = None,
) -> float:
    """Mean absolute scaled error: MAE over the MAE of repeating the value one season back.

    Parameters
    ----------
    y_true, y_pred, sample_weight, groups
        As in `smape`. The weights apply to the forecast's errors, not to the scale.
    y_train : array-like, optional
        The history that gives the scale, each series in time order. The default is `y_true`.
        In tables, each column is a series with its own scale.
    season : int
        How many rows back the naive forecast looks.
    train_groups : array-like, optional
        The series of each row of `y_train`; needed where `groups` and `y_train` are given.

    Examples
    --------
    >>> mase([10, 12], [11, 11], y_train=[2, 4, 6, 8])
    0.5
    """
    season = positive_integer(season, "season")
    if np.ndim(y_true) == 2 and np.shape(y_true)[1] > 1:
        options = {"sample_weight": sample_weight, "groups": groups, "train_groups": train_groups}
        return _mase_of_tables(y_true, y_pred, y_train, season=season, **options)
    pairs = Pairs.of(y_true, y_pred, sample_weight, groups)
    if (train_groups is not None) != (groups is not None and y_train is not None):
        raise ValueError("train_groups must be given exactly when groups and y_train both are")
    series, errors = pairs.scores(MAE)
    name = "y_true" if y_train is None else "y_train"
    history = pairs.y_true if y_train is None else as_column(y_train, name)
    require_finite(**{name: history})
    scales = _naive_scales(pairs, history, train_groups, season)
    if np.isnan(scales).all():
        raise ValueError(
            f"mase needs more than season={season} rows of {name} in a series; use mae or smape"
        )
    scales = np.where(scales > 0, scales, np.nan)[series]
    cause = f"mase is undefined where {name} never changes over season={season} rows"
    _require_defined(pairs, series, scales, cause)
    return plain_mean(errors / scales)


def pinball(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    quantile: float,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> float:
    """Pinball loss: a unit too low costs `quantile` (0 to 1), a unit too high 1 - `quantile`.

    The other parameters are those of `smape`.

    Examples
    --------
    >>> pinball([10], [8], quantile=0.75)
    1.5
    """
    if not (is_real(quantile) and 0 <= quantile <= 1):
        raise ValueError(f"quantile must be a number from 0 to 1, but is {quantile!r}")
    pairs = Pairs.of(y_true, y_pred, sample_weight, groups)
    return pairs.mean(Score(kernels.pinball_loss, (float(quantile), None), has_units=True))


def _mase_of_tables(
    y_true: ArrayLike, y_pred: ArrayLike, y_train: ArrayLike | None, **options: Any
) -> float:
    """Each column is a series with a scale of its own, and all count equally."""
    actual, forecast = as_numbers(y_true, "y_true"), as_numbers(y_pred, "y_pred")
    history = None if y_train is None else as_numbers(y_train, "y_train")
    for name, table in (("y_pred", forecast), ("y_train", history)):
        if table is not None and table.shape[1:] != actual.shape[1:]:
            raise ValueError(
                f"{name} must have y_true's {actual.shape[1]} columns, but has shape {table.shape}"
            )
    pasts = [None] * actual.shape[1] if history is None else history.T
    columns = zip(actual.T, forecast.T, pasts, strict=True)
    return plain_mean(np.array([mase(y, p, y_train=past, **options) for y, p, past in columns]))


def _naive_scales(pairs: Pairs, history: Array, groups: ArrayLike | None, season: int) -> Array:
    """Return the scale of each series of `pairs`. With no `groups`, the history has their rows."""
    series = pairs.series
    if groups is not None:
        import pandas as pd

        index, labels = as_groups(groups, "train_groups", len(history))
        series = pd.Index(pairs.labels, tupleize_cols=False).get_indexer(labels)[index]
    if series is not None and np.count_nonzero(np.diff(series)) >= len(pairs.labels):
        order = np.argsort(series, kind="stable")
        history, series = history[order], series[order]
    return naive_errors(history, series, len(pairs.labels), season)


def _require_defined(pairs: Pairs, series: Array, values: Array, cause: str) -> None:
    if np.isnan(values).any():
        if pairs.series is not None:
            cause += (
                f", as in series {pairs.labels.tolist()[series[np.argmax(np.isnan(values))]]!r}"
            )
        raise ValueError(f"{cause}; use mae or smape")
