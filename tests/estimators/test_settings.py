"""The user's booster means inside our regressors what it means anywhere else."""

from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from helpers import anchored_data, each_booster, positive_data, regressor

from smapeboost import RatioTargetRegressor, SMAPERegressor, smape

X, Y = anchored_data(900)
WITH_ZEROS = Y * (X["c"] + np.random.default_rng(0).normal(size=900) > -1)


def forecast(booster, **settings):
    estimator = regressor(booster, **{"n_estimators": 8} | settings)
    return SMAPERegressor(estimator, anchor=0, decide=False).fit(X, WITH_ZEROS).predict(X)


@pytest.mark.parametrize(
    ("booster", "name", "alias", "value"),
    [
        ("lightgbm", "reg_lambda", "l2_regularization", 500),
        ("lightgbm", "reg_lambda", "lambda_l2", 500),
        ("lightgbm", "max_delta_step", "max_leaf_output", 0.1),
        ("lightgbm", "learning_rate", "eta", 0.5),
        ("lightgbm", "num_leaves", "max_leaves", 3),
        ("lightgbm", "n_estimators", "num_trees", 3),
        ("xgboost", "reg_lambda", "lambda", 500),
        ("xgboost", "learning_rate", "eta", 0.05),
    ],
)
def test_aliases_mean_the_same(booster, name, alias, value):
    expected = forecast(booster, **{name: value})
    np.testing.assert_array_equal(forecast(booster, **{alias: value}), expected)
    assert not np.allclose(forecast(booster), expected)


@pytest.mark.parametrize(
    "setting",
    [
        {"unbalance": True},
        {"unbalanced_sets": "true"},
        {"pos_bagging": 0.2},
        {"loss": "l1"},
        {"metric_types": ["l1"]},
        {"boost": "RF"},
        {"boosting_type": "DART"},
        {"n_iter_no_change": 4},
    ],
)
def test_conflicts_are_found_under_any_spelling(setting):
    model = SMAPERegressor(regressor("lightgbm", **setting), early_stopping_rounds=2)
    with pytest.raises(ValueError, match="Remove that setting"):
        model.fit(X, Y, eval_set=[(X, Y)])


def test_settings_at_their_neutral_value_are_no_conflict():
    neutral = {"scale_pos_weight": 1.0, "is_unbalance": "false", "metric": "none"}
    np.testing.assert_array_equal(forecast("lightgbm", **neutral), forecast("lightgbm"))


@pytest.mark.parametrize(
    ("own", "expected"), [({}, (20, 5)), ({"lambda": 50, "max_tree_output": 1}, (50, 1))]
)
def test_the_classifiers_leaves_are_limited(own, expected):
    model = SMAPERegressor(regressor("lightgbm", n_estimators=2, num_thread=3, **own))
    text = model.fit(X, Y * (X["c"] > 0)).boosters_["sign"].model_to_string()
    assert f"[lambda_l2: {expected[0]}]" in text
    assert f"[max_delta_step: {expected[1]}]" in text
    assert "[num_threads: 3]" in text


@each_booster
def test_a_rare_sign_takes_no_huge_step(booster):
    y = Y * (X["c"] < 2.0)
    loose = {"reg_lambda": 0, "min_child_weight": 0, "learning_rate": 1, "n_estimators": 1}
    model = SMAPERegressor(regressor(booster, **loose), decide=False).fit(X, y)
    sign, matrix = model.boosters_["sign"], model.booster_input(X)
    chance = getattr(sign, "inplace_predict", sign.predict)(matrix).astype(float)
    assert 0.05 < chance.min() < 0.9


def huber(y_true, y_pred, delta=0.3):
    return np.clip(y_pred - y_true, -delta, delta), np.ones_like(y_true)


@pytest.mark.parametrize(
    ("booster", "objective"),
    [
        ("xgboost", huber),
        ("xgboost", partial(huber, delta=0.1)),
        ("xgboost", lambda y, p, *, sample_weight=None: huber(y, p)),
        ("lightgbm", lambda y, p, weight, group: huber(y, p)),
        ("lightgbm", lambda y, p: huber(y, p)),
    ],
)
def test_an_own_objective_is_called_as_the_stock_wrapper_calls_it(booster, objective):
    estimator = regressor(booster, objective=objective, n_estimators=8)
    ours = RatioTargetRegressor(estimator, anchor=0).fit(X, Y).predict(X)
    stock = estimator.fit(X, Y / X["last"] - 1).predict(X).astype(float)
    np.testing.assert_allclose(ours, X["last"] * (1 + stock))


def test_weights_never_land_in_another_parameter():
    with pytest.raises(ValueError, match="objective takes none"):
        RatioTargetRegressor(regressor("xgboost", objective=huber), anchor=0).fit(X, Y, Y)


@pytest.mark.parametrize("kind", [SMAPERegressor, RatioTargetRegressor])
@pytest.mark.parametrize("missing", [999.0, 0])
def test_xgboosts_missing_reaches_the_anchor_but_not_our_codes(kind, missing):
    frame = X.assign(shop=np.where(X["b"] > 0, "a", "b"))
    marked, blank = (frame.assign(last=X["last"].mask(X["c"] > 1, v)) for v in (missing, np.nan))
    expected = kind(regressor("xgboost", n_estimators=8), anchor=0).fit(blank, Y).predict(blank)
    model = kind(regressor("xgboost", n_estimators=8, missing=missing), anchor=0).fit(marked, Y)
    np.testing.assert_array_equal(model.predict(marked), expected)


def test_xgboost_constraints_by_a_name_that_it_would_reject():
    frame = X.rename(columns={"a": "unit <price>"})
    rules = {"monotone_constraints": {"unit <price>": -1}, "interaction_constraints": [["b", "c"]]}
    model = SMAPERegressor(regressor("xgboost", n_estimators=8, **rules), anchor=0).fit(frame, Y)
    line = pd.DataFrame(dict.fromkeys(frame, 1.0) | {"unit <price>": np.linspace(-2, 2, 50)})
    assert np.diff(model.predict(line)).max() <= 0


def test_columns_declared_as_categories_to_the_booster():
    frame = X.assign(c=np.arange(900) % 9, text="a")
    types = {"feature_types": ["q", "q", "q", "c", "q"], "enable_categorical": True}
    model = SMAPERegressor(regressor("xgboost", n_estimators=1, **types)).fit(frame, Y)
    assert model.boosters_["positive"].feature_types == ["q", "q", "q", "c", "c"]
    model = SMAPERegressor(regressor("lightgbm", n_estimators=1, cat_feature="name:c")).fit(
        frame, Y
    )
    assert "values" in (infos := model.boosters_["positive"].dump_model()["feature_infos"])["c"]
    assert len(infos["c"]["values"]) >= 9


def test_other_xgboost_modes():
    quantile = regressor(
        "xgboost", objective="reg:quantileerror", quantile_alpha=0.5, n_estimators=9, verbosity=0
    )
    before = xgboost.get_config()
    model = RatioTargetRegressor(quantile, anchor=0).fit(X, Y, eval_set=[(X, Y)])
    assert model.evals_result_["ratio"][0][-1] == pytest.approx(smape(Y, model.predict(X)))
    assert xgboost.get_config() == before
    linear = RatioTargetRegressor(regressor("xgboost", booster="gblinear"), anchor=0).fit(X, Y)
    assert X.columns[linear.feature_importances_.argmax()] == "a"
    assert smape(Y, linear.predict(X)) < 45


def test_a_refit_gives_as_many_trees_though_rounds_found_no_split():
    estimator = regressor("lightgbm", n_estimators=60, min_split_gain=1, colsample_bytree=0.3)
    model = RatioTargetRegressor(estimator, anchor=0).fit(X, Y)
    rounds, expected = dict(model.rounds_), model.predict(X)
    assert rounds["ratio"] < 50
    np.testing.assert_array_equal(model.fit(X, Y, rounds=rounds).predict(X), expected)


def test_a_least_leaf_weight_meant_in_rows_still_lets_the_classifier_split():
    y = Y * (X["c"] < 1.3)
    model = SMAPERegressor(regressor("xgboost", n_estimators=20, min_child_weight=len(X) // 12))
    assert np.mean((model.fit(X, y).predict(X) == 0) == (y == 0)) > 0.97


def test_a_depth_limit_holds_without_a_warning_about_num_leaves(capsys):
    X, y = anchored_data()
    model = SMAPERegressor(lightgbm.LGBMRegressor(max_depth=3, n_estimators=3, n_jobs=1)).fit(X, y)
    assert model.boosters_["positive"].trees_to_dataframe()["node_depth"].max() == 4
    assert "num_leaves" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("learning_rate", "eta"),
        ("reg_lambda", "lambda"),
        ("reg_alpha", "alpha"),
        ("gamma", "min_split_loss"),
        ("random_state", "seed"),
    ],
)
def test_of_two_spellings_the_one_that_xgboost_takes_is_taken(first, second):
    def follows_second(wrap):
        boosters = (
            regressor("xgboost", n_estimators=3, subsample=0.5, **{first: 1, second: value})
            for value in (1, 2)
        )
        return not np.array_equal(*(wrap(each).fit(X, y).predict(X) for each in boosters))

    X, y = positive_data(300)
    assert follows_second(SMAPERegressor) == follows_second(lambda booster: booster)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("init_model", ": .*SMAPEObjective"),
        ("categorical_feature", ": .*'category'"),
        ("typo", "$"),
    ],
)
def test_an_argument_of_the_boosters_own_fit_is_told_what_to_do(name, advice):
    with pytest.raises(
        TypeError, match=rf"^SMAPERegressor.fit.. takes no argument '{name}'{advice}"
    ):
        SMAPERegressor().fit(*positive_data(50), **{name: None})
