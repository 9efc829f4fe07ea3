"""The forecasters that `field.py` sets against ours.

Each returns "forecast", and perhaps "lo_80" and "hi_80", in order of id and time.
"""

import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean, SeasonalRollingMean
from mlforecast.target_transforms import Differences
from mlforecast.utils import PredictionIntervals
from statsforecast.models import Naive

from smapeboost import smape

KEYS = ["unique_id", "ds"]


def mean_sizes(past: pd.DataFrame) -> pd.Series:
    return past["y"].abs().groupby(past["unique_id"]).mean().replace(0, 1)


def zeros(past: pd.DataFrame, horizon: int, season: int) -> pd.DataFrame:
    return pd.DataFrame({"forecast": np.zeros(horizon * past["unique_id"].nunique())})


def seasonal_median(past: pd.DataFrame, horizon: int, season: int) -> pd.DataFrame:
    """Take the lower median of each point of the season, over the last eight seasons."""

    def forecast(y: np.ndarray) -> np.ndarray:
        length = min(season, len(y))
        seasons = y[-min(8, len(y) // length) * length :].reshape(-1, length)
        return np.resize(np.quantile(seasons, 0.5, axis=0, method="lower"), horizon)

    series = past.groupby("unique_id")["y"]
    return pd.DataFrame(
        {"forecast": np.concatenate([forecast(y.to_numpy(float)) for _, y in series])}
    )


@cache
def load_chronos() -> Any:
    pipeline = import_module("chronos").BaseChronosPipeline
    return pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")


def chronos(past: pd.DataFrame, horizon: int, season: int, is_joint: bool = False) -> pd.DataFrame:
    """Take Chronos-2's quantiles, from each series' last 1,100 points.

    In a joint run, the series of a batch inform each other.
    """
    series = [y.to_numpy("float32")[-1100:] for _, y in past.groupby("unique_id")["y"]]
    quantiles, _ = load_chronos().predict_quantiles(
        series, horizon, quantile_levels=[0.1, 0.5, 0.9], batch_size=100, cross_learning=is_joint
    )
    values = np.concatenate([each.numpy().reshape(-1, 3) for each in quantiles]).astype(float)
    return pd.DataFrame(values, columns=["lo_80", "forecast", "hi_80"])


def local(
    past: pd.DataFrame, horizon: int, season: int, model: Callable[[int], Any]
) -> pd.DataFrame:
    """Fit each series on its recent points. One that is too short gets its last value."""

    def forecast(y: np.ndarray) -> np.ndarray:
        chosen = model(season) if len(y) > max(season, 8) else Naive()
        return chosen.forecast(y[-max(300, 14 * season) :], horizon)["mean"]

    series = past.groupby("unique_id")["y"]
    return pd.DataFrame(
        {"forecast": np.concatenate([forecast(y.to_numpy(float)) for _, y in series])}
    )


def recursive_lightgbm(past: pd.DataFrame, horizon: int, season: int) -> pd.DataFrame:
    """MAE on each series over its mean size, differenced if that is better on the latest points."""
    size = mean_sizes(past)
    scaled = past.assign(y=past["y"] / past["unique_id"].map(size))
    is_dated, has_zeros = past["ds"].dtype.kind == "M", (past["y"] == 0).mean() > 0.1
    shortest = past.groupby("unique_id").size().min()

    def forecast(frame: pd.DataFrame, steps: int, lag: int, windows: int = 0) -> pd.DataFrame:
        trees = LGBMRegressor(objective="l1", n_estimators=200, min_child_samples=10, verbose=-1)
        model = MLForecast(
            {"forecast": trees},
            freq=pd.infer_freq(np.unique(past["ds"])) if is_dated else 1,
            lags=sorted({1, 2, 3, 4, season, 2 * season, 3 * season}),
            lag_transforms={
                1: [RollingMean(max(season, 4), 1)],
                season: [SeasonalRollingMean(season, 4, 1)],
            },
            date_features=["dayofweek", "day", "month"] if is_dated else [],
            target_transforms=[Differences([lag])] if lag else None,
        )
        conformal = PredictionIntervals(n_windows=windows, h=steps) if windows >= 2 else None
        model.fit(frame, dropna=False, prediction_intervals=conformal)
        result: Any = model.predict(steps, level=[80] if conformal else None)
        result = result.sort_values(KEYS)
        if has_zeros:
            result["forecast"] = result["forecast"].mask(result["forecast"].abs() < 0.1, 0)
        return result.rename(columns=lambda c: c.removeprefix("forecast-").replace("-", "_"))

    start = time.process_time()
    held = min(horizon, shortest // 2)
    is_held = scaled.groupby("unique_id").cumcount(ascending=False) < held
    lag = min(
        (lag for lag in sorted({0, 1, season}) if lag < shortest - held),
        key=lambda lag: smape(
            scaled.loc[is_held, "y"], forecast(scaled[~is_held], held, lag)["forecast"]
        ),
    )
    result = forecast(scaled, horizon, lag)
    seconds = time.process_time() - start
    # Conformal ranges take as many windows as the shortest series has room for, and need two.
    if (windows := min(4, (shortest - lag - 1) // horizon)) >= 2:
        result = forecast(scaled, horizon, lag, windows)
    result = result.drop(columns=KEYS).mul(result["unique_id"].map(size), axis=0)
    result.attrs["seconds"] = seconds  # of the point forecast alone
    return result
