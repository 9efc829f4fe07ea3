"""Fit a model on a history: tune on what is held out, weigh the members, and fit again on all."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..._boosters.libraries import library_of, monotone_features
from ..._estimators.base import AnchoredRegressor
from ..._estimators.data import Given
from ..._estimators.lattice import find_unit
from ..._estimators.signs import common_signs
from ..._estimators.workers import Workers
from ..._panel.history import History, Rows, choose
from ..._support.types import Array
from ...metrics import smape
from ..effects.backfitting import Effects
from ..effects.causes import Causes
from ..effects.scaling import Scaling, scaling_of
from ..features.table import ANCHOR, FeatureSet
from ..members.guards import jumps_last
from ..members.statistical import SMOOTH
from ..members.strategies import Strategy
from ..model import Model
from ..results.ranges import Noise, Ranges
from .combination import choose_weights
from .validation import HeldOut, hold_out

T = TypeVar("T")
Table = tuple[pd.DataFrame, Array]

_PATIENCE = 20
# Rows with one target and neighbouring origins nearly repeat each other.
_ROWS_A_POINT, _CHEAP_ROWS = 2, 20_000
# Tree counts and weights can be chosen on fewer rows than the last fit needs.
_TUNING_SHARE, _FEWEST_TUNING_ROWS, _ROUNDS_POWER = 0.4, 30_000, 0.4
_SECOND_ROWS, _SECOND_TUNING_ROWS = 20_000, 12_500
_WINDOW_VALUES = 40_000_000  # a long season's features are slow, and this bounds their time


class Stage(NamedTuple):
    model: Model  # with its effects and guards, and no members yet
    adjusted: History
    scaling: Scaling


@dataclass
class Trainer:
    """Trains on one history. Each table and fit is made once, however many methods use it."""

    history: History
    causes: Causes
    horizon: int
    strategies: Sequence[Strategy]
    combines: bool
    is_guarded: bool
    takes_effects_out: bool
    max_rows: int
    seed: int = 0
    epsilon: float = 0.0  # of the SMAPE that is tuned for, unless a regressor has its own
    on_stage: Callable[[str], object] = lambda name: None
    seconds: float = 0.0  # spent in fits for the latest model, shared ones included
    _done: dict[Any, tuple[Any, float]] = field(default_factory=dict)

    @cached_property
    def held_out(self) -> HeldOut:
        share = 1 / 3 if self.strategies else 1 / 2
        return hold_out(self.history, self.horizon, share, max(self.max_rows // 4, 1), self.seed)

    @cached_property
    def _tuning(self) -> Stage:
        """The whole history, adjusted by effects that know nothing of the held-out stretch."""
        return self._stage(self.held_out.past)

    @cached_property
    def _final(self) -> Stage:
        return self._stage(self.history)

    def _stage(self, past: History) -> Stage:
        causes, is_guarded = self.causes, self.is_guarded
        effects = Effects.learn(past, causes) if self.takes_effects_out else Effects(causes)
        model = Model(causes.features, effects, {}, {}, is_guarded, is_guarded)
        scaling = scaling_of(past, effects)
        if jumps_last(adjusted := model.adjusted(self.history, scaling)):
            model.hides_bad_records, adjusted = False, adjusted.with_inputs(adjusted.values)
        return Stage(model, adjusted, scaling)

    def fit(
        self,
        candidates: Sequence[AnchoredRegressor],
        *,
        in_own_units: bool = False,
        with_ranges: bool = True,
    ) -> Model:
        """Return a model around the candidate that does best on what is held out."""
        self.seconds, features = 0.0, replace(self.causes.features, in_own_units=in_own_units)
        # A smoothed anchor is only as good as its smoothing, which needs a full window.
        if self.takes_effects_out and not in_own_units:
            is_long = bool(np.median(self.history.lengths) >= features.width)
            features = replace(features, smooths_anchor=is_long, smooths_sizes=True)
        _refuse_constraints(candidates[0].estimator, features, self.history)
        needs_errors = self.combines or with_ranges
        tuned = {s.name: self._tune(candidates, s, features, needs_errors) for s in self.strategies}
        weights = {} if self.combines else dict.fromkeys(tuned, 1.0)
        model = replace(self._tuning.model, features=features, weights=weights, regressors=tuned)
        if self.is_guarded:
            model.unit = find_unit(self._recent_values(), Workers())
        if needs_errors:
            self._learn_from_errors(model, candidates[0]._smape_epsilon or self.epsilon)
        # The first strategy is kept even at no weight, for its importances.
        regressors = {
            s.name: self._refit(tuned[s.name] or candidates[-1], s, features)
            for s in self.strategies
            if s.name in model.weights or s is self.strategies[0]
        }
        learned = {"weights": model.weights, "unit": model.unit, "ranges": model.ranges}
        return replace(self._final.model, features=features, regressors=regressors, **learned)  # type: ignore[arg-type]

    def _learn_from_errors(self, model: Model, epsilon: float) -> None:
        """Set the model's ranges, and its weights if it is a combination."""
        self.on_stage("validation")
        held, (_, adjusted, scaling), season = self.held_out, self._tuning, model.features.season
        if np.isnan(held.actual).all():
            model.weights = model.weights or {SMOOTH: 1.0}
            noise = Noise.of(adjusted, adjusted.last_origins(), season)
            nothing = np.full((len(noise.size), self.horizon), np.nan)
            model.ranges = Ranges.learn(noise, nothing, nothing, Scaling.none(nothing.shape), 0)
            return
        members = model.members(adjusted, held.origins, self.horizon)
        scaling = scaling.take(held.places())
        if self.combines:
            trained = [name for name, each in model.regressors.items() if each is not None]
            restored = {name: scaling.restored(each) for name, each in members.items()}
            points = int(adjusted.lengths.sum())
            model.weights = choose_weights(restored, trained, held, points, epsilon)
        forecasts = model.settle(members, scaling, self.history.anchors_at(held.origins))
        noise = Noise.of(adjusted, held.origins, season)
        model.ranges = Ranges.learn(noise, forecasts, held.actual, scaling, held.independent)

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
        key = strategy.name, features.in_own_units
        train = self._tuning_table(strategy, features)
        valid = self._once(("held out", key), lambda: self._validation_table(strategy, features))
        stops_early = library_of(candidates[0].estimator) is not None
        if train is None or valid is None or not (stops_early or needs_errors):
            return None

        def tune(candidate: AnchoredRegressor) -> AnchoredRegressor:
            tables = [train, valid] if stops_early else [train]
            patience = (candidate.early_stopping_rounds or _PATIENCE) if stops_early else None
            model = clone(candidate).set_params(anchor=ANCHOR, early_stopping_rounds=patience)
            sets = [Given(*table, None) for table in tables]
            return model._fit_sets(sets, {}, trusts_anchor=True, epsilon=self.epsilon)

        models = [
            self._once(("tune", key, _identity(c)), partial(tune, c), is_fit=True)
            for c in candidates
        ]
        if len(models) == 1:
            return models[0]
        return min(models, key=lambda m: smape(valid[1], m.predict(valid[0]), epsilon=self.epsilon))

    def _refit(
        self, tuned: AnchoredRegressor, strategy: Strategy, features: FeatureSet
    ) -> AnchoredRegressor | None:
        self.on_stage(f"fitting {strategy.name}")
        key = strategy.name, features.in_own_units
        most = min(self.max_rows, _SECOND_ROWS if self._is_second_opinion(strategy) else math.inf)
        whole = self._once(
            ("whole", key),
            lambda: self._training_table(self._final.adjusted, strategy, features, int(most)),
        )
        if whole is None:
            return None

        def refit() -> AnchoredRegressor:
            if tuned.__sklearn_is_fitted__() and (past := self._tuning_table(strategy, features)):
                return tuned._refit(
                    *whole, past[1], (len(whole[1]) / len(past[1])) ** _ROUNDS_POWER
                )
            untuned = clone(tuned).set_params(anchor=ANCHOR, early_stopping_rounds=None)
            return untuned._fit_sets([Given(*whole, None)], {}, trusts_anchor=True)

        return self._once(("refit", key, _identity(tuned)), refit, is_fit=True)

    def _tuning_table(self, strategy: Strategy, features: FeatureSet) -> Table | None:
        past = replace(self._tuning.adjusted, lengths=self.held_out.past.lengths)
        most = int(min(self.max_rows, max(_TUNING_SHARE * self.max_rows, _FEWEST_TUNING_ROWS)))
        key = "past", strategy.name, features.in_own_units
        if self._is_second_opinion(strategy):
            most = min(most, _SECOND_TUNING_ROWS)
        return self._once(key, lambda: self._training_table(past, strategy, features, most))

    def _is_second_opinion(self, strategy: Strategy) -> bool:
        """Beside a chain, the direct strategy does as well on few rows."""
        return strategy.steps(self.horizon) > 1 and len(self.strategies) > 1

    def _training_table(
        self, history: History, strategy: Strategy, features: FeatureSet, max_rows: int
    ) -> Table | None:
        steps, series = strategy.steps(self.horizon), int(np.sum(history.lengths > 0)) or 1
        # Recent points are most like the future; a small panel needs all that it has.
        wanted = min(self.max_rows // min(steps, _ROWS_A_POINT), _WINDOW_VALUES // features.width)
        enough = -(-wanted // series)
        recent = max(4 * self.horizon, 2 * features.season, enough)
        points = int(np.minimum(history.lengths, recent).sum())
        most = min(max_rows, max(_ROWS_A_POINT * points, _CHEAP_ROWS))
        rows = history.sample(steps, recent, most, self.seed)
        # Trees would take bad last values, which no later row contradicts, for the new normal.
        is_last = rows.origin + rows.step == history.lengths[rows.series] - 1
        rows = rows.take(~(is_last & np.isnan(history.inputs[history.index(rows)])))
        return _table(history, _without_stray_signs(history, rows), features)

    def _validation_table(self, strategy: Strategy, features: FeatureSet) -> Table | None:
        history = self._tuning.adjusted
        rows = history.learnable(strategy.as_learned(self.held_out.rows()))
        rows = rows.take(choose(len(rows.step), max(self.max_rows // 8, 1), self.seed))
        return _table(history, rows, features)

    def _once(self, key: object, make: Callable[[], T], *, is_fit: bool = False) -> T:
        if key not in self._done:
            start = time.perf_counter()
            self._done[key] = make(), time.perf_counter() - start
        self.seconds += is_fit * self._done[key][1]
        return self._done[key][0]


def _table(history: History, rows: Rows, features: FeatureSet) -> Table | None:
    return (features.table(history, rows), history.targets(rows)) if len(rows.step) else None


def _refuse_constraints(estimator: Any, features: FeatureSet, history: History) -> None:
    """A known column also acts through its effect, its other features and the earlier steps."""
    if constrained := monotone_features(estimator):
        tail = history.tails(history.last_origins().take(slice(1)), 1, 1)
        for place, name in enumerate(features.table(tail, tail.last_origins())):
            if name.startswith("future.") and {place, name} & {*constrained}:
                raise ValueError(
                    f"regressor has a monotone constraint on {name!r}, which cannot hold for the "
                    "whole forecast. Remove it, or use SMAPERegressor on features of your own."
                )


def _identity(regressor: AnchoredRegressor) -> str:
    return f"{type(regressor)}{regressor.get_params()}"


def _without_stray_signs(history: History, rows: Rows) -> Rows:
    """A point is the target of many rows, which must not make a stray zero look learnable."""
    index, signs = history.index(rows), np.sign(history.targets(rows))
    points = np.array([len(np.unique(index[signs == sign])) for sign in (-1, 0, 1)])
    return rows.take(np.isin(signs, common_signs(points)))
