"""A regressor that minimises SMAPE at any scale, with zeros and either sign."""

from typing import Any, Literal

import numpy as np

from ._estimators.anchor import Anchor
from ._estimators.backends import Backend, Task, backend_for
from ._estimators.base import AnchoredRegressor, Data, Job, Watched
from ._estimators.conflicts import has_monotone_constraints, refuse_conflicts
from ._estimators.lattice import find_unit, round_to_unit
from ._estimators.signs import as_probabilities, combine, learnable_signs, savings
from ._support.averaging import weighted_quantile
from ._support.checks import Array, require_option
from .objective import SMAPEObjective

_NAMES = {-1: "negative", 1: "positive"}


class SMAPERegressor(AnchoredRegressor):
    """Forecast for the lowest SMAPE with LightGBM or XGBoost, in the target's own units.

    For each sign, a booster learns log(|y| / anchor) with `SMAPEObjective`. Where y has zeros
    or both signs, one more chooses the sign, or an exact zero.

    Parameters
    ----------
    estimator : LGBMRegressor or XGBRegressor, optional
        Gives the tree settings, and is left untouched. The default is 200 trees at learning
        rate 0.05, of LightGBM if it is installed and otherwise of XGBoost.
    anchor : str, int or list of them, optional
        The column of X with the last known value. In a list, the first usable one wins. Zero
        and missing values are unusable, and so are negative ones unless y has some too. A
        row with none is anchored on a median size learned in training.
    smoothing : "auto" or float
        As in `SMAPEObjective`.
    early_stopping_rounds : int, optional
        Stop each booster after this many rounds without progress on the last `eval_set`, and
        keep the round with the lowest SMAPE.
    decide : bool
        True forecasts the value with the lowest expected SMAPE: an exact zero where that
        pays, and whole units where y comes in them. False weighs each sign's forecast by its
        probability, which scores worse but is closer to demand.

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

    Examples
    --------
    >>> last = np.linspace(10, 1000, 400)
    >>> is_open = np.arange(400) % 4 > 0
    >>> model = SMAPERegressor(anchor=0).fit(np.c_[last, is_open], 1.5 * last * is_open)
    >>> model.predict([[2000, 1], [2000, 0]]).round()
    array([3000.,    0.])
    """

    _learned = ("signs_", "_starts", "_unit", "_decides")

    def __init__(
        self,
        estimator: Any = None,
        *,
        anchor: str | int | list[str | int] | None = None,
        smoothing: Literal["auto"] | float = "auto",
        early_stopping_rounds: int | None = None,
        decide: bool = True,
    ) -> None:
        self.estimator = estimator
        self.anchor = anchor
        self.smoothing = smoothing
        self.early_stopping_rounds = early_stopping_rounds
        self.decide = decide

    def _check_settings(self, estimator: Any, *, has_eval_set: bool) -> Backend:
        SMAPEObjective("log", self.smoothing)
        require_option(self.decide, "decide", (True, False))
        backend = backend_for(estimator)
        if backend is None:
            raise TypeError(f"estimator must be an LGBMRegressor or XGBRegressor: {estimator!r}")
        stops_early = self.early_stopping_rounds is not None
        refuse_conflicts(estimator, owns_objective=True, stops_early=stops_early)
        return backend

    def _fit_anchor(self, table: Any, y: Array, weight: Array) -> Anchor:
        is_signed = bool((y[weight > 0] < 0).any())
        anchor = Anchor.named(self.anchor, table, self._columns, allows_negative=is_signed)
        anchor.learn_fallback(table, self._columns, y, weight)
        return anchor

    def _fit(self, job: Job) -> None:
        job = job._replace(train=job.train.rows(job.train.weight_or_ones > 0))
        self.signs_ = learnable_signs(job.train.y, job.train.weight_or_ones)
        if len(self.signs_) == 3 and has_monotone_constraints(job.estimator):
            raise ValueError(
                "estimator has monotone_constraints, which a choice among negative, zero and "
                "positive forecasts cannot keep. Remove that setting."
            )
        self._decides = self.decide
        self._unit = find_unit(job.train.y) if self.decide else 0.0
        self._starts: dict[str, float] = {}
        for sign in filter(None, self.signs_):
            self._fit_size(sign, job)
        if len(self.signs_) > 1:
            self._fit_sign(job)

    def _fit_size(self, sign: int, job: Job) -> None:
        def watch(data: Data) -> Watched | None:
            data = data.rows((np.sign(data.y) == sign) & (data.weight_or_ones > 0))

            def score(output: Array) -> tuple[float, float]:
                size = self._size(sign, output, data.anchor)
                smooth = data.smape(sign * size)
                if not self._unit:
                    return smooth, smooth
                return data.smape(sign * round_to_unit(size, self._unit)), smooth

            return Watched(data.X, score) if len(data.y) else None

        name, train = _NAMES[sign], job.train.rows(np.sign(job.train.y) == sign)
        logs = np.log(np.abs(train.y)) - np.log(np.abs(train.anchor))
        self._starts[name] = start = weighted_quantile(logs, train.weight_or_ones, 0.5)
        # Times the sign, so that outputs rise with y and monotone constraints keep their sense.
        objective = SMAPEObjective("log", self.smoothing)
        task = Task(train.X, sign * (logs - start), train.weight, objective)
        self._boost(name, job, task, [watch(data) for data in job.valid])

    def _fit_sign(self, job: Job) -> None:
        def classify(data: Data) -> tuple[Array, Array, Array]:
            """Return each sign's forecasts, and each row's class and weight."""
            forecasts = self._forecasts(data.X, data.anchor)
            matches = np.sign(data.y)[:, None] == self.signs_
            classes = matches.argmax(axis=1)
            weight = data.weight_or_ones * matches.any(axis=1)
            if self._decides:
                weight *= savings(data.y, forecasts[np.arange(len(classes)), classes])
            return forecasts, classes, weight / (weight.mean() or 1)

        def watch(data: Data) -> Watched | None:
            forecasts, classes, weight = classify(data)

            def score(output: Array) -> tuple[float, float]:
                probabilities = as_probabilities(output)
                right = probabilities[np.arange(len(classes)), classes]
                log_loss = -float(weight @ np.log(np.maximum(right, 1e-15)))
                return data.smape(combine(forecasts, probabilities, self._decides)), log_loss

            return Watched(data.X, score)

        _, classes, weight = classify(job.train)
        min_l2 = float(np.clip(np.bincount(classes).min() / 10, 1, 20))
        task = Task(job.train.X, classes, weight, classes=len(self.signs_), min_l2=min_l2)
        self._boost("sign", job, task, [watch(data) for data in job.valid])

    def _size(self, sign: int, output: Array, anchor: Array) -> Array:
        return np.abs(anchor) * np.exp(sign * output + self._starts[_NAMES[sign]])

    def _forecasts(self, X: Array, anchor: Array) -> Array:
        """Return a column for each of `signs_`: the forecast, were the sign known."""
        forecasts = np.zeros((len(X), len(self.signs_)))
        for column, sign in zip(forecasts.T, self.signs_, strict=True):
            if sign:
                size = self._size(sign, self._output(_NAMES[sign], X), anchor)
                column[:] = sign * round_to_unit(size, self._unit)
        return forecasts

    def _forecast(self, X: Array, anchor: Array) -> Array:
        forecasts = self._forecasts(X, anchor)
        if len(self.signs_) == 1:
            return forecasts[:, 0]
        return combine(forecasts, as_probabilities(self._output("sign", X)), self._decides)
