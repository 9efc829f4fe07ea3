"""The promise: a group of any size ratio is learned, and outliers are still ignored."""

import numpy as np
import pandas as pd
import pytest
from helpers import MAE, TO_LABELS, TO_LEVELS, each_booster, each_target, regressor
from hypothesis import example, given, settings
from hypothesis import strategies as st

from smapeboost import SMAPEObjective, SMAPERegressor, smape
from smapeboost._loss import start

ROWS = 1500


def grouped_data(ratio, group_rows, seed, rows=ROWS):
    rng = np.random.default_rng(seed)
    is_in_group = rng.permutation(rows) < group_rows
    X = np.c_[rng.normal(size=(rows, 2)), is_in_group]
    return X, 20 * ratio**is_in_group * np.exp(0.3 * X[:, 0] + 0.1 * rng.normal(size=rows))


def fit_and_predict(booster, target, X, y, X_new):
    if target == "regressor":
        return SMAPERegressor(regressor(booster)).fit(X, y).predict(X_new)
    model = regressor(booster, objective=SMAPEObjective(target)).fit(X, TO_LABELS[target](y))
    return TO_LEVELS[target](model.predict(X_new).astype(float))


def require_learned(booster, target, decades, group_rows, seed=0, unit=1.0):
    """The median row's error is 7% from noise alone, and 21% under the group's best constant."""
    (X, y), (X_new, y_new) = (grouped_data(10.0**decades, group_rows, seed + k) for k in (0, 1))
    errors = np.abs(fit_and_predict(booster, target, X, unit * y, X_new) / (unit * y_new) - 1)
    assert np.median(errors[X_new[:, 2] == 1]) < 0.25
    assert np.median(errors[X_new[:, 2] == 0]) < 0.1


@each_booster
@pytest.mark.parametrize("target", [*TO_LABELS, "regressor"])
@settings(max_examples=10)
@given(st.floats(-6, 6), st.integers(50, ROWS // 2), st.integers(0, 99))
@example(decades=1, group_rows=30, seed=0)
@example(decades=6, group_rows=50, seed=0)
@example(decades=-4, group_rows=50, seed=0)
@example(decades=-2, group_rows=50, seed=0)
@example(decades=-4, group_rows=600, seed=0)
@example(decades=-4, group_rows=ROWS // 2, seed=0)
@example(decades=4, group_rows=ROWS // 2, seed=0)
def test_a_group_of_any_size_ratio_is_learned(booster, target, decades, group_rows, seed):
    require_learned(booster, target, decades, group_rows, seed)


@each_booster
@pytest.mark.parametrize("unit", [100, 1e6])
@pytest.mark.parametrize("decades", [-2, -4])
def test_log1p_learns_a_far_small_group_among_large_labels(booster, decades, unit):
    require_learned(booster, "log1p", decades, 50, unit=unit)


@each_booster
@each_target
@pytest.mark.parametrize(("ratio", "rows"), [(1e6, 30), (1e3, 200), (1e-3, 200)])
def test_far_rows_that_no_column_marks_are_outvoted(booster, target, ratio, rows):
    (X, y), (X_new, y_new) = grouped_data(ratio, rows, 0), grouped_data(1.0, 0, 1)
    forecasts = fit_and_predict(booster, target, X[:, :2], y, X_new[:, :2])
    assert np.median(np.abs(np.log(np.abs(forecasts) / y_new))) < 0.15  # noise alone gives 0.07


@each_booster
def test_a_far_small_category_is_learned_at_a_low_rate(booster):
    (X, y), (X_new, y_new) = (grouped_data(1e-4, 150, seed) for seed in (0, 1))
    X, X_new = (
        pd.DataFrame({"x": each[:, 0], "shop": pd.Categorical(each[:, 2].astype(int))})
        for each in (X, X_new)
    )
    settings = {"enable_categorical": True} if booster == "xgboost" else {}
    model = regressor(booster, objective=SMAPEObjective(), learning_rate=0.05, **settings)
    is_small = X_new.shop == 1
    forecasts = model.fit(X, y).predict(X_new)
    assert smape(y_new[is_small], forecasts[is_small]) < 15  # noise alone gives 8


@each_booster
@pytest.mark.parametrize("ratio", [0.01, 1e-4])
def test_a_rare_far_small_group_is_learned_from_sorted_rows(booster, ratio):
    X, y = grouped_data(ratio, 120, 0, rows=30_000)
    order = X[:, 2].argsort()
    X_new, y_new = grouped_data(ratio, 500, 1, rows=500)
    assert smape(y_new, fit_and_predict(booster, "level", X[order], y[order], X_new)) < 20


@each_booster
@pytest.mark.parametrize("unit", [1e-3, 1e6])
def test_two_far_small_groups_are_learned_from_the_middle_of_an_id(booster, unit):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(20, size=6000), rng.normal(size=6000)]
    y = np.select([X[:, 0] == 7, X[:, 0] == 12], [1e-4, 1e-2], 1.0)
    y *= unit * np.exp(0.3 * X[:, 1] + 0.1 * rng.normal(size=6000))
    errors = np.abs(fit_and_predict(booster, "level", X[:3000], y[:3000], X[3000:]) / y[3000:] - 1)
    assert pd.Series(errors).groupby(X[3000:, 0]).median().max() < 0.25


@pytest.mark.parametrize("seed", range(6))
def test_two_halves_that_are_a_million_apart_are_both_learned(seed):
    require_learned("lightgbm", "level", -6, 680, 2 * seed)


@pytest.mark.parametrize("ids", [9, 17])
def test_a_far_small_id_is_parted_from_its_one_neighbour(ids):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(ids, size=6000), rng.normal(size=6000)]
    y = 1e-4 ** (X[:, 0] == 1) * np.exp(0.3 * X[:, 1] + 0.1 * rng.normal(size=6000))
    errors = np.abs(
        fit_and_predict("lightgbm", "level", X[:3000], y[:3000], X[3000:]) / y[3000:] - 1
    )
    assert pd.Series(errors).groupby(X[3000:, 0]).median().max() < 0.25


@each_booster
@pytest.mark.parametrize("strays", [0.03, 0.1])
def test_a_far_small_group_is_learned_though_some_of_its_labels_are_large(booster, strays):
    (X, y), (X_new, y_new) = (grouped_data(1 / 300, 600, seed, rows=3000) for seed in (0, 1))
    y[(X[:, 2] == 1) & (np.random.default_rng(2).random(3000) < strays)] *= 300
    X, X_new = (np.c_[each, np.random.default_rng(3).normal(size=(3000, 3))] for each in (X, X_new))
    errors = np.abs(fit_and_predict(booster, "level", X, y, X_new) / y_new - 1)
    assert np.median(errors[X_new[:, 2] == 1]) < 0.25


def test_a_far_small_group_is_learned_among_unmarked_labels_of_a_middle_size():
    (X, y), (X_new, y_new) = (grouped_data(1e-3, 600, seed, rows=2000) for seed in (0, 1))
    y[np.random.default_rng(2).random(2000) < 0.03] = 0.6
    forecasts = fit_and_predict("lightgbm", "level", X, y, X_new)
    assert smape(y_new, forecasts) < 15  # noise alone gives 8


@each_booster
def test_a_tree_that_lacks_a_far_large_group_s_column_spares_the_other_rows(booster):
    (X, y), (X_new, y_new) = grouped_data(1e3, 150, 0), grouped_data(1.0, 0, 1)
    model = regressor(booster, objective=SMAPEObjective(), colsample_bytree=0.7).fit(X, y)
    assert smape(y_new, model.predict(X_new)) < 25  # the best constant scores 25


@each_booster
@pytest.mark.parametrize(
    ("settings", "limit"),
    [({"max_depth": 1, "n_estimators": 300}, 20), ({"monotone_constraints": (0, 0, -1)}, 10)],
    ids=["stumps", "monotone"],
)
def test_trees_that_are_not_free_still_learn_the_large_rows(booster, settings, limit):
    (X, y), (X_new, y_new) = grouped_data(0.01, 90, 0), grouped_data(1.0, 0, 1)
    model = regressor(booster, objective=SMAPEObjective(), **settings).fit(X, y)
    assert smape(y_new, model.predict(X_new)) < limit  # the best constant scores 25


@each_booster
def test_a_group_s_column_does_not_bar_the_others_under_interaction_constraints(booster):
    (X, y), (X_new, y_new) = grouped_data(0.01, 90, 0), grouped_data(1.0, 0, 1)
    apart = [[0, 1], [2]] if booster == "lightgbm" else "[[0, 1], [2]]"
    model = regressor(booster, objective=SMAPEObjective(), interaction_constraints=apart)
    assert smape(y_new, model.fit(X, y).predict(X_new)) < 15


@pytest.mark.parametrize(
    ("booster", "settings", "probes"),
    [
        ("lightgbm", {}, True),
        ("lightgbm", {"linear_trees": True}, False),
        ("lightgbm", {"use_quantized_grad": True}, False),
        ("lightgbm", {"colsample_bynode": 0.9}, False),
        ("xgboost", {}, True),
        ("xgboost", {"colsample_bylevel": 0.9}, False),
    ],
)
def test_only_free_trees_get_a_second_start(booster, settings, probes, monkeypatch):
    calls = []
    monkeypatch.setattr(start, "probe", lambda *given: calls.append(given))
    model = regressor(booster, objective=SMAPEObjective(), n_estimators=3, **settings)
    model.fit(*grouped_data(0.01, 90, 0))
    assert bool(calls) == probes


@pytest.mark.parametrize(("shops", "days"), [(70, 30), (99, 30), (64, 21)])
@pytest.mark.parametrize("shop", [1, 20, 41])
def test_one_far_small_shop_gets_its_second_start_in_rows_sorted_by_day(shops, days, shop):
    rng, is_small = np.random.default_rng(shop), np.arange(shops * days) % shops == shop
    X = np.c_[rng.normal(size=len(is_small)), is_small]
    y = 20 * 1e-4**is_small * rng.lognormal(0, 0.1, len(X))
    model = regressor("lightgbm", objective=SMAPEObjective(), n_estimators=3).fit(X, y)
    assert smape(y[is_small], model.predict(X[is_small])) < 30


def test_large_rows_are_learned_beside_a_far_small_group_of_heavy_weights():
    (X, y), (X_new, y_new) = grouped_data(1e-3, 75, 0), grouped_data(1.0, 0, 1)
    model = regressor("lightgbm", objective=SMAPEObjective())
    model.fit(X, y, sample_weight=1 + 99 * X[:, 2])
    assert smape(y_new, model.predict(X_new)) < 15


@each_booster
def test_zeros_do_not_hide_a_far_small_group_from_the_start(booster):
    (X, y), (X_new, y_new) = (grouped_data(1e-4, 150, seed) for seed in (0, 1))
    y[(X[:, 2] == 1) & (np.arange(ROWS) % 5 < 3)] = 0
    model = regressor(booster, objective=SMAPEObjective(), n_estimators=3).fit(X, y)
    errors = np.abs(model.predict(X_new) / y_new - 1)
    assert np.median(errors[X_new[:, 2] == 1]) < 0.3


@each_booster
def test_the_start_is_not_torn_by_tiny_labels_that_no_column_marks(booster):
    X, y = grouped_data(1e-3, 90, 0)
    model = regressor(booster, objective=SMAPEObjective(), n_estimators=3).fit(X[:, :2], y)
    assert model.predict(X[:, :2]).min() > 0.75 * np.quantile(y, 0.25)


@pytest.mark.parametrize("seed", range(6))
def test_outliers_that_a_tree_can_learn_by_heart_get_no_second_start(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(100, 12)), np.where(np.arange(100) < 12, 0.02, 20.0)
    model = regressor("xgboost", objective=SMAPEObjective(), n_estimators=3, max_depth=8)
    assert model.fit(X, y * rng.lognormal(0, 0.1, 100)).predict(X).min() > 1


def test_one_outlier_does_not_carry_off_its_leaf_where_the_noise_is_small():
    rng = np.random.default_rng(0)
    X, logs = rng.normal(size=(2000, 3)), rng.normal(0, 0.01, 2000)
    logs[0] = 4
    model = regressor("lightgbm", objective=SMAPEObjective("log"), n_estimators=3).fit(X, logs)
    assert np.abs(model.predict(X)).max() < 0.01


def test_tiny_labels_that_a_column_makes_likely_are_reached():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 6))
    y = 20 * np.exp(0.4 * X[:, 0] + 0.2 * X[:, 1] + 0.1 * rng.normal(size=6000))
    y[rng.random(6000) < 1 / (1 + np.exp(3 - 4 * X[:, 2]))] = 0.01
    forecasts = fit_and_predict("lightgbm", "level", X[:3000], y[:3000], X[3000:])
    assert smape(y[3000:], forecasts) < 54  # MAE scores 46, and a constant 78


def test_categories_of_very_different_sizes_keep_up_with_mae():
    rng = np.random.default_rng(3)
    X = pd.DataFrame({"x": rng.normal(size=6000), "shop": rng.integers(10, size=6000)})
    y = np.exp(5 + 2 * rng.normal(size=10)[X.shop] + 0.3 * X.x + 0.1 * rng.normal(size=6000))
    X = X.astype({"shop": "category"})
    ours, mae = (
        smape(
            y[3000:],
            regressor("lightgbm", objective=loss).fit(X[:3000], y[:3000]).predict(X[3000:]),
        )
        for loss in (SMAPEObjective(), MAE["lightgbm"])
    )
    assert ours < 1.1 * mae
