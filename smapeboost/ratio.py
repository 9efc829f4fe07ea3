"""The ratio-target recipe: predict next / last - 1, clipped, with an ordinary loss."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np

from ._boosters.base import Library
from ._estimators.anchor import Anchor, AnchorKey
from ._estimators.boosting import Job
from ._estimators.data import Data
from ._estimators.transformed import LogRatios, Ratios, Transform, TransformedRegressor
from ._estimators.workers import Workers
from ._support.checks import is_real, non_negative, require_option
from ._support.types import Array, Estimator, Plain


class RatioTargetRegressor(TransformedRegressor):
    """Train any regressor on y / anchor - 1, and forecast anchor * (1 + ratio).

    Parameters
    ----------
    estimator : regressor, optional
        Left untouched, and trained with its own loss. The default is that of `SMAPERegressor`
        with MAE. Early stopping and `save` need an LGBMRegressor or XGBRegressor.
    anchor : str, int or list of them
        The column of X with the last known value. List the lags newest first, and the last
        non-zero value is used. Only `PanelForecaster`, which sets it, lets you leave it out.
    clip : float, (low, high) or None
        Bounds on the training labels; a number means plus or minus that. 0.005 suits series
        that barely move. Forecasts are not clipped.
    target : {"ratio", "log"}
        "log" trains on log(y / anchor), for changes that span orders of magnitude. It needs
        y that is never zero and has its anchor's sign.
    epsilon : float, optional
        The anchor, in the target's units, of a row whose anchors are all zero or missing.
        The default is learned in training. It is unrelated to the `epsilon` of `smape`.
    early_stopping_rounds : int, optional
        Stop after this many rounds without a lower true SMAPE on the last `eval_set`.
    validation_fraction : float, optional
        With no evaluation set in `fit`, hold out this random share of the rows and stop early
        on them, after `early_stopping_rounds` or else 50.

    Attributes
    ----------
    boosters_, rounds_, evals_result_ : dict
        As in `SMAPERegressor`, for a booster, under the name "ratio".
    constants_ : dict
        What turns the estimator's output into a forecast: "target", and the anchor's entries
        of `SMAPERegressor.constants_`.
    estimator_ : regressor
        The fitted copy of any other estimator.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> model = RatioTargetRegressor(LinearRegression(), anchor=0, clip=0.1)
    >>> model.fit([[10], [20]], [15, 30]).predict([[100]]).round()
    array([110.])
    """

    def __init__(
        self,
        estimator: Estimator | None = None,
        *,
        anchor: AnchorKey = None,
        clip: float | tuple[float | None, float | None] | None = None,
        target: Literal["ratio", "log"] = "ratio",
        epsilon: float | None = None,
        early_stopping_rounds: int | None = None,
        validation_fraction: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.anchor = anchor
        self.clip = clip
        self.target = target
        self.epsilon = epsilon
        self.early_stopping_rounds = early_stopping_rounds
        self.validation_fraction = validation_fraction

    @property
    def constants_(self) -> Plain:
        self._require_fitted()
        return self._anchor.constants() | {"target": "log" if self._learned["on_logs"] else "ratio"}

    def _check_settings(
        self, estimator: Estimator, library: Library | None, *, has_eval_set: bool
    ) -> None:
        if self.anchor is None:
            raise ValueError("anchor is required: the column of X with the last known value")
        require_option(self.target, "target", ("ratio", "log"))
        _bounds(self.clip)
        if self.epsilon is not None and non_negative(self.epsilon, "epsilon") == 0:
            raise ValueError("epsilon must be above 0, or None")
        super()._check_settings(estimator, library, has_eval_set=has_eval_set)

    def _fit_anchor(self, positions: list[int], train: Data, workers: Workers) -> Anchor:
        anchor = super()._fit_anchor(positions, train, workers)
        if self.epsilon is not None:
            anchor.fallback = anchor.at_zero = math.copysign(self.epsilon, anchor.fallback)
        return anchor

    def _constants(self, job: Job) -> Plain:
        return {"on_logs": self.target == "log"}

    def _transform(self, learned: Plain) -> Transform:
        return LogRatios() if learned["on_logs"] else Ratios()

    def _labels(self, transform: Transform, job: Job) -> Array:
        return super()._labels(transform, job).clip(*_bounds(self.clip))


def _bounds(clip: Any) -> tuple[float, float]:
    if is_real(clip):
        clip = (-clip, clip)
    pair: Any = (None, None) if clip is None else clip
    if np.shape(pair) == (2,) and all(bound is None or is_real(bound) for bound in pair):
        low = -math.inf if pair[0] is None else pair[0]
        high = math.inf if pair[1] is None else pair[1]
        if low < high:
            return low, high
    raise ValueError(f"clip must be a number above 0, a pair (low, high) or None, not {clip!r}")
