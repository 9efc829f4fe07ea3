"""The ratio-target recipe: predict next / last - 1, clipped, with an ordinary loss."""

import math
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from ._estimators.anchor import Anchor
from ._estimators.backends import Backend, Task, backend_for
from ._estimators.base import AnchoredRegressor, Data, Job, Watched
from ._estimators.conflicts import refuse_conflicts
from ._support.checks import Array, is_real, non_negative, require_option


class RatioTargetRegressor(AnchoredRegressor):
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
        The default is a median size learned in training.
    early_stopping_rounds : int, optional
        Stop after this many rounds without a lower true SMAPE on the last `eval_set`.

    Attributes
    ----------
    boosters_, rounds_, evals_result_ : dict
        As in `SMAPERegressor`, for a booster, under the name "ratio".
    estimator_ : regressor
        The fitted copy of any other estimator.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> model = RatioTargetRegressor(LinearRegression(), anchor=0, clip=0.1)
    >>> model.fit([[10], [20]], [15, 30]).predict([[100]]).round()
    array([110.])
    """

    _default_loss = "mae"
    _learned = ("_on_logs",)

    def __init__(
        self,
        estimator: Any = None,
        *,
        anchor: str | int | list[str | int] | None = None,
        clip: float | tuple[float | None, float | None] | None = None,
        target: Literal["ratio", "log"] = "ratio",
        epsilon: float | None = None,
        early_stopping_rounds: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.anchor = anchor
        self.clip = clip
        self.target = target
        self.epsilon = epsilon
        self.early_stopping_rounds = early_stopping_rounds

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.estimator is not None:
            tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        tags.regressor_tags.poor_score = True  # on data where no column is a last value
        return tags

    def _check_settings(self, estimator: Any, *, has_eval_set: bool) -> Backend | None:
        if self.anchor is None:
            raise ValueError("anchor is required: the column of X with the last known value")
        require_option(self.target, "target", ("ratio", "log"))
        _bounds(self.clip)
        if self.epsilon is not None and non_negative(self.epsilon, "epsilon") == 0:
            raise ValueError("epsilon must be above 0, or None")
        backend = backend_for(estimator)
        if backend is not None:
            stops_early = self.early_stopping_rounds is not None
            refuse_conflicts(estimator, owns_objective=False, stops_early=stops_early)
        elif has_eval_set:
            raise ValueError("eval_set needs an estimator that is an LGBMRegressor or XGBRegressor")
        return backend

    def _fit_anchor(self, table: Any, y: Array, weight: Array) -> Anchor:
        anchor = Anchor.named(self.anchor, table, self._columns, allows_negative=True)
        if self.epsilon is None:
            anchor.learn_fallback(table, self._columns, y, weight)
        else:
            anchor.fallback = float(self.epsilon)
        if y.max() <= 0 and y.any():
            anchor.fallback *= -1
        return anchor

    def _fit(self, job: Job) -> None:
        self._on_logs = self.target == "log"
        train = job.train
        labels = self._to_labels(train.y, train.anchor).clip(*_bounds(self.clip))
        if self._backend is None:
            weighting = {} if train.weight is None else {"sample_weight": train.weight}
            self.estimator_ = clone(job.estimator).fit(train.X, labels, **weighting)
        else:
            task = Task(train.X, labels, train.weight)
            watched = [Watched(data.X, partial(self._score, data)) for data in job.valid]
            self._boost("ratio", job, task, watched)

    def _score(self, data: Data, output: Array) -> tuple[float, float]:
        score = data.smape(self._to_levels(output, data.anchor))
        return score, score

    def _forecast(self, X: Any, anchor: Array) -> Array:
        output = self._output("ratio", X) if self._backend else self.estimator_.predict(X)
        return self._to_levels(np.asarray(output, dtype=np.float64).reshape(-1), anchor)

    def _to_labels(self, y: Array, anchor: Array) -> Array:
        growth = y / anchor
        if not self._on_logs:
            return growth - 1
        if (growth <= 0).any():
            row = np.argmax(growth <= 0)
            raise ValueError(
                f"target='log' needs y of its anchor's sign, but row {row} has y = {y[row]:g} "
                f"and anchor {anchor[row]:g}; use target='ratio' or SMAPERegressor"
            )
        return np.log(growth)

    def _to_levels(self, output: Array, anchor: Array) -> Array:
        return anchor * (np.exp(output) if self._on_logs else 1 + output)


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
