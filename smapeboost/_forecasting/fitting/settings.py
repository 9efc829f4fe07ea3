"""From a forecaster's settings to the reader, features and trainer for a given panel."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from ..._boosters.libraries import panel_booster
from ..._estimators.base import AnchoredRegressor
from ..._panel.history import History
from ..._panel.holidays import may_label_ends, read_holidays
from ..._panel.reading import Reader
from ..._panel.table import Schema
from ..._support.checks import non_negative, positive_integer, require_option
from ..._support.types import Estimator
from ...regressor import SMAPERegressor
from ..effects.backfitting import Effects
from ..effects.causes import Causes
from ..features.outside import useful_date_parts
from ..features.seasons import find_cycles
from ..features.table import FeatureSet, window_width
from ..members.strategies import STRATEGIES
from ..model import Model
from .training import Trainer

DEFAULT_MAX_ROWS = 75_000
_POINTS_FOR_TREES, _TRIAL_POINTS = 300, 50_000
MAX_HORIZON, MAX_SEASON, MAX_FORECASTS = 10_000, 20_000, 50_000_000


@dataclass(frozen=True)
class Settings:
    """The settings that `PanelForecaster` and `compare` share."""

    horizon: int
    season: int | str
    strategy: str
    id_col: str | Sequence[str] | None
    time_col: str
    target_col: str
    max_rows: int
    freq: Any
    absent: str
    future_cols: Sequence[str]
    static_cols: Sequence[str]
    holidays: Any
    seed: int = 0
    epsilon: float = 0.0

    def __post_init__(self) -> None:
        positive_integer(self.horizon, "horizon", MAX_HORIZON)
        positive_integer(self.max_rows, "max_rows")
        if not (isinstance(self.season, str) and self.season == "auto"):
            positive_integer(self.season, "season, unless 'auto',", MAX_SEASON)
        if not isinstance(self.seed, numbers.Integral) or self.seed < 0:
            raise ValueError(f"seed must be an integer, 0 or more, but is {self.seed!r}")
        non_negative(self.epsilon, "epsilon")
        require_option(self.strategy, "strategy", ("auto", *STRATEGIES))

    def reader(self) -> Reader:
        schema = Schema(
            self.id_col, self.time_col, self.target_col, self.future_cols, self.static_cols
        )
        return Reader(schema, self.absent)

    def causes(self, reader: Reader, history: History) -> Causes:
        """Choose the features and causes from the history alone, and from nothing that it hides."""
        if (forecasts := len(history.starts) * self.horizon) > MAX_FORECASTS:
            raise ValueError(
                f"horizon={self.horizon} makes {forecasts:,} forecasts, and the limit is "
                f"{MAX_FORECASTS:,}. Shorten it, or fit fewer series at a time."
            )
        calendar, schema = reader.calendar, reader.schema
        assert calendar is not None
        season, cycles = find_cycles(
            history, calendar, None if self.season == "auto" else int(self.season)
        )
        future, static = (
            {name: len(reader.categories[name] or []) for name in names}
            for names in (schema.future_cols, schema.static_cols)
        )
        shared = season, window_width(season), cycles, future, static
        if not calendar.is_dated:
            if self.holidays is not None:
                raise ValueError(
                    f"holidays needs dates, but column {self.time_col!r} holds plain numbers"
                )
            return Causes.learn(history, FeatureSet(*shared), {})
        is_there = history.lengths > 0
        steps = np.array([history.first_steps[is_there].min(), history.ends[is_there].max() - 1])
        first, last = calendar.clock.wall(calendar.ticks(steps, history.offsets[:1]))
        features = FeatureSet(
            *shared, calendar, useful_date_parts(first, last, int(np.ptp(steps)) + 1)
        )
        holidays, options = {}, [features]
        if self.holidays is not None:
            holidays = read_holidays(self.holidays, first, last, has_all_days=calendar.open is None)
            days = sorted({day for each in holidays.values() for day in each})
            # A week may be dated by its first day or by its last, and only the data can tell.
            options = [
                replace(features, holidays=days, labels_ends=e) for e in may_label_ends(calendar)
            ]
        causes = _best_fit([Causes.learn(history, each, holidays) for each in options], history)
        return _best_fit(causes.shifts(), history)

    def trainer(
        self,
        reader: Reader,
        history: History,
        *,
        may_combine: bool,
        is_guarded: bool,
        takes_effects_out: bool,
        on_stage: Callable[[str], object] = lambda name: None,
    ) -> Trainer:
        """Without `may_combine`, the strategy "auto" is the direct one."""
        history = history.without_final_gaps()  # in a backtest, they tell of a later row
        combines = may_combine and self.strategy == "auto"
        names = [self.strategy] if self.strategy in STRATEGIES else ["direct"]
        if combines:
            has_trees = history.lengths.sum() >= _POINTS_FOR_TREES or reader.schema.future_cols
            if not has_trees:
                names = []
            elif self.horizon > 1:  # for one step, the two strategies are the same
                names = list(STRATEGIES)
        strategies = [STRATEGIES[name] for name in names]
        rules = combines, is_guarded, takes_effects_out
        tuning = int(self.max_rows), int(self.seed), float(self.epsilon)
        causes = self.causes(reader, history)
        return Trainer(history, causes, int(self.horizon), strategies, *rules, *tuning, on_stage)

    def fit(
        self,
        regressor: AnchoredRegressor,
        reader: Reader,
        history: History,
        on_stage: Callable[[str], object] = lambda name: None,
    ) -> Model:
        """Fit as `PanelForecaster` does."""
        # The recipe stays as its users know it, and a mean stays a mean.
        is_ours, decides = (
            isinstance(regressor, SMAPERegressor),
            getattr(regressor, "decide", False),
        )
        options = {"may_combine": decides, "is_guarded": decides, "takes_effects_out": is_ours}
        return self.trainer(reader, history, on_stage=on_stage, **options).fit([regressor])


def _best_fit(options: list[Causes], history: History) -> Causes:
    if len(options) == 1:
        return options[0]
    return min(options, key=lambda causes: Effects.learn(history, causes, _TRIAL_POINTS).misfit)


def complete_regressor(regressor: Any, booster: Estimator | None = None) -> AnchoredRegressor:
    """Return a copy whose estimator, by default `booster`, can take a panel's features."""
    if not isinstance(regressor, AnchoredRegressor):
        raise TypeError(
            "regressor must be a SMAPERegressor or a RatioTargetRegressor, which wrap "
            f"estimators such as {type(regressor).__name__}"
        )
    estimator = regressor.estimator
    if estimator is None:
        estimator = regressor._around(panel_booster() if booster is None else booster)
    elif not get_tags(estimator).input_tags.allow_nan:
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        estimator = make_pipeline(imputer, estimator)
    return clone(regressor).set_params(estimator=estimator)
