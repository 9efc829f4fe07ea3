"""The objective reaches a start value, and then keeps up with built-in MAE."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from helpers import MAE, TO_LABELS, TO_LEVELS, each_booster, each_target, regressor

from smapeboost import LightGBMMetric, SMAPEObjective, XGBoostMetric, smape

RNG = np.random.default_rng(7)
X = pd.DataFrame(RNG.normal(size=(4000, 3)), columns=list("abc"))
NOISE, SHOP = RNG.normal(size=4000), RNG.integers(8, size=4000)
KELVIN = (288 + 5 * X["a"] + NOISE).to_numpy()
SETTINGS = {
    "slow": {"learning_rate": 0.001},
    "penalised": {"reg_lambda": 100, "reg_alpha": 10, "min_child_weight": 50},
    "sampled": {"subsample": 0.5, "colsample_bytree": 0.4},
}


def ours(booster, /, target="level", **settings):
    return regressor(booster, objective=SMAPEObjective(target), **settings)


@each_booster
@each_target
@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
@pytest.mark.parametrize("y", [KELVIN, 1e-4 * KELVIN, 1e6 + KELVIN], ids=["288", "small", "offset"])
def test_three_rounds_reach_a_good_constant(booster, target, settings, y):
    model = ours(booster, target, n_estimators=3, **settings).fit(X, TO_LABELS[target](y))
    forecast = TO_LEVELS[target](model.predict(X).astype(float))
    assert smape(y, forecast) < 1.05 * smape(y, np.full(len(y), np.median(y))) + 1e-4


@each_booster
@pytest.mark.parametrize("value", [5.0, -1e7, 1e-6])
@pytest.mark.parametrize("penalty", [0, 10])
def test_a_constant_label(booster, value, penalty):
    model = ours(booster, n_estimators=3, reg_lambda=penalty).fit(X, np.full(len(X), value))
    np.testing.assert_allclose(model.predict(X), value, rtol=1e-4)


def test_categories_alone_can_carry_the_start():
    shops = pd.DataFrame({"shop": pd.Categorical(SHOP)})
    forecast = ours("lightgbm", n_estimators=3).fit(shops, 1e6 + KELVIN).predict(shops)
    np.testing.assert_allclose(forecast, 1e6 + 288, atol=3)


@each_booster
@pytest.mark.parametrize(
    ("y", "settings"),
    [
        (KELVIN, {"reg_lambda": 1}),
        (KELVIN, {"learning_rate": 0.01}),
        (50 * np.exp(0.5 * X["a"] + 0.1 * NOISE) * 100.0 ** (SHOP == 0), {}),
        (10 * np.exp(0.3 * X["a"] + 0.1 * NOISE) * 1000.0 ** (X["c"] > 1.6), {}),
        (1e-3 * np.exp(X["a"] + 0.1 * NOISE), {"reg_alpha": 1}),
    ],
    ids=["penalty", "slow", "outliers", "rare large group", "tiny with l1"],
)
def test_keeps_up_with_mae(booster, y, settings):
    models = (regressor(booster, objective=o, **settings) for o in (SMAPEObjective(), MAE[booster]))
    score, rival = (smape(y[2500:], m.fit(X[:2500], y[:2500]).predict(X[2500:])) for m in models)
    assert score < 1.08 * rival


@each_booster
@pytest.mark.parametrize("shift", [0, 200])
def test_a_given_start_is_kept_where_it_is_good_and_mended_where_not(booster, shift):
    start = KELVIN - NOISE - shift
    if booster == "lightgbm":
        forecast = start + ours(booster, n_estimators=2).fit(X, KELVIN, init_score=start).predict(X)
    else:
        model = ours(booster, n_estimators=2).fit(X, KELVIN, base_margin=start)
        forecast = model.predict(X, base_margin=start)
    assert smape(KELVIN, forecast) < 1.05 * smape(KELVIN, KELVIN - NOISE)


@each_booster
def test_each_fold_finds_its_own_start(booster):
    if booster == "lightgbm":
        params = {"objective": SMAPEObjective(), "eta": 0.01, "verbose": -1}
        folds = lightgbm.cv(
            params, lightgbm.Dataset(X, KELVIN), 3, stratified=False, feval=LightGBMMetric()
        )
        curve = folds["valid smape-mean"]
    else:
        options = {"obj": SMAPEObjective(), "custom_metric": XGBoostMetric()}
        curve = xgboost.cv({"eta": 0.01}, xgboost.DMatrix(X, KELVIN), 3, **options)[
            "test-smape-mean"
        ]
    assert max(curve) < 1.5


@pytest.mark.parametrize(
    ("booster", "settings"),
    [
        ("lightgbm", {"boosting_type": "dart"}),
        ("lightgbm", {"boosting_type": "dart", "xgboost_dart_mode": True}),
        ("xgboost", {"booster": "dart", "rate_drop": 0.1, "n_estimators": 50}),
    ],
)
def test_dart_makes_up_for_a_dropped_start(booster, settings):
    forecast = ours(booster, **settings).fit(X[:1500], KELVIN[:1500]).predict(X[1500:])
    assert smape(KELVIN[1500:], forecast) < 0.7  # a constant scores 1.4


@each_booster
def test_a_limit_on_leaves_is_named_where_it_stalls_the_fit(booster):
    with pytest.raises(ValueError, match="max_delta_step=1 "):
        ours(booster, max_delta_step=1).fit(X, KELVIN)
    model = ours(booster, "log", max_delta_step=1, learning_rate=0.3).fit(X, np.log(KELVIN / 100))
    assert smape(KELVIN, 100 * np.exp(model.predict(X))) < 0.4


def test_a_booster_that_cannot_move_is_an_error():
    with pytest.raises(ValueError, match="min_child_samples"):
        ours("lightgbm", min_child_samples=3000, feature_pre_filter=False).fit(X, KELVIN)
    with pytest.raises(ValueError, match="learning_rate is 0"):
        ours("xgboost", learning_rate=0).fit(X, KELVIN)


def test_large_ratios_count_under_a_large_min_child_weight():
    growth = np.exp(0.1 * X["a"] + 0.05 * NOISE) * 30.0 ** (X["c"] > 1.5)
    model = ours("xgboost", "ratio", min_child_weight=100, learning_rate=0.1).fit(X, growth - 1)
    assert smape(growth, 1 + model.predict(X)) < 7
