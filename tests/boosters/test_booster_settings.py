"""The objective under the boosters' other modes, and the quirks of theirs that we rely on."""

from concurrent.futures import ThreadPoolExecutor

import joblib
import lightgbm
import numpy as np
import pytest
import xgboost
from helpers import TO_LABELS, TO_LEVELS, each_booster, each_target, positive_data, regressor
from sklearn.base import clone

from smapeboost import LightGBMMetric, SMAPEObjective, SMAPERegressor, smape

X, Y = positive_data()
X_TEST, Y_TEST = positive_data(seed=1)
DART = {"boosting_type": "dart", "learning_rate": 0.5, "drop_rate": 0.02}
MODES = {
    "lightgbm dart": DART,
    "lightgbm goss": {"data_sample_strategy": "goss"},
    "lightgbm bagging": {"subsample": 0.6, "subsample_freq": 1, "colsample_bytree": 0.8},
    "xgboost dart": {"booster": "dart", "rate_drop": 0.02, "n_estimators": 40},
    "xgboost bagging": {"subsample": 0.6, "colsample_bytree": 0.8, "learning_rate": 0.1},
    "xgboost approx": {"tree_method": "approx", "n_estimators": 40},
    "xgboost exact": {"tree_method": "exact", "n_estimators": 40},
}


@each_target
@pytest.mark.parametrize("mode", MODES)
def test_the_objective_learns_in_other_modes(mode, target):
    model = regressor(mode.split()[0], objective=SMAPEObjective(target), **MODES[mode])
    predictions = model.fit(X, TO_LABELS[target](Y)).predict(X_TEST)
    assert smape(Y_TEST, TO_LEVELS[target](predictions)) < 13


@pytest.mark.parametrize("mode", MODES)
def test_the_regressor_learns_in_other_modes_with_the_training_set_watched(mode):
    y, y_test = Y * (X[:, 2] > 0), Y_TEST * (X_TEST[:, 2] > 0)
    model = SMAPERegressor(regressor(mode.split()[0], **MODES[mode]))
    assert smape(y_test, model.fit(X, y, eval_set=[(X, y)]).predict(X_TEST)) < 9


def test_lightgbm_dart_refuses_the_metric_on_its_training_set_alone():
    model = regressor("lightgbm", objective=SMAPEObjective(), **DART)
    with pytest.raises(ValueError, match="corrupts"):
        model.fit(X, Y, eval_set=[(X, Y)], eval_metric=LightGBMMetric())
    model.fit(X, Y, eval_set=[(X_TEST, Y_TEST)], eval_metric=LightGBMMetric())
    assert smape(Y_TEST, model.predict(X_TEST)) < 13


@each_booster
def test_monotone_constraints(booster):
    model = regressor(booster, objective=SMAPEObjective(), monotone_constraints=(1, 0, 0, 0))
    line = np.c_[np.linspace(-3, 3, 200), np.zeros((200, 3))]
    assert np.diff(model.fit(X, 500 * Y).predict(line)).min() >= 0
    assert smape(500 * Y_TEST, model.predict(X_TEST)) < 13


@pytest.mark.parametrize("pause", [0, 9], ids=["warm-up", "later"])
def test_a_learning_rate_schedule_may_touch_zero(pause):
    schedule = xgboost.callback.LearningRateScheduler(lambda number: 0.3 * (number % 10 != pause))
    model = regressor("xgboost", objective=SMAPEObjective(), n_estimators=40, callbacks=[schedule])
    assert smape(500 * Y_TEST, model.fit(X, 500 * Y).predict(X_TEST)) < 11


def test_quantile_dmatrix():
    model = xgboost.train({}, xgboost.QuantileDMatrix(X, 500 * Y), 50, obj=SMAPEObjective())
    assert smape(500 * Y_TEST, model.inplace_predict(X_TEST)) < 11


@each_booster
def test_continued_training_is_as_good_as_one_long_run(booster):
    half, whole = (regressor(booster, objective=SMAPEObjective(), n_estimators=n) for n in (8, 16))
    start = {"init_model" if booster == "lightgbm" else "xgb_model": clone(half).fit(X, 500 * Y)}
    continued = smape(500 * Y_TEST, half.fit(X, 500 * Y, **start).predict(X_TEST))
    assert continued < 1.03 * smape(500 * Y_TEST, whole.fit(X, 500 * Y).predict(X_TEST))


def test_xgboosts_dart_refills_the_start_of_a_forest():
    forest = {"booster": "dart", "rate_drop": 0.1, "num_parallel_tree": 4, "max_depth": 3}
    model = regressor("xgboost", objective=SMAPEObjective(), n_estimators=30, **forest)
    assert smape(2000 * Y_TEST**0.2, model.fit(X, 2000 * Y**0.2).predict(X_TEST)) < 6


@pytest.mark.parametrize("name", ["a\\b", "tree_sizes=", "é"])
def test_lightgbm_takes_any_column_name_that_its_own_losses_do(name):
    data = lightgbm.Dataset(X, 500 * Y, feature_name=[name, "b", "c", "d"])
    model = lightgbm.train({"objective": SMAPEObjective(), "verbose": -1}, data, 40)
    assert smape(500 * Y_TEST, model.predict(X_TEST)) < 11


@each_booster
def test_concurrent_fits_in_threads_and_joblib_workers_share_one_objective(booster):
    objective = SMAPEObjective()
    models = [regressor(booster, objective=objective, n_estimators=20) for _ in range(3)]
    jobs = list(zip(models, [Y, -1e3 * Y, 1e7 * Y], strict=True))
    expected = [model.fit(X, y).predict(X_TEST) for model, y in jobs]
    with ThreadPoolExecutor(3) as pool:
        threaded = list(pool.map(lambda job: job[0].fit(X, job[1]), jobs))
    spawned = joblib.Parallel(2)(joblib.delayed(model.fit)(X, y) for model, y in jobs)
    for fitted in (threaded, spawned):
        np.testing.assert_array_equal([model.predict(X_TEST) for model in fitted], expected)


def test_lightgbm_needs_smaller_leaves_on_tiny_data():
    model = regressor("lightgbm", objective=SMAPEObjective())
    with pytest.raises(lightgbm.basic.LightGBMError, match="num_features"):
        model.fit(X[:25], Y[:25])
    model.set_params(min_child_samples=5).fit(X[:25], Y[:25])
    assert smape(Y[:25], model.predict(X[:25])) < 20


def test_lightgbm_turns_nan_labels_into_zero():
    data = lightgbm.Dataset(X, np.r_[np.nan, Y[1:]], params={"verbose": -1})
    assert data.construct().get_label()[0] == 0
