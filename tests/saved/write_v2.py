"""How the files in v2/ were written, at commit 69344ee on the oldest supported dependencies.

They stand for models that users have saved, so they are never written again.
"""

import gzip
import json
import pickle
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
from distributed import Client, LocalCluster
from write_v1 import booster
from xgboost.dask import DaskXGBRegressor

import smapeboost as sb

OUT = Path(__file__).parent / "v2"
rng = np.random.default_rng(2)
inputs, expected = {}, {}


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
    X.loc[[3, 50, 70], "last"], X.loc[[4, 60], "last"] = 0, np.nan
    numeric = X[["last", "a"]]
    inputs["table"] = X[:30].astype(object).replace(np.nan, None).to_dict("list")
    for library, metric in [("lightgbm", sb.LightGBMMetric), ("xgboost", sb.XGBoostMetric)]:
        models = {
            "smape": sb.SMAPERegressor(booster(library), anchor="last", early_stopping_rounds=3),
            "epsilon": sb.SMAPERegressor(booster(library), anchor="last", epsilon=2),
            "undecided": sb.SMAPERegressor(booster(library), anchor=["last"], decide=False),
            "ratio": sb.RatioTargetRegressor(booster(library), anchor="last", clip=2, epsilon=7),
        }
        for name, model in models.items():
            model.fit(X, y, eval_set=[(X[:99], y[:99])])
            keep(f"table-{library}-{name}", model, model.predict(X[:30]).tolist())
        stock = booster(library, objective=sb.SMAPEObjective("log", 0.05))
        results = stock.fit(numeric, np.log(size)).predict(numeric[:30]).tolist()
        keep(f"stock-{library}", (stock, metric("log", 0.1)), results, saves=False)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
        model = sb.SMAPERegressor(DaskXGBRegressor(n_estimators=5, max_depth=3), anchor=0)
        model.fit(da.from_array(numeric.to_numpy(), (200, 2)), da.from_array(y.to_numpy(), 200))
        keep("dask-xgboost", model, model.predict(numeric[:30].to_numpy()).tolist())


def shops(series, length):
    days = pd.date_range("2023-10-01", periods=length)
    frame = pd.DataFrame({"unique_id": np.repeat(list("abcdef"[:series]), length)})
    frame["ds"], frame["price"] = np.tile(days, series), rng.choice([4.0, 5, 6], len(frame))
    frame["display"] = rng.choice(["front", "back"], len(frame))
    frame["region"] = np.where(frame["unique_id"] < "c", "north", "south")
    size = 300 / frame["price"] * (1 + 0.3 * (frame["display"] == "front"))
    frame["y"] = rng.poisson(size * (frame["ds"].dt.weekday < 6)).astype(float)
    frame.loc[5, "y"], frame.loc[length - 12, "y"] = np.nan, 9000
    return frame


def write_forecasters():
    deep = {"n_estimators": 12, "max_depth": 4, "colsample_bytree": 0.3}
    light, extreme = (sb.SMAPERegressor(booster(name, **deep)) for name in ("lightgbm", "xgboost"))
    columns = {"future_cols": ["price", "display"], "static_cols": ["region"]}
    cases = {
        "auto": ((5, 100), light, {}),
        "polars": ((5, 100), extreme, {"strategy": "chain"}),
        "columns": ((5, 100), light, columns),
        "holidays": ((4, 120), extreme, {"holidays": "US"}),
        "dates": ((4, 120), light, {"holidays": [pd.Timestamp("2023-12-25"), "2024-01-26"]}),
        "treeless": ((2, 40), light, {}),
        "recipe": ((5, 100), sb.RatioTargetRegressor(light.estimator, clip=0.5), {}),
    }
    for name, (shape, regressor, settings) in cases.items():
        frame = shops(*shape)
        times = frame["ds"].unique()
        convert = pl.from_pandas if name == "polars" else pd.DataFrame
        older, newer = (convert(frame[frame["ds"] < times[end]]) for end in (-5, -3))
        model = sb.PanelForecaster(regressor, horizon=3, max_rows=3000, **settings).fit(older)
        options = {"level": 80, "future": frame.drop(columns="y") if name == "columns" else None}
        results = [model.predict(**options), model.predict(newer, **options)]
        plain = frame.astype({"ds": str}).astype(object).replace(np.nan, None)
        inputs[f"panel-{name}"] = plain.to_dict("list")
        figures = [{c: r[c].to_list() for c in ("forecast", "lo_80", "hi_80")} for r in results]
        keep(f"panel-{name}", model, {"forecasts": figures, "weights": model.weights_})


if __name__ == "__main__":
    write_regressors()
    write_forecasters()
    content = json.dumps({"inputs": inputs, "expected": expected}).encode()
    (OUT / "expected.json.gz").write_bytes(gzip.compress(content, mtime=0))
