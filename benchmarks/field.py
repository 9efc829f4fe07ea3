"""Set PanelForecaster's defaults against the recipe, ETS, Theta and mlforecast.

Prints CSV: SMAPE, the seconds for a window, and the coverage and pinball loss of 80% ranges. The
loss is in percent of each series' mean size.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import panels
from joblib import Parallel, delayed
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean, SeasonalRollingMean
from mlforecast.target_transforms import Differences
from mlforecast.utils import PredictionIntervals
from statsforecast.models import AutoETS, AutoTheta, Naive, SeasonalNaive

from smapeboost import PanelForecaster, RatioTargetRegressor, pinball, smape

KEYS = ["unique_id", "ds"]
# Each returns "forecast", and perhaps "lo_80" and "hi_80", in order of id and time.
Method = Callable[[pd.DataFrame, int, int], pd.DataFrame]


def forecaster(past: pd.DataFrame, horizon: int, season: int, **settings: Any) -> pd.DataFrame:
    model = PanelForecaster(horizon=horizon, season=season, progress=False, **settings)
    return model.fit(past).predict(level=[80])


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
    size = past["y"].abs().groupby(past["unique_id"]).mean().replace(0, 1)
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


METHODS: dict[str, Method] = {
    "forecaster": forecaster,
    "recipe": partial(forecaster, regressor=RatioTargetRegressor(clip=1.0)),
    "ets": partial(local, model=AutoETS),
    "theta": partial(local, model=AutoTheta),
    "mlforecast": recursive_lightgbm,
    "last_value": partial(local, model=lambda season: Naive()),
    "seasonal_naive": partial(local, model=SeasonalNaive),
}


def run(panel: str, dataset: panels.Dataset, method: str, windows: int) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    frame, horizon, season = dataset
    frame = frame.sort_values(KEYS)[[*KEYS, "y"]]
    age = frame.groupby("unique_id").cumcount(ascending=False) // horizon
    parts, seconds = [], []
    for window in range(windows):
        is_long = frame["unique_id"].isin(frame.loc[age > window + 1, "unique_id"].unique())
        past, future = frame[is_long & (age > window)], frame[is_long & (age == window)]
        start = time.process_time()
        result = METHODS[method](past, horizon, season)
        seconds.append(result.attrs.pop("seconds", time.process_time() - start))
        size = future["unique_id"].map(
            past["y"].abs().groupby(past["unique_id"]).mean().replace(0, 1)
        )
        parts.append(result.assign(y=future["y"].to_numpy(), size=size.to_numpy(), window=window))
    rows = pd.concat(parts)
    by_window = [smape(part["y"], part["forecast"]) for part in parts]
    figures = {
        "panel": panel,
        "method": method,
        "smape": smape(rows["y"], rows["forecast"]),
        "seconds": np.mean(seconds),
    }
    if "lo_80" in rows and rows["lo_80"].notna().all():
        y, low, high = (100 * rows[name] / rows["size"] for name in ("y", "lo_80", "hi_80"))
        figures["coverage"] = 100 * y.between(low, high).mean()
        figures["pinball"] = (pinball(y, low, quantile=0.1) + pinball(y, high, quantile=0.9)) / 2
    return figures | {f"window_{windows - n}": score for n, score in enumerate(by_window)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    panels.add_arguments(parser, default=panels.PACKAGED)
    parser.add_argument("--windows", type=int, default=3)
    parser.add_argument("--series", type=int, default=60, help="the most to take from a panel")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    jobs = [
        delayed(run)(panel, dataset.thinned(args.series), method, args.windows)
        for panel, dataset in panels.from_arguments(args).items()
        for method in args.methods
    ]
    pd.DataFrame(Parallel(args.jobs)(jobs)).to_csv(sys.stdout, index=False, float_format="%.5g")


if __name__ == "__main__":
    main()
