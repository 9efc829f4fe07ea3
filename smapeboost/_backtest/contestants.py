"""What a backtest can run: naive forecasts, methods on shared tables, and forecasters."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._estimators.base import AnchoredRegressor
from .._forecasting.effects.scaling import Scaling
from .._forecasting.fitting.settings import Settings
from .._forecasting.fitting.training import Trainer
from .._panel.history import History, Rows
from .._panel.reading import Reader
from .._support.types import Array
from .naive import NAIVE, Naive
from .rivals import Method
from .windows import Window


@dataclass
class Trial:
    """One window, and what all contestants in it share."""

    settings: Settings
    reader: Reader
    history: History
    window: Window

    @cached_property
    def past(self) -> History:
        return self.history.without_last(self.window.hidden)

    @cached_property
    def trainer(self) -> Trainer:
        # The forecaster's effects and guards come with its combination, for all methods alike.
        is_auto = self.settings.strategy == "auto"
        options = {"may_combine": True, "is_guarded": is_auto, "takes_effects_out": is_auto}
        return self.settings.trainer(self.reader, self.past, **options)  # type: ignore[arg-type]

    @property
    def season(self) -> int:
        return self.trainer.causes.features.season


class Entry(NamedTuple):
    forecasts: Array  # a row of steps for each of the window's origins
    seconds: float = 0.0
    bounds: dict[str, Array] = {}  # noqa: RUF012
    refusal: str = ""


class Contestant(ABC):
    @abstractmethod
    def enter(self, trial: Trial) -> Entry: ...


@dataclass
class Simple(Contestant):
    method: Naive

    def enter(self, trial: Trial) -> Entry:
        return Entry(
            self.method(trial.past, trial.window.origins, trial.settings.horizon, trial.season)
        )


def naive_contestants(*names: str) -> dict[str, Contestant]:
    return {name: Simple(NAIVE[name]) for name in names}


@dataclass
class Learned(Contestant):
    method: Method

    def enter(self, trial: Trial) -> Entry:
        trainer, origins, horizon = trial.trainer, trial.window.origins, trial.settings.horizon
        try:
            model = trainer.fit(
                self.method.candidates, in_own_units=self.method.in_own_units, with_ranges=False
            )
        except ValueError as error:
            if not self.method.may_refuse:
                raise
            return Entry(np.full((len(origins.series), horizon), np.nan), refusal=str(error))
        return Entry(model.predict(trial.past, origins, horizon).values, trainer.seconds)


@dataclass
class Configured(Contestant):
    """A forecaster with settings of its own, on its own reading of the same series."""

    settings: Settings
    regressor: AnchoredRegressor
    reader: Reader
    history: History
    levels: Sequence[float] = field(default_factory=list)

    def enter(self, trial: Trial) -> Entry:
        origins, horizon = trial.window.origins, self.settings.horizon
        past, start = self.history.without_last(trial.window.hidden), time.perf_counter()
        model = self.settings.fit(self.regressor, self.reader, past)
        seconds = time.perf_counter() - start
        forecasts, scaling, noise = model.predict(past, origins, horizon)
        assert model.ranges is not None
        rows = Rows(np.arange(len(forecasts)), *origins[1:]).ahead(horizon)
        flat = forecasts.ravel(), Scaling(*map(np.ravel, scaling))
        return Entry(
            forecasts, seconds, model.ranges.columns(noise, rows, *flat, list(self.levels))
        )
