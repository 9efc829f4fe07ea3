"""Labels and predictions in different spaces are refused, and the fix in the message works."""

import lightgbm
import numpy as np
import pytest
import xgboost
from helpers import MAE, each_booster, positive_data, regressor
from sklearn.compose import TransformedTargetRegressor

from smapeboost import LightGBMMetric, SMAPEObjective, XGBoostMetric, smape
from smapeboost._loss.spaces import find_mismatch

X, Y = positive_data()
X_TEST, Y_TEST = positive_data(500, seed=1)
EARLIER = {"lightgbm": "init_model", "xgboost": "xgb_model"}


@pytest.mark.parametrize("scale", [0.1, 1, 500])
@pytest.mark.parametrize("loss", ["tweedie", "poisson", "gamma"])
def test_lightgbm_continues_a_log_link_on_logs_alone(loss, scale):
    old = regressor("lightgbm", objective=loss, n_estimators=20).fit(X, scale * Y)
    with pytest.raises(ValueError, match=r"predictions are logs.*target='log'"):
        regressor("lightgbm", objective=SMAPEObjective()).fit(X, scale * Y, init_model=old)
    new = regressor("lightgbm", objective=SMAPEObjective("log"), n_estimators=30)
    new.fit(X, np.log(scale * Y), init_model=old)
    assert smape(scale * Y_TEST, np.exp(new.predict(X_TEST))) < 10


@pytest.mark.parametrize("is_file", [False, True])
def test_xgboost_builds_on_a_log_link_through_base_margin(is_file, tmp_path):
    old = regressor("xgboost", objective="reg:tweedie", n_estimators=9).fit(X, 500 * Y)
    old.save_model(path := str(tmp_path / "old.ubj"))
    new = regressor("xgboost", objective=SMAPEObjective("log"), n_estimators=20)
    with pytest.raises(ValueError, match=r"xgb_model.*base_margin"):
        new.fit(X, np.log(500 * Y), xgb_model=path if is_file else old)
    new.fit(X, np.log(500 * Y), base_margin=old.predict(X, output_margin=True))
    logs = new.predict(X_TEST, base_margin=old.predict(X_TEST, output_margin=True))
    assert smape(500 * Y_TEST, np.exp(logs)) < 11


@each_booster
@pytest.mark.parametrize("trees", [1, 4, 30])
@pytest.mark.parametrize("scale", [1, 3, 500])
def test_an_mae_model_is_continued_however_short(booster, trees, scale):
    old = regressor(booster, objective=MAE[booster], n_estimators=trees).fit(X, scale * Y)
    new = regressor(booster, objective=SMAPEObjective(), n_estimators=40)
    new.fit(X, scale * Y, **{EARLIER[booster]: old})
    assert smape(scale * Y_TEST, new.predict(X_TEST)) < 11.5


@each_booster
def test_a_model_of_levels_is_not_continued_on_logs(booster):
    old = regressor(booster, n_estimators=20).fit(X, 500 * Y)
    with pytest.raises(ValueError, match="the labels are logs"):
        regressor(booster, objective=SMAPEObjective("log")).fit(
            X, np.log(500 * Y), **{EARLIER[booster]: old}
        )


def test_xgboosts_native_api_is_told_how_to_continue_an_mae_model():
    data = xgboost.DMatrix(X, Y)
    old = xgboost.train({"objective": "reg:absoluteerror"}, data, 3)
    params = {}
    if tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 4):  # MAE refits the leaves
        with pytest.raises(ValueError, match=r"xgb_model has.*'reg:squarederror' in params"):
            xgboost.train({}, data, 20, obj=SMAPEObjective(), xgb_model=old)
        params = {"objective": "reg:squarederror"}
    new = xgboost.train(params, data, 20, obj=SMAPEObjective(), xgb_model=old)
    assert smape(Y_TEST, new.inplace_predict(X_TEST)) < 11


@each_booster
@pytest.mark.parametrize("scale", [1, 500])
@pytest.mark.parametrize(("target", "back"), [("log", np.exp), ("log1p", np.expm1)])
def test_an_eval_set_that_was_left_unlogged(booster, scale, target, back):
    options = {"eval_set": [(X_TEST, scale * Y_TEST)]}
    model = regressor(booster, objective=SMAPEObjective(target), n_estimators=10)
    if booster == "lightgbm":
        options["eval_metric"] = LightGBMMetric(target)
    else:
        model.set_params(eval_metric=XGBoostMetric(target))
    wrapped = TransformedTargetRegressor(model, func=getattr(np, target), inverse_func=back)
    with pytest.raises(ValueError, match="Transform its labels"):
        wrapped.fit(X, scale * Y, **options)


@pytest.mark.parametrize("scale", [0.5, 3, 5, 100])
@pytest.mark.parametrize("spread", [0.1, 1])
def test_a_model_that_climbs_from_zero_is_not_taken_for_one_of_logs(scale, spread):
    def squared_error(p, data):
        return p - data.get_label(), np.ones(len(p))

    data = lightgbm.Dataset(X, scale * Y**spread)
    params = {"objective": squared_error, "learning_rate": 0.02, "verbose": -1}
    model = lightgbm.train(params, data, 60, [data], feval=LightGBMMetric())
    assert model.best_score["training"]["smape"] < 50


def test_predictions_that_explain_nothing_are_no_mismatch():
    assert find_mismatch(Y, np.log(Y[::-1])) is None
    assert find_mismatch(np.ones(9), np.arange(9.0)) is None
