"""The methods that `compare` sets side by side. All learned ones tune in the same way."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._estimators.backends import with_loss
from .._estimators.base import Data
from .._forecasting.features import ANCHOR, in_own_units
from .._forecasting.strategies import Tables
from .._support.checks import Array
from ..metrics import smape
from ..objective import SMAPEObjective
from ..ratio import RatioTargetRegressor
from ..regressor import SMAPERegressor

BASELINE = "ratio_mae"
NAIVE = ("last_value", "seasonal_naive", "zeros")
CLIPS = (0.005, 0.1, 1.0, None)
# (share of the anchor, amount in the target's units): forecasts under their sum become zero.
_FLOORS = [(share, 0.0) for share in (0, 0.05, 0.1, 0.2, 0.4, 0.6)] + [
    (0.0, amount) for amount in (0.3, 0.5, 0.85, 1.5)
]


class _OnLevels(RatioTargetRegressor):
    """Trains on y itself. Trees cannot multiply, so it gets the features in y's units too."""

    def _read(self, X: Any) -> tuple[Any, Array]:
        return super()._read(in_own_units(X))

    def _to_labels(self, y: Array, anchor: Array) -> Array:
        return y

    def _to_levels(self, output: Array, anchor: Array) -> Array:
        return output


class _OnLog1p(RatioTargetRegressor):
    """Trains on the change in log1p from the anchor, mirrored for negative values."""

    def _to_labels(self, y: Array, anchor: Array) -> Array:
        return np.sign(y) * np.log1p(np.abs(y)) - np.log1p(np.abs(anchor))

    def _to_levels(self, output: Array, anchor: Array) -> Array:
        logs = output + np.log1p(np.abs(anchor))
        return np.sign(logs) * np.expm1(np.abs(logs))


class _ForSnapping(RatioTargetRegressor):
    """Picks its tree count by the SMAPE after snapping, which can keep falling for longer."""

    def _score(self, data: Data, output: Array) -> tuple[float, float]:
        forecast = self._to_levels(output, data.anchor)
        best = min(data.smape(_snap(forecast, data.anchor, floor)) for floor in _FLOORS)
        return best, float(np.abs(output - self._to_labels(data.y, data.anchor)).mean())


class _Snapped(NamedTuple):
    model: Any
    floor: tuple[float, float]

    def predict(self, X: pd.DataFrame) -> Array:
        return _snap(self.model.predict(X), X[ANCHOR].to_numpy(), self.floor)


def _snap(forecast: Array, anchor: Array, floor: tuple[float, float]) -> Array:
    share, amount = floor
    return np.where(np.abs(forecast) < share * np.abs(anchor) + amount, 0.0, forecast)


def _snapping(booster: Any) -> list[Any]:
    # Only a wide clip lets the ratio reach -1.
    wide = [_ForSnapping(with_loss(booster, "mae"), clip=clip) for clip in (1.0, None)]
    return [*_ratio("mae", CLIPS)(booster), *wide]


def _ratio(loss: Any, clips: tuple[float | None, ...] = (None,)) -> Callable[[Any], list[Any]]:
    return lambda booster: [RatioTargetRegressor(with_loss(booster, loss), clip=c) for c in clips]


# Each gives the regressors among which validation chooses.
LEARNED: dict[str, Callable[[Any], list[Any]]] = {
    "level_mse": lambda booster: [_OnLevels(with_loss(booster, "mse"))],
    "level_mae": lambda booster: [_OnLevels(with_loss(booster, "mae"))],
    "log1p_mae": lambda booster: [_OnLog1p(with_loss(booster, "mae"))],
    "ratio_mse": _ratio("mse", CLIPS),
    BASELINE: _ratio("mae", CLIPS),
    "ratio_mae_snap": _snapping,
    "smape": _ratio(SMAPEObjective("ratio", smoothing=0.0)),
    "smoothed_smape": _ratio(SMAPEObjective("ratio")),
    "smape_regressor": lambda booster: [SMAPERegressor(booster)],
}
METHODS = (*NAIVE, *LEARNED)


@dataclass
class Trainer:
    """Fits methods on one history. A fit that two methods share is made once, and timed in both."""

    tables: Tables
    _done: dict[tuple[str, str], tuple[Any, float]] = field(default_factory=dict)

    def fit(self, candidates: list[Any], *, snaps: bool) -> tuple[Any, float]:
        """Return the candidate that is best on validation, refitted, and the seconds it took."""
        _, valid = self.tables.split
        _ = self.tables.whole  # built now, so that no method is charged for the shared tables
        seconds, options = 0.0, []
        for candidate in candidates:
            tuned, cost = self._once("tune", self.tables.tune, candidate)
            seconds += cost
            if tuned is not None:
                forecast = tuned.predict(valid[0])
                for floor in _FLOORS if snaps else _FLOORS[:1]:
                    score = smape(valid[1], _snap(forecast, valid[0][ANCHOR].to_numpy(), floor))
                    options.append((score, candidate, tuned, floor))
        untuned = (0.0, candidates[-1], None, _FLOORS[0])
        _, chosen, tuned, floor = min(options, key=lambda option: option[0], default=untuned)
        model, cost = self._once("refit", self.tables.refit, chosen, tuned)
        return _Snapped(model, floor) if any(floor) else model, seconds + cost

    def _once(self, stage: str, fit: Callable[..., Any], regressor: Any, *more: Any) -> Any:
        key = stage, f"{type(regressor)}{regressor.get_params()}"
        if key not in self._done:
            start = time.perf_counter()
            self._done[key] = fit(regressor, *more), time.perf_counter() - start
        return self._done[key]
