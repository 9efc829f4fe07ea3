"""Labels and predictions in different spaces are refused, and the fix in the message works."""

import lightgbm
import numpy as np
import pytest
import xgboost
from helpers import MAE, each_booster, positive_data, regressor
from sklearn.compose import TransformedTargetRegressor

from smapeboost import LightGBMMetric, SMAPEObjective, XGBoostMetric, smape

X, Y = positive_data()
X_TEST, Y_TEST = positive_data(500, seed=1)
EARLIER = {"lightgbm": "init_model", "xgboost": "xgb_model"}


@pytest.mark.parametrize("scale", [0.1, 1, 500])
@pytest.mark.parametrize("loss", ["tweedie", "poisson", "gamma"])
def test_lightgbm_continues_a_log_link_on_logs_alone(loss, scale):
    old = regressor("lightgbm", objective=loss, n_estimators=20).fit(X, scale * Y)
    with pytest.raises(ValueError, match=r"add up to logs.*target='log'"):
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


@pytest.mark.parametrize("is_file", [False, True])
def test_lightgbm_reads_the_link_of_a_saved_model_too(is_file, tmp_path):
    data = {"train_set": lightgbm.Dataset(X, Y, free_raw_data=False), "num_boost_round": 2}
    old = lightgbm.train({"objective": "poisson", "verbose": -1}, **data)
    old.save_model(path := tmp_path / "old.txt")
    earlier = path if is_file else lightgbm.Booster(model_file=path)
    with pytest.raises(ValueError, match="trained with 'poisson'"):
        lightgbm.train({"objective": SMAPEObjective(), "verbose": -1}, init_model=earlier, **data)


@each_booster
def test_a_model_of_logs_is_not_continued_on_levels(booster):
    old = regressor(booster, objective=SMAPEObjective("log"), n_estimators=20).fit(
        X, np.log(50 * Y)
    )
    with pytest.raises(ValueError, match="the predictions are logs"):
        regressor(booster, objective=SMAPEObjective()).fit(X, 55 * Y, **{EARLIER[booster]: old})


@each_booster
def test_a_model_is_continued_on_labels_that_have_drifted(booster):
    old, new = (
        regressor(booster, objective=SMAPEObjective("log"), n_estimators=n) for n in (60, 3)
    )
    new.fit(X, np.log(9 * Y), **{EARLIER[booster]: old.fit(X, np.log(Y))})
    assert smape(9 * Y_TEST, np.exp(new.predict(X_TEST))) < 12


@pytest.mark.parametrize("target", ["level", "log"])
def test_a_start_score_that_lacks_only_its_constant_is_no_mismatch(target):
    start, model = 0.2 * X[:, 0], regressor("lightgbm", objective=SMAPEObjective(target))
    model.fit(X, 1 + start + 0.05 * X[:, 3], init_score=start)
    assert np.abs(model.predict(X) - 1 - 0.05 * X[:, 3]).mean() < 0.01


@pytest.mark.parametrize("target", ["log", "log1p"])
def test_labels_too_large_to_be_logs(target):
    with pytest.raises(ValueError, match="needs logs"):
        regressor("lightgbm", objective=SMAPEObjective(target)).fit(X, 500 * Y)


@pytest.mark.parametrize("objective", [SMAPEObjective(epsilon=1e-3), "l1", "l2"])
@pytest.mark.parametrize("scale", [0.5, 1, 3, 36, 100])
@pytest.mark.parametrize(
    "y", [Y**2, Y * (X[:, 1] > 0), 3 * np.sign(X[:, 0]), 1.0 * (X[:, 0] > 0.3)]
)
def test_an_ordinary_fit_with_a_high_score_is_no_mismatch(objective, scale, y):
    model = regressor("lightgbm", objective=objective, n_estimators=12, metric="None")
    evaluated = [(X[:500], drift * scale * y[:500]) for drift in (1, 3)]
    model.fit(X[500:], scale * y[500:], eval_set=evaluated, eval_metric=LightGBMMetric())
    assert len(model.evals_result_["valid_1"]["smape"]) == 12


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
@pytest.mark.parametrize(("scale", "drift"), [(10, 1), (500, 1), (50, 1.5)])
@pytest.mark.parametrize(("target", "back"), [("log", np.exp), ("log1p", np.expm1)])
def test_an_eval_set_that_was_left_unlogged(booster, scale, drift, target, back):
    options = {"eval_set": [(X_TEST, drift * scale * Y_TEST)]}
    model = regressor(booster, objective=SMAPEObjective(target), n_estimators=10)
    if booster == "lightgbm":
        options["eval_metric"] = LightGBMMetric(target)
    else:
        model.set_params(eval_metric=XGBoostMetric(target))
    wrapped = TransformedTargetRegressor(model, func=getattr(np, target), inverse_func=back)
    with pytest.raises(ValueError, match="Transform its labels"):
        wrapped.fit(X, scale * Y, **options)


@pytest.mark.parametrize("scale", [0.5, 3, 5, 20, 100, 280])
@pytest.mark.parametrize("spread", [0.1, 1])
def test_a_model_that_climbs_from_zero_is_not_taken_for_one_of_logs(scale, spread):
    def squared_error(p, data):
        return p - data.get_label(), np.ones(len(p))

    data = lightgbm.Dataset(X, scale * Y**spread)
    params = {"objective": squared_error, "learning_rate": 0.02, "verbose": -1}
    model = lightgbm.train(params, data, 60, [data], feval=LightGBMMetric())
    assert model.best_score["training"]["smape"] < 50
