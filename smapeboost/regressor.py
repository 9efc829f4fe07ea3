"""A regressor that minimises SMAPE at any scale, with zeros and either sign."""

from __future__ import annotations

from typing import Literal

from ._boosters.base import Library
from ._estimators.anchor import Anchor, AnchorKey
from ._estimators.base import AnchoredRegressor
from ._estimators.boosting import Job
from ._estimators.data import Data
from ._estimators.sizes import SignsAndSizes
from ._estimators.training import train
from ._estimators.workers import Workers
from ._support.checks import non_negative, require_option
from ._support.types import Array, Estimator, Plain
from .objective import SMAPEObjective


class SMAPERegressor(AnchoredRegressor):
    """Forecast for the lowest SMAPE with LightGBM or XGBoost, in the target's own units.

    For each sign, a booster learns log(|y| / anchor) with `SMAPEObjective`. Where y has zeros
    or both signs, one more chooses the sign, or an exact zero.

    Parameters
    ----------
    estimator : LGBMRegressor, XGBRegressor or DaskXGBRegressor, optional
        Gives the tree settings, and is left untouched. The default is 200 trees at learning
        rate 0.05, of LightGBM if it is installed and otherwise of XGBoost.
    anchor : str, int or list of them, optional
        The column of X with the last known value. In a list, the first usable one wins. Zero
        and missing values are unusable, and so are negative ones unless y has some too. A
        row with none is anchored on the median size of y in training rows like it.
    smoothing : "auto" or float
        As in `SMAPEObjective`.
    early_stopping_rounds : int, optional
        Stop each booster after this many rounds without progress on the last `eval_set`, and
        keep the round with the lowest SMAPE.
    decide : bool
        True forecasts the value with the lowest expected SMAPE: an exact zero where that
        pays, and whole units where y comes in them. False forecasts the mean, which scores
        worse but gives totals that add up: sizes are then learned with Tweedie's loss, which
        early stopping follows, and weighed by each sign's probability.
    epsilon : float
        Added to |y| + |p|, as in `smape`, for training, early stopping and `score`. "SMAPE+1"
        is 2.
    validation_fraction : float, optional
        With no evaluation set in `fit`, hold out this random share of the rows and stop early
        on them, after `early_stopping_rounds` or else 50.

    Attributes
    ----------
    boosters_ : dict
        The native boosters that the data needed, of "negative", "positive" and "sign".
    rounds_ : dict
        Each booster's number of rounds.
    evals_result_ : dict
        For each booster, a curve for each `eval_set`: SMAPE after each round. "negative" and
        "positive" score the rows of their own sign, and "sign" all rows.
    signs_ : list
        The signs that can be forecast, of -1, 0 and 1.
    constants_ : dict
        The numbers that turn the boosters' outputs into a forecast, for serving elsewhere.
        The manual's page on serving gives the formula.

    Examples
    --------
    >>> import numpy as np
    >>> last = np.linspace(10, 1000, 400)
    >>> is_open = np.arange(400) % 4 > 0
    >>> model = SMAPERegressor(anchor=0).fit(np.c_[last, is_open], 1.5 * last * is_open)
    >>> model.predict([[2000, 1], [2000, 0]]).round()
    array([3000.,    0.])
    """

    def __init__(
        self,
        estimator: Estimator | None = None,
        *,
        anchor: AnchorKey = None,
        smoothing: Literal["auto"] | float = "auto",
        early_stopping_rounds: int | None = None,
        decide: bool = True,
        epsilon: float = 0.0,
        validation_fraction: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.anchor = anchor
        self.smoothing = smoothing
        self.early_stopping_rounds = early_stopping_rounds
        self.decide = decide
        self.epsilon = epsilon
        self.validation_fraction = validation_fraction

    @property
    def signs_(self) -> list[int]:
        self._require_fitted()
        return list(self._learned["signs"])

    @property
    def constants_(self) -> Plain:
        self._require_fitted()
        model = SignsAndSizes(**self._learned)
        return self._anchor.constants() | {
            "offsets": dict(model.starts),
            "pad": model.pad,
            "unit": model.unit,
            "anchor_unit": model.anchor_unit,
            "decide": model.decides,
        }

    @property
    def _smape_epsilon(self) -> float:
        return non_negative(self.epsilon, "epsilon")

    def _check_settings(
        self, estimator: Estimator, library: Library | None, *, has_eval_set: bool
    ) -> None:
        SMAPEObjective("log", self.smoothing)
        require_option(self.decide, "decide", (True, False))
        non_negative(self.epsilon, "epsilon")
        if library is None:
            raise TypeError(f"estimator must be an LGBMRegressor or XGBRegressor: {estimator!r}")
        stops_early = self._patience is not None
        library.refuse_conflicts(estimator, is_ours=True, stops_early=stops_early)

    def _fit_anchor(self, positions: list[int], train: Data, workers: Workers) -> Anchor:
        is_signed = workers.any(train.y[train.weight_or_ones > 0] < 0)
        return Anchor.learn(positions, train, workers, allows_negative=is_signed)

    def _fit(self, job: Job) -> Plain:
        assert self._trees is not None
        model = SignsAndSizes(decides=self.decide, epsilon=float(self.epsilon))
        train(model, self._trees, job, self.smoothing, self._anchor)
        return vars(model)

    def _forecast(self, X: Array, anchor: Array) -> Array:
        assert self._trees is not None
        return SignsAndSizes(**self._learned).forecast(self._trees, X, anchor, self._anchor)
