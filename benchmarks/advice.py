"""Run the manual's advice against the obvious alternatives. Prints CSV of test scores."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from habits import booster
from mlforecast import MLForecast
from sklearn.model_selection import train_test_split
from tables import TABLES

from smapeboost import SMAPEObjective, SMAPERegressor, mape, smape

Result = tuple[str, str, float]  # the job, the way to do it, and its score


def split(table: str) -> list[Any]:
    return train_test_split(*TABLES[table](), test_size=1 / 3, random_state=0)


def constrained_trees() -> Iterator[Result]:
    X, new, y, actual = split("diamonds")
    rising = [int(name in ("carat", "x", "y", "z")) for name in X]
    jobs: dict[str, dict[str, Any]] = {
        "default trees": {},
        "trees of depth 2": {"max_depth": 2, "n_estimators": 300},
        "monotone constraints": {"monotone_constraints": rising},
    }
    for job, settings in jobs.items():
        for way in ("tweedie", "level", "log"):
            objective = way if way == "tweedie" else SMAPEObjective(way)  # type: ignore[arg-type]
            model = booster("lightgbm", objective=objective, **settings)
            forecast = model.fit(X, np.log(y) if way == "log" else y).predict(new)
            yield job, way, smape(actual, np.exp(forecast) if way == "log" else forecast)


def percentage_errors() -> Iterator[Result]:
    for table in ("house_sales", "diamonds", "wages"):
        X, new, y, actual = split(table)
        weighted = booster("lightgbm", objective="l1").fit(
            X, y, sample_weight=1 / y / np.mean(1 / y)
        )
        regressor = SMAPERegressor(booster("lightgbm")).fit(X, y)
        # The best forecast for MAPE is below the median, by a factor that held-out rows can tell.
        inner, held, inner_y, held_y = train_test_split(X, y, random_state=0)
        trial = SMAPERegressor(booster("lightgbm")).fit(inner, inner_y).predict(held)
        factor = min(np.linspace(0.5, 1, 26), key=lambda f: mape(held_y, f * trial))
        yield f"MAPE on {table}", "weighted MAE", mape(actual, weighted.predict(new))
        yield f"MAPE on {table}", "regressor", mape(actual, regressor.predict(new))
        yield f"MAPE on {table}", "scaled regressor", mape(actual, factor * regressor.predict(new))


def framework_anchors() -> Iterator[Result]:
    rng, days = np.random.default_rng(0), np.arange(300)
    growth = np.exp(rng.uniform(0.001, 0.005, (30, 1)) * days + rng.normal(0, 0.05, (30, 300)))
    shapes = {
        "a growing weekly pattern": growth * rng.lognormal(0, 0.4, (30, 7))[:, days % 7],
        "random walks": np.exp(rng.normal(0, 0.03, (30, 300)).cumsum(axis=1)),
    }
    for job, shape in shapes.items():
        y = (rng.lognormal(4, 1, (30, 1)) * shape).ravel()
        frame = pd.DataFrame(
            {"unique_id": np.arange(30).repeat(300), "ds": np.tile(days, 30), "y": y}
        )
        models = {lag: SMAPERegressor(booster("lightgbm"), anchor=lag) for lag in ("lag1", "lag7")}
        models["MAE"] = booster("lightgbm", objective="l1")
        framework = MLForecast(models, freq=1, lags=[1, 2, 3, 7, 14, 21])
        rows = frame.merge(framework.fit(frame[frame["ds"] < 286]).predict(14))
        yield from ((job, way, smape(rows["y"], rows[way])) for way in models)


if __name__ == "__main__":
    results = [*constrained_trees(), *percentage_errors(), *framework_anchors()]
    table = pd.DataFrame(results, columns=["job", "way", "score"])
    table.to_csv(sys.stdout, index=False, float_format="%.4g")
