"""From a forecaster's settings to the reader, features and trainer for a given panel."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from .._boosters.libraries import panel_booster
from .._estimators.base import AnchoredRegressor
from .._panel.history import History
from .._panel.reading import Reader
from .._panel.table import Schema
from .._support.checks import positive_integer, require_option
from .._support.types import Estimator
from .features import FeatureSet, window_width
from .model import Model
from .outside_features import holiday_days, useful_date_parts
from .seasons import find_cycles
from .strategies import STRATEGIES
from .training import Trainer

DEFAULT_MAX_ROWS = 200_000


@dataclass(frozen=True)
class Settings:
    """The settings that `PanelForecaster` and `compare` share."""

    horizon: int
    season: int | str
    strategy: str
    id_col: str | None
    time_col: str
    target_col: str
    max_rows: int
    freq: Any
    absent: str
    future_cols: Sequence[str]
    static_cols: Sequence[str]
    holidays: Any
    seed: int = 0

    def __post_init__(self) -> None:
        positive_integer(self.horizon, "horizon")
        positive_integer(self.max_rows, "max_rows")
        if not (isinstance(self.season, str) and self.season == "auto"):
            positive_integer(self.season, "season, unless 'auto',")
        if not isinstance(self.seed, numbers.Integral) or self.seed < 0:
            raise ValueError(f"seed must be an integer, 0 or more, but is {self.seed!r}")
        require_option(self.strategy, "strategy", ("auto", *STRATEGIES))

    @property
    def stages(self) -> int:
        """The most stages that a fit and its forecast report."""
        return 2 + 2 * (len(STRATEGIES) if self.strategy == "auto" else 1)

    def reader(self) -> Reader:
        schema = Schema(
            self.id_col, self.time_col, self.target_col, self.future_cols, self.static_cols
        )
        return Reader(schema, self.absent)

    def features(self, reader: Reader, history: History) -> FeatureSet:
        """Choose the features from the history alone, and from nothing that it hides."""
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
            return FeatureSet(*shared)
        is_there = history.lengths > 0
        steps = np.array([history.first_steps[is_there].min(), history.ends[is_there].max() - 1])
        first, last = calendar.clock.wall(calendar.ticks(steps, history.offsets[:1]))
        holidays = None if self.holidays is None else holiday_days(self.holidays, first, last)
        return FeatureSet(
            *shared, calendar, useful_date_parts(first, last, int(np.ptp(steps)) + 1), holidays
        )

    def trainer(
        self,
        reader: Reader,
        history: History,
        *,
        may_combine: bool,
        is_guarded: bool,
        on_stage: Callable[[str], object] = lambda name: None,
    ) -> Trainer:
        """Without `may_combine`, the strategy "auto" is the direct one."""
        combines = may_combine and self.strategy == "auto"
        chosen = STRATEGIES.get(self.strategy, STRATEGIES["direct"])
        strategies = list(STRATEGIES.values()) if combines else [chosen]
        features, horizon = self.features(reader, history), int(self.horizon)
        return Trainer(
            history,
            features,
            horizon,
            strategies,
            combines,
            is_guarded,
            int(self.max_rows),
            int(self.seed),
            on_stage,
        )

    def fit(
        self,
        regressor: AnchoredRegressor,
        reader: Reader,
        history: History,
        on_stage: Callable[[str], object] = lambda name: None,
    ) -> Model:
        """Fit as `PanelForecaster` does."""
        # The recipe stays as its users know it, and a mean stays a mean.
        aims_at_smape = bool(getattr(regressor, "decide", False))
        options = {"may_combine": aims_at_smape, "is_guarded": aims_at_smape}
        return self.trainer(reader, history, on_stage=on_stage, **options).fit([regressor])


def complete_regressor(regressor: Any, booster: Estimator | None = None) -> AnchoredRegressor:
    """Return a copy whose estimator, by default `booster`, can take a panel's features."""
    if not isinstance(regressor, AnchoredRegressor):
        raise TypeError(
            "regressor must be a SMAPERegressor or a RatioTargetRegressor, which wrap "
            f"estimators such as {type(regressor).__name__}"
        )
    estimator = regressor.estimator
    if estimator is None:
        estimator = regressor.around(panel_booster() if booster is None else booster)
    elif not get_tags(estimator).input_tags.allow_nan:
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        estimator = make_pipeline(imputer, estimator)
    return clone(regressor).set_params(estimator=estimator)
