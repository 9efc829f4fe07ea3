"""How the files in v3/ were written, at commit 9f4ff77 on the oldest supported dependencies.

They stand for models that users have saved, so they are never written again.
"""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from write_v1 import booster

import smapeboost as sb

OUT = Path(__file__).parent / "v3"
HORIZON = 4
rng = np.random.default_rng(3)
inputs, expected = {}, {}


def keep(name, model, results, saves=True):
    if saves:
        model.save(OUT / f"{name}.smapeboost")
    (OUT / f"{name}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(model), mtime=0))
    expected[name] = results


def plain(frame):
    return frame.astype(object).replace(np.nan, None).to_dict("list")


def write_regressors():
    X = pd.DataFrame({"last": rng.lognormal(3, 1, 400), "a": rng.normal(size=400)}).round(3)
    X["shop"] = rng.choice(["north", "south"], 400)
    size = X["last"] * np.exp(0.4 * X["a"] + 0.5 * (X["shop"] == "north"))
    y = np.ceil(size / 5) * 5 * np.sign((X["a"] + rng.normal(0.5, 0.5, 400)).round())
    X.loc[[3, 50, 70], "last"], X.loc[[4, 60], "last"] = 0, np.nan
    numeric = X[["last", "a"]]
    scattered = numeric.fillna(0).clip(lower=0)
    inputs["table"] = plain(X[:30])
    for library, metric in [("lightgbm", sb.LightGBMMetric), ("xgboost", sb.XGBoostMetric)]:
        models = {
            "smape": sb.SMAPERegressor(booster(library), anchor="last", validation_fraction=0.2),
            "epsilon": sb.SMAPERegressor(booster(library), epsilon=2),
            "undecided": sb.SMAPERegressor(booster(library), anchor=["last"], decide=False),
            "ratio": sb.RatioTargetRegressor(booster(library), anchor="last", clip=2, epsilon=7),
        }
        for name, model in models.items():
            keep(f"table-{library}-{name}", model.fit(X, y), model.predict(X[:30]).tolist())
        matrix = sparse.csr_matrix(scattered.to_numpy())
        models = {
            "smape": sb.SMAPERegressor(booster(library), anchor=0),
            "ratio": sb.RatioTargetRegressor(booster(library), anchor=0),
        }
        for name, model in models.items():
            model.fit(matrix, y)
            inputs[f"sparse-{library}-{name}"] = plain(scattered[:30])
            keep(f"sparse-{library}-{name}", model, model.predict(matrix[:30]).tolist())
        stock = booster(library, objective=sb.SMAPEObjective("log", 0.05))
        results = stock.fit(numeric, np.log(size)).predict(numeric[:30]).tolist()
        keep(f"stock-{library}", (stock, metric("log", 0.1)), results, saves=False)
    for name, actual, epsilon in [("whole", y, 0.0), ("epsilon", size, 2.0)]:
        members = pd.DataFrame({"near": actual * rng.lognormal(0, 0.2, 400)}).round(3)
        members["rounded"] = 5 * (actual * rng.lognormal(0, 0.3, 400) / 5).round()
        members["far"] = (size * rng.lognormal(0, 0.5, 400)).round(3)
        model = sb.SMAPEBlender(epsilon=epsilon).fit(members, actual)
        inputs[f"blender-{name}"] = plain(members[:30])
        keep(f"blender-{name}", model, model.predict(members[:30]).tolist())


def shops(series, length, freq="D"):
    times = pd.date_range(end="2024-01-08", periods=length, freq=freq)
    frame = pd.DataFrame({"shop": np.repeat(list("aabbcc"[:series]), length)})
    frame["item"] = np.repeat(np.arange(series) % 2, length)
    frame["ds"], frame["price"] = np.tile(times, series), rng.uniform(4, 6, len(frame)).round(1)
    frame["display"] = rng.choice(["front", "back"], len(frame))
    frame["open"] = rng.random(len(frame)) > 0.08
    frame["region"] = np.where(frame["shop"] == "a", "north", "south")
    day = frame["ds"].dt
    size = 300 / frame["price"] * (1 + 0.3 * (frame["display"] == "front")) * (1 + frame["item"])
    size *= (1 + 0.1 * day.weekday) * (1 + 0.4 * np.cos(day.day_of_year / 58))
    size *= 1 + (day.strftime("%m-%d") == "01-01") - 0.7 * (day.strftime("%m-%d") == "12-25")
    frame["y"] = rng.poisson(size).astype(float)
    frame.loc[5, "y"] = np.nan
    return frame


def write_forecasters():
    deep = {"n_estimators": 12, "max_depth": 4, "colsample_bytree": 0.3}
    light, extreme = (sb.SMAPERegressor(booster(name, **deep)) for name in ("lightgbm", "xgboost"))
    undecided = sb.SMAPERegressor(light.estimator, decide=False)
    columns = {"future_cols": ["price", "display", "open"], "static_cols": ["region"]}
    named = {"new year": ["2022-01-01", "2023-01-01", "2024-01-01"], "yule": ["2023-12-25"]}
    cases = {
        "effects": ((5, 120), light, columns),
        "polars": ((5, 100), extreme, columns | {"strategy": "chain"}),
        "country": ((2, 800), extreme, {"holidays": "US"}),
        "named": ((2, 800), light, {"holidays": named}),
        "weekly": ((4, 170, "W-MON"), light, {}),
        "monthly": ((6, 70, "MS"), light, {}),
        "slow": ((6, 100), undecided, {}),
        "treeless": ((2, 40), light, {}),
        "recipe": ((5, 100), sb.RatioTargetRegressor(light.estimator, clip=0.5), {}),
    }
    for name, (shape, regressor, settings) in cases.items():
        frame = shops(*shape)
        if "future_cols" in settings:
            frame["y"] *= frame["open"]
        else:
            frame = frame[["shop", "item", "ds", "y"]]
        if name == "slow":
            frame = frame.assign(y=frame["y"] // 20 * (rng.random(len(frame)) < 0.4))
        times = frame["ds"].unique()
        convert = pl.from_pandas if name == "polars" else pd.DataFrame
        # Fitted up to the first cut, updated to the second, and shown rows up to the third.
        fitted, updated, newer = (frame["ds"] < times[-k * HORIZON] for k in (3, 2, 1))
        model = sb.PanelForecaster(
            regressor, horizon=HORIZON, id_col=["shop", "item"], max_rows=3000, **settings
        )
        model.fit(convert(frame[fitted])).update(convert(frame[updated & ~fitted]))
        plan = {"future": frame.drop(columns="y") if "future_cols" in settings else None}
        results = [model.predict(rows, level=80, **plan) for rows in (None, convert(frame[newer]))]
        inputs[f"panel-{name}"] = plain(frame.astype({"ds": str}))
        figures = [{c: r[c].to_list() for c in ("forecast", "lo_80", "hi_80")} for r in results]
        keep(f"panel-{name}", model, {"forecasts": figures, "weights": model.weights_})


if __name__ == "__main__":
    write_regressors()
    write_forecasters()
    content = json.dumps({"inputs": inputs, "expected": expected}).encode()
    (OUT / "expected.json.gz").write_bytes(gzip.compress(content, mtime=0))
