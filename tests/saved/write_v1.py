"""How the files in v1/ were written, at commit c56affe on the oldest supported dependencies.

They stand for models that users have saved, so they are never written again.
"""

import gzip
import json
import pickle
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import xgboost
from sklearn.linear_model import Ridge

import smapeboost as sb

OUT = Path(__file__).parent / "v1"
rng = np.random.default_rng(0)
inputs, expected = {}, {}


def booster(library, **settings):
    settings = {"n_estimators": 5, "max_depth": 3, "learning_rate": 0.3, "n_jobs": 1} | settings
    if library == "lightgbm":
        return lightgbm.LGBMRegressor(verbose=-1, **settings)
    return xgboost.XGBRegressor(**settings)


def keep(name, model, results, saves=True):
    if saves:
        model.save(OUT / f"{name}.smapeboost")
    (OUT / f"{name}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(model), mtime=0))
    expected[name] = results


def write_regressors():
    X = pd.DataFrame({"last": rng.lognormal(3, 1, 400), "a": rng.normal(size=400)}).round(3)
    X["shop"] = rng.choice(["north", "south"], 400)
    size = X["last"] * np.exp(0.4 * X["a"] + 0.5 * (X["shop"] == "north"))
    y = np.ceil(size / 5) * 5 * np.sign((X["a"] + rng.normal(0.5, 0.5, 400)).round())
    numeric = X[["last", "a"]]
    inputs["table"] = X[:30].to_dict("list")
    for library, metric in [("lightgbm", sb.LightGBMMetric), ("xgboost", sb.XGBoostMetric)]:
        models = {
            "smape": sb.SMAPERegressor(booster(library), anchor="last", early_stopping_rounds=3),
            "undecided": sb.SMAPERegressor(booster(library), anchor=["last"], decide=False),
            "ratio": sb.RatioTargetRegressor(booster(library), anchor="last", clip=(-1, 2)),
            "own-objective": sb.RatioTargetRegressor(
                booster(library, objective=sb.SMAPEObjective("ratio", 0.1)), anchor="last"
            ),
        }
        for name, model in models.items():
            model.fit(X, y, eval_set=[(X[:99], y[:99])])
            keep(f"table-{library}-{name}", model, model.predict(X[:30]).tolist())
        stock = booster(library, objective=sb.SMAPEObjective("log", 0.05))
        stock.set_params(eval_metric=metric("log")) if library == "xgboost" else None
        stock.fit(numeric, np.log(size))
        results = stock.predict(numeric[:30]).tolist()
        keep(f"stock-{library}", (stock, metric("log", 0.1)), results, saves=False)
    linear = sb.RatioTargetRegressor(Ridge(), anchor="last", target="log").fit(numeric, size)
    keep("table-linear", linear, linear.predict(numeric[:30]).tolist(), saves=False)


def panel(freq, length, season, series):
    times = pd.date_range("2021-01-01", periods=length, freq=freq)
    wave = 1.5 + np.sin(2 * np.pi * np.arange(length) / season)
    y = rng.lognormal(3, 1, (series, 1)) * wave * rng.lognormal(0, 0.1, (series, length))
    y[0, -8:], y[1, 5] = 0, np.nan
    ids = np.repeat([f"s{number}" for number in range(series)], length)
    return pd.DataFrame({"unique_id": ids, "ds": np.tile(times, series), "y": y.ravel().round(2)})


def write_forecasters():
    smape, ratio = sb.SMAPERegressor, sb.RatioTargetRegressor
    deep = {"n_estimators": 12, "max_depth": 4, "colsample_bytree": 0.3}
    light, extreme = booster("lightgbm", **deep), booster("xgboost", **deep)
    cases = {
        "direct": (("MS", 50, 12, 6), smape(light), "direct"),
        "chain": (("MS", 50, 12, 6), smape(extreme), "chain"),
        "recipe": (("YS", 30, 1, 6), ratio(light, clip=0.2), "chain"),
        "polars": (("D", 60, 7, 5), smape(light), "chain"),
        "hourly": (("h", 24 * 24, 24, 2), smape(light), "direct"),
        "weekly-hours": (("h", 168 * 9, 168, 2), smape(light), "direct"),
    }
    for name, (shape, regressor, strategy) in cases.items():
        frame = panel(*shape)
        older = frame[frame["ds"] < frame["ds"].unique()[-2]]
        convert = pl.from_pandas if name == "polars" else pd.DataFrame
        options = {"horizon": 3, "season": shape[2], "strategy": strategy, "max_rows": 3000}
        model = sb.PanelForecaster(regressor, **options).fit(convert(older))
        results = [model.predict(), model.predict(convert(frame))]
        inputs[f"panel-{name}"] = frame.astype({"ds": str}).replace(np.nan, None).to_dict("list")
        keep(f"panel-{name}", model, [each["forecast"].to_list() for each in results])


if __name__ == "__main__":
    write_regressors()
    write_forecasters()
    content = json.dumps({"inputs": inputs, "expected": expected}).encode()
    (OUT / "expected.json.gz").write_bytes(gzip.compress(content, mtime=0))
