"""Time the forecaster and SMAPERegressorCV as their input grows, on one thread. Prints CSV."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from processes import in_new_process, peak_bytes
from threadpoolctl import threadpool_limits

from smapeboost import PanelForecaster, SMAPERegressorCV

Job = Callable[[], Any]


def monthly_series(series: int) -> Job:
    rng = np.random.default_rng(0)
    logs = rng.normal(scale=0.05, size=(series, 100)).cumsum(axis=1) + rng.normal(3, 2, (series, 1))
    logs += 0.2 * np.sin(np.pi * (np.arange(100) / 6 + rng.random((series, 1))))
    ids = np.char.add("series ", np.arange(series).astype(str)).astype(object).repeat(100)
    months = np.tile(pd.date_range("2015-01-01", periods=100, freq="MS"), series)
    frame = pd.DataFrame({"unique_id": ids, "ds": months, "y": np.exp(logs.ravel())})
    return lambda: PanelForecaster(horizon=12, season=12, progress=False).fit(frame).predict()


def five_minute_readings(points: int) -> Job:
    rng, time_of_day = np.random.default_rng(0), np.arange(points) / 288
    y = (3 + np.sin(2 * np.pi * time_of_day)) * np.where(time_of_day % 7 < 5, 1, 0.7)
    times = pd.date_range("2024-01-01", periods=points, freq="5min")
    frame = pd.DataFrame({"ds": times, "y": y * rng.lognormal(0, 0.05, points)})
    return lambda: PanelForecaster(horizon=288, season=288, progress=False).fit(frame).predict()


def table(rows: int) -> Job:
    rng = np.random.default_rng(0)
    X, shop = pd.DataFrame(rng.normal(size=(rows, 7))).add_prefix("x"), rng.integers(500, size=rows)
    logs = 0.5 * X["x0"] + 0.3 * np.sin(X["x1"] * X["x2"]) + rng.normal(0, 0.5, 500)[shop]
    X, y = X.assign(shop=pd.Categorical(shop)), np.exp(logs + rng.normal(0, 0.2, rows))
    return lambda: SMAPERegressorCV(cv=2, n_jobs=1, progress=False).fit(X, y)


def measure(make: Callable[[int], Job], size: int) -> tuple[float, float]:
    job, start = make(size), time.process_time()
    with threadpool_limits(1):
        job()
    return round(time.process_time() - start, 1), round(peak_bytes() / 1e9, 2)


SIZES = {
    monthly_series: (10_000, 100_000),
    five_minute_readings: (20_000,),
    table: (10_000, 100_000),
}

if __name__ == "__main__":
    print("job,size,seconds,peak_gb")
    for make, sizes in SIZES.items():
        for size in sizes:
            print(make.__name__, size, *in_new_process(measure, make, size), sep=",", flush=True)
