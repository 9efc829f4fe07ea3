"""Data and boosters that many tests share."""

import os
import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

from smapeboost import PanelForecaster, SMAPERegressor
from smapeboost._panel.reading import Reader
from smapeboost._panel.table import Schema

each_booster = pytest.mark.parametrize("booster", ["lightgbm", "xgboost"])
each_target = pytest.mark.parametrize("target", ["level", "ratio", "log", "log1p"])

TO_LABELS = {"level": lambda y: y, "ratio": lambda y: y - 1, "log": np.log, "log1p": np.log1p}
TO_LEVELS = {"level": lambda p: p, "ratio": lambda p: p + 1, "log": np.exp, "log1p": np.expm1}
MAE = {"lightgbm": "l1", "xgboost": "reg:absoluteerror"}


def regressor(booster, /, **settings):
    if booster == "lightgbm":
        return lightgbm.LGBMRegressor(n_jobs=1, verbose=-1, **settings)
    return xgboost.XGBRegressor(n_jobs=1, **settings)


def positive_data(rows=1500, noise=0.1, seed=0):
    """Return X and a y near 1. The best SMAPE is about 80 times `noise`; a constant's is 50."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    return X, np.exp(0.6 * X[:, 0] + 0.4 * np.sin(2 * X[:, 1]) + noise * rng.normal(size=rows))


def run_python(code, cwd=None, **environment):
    """Run code in a fresh interpreter and return what it prints."""
    result = subprocess.run(
        [sys.executable, "-c", code],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def anchored_data(rows=1500, seed=0):
    """Return a frame whose "last" spans decades, and y = last * f(a, b) * noise; "c" is unused."""
    X, growth = positive_data(rows, seed=seed)
    last = 100 * np.exp(1.5 * X[:, 3])
    return pd.DataFrame({"last": last, "a": X[:, 0], "b": X[:, 1], "c": X[:, 2]}), last * growth


def quick_forecaster(booster="lightgbm", trees=5, **settings):
    estimator = regressor(booster, n_estimators=trees, learning_rate=0.2, max_depth=4)
    return PanelForecaster(SMAPERegressor(estimator), progress=False, **settings)


def long_frame(series, times=None, **columns):
    """Return a frame of series with ids from 0, at `times` or else at whole numbers from 0."""
    parts = (
        pd.DataFrame(
            {"unique_id": n, "ds": range(len(y)) if times is None else times, "y": y} | columns
        )
        for n, y in enumerate(series)
    )
    return pd.concat(parts, ignore_index=True)


def read(frame, **columns):
    """Return the reader that a frame teaches, and the frame's history."""
    reader, panel = Reader(Schema("unique_id", "ds", "y", **columns), "missing").learn(frame)
    return reader, panel.history


def seasonal_panel(series=12, length=48, season=4, seed=0):
    """Return series of very different sizes, with a season, a trend and 3% noise."""
    rng = np.random.default_rng(seed)
    time = np.arange(length)
    waves = 1 + 0.4 * np.sin(2 * np.pi * (time / season + rng.random((series, 1))))
    y = rng.lognormal(3, 3, (series, 1)) * waves * 1.01**time * rng.lognormal(0, 0.03, waves.shape)
    ids = np.arange(series).repeat(length)
    return pd.DataFrame({"unique_id": ids, "ds": np.tile(time, series), "y": y.ravel()})
