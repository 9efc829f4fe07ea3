"""Fit a regressor on a history and forecast from its end, directly or step by step."""

import numbers
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._estimators.backends import backend_for, installed_library, make_booster
from .._panel.history import History, Rows, choose
from .._support.checks import Array, positive_integer, require_option
from .features import ANCHOR, batches, features, from_windows, window_width

DEFAULT_MAX_ROWS = 200_000
_PATIENCE = 50
_UNTUNED_ROUNDS = 100
_RARE_ZEROS, _RARE_ZERO_SHARE = 100, 0.001


def default_booster(library: str | None = None, **settings: Any) -> Any:
    """Return the booster for panels. Its tree count is a ceiling: validation picks the count."""
    library = library or installed_library()
    shape: dict[str, Any] = {"max_depth": 8, "min_child_weight": 100}
    if library == "lightgbm":
        shape = {"num_leaves": 63, "min_child_samples": 50}
    shared = {"n_estimators": 1000, "learning_rate": 0.05, "colsample_bytree": 0.4}
    return make_booster(library, **shared | shape | settings)


@dataclass(frozen=True)
class Plan:
    """How rows are cut from a history."""

    horizon: int
    season: int
    strategy: str
    max_rows: int
    seed: int = 0
    zero_steps: tuple[int, ...] = ()  # at which a series that ends in zero is forecast as zero

    def __post_init__(self) -> None:
        for name in ("horizon", "season", "max_rows"):
            positive_integer(getattr(self, name), name)
        if not isinstance(self.seed, numbers.Integral) or self.seed < 0:
            raise ValueError(f"seed must be an integer, 0 or more, but is {self.seed!r}")
        require_option(self.strategy, "strategy", ("direct", "chain"))

    def with_zero_steps(self, history: History) -> "Plan":
        """Where zeros are too rare to fill a leaf, find the steps that most of them last for."""
        zeros = history.zeros()
        if len(zeros.step) > max(_RARE_ZEROS, _RARE_ZERO_SHARE * history.lengths.sum()):
            return self
        steps = []
        for step in range(1, self.horizon + 1):
            rows = zeros.take(zeros.origin + step < history.lengths[zeros.series])
            later = history.targets(rows._replace(step=rows.step + step))
            if np.sum(later == 0) > np.sum(np.abs(later) > 0):
                steps.append(step)
        return replace(self, zero_steps=tuple(steps))

    def training_rows(self, history: History) -> Rows:
        steps = self.horizon if self.strategy == "direct" else 1
        # Recent points are most like the future; a small panel needs all that it has.
        enough = -(-self.max_rows // (steps * len(history.lengths)))
        recent = max(4 * self.horizon, 2 * self.season, enough)
        return history.sample(steps, recent, self.max_rows, self.seed)

    def validation_rows(self, history: History, held_out: Array) -> Rows:
        """Return the rows whose targets are each series' last `held_out` points."""
        rows = history.without_last(held_out).future(self.horizon)
        rows = rows.take(rows.step <= held_out[rows.series])
        if self.strategy == "chain":
            rows = Rows(rows.series, rows.origin + rows.step - 1, np.ones_like(rows.step))
        rows = history.learnable(rows)
        return rows.take(choose(len(rows.step), max(self.max_rows // 4, 1), self.seed))

    def forecast(self, model: Any, history: History) -> Array:
        """Return forecasts for `history.future(horizon)`. With no model, repeat the last value."""
        ends, rows = history.future(1), history.future(self.horizon)
        if self.strategy == "chain":
            parts = [self._chain(model, history, r).ravel() for r in batches(ends, self.season)]
        else:
            tables = (features(history, r, self.season) for r in batches(rows, self.season))
            parts = [_predict(model, X) for X in tables]
        forecasts = np.concatenate(parts)
        if getattr(model, "decide", False):
            last = history.targets(rows._replace(step=0 * rows.step))
            forecasts[(last == 0) & np.isin(rows.step, self.zero_steps)] = 0
        return forecasts

    def _chain(self, model: Any, history: History, rows: Rows) -> Array:
        windows = history.windows(rows.series, rows.origin, window_width(self.season))
        anchors, which = history.anchors_at(rows), np.arange(len(windows))
        now = history.first_steps[rows.series] + rows.origin
        forecasts = np.empty((len(windows), self.horizon))
        for step, forecast in enumerate(forecasts.T, start=1):
            phase = (now + step) % self.season
            X = from_windows(windows, anchors, which, rows.step, phase, self.season)
            forecast[:] = _predict(model, X)
            windows = np.column_stack([windows[:, 1:], forecast])
            anchors = np.where(forecast != 0, forecast, anchors)
        return forecasts


def _predict(model: Any, X: pd.DataFrame) -> Array:
    anchor = X[ANCHOR].to_numpy()
    if model is None:
        return np.nan_to_num(np.where(X["lag1"] == 0, 0, anchor))
    # A series that has only ever been zero gives no hint of a size.
    return np.where(anchor == 0, 0.0, model.predict(X))


class Tables:
    """A history's training tables. Each is built once, however many regressors use it."""

    def __init__(self, history: History, plan: Plan) -> None:
        self._history, self._plan = history, plan

    def _table(self, rows: Rows) -> tuple[pd.DataFrame, Array] | None:
        if len(rows.step) == 0:
            return None
        return features(self._history, rows, self._plan.season), self._history.targets(rows)

    @cached_property
    def whole(self) -> Any:
        return self._table(self._plan.training_rows(self._history))

    @cached_property
    def split(self) -> tuple[Any, Any]:
        """The rows before the latest window, and those in it. A short series gives up a third."""
        held_out = np.minimum(self._plan.horizon, self._history.lengths // 3)
        train = self._plan.training_rows(self._history.without_last(held_out))
        return self._table(train), self._table(self._plan.validation_rows(self._history, held_out))

    def tune(self, regressor: Any) -> Any:
        """Fit with early stopping on the latest window; return None where that cannot be done."""
        if backend_for(regressor.estimator) is None or any(part is None for part in self.split):
            return None
        patience = regressor.early_stopping_rounds or _PATIENCE
        model = clone(regressor).set_params(anchor=ANCHOR, early_stopping_rounds=patience)
        return model.fit(*self.split[0], eval_set=[self.split[1]])

    def refit(self, regressor: Any, tuned: Any) -> Any:
        """Fit on the whole history with the tuned tree counts; None if it has no rows."""
        if self.whole is None:
            return None
        model = clone(regressor).set_params(anchor=ANCHOR, early_stopping_rounds=None)
        if tuned is None:
            return model.fit(*self.whole)
        # A sign that first appears in the latest window has no count of its own.
        untuned = dict.fromkeys(("negative", "positive", "sign"), _UNTUNED_ROUNDS)
        return model.fit(*self.whole, rounds=untuned | tuned.rounds_)
