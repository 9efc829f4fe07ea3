"""Steady series to put effects on, and ways to see what was learned of those."""

import numpy as np
import pandas as pd
from helpers import long_frame, quick_forecaster, read

from smapeboost._forecasting.effects.backfitting import Effects
from smapeboost._forecasting.effects.causes import Causes
from smapeboost._forecasting.effects.scaling import scaling_of
from smapeboost._forecasting.features.table import FeatureSet

DAYS = pd.date_range("2021-01-01", periods=200)


def noise(count=4, length=200, seed=0):
    return 100 * np.random.default_rng(seed).lognormal(0, 0.05, (count, length))


def fitted(frame, horizon=7, **settings):
    times = np.unique(frame["ds"])
    past, future = frame[frame["ds"] < times[-horizon]], frame[frame["ds"] >= times[-horizon]]
    return quick_forecaster(horizon=horizon, max_rows=1500, **settings).fit(past), future


def assert_close(frame, rtol=0.2, atol=0.0, **settings):
    model, future = fitted(frame, **settings)
    forecast = model.predict(future=future)["forecast"]
    np.testing.assert_allclose(forecast, future["y"], rtol=rtol, atol=atol)


def true_and_estimated(series, factors, column):
    """Return each row's factor over its series' first, in truth and as the effects have it."""
    frame = long_frame(series * factors).assign(x=np.ravel(column))
    history = read(frame, future_cols=["x"])[1]
    causes = Causes.learn(history, FeatureSet(1, 72, future_cols={"x": 0}), {})
    found = scaling_of(history, Effects.learn(history, causes)).factor.reshape(series.shape)
    return factors / factors[:, :1], found / found[:, :1]
