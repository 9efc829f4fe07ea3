"""Fit a model on a history: tune on what is held out, weigh the members, and fit again on all."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._boosters.libraries import library_of
from .._estimators.base import AnchoredRegressor
from .._estimators.lattice import find_unit
from .._estimators.signs import common_signs
from .._estimators.team import Team
from .._panel.history import History, Rows, choose
from .._support.types import Array
from ..metrics import smape
from . import guards
from .combination import choose_weights
from .features import ANCHOR, FeatureSet
from .model import Model
from .ranges import Noise, Ranges
from .statistical import SMOOTH
from .strategies import Strategy
from .validation import HeldOut, hold_out

T = TypeVar("T")
Table = tuple[pd.DataFrame, Array]

_PATIENCE = 30
# Rows with one target and neighbouring origins nearly repeat each other.
_ROWS_A_POINT, _CHEAP_ROWS = 2, 20_000
_WINDOW_VALUES = 40_000_000  # a long season's features are slow, and this bounds their time
_MIN_POINTS_FOR_TREES = 300


@dataclass
class Trainer:
    """Trains on one history. Each table and fit is made once, however many methods use it."""

    history: History
    features: FeatureSet
    horizon: int
    strategies: Sequence[Strategy]
    combines: bool
    is_guarded: bool
    max_rows: int
    seed: int = 0
    on_stage: Callable[[str], object] = lambda name: None
    seconds: float = 0.0  # spent in fits for the latest model, shared ones included
    _done: dict[Any, tuple[Any, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._hides_bad_records = False
        if self.is_guarded:
            cleaned = guards.without_bad_records(self.history, self.features.season)
            if not guards.jumps_last(cleaned):
                self.history, self._hides_bad_records = cleaned, True
        points = self.history.lengths.sum()
        if self.combines and points < _MIN_POINTS_FOR_TREES and not self.features.future_cols:
            self.strategies = ()

    @cached_property
    def held_out(self) -> HeldOut:
        share = 1 / 3 if self.strategies else 1 / 2
        return hold_out(self.history, self.horizon, share, max(self.max_rows // 4, 1), self.seed)

    def fit(
        self,
        candidates: Sequence[AnchoredRegressor],
        *,
        in_own_units: bool = False,
        with_ranges: bool = True,
    ) -> Model:
        """Return a model around the candidate that does best on what is held out."""
        self.seconds, features = 0.0, replace(self.features, in_own_units=in_own_units)
        needs_errors = self.combines or with_ranges
        tuned = {s.name: self._tune(candidates, s, features, needs_errors) for s in self.strategies}
        model = Model(features, {}, dict(tuned), self._hides_bad_records, self.is_guarded)
        if not self.combines:
            model.weights = dict.fromkeys(tuned, 1.0)
        if needs_errors:
            self._learn_from_errors(model, float(getattr(candidates[0], "epsilon", 0) or 0))
        # The first strategy is kept even at no weight, for its importances.
        model.regressors = {
            s.name: self._refit(tuned[s.name] or candidates[-1], s, features)
            for s in self.strategies
            if s.name in model.weights or s is self.strategies[0]
        }
        return model

    def _learn_from_errors(self, model: Model, epsilon: float) -> None:
        """Set the model's ranges, and its weights and unit if it is a combination."""
        self.on_stage("validation")
        held, history, season = self.held_out, self.history, self.features.season
        if self.combines:
            model.unit = find_unit(self._recent_values(), Team())
        if np.isnan(held.actual).all():
            model.weights = model.weights or {SMOOTH: 1.0}
            model.ranges = Ranges.guess(
                Noise.of(history, history.last_origins(), season), self.horizon
            )
            return
        members = model.all_members(history, held.origins, self.horizon)
        if self.combines:
            trained = [
                name for name, regressor in model.regressors.items() if regressor is not None
            ]
            model.weights = choose_weights(
                members, trained, held, int(history.lengths.sum()), epsilon
            )
        forecasts = model.settle(history, held.origins, members)
        noise = Noise.of(history, held.origins, season)
        model.ranges = Ranges.learn(noise, forecasts, held.actual, held.independent)

    def _recent_values(self) -> Array:
        values = self.history.windows(self.history.values, self.history.last_origins(), 50)
        return values[~np.isnan(values)]

    def _tune(
        self,
        candidates: Sequence[AnchoredRegressor],
        strategy: Strategy,
        features: FeatureSet,
        needs_errors: bool,
    ) -> AnchoredRegressor | None:
        """Fit before the held-out stretch, stopping early on it; None where that cannot be done."""
        self.on_stage(f"tuning {strategy.name}")
        key, held = (strategy.name, features.in_own_units), self.held_out
        train = self._once(
            ("past", key), lambda: self._training_table(held.past, strategy, features)
        )
        valid = self._once(("held out", key), lambda: self._validation_table(strategy, features))
        stops_early = library_of(candidates[0].estimator) is not None
        if train is None or valid is None or not (stops_early or needs_errors):
            return None

        def tune(candidate: AnchoredRegressor) -> AnchoredRegressor:
            patience = (candidate.early_stopping_rounds or _PATIENCE) if stops_early else None
            model = clone(candidate).set_params(anchor=ANCHOR, early_stopping_rounds=patience)
            return model.fit(*train, eval_set=[valid] if stops_early else None)

        models = [self._timed(("tune", key, _identity(c)), lambda c=c: tune(c)) for c in candidates]  # type: ignore[misc]
        if len(models) == 1:
            return models[0]
        return min(models, key=lambda model: smape(valid[1], model.predict(valid[0])))

    def _refit(
        self, tuned: AnchoredRegressor, strategy: Strategy, features: FeatureSet
    ) -> AnchoredRegressor | None:
        self.on_stage(f"fitting {strategy.name}")
        key = strategy.name, features.in_own_units
        whole = self._once(
            ("whole", key), lambda: self._training_table(self.history, strategy, features)
        )
        if whole is None:
            return None
        if tuned.__sklearn_is_fitted__():
            return self._timed(("refit", key, _identity(tuned)), lambda: tuned.refit(*whole))
        untuned = clone(tuned).set_params(anchor=ANCHOR, early_stopping_rounds=None)
        return self._timed(("fit", key, _identity(tuned)), lambda: untuned.fit(*whole))

    def _training_table(
        self, history: History, strategy: Strategy, features: FeatureSet
    ) -> Table | None:
        steps, series = strategy.steps(self.horizon), int(np.sum(history.lengths > 0)) or 1
        # Recent points are most like the future; a small panel needs all that it has.
        wanted = min(self.max_rows // min(steps, _ROWS_A_POINT), _WINDOW_VALUES // features.width)
        enough = -(-wanted // series)
        recent = max(4 * self.horizon, 2 * features.season, enough)
        points = int(np.minimum(history.lengths, recent).sum())
        most = min(self.max_rows, max(_ROWS_A_POINT * points, _CHEAP_ROWS))
        rows = history.sample(steps, recent, most, self.seed)
        if self.is_guarded:
            rows = guards.without_lone_outages(history, rows, features.reach)
        return self._table(_without_stray_signs(history, rows), features)

    def _validation_table(self, strategy: Strategy, features: FeatureSet) -> Table | None:
        rows = self.history.learnable(strategy.as_learned(self.held_out.rows()))
        return self._table(
            rows.take(choose(len(rows.step), max(self.max_rows // 8, 1), self.seed)), features
        )

    def _table(self, rows: Rows, features: FeatureSet) -> Table | None:
        if len(rows.step) == 0:
            return None
        return features.table(self.history, rows), self.history.targets(rows)

    def _once(self, key: object, make: Callable[[], T]) -> T:
        if key not in self._done:
            start = time.perf_counter()
            self._done[key] = make(), time.perf_counter() - start
        return self._done[key][0]

    def _timed(self, key: object, make: Callable[[], T]) -> T:
        result = self._once(key, make)
        self.seconds += self._done[key][1]
        return result


def _identity(regressor: AnchoredRegressor) -> str:
    return f"{type(regressor)}{regressor.get_params()}"


def _without_stray_signs(history: History, rows: Rows) -> Rows:
    """A point is the target of many rows, which must not make a stray zero look learnable."""
    index, signs = history.index(rows), np.sign(history.targets(rows))
    points = np.array([len(np.unique(index[signs == sign])) for sign in (-1, 0, 1)])
    return rows.take(np.isin(signs, common_signs(points)))
