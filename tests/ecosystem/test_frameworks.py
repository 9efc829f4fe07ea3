"""Other packages, for real. SHAP and an Optuna study are tested by their examples in the docs."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from helpers import each_booster, positive_data, regressor
from mlforecast import MLForecast
from optuna_integration import LightGBMTuner
from skforecast.direct import ForecasterDirect
from skforecast.recursive import ForecasterRecursive, ForecasterRecursiveMultiSeries
from utilsforecast.losses import smape as peer_smape

from smapeboost import LightGBMMetric, RatioTargetRegressor, SMAPEObjective, SMAPERegressor, smape

DAYS = pd.date_range("2023-01-02", periods=287)
WEEK = np.array([1.0, 1.2, 0.9, 1.1, 1.6, 2.0, 0.0])
NOISE = np.random.default_rng(0).lognormal(sigma=0.03, size=(len(DAYS), 3))
WIDE = pd.DataFrame(np.tile(WEEK, 41)[:, None] * [1, 50, 9000] * NOISE, DAYS, list("abc"))
TRAIN, TEST = WIDE[:-7], WIDE[-7:]


def wrap(booster, anchor, kind=SMAPERegressor):
    return kind(regressor(booster, n_estimators=40, learning_rate=0.2), anchor=anchor)


def long(wide):
    return wide.rename_axis("ds").reset_index().melt("ds", var_name="unique_id", value_name="y")


def test_smape_agrees_with_utilsforecast():
    frame = long(WIDE).assign(model=lambda frame: frame["y"].shift(7, fill_value=-1))[100:]
    peer = 200 * peer_smape(frame, ["model"])["model"].mean()
    assert smape(frame["y"], frame["model"], groups=frame["unique_id"]) == pytest.approx(peer)


@each_booster
@pytest.mark.parametrize("max_horizon", [None, 7], ids=["recursive", "direct"])
def test_mlforecast(booster, max_horizon):
    anchor = ["lag1", "lag2"]
    # A week back, since the recipe's forecast of a closed day is small but not zero.
    recipe = wrap(booster, ["lag7", "lag6"], RatioTargetRegressor)
    models = {"ours": wrap(booster, anchor), "recipe": recipe}
    forecaster = MLForecast(models, freq="D", lags=list(range(1, 8)))
    forecasts = forecaster.fit(long(TRAIN), max_horizon=max_horizon).predict(7)
    actual = long(TEST)["y"]
    assert smape(actual, forecasts["ours"]) < 8
    assert smape(actual[actual > 0], forecasts["recipe"][actual > 0]) < 12


@each_booster
@pytest.mark.parametrize("direct", [False, True])
def test_skforecast_on_one_series(booster, direct):
    model = wrap(booster, [0, 1])
    forecaster = (
        ForecasterDirect(model, steps=7, lags=7) if direct else ForecasterRecursive(model, lags=7)
    )
    forecaster.fit(TRAIN["c"])
    assert smape(TEST["c"], forecaster.predict(7)) < 8


@each_booster
@pytest.mark.parametrize("encoding", ["ordinal", "ordinal_category"])
def test_skforecast_fits_on_a_frame_and_predicts_from_an_array(booster, encoding):
    model = wrap(booster, ["lag_1", "lag_2"])
    forecaster = ForecasterRecursiveMultiSeries(model, lags=7, encoding=encoding)
    forecaster.fit(TRAIN + WIDE.mean(), suppress_warnings=True)
    forecasts = forecaster.predict(7).pivot(columns="level", values="pred")
    assert smape(TEST + WIDE.mean(), forecasts) < 8


def test_optunas_lightgbm_tuner_minimises_smape():
    (X, y), (X_valid, y_valid) = positive_data(400), positive_data(200, seed=1)
    params = {"objective": SMAPEObjective(), "metric": "smape", "verbose": -1, "num_threads": 1}
    tuner = LightGBMTuner(
        params,
        lightgbm.Dataset(X, 500 * y),
        num_boost_round=20,
        valid_sets=[lightgbm.Dataset(X_valid, 500 * y_valid)],
        feval=LightGBMMetric(),
        callbacks=[lightgbm.early_stopping(5, verbose=False)],
        show_progress_bar=False,
        optuna_seed=0,
    )
    tuner.run()
    assert tuner.best_score == min(trial.value for trial in tuner.study.trials) < 15
    forecasts = tuner.get_best_booster().predict(X_valid)
    assert tuner.best_score == pytest.approx(smape(500 * y_valid, forecasts), rel=1e-5)
