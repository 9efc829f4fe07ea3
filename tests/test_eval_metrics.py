import pickle

import lightgbm
import numpy as np
import pytest
import xgboost
from helpers import TO_LABELS, TO_LEVELS, each_booster, each_target, positive_data, regressor

from smapeboost import LightGBMMetric, SMAPEObjective, XGBoostMetric, smape, smoothed_smape

X, Y = positive_data(800, noise=0.5)
X_VALID, Y_VALID = positive_data(400, noise=0.5, seed=1)
WEIGHT = np.linspace(0.1, 3, len(Y_VALID))


def stop_early(booster, api, target, smoothing):
    """Return the validation curves, the best round's index and that round's predictions."""
    objective = SMAPEObjective(target)
    y, y_valid = TO_LABELS[target](Y), TO_LABELS[target](Y_VALID)
    history = {}
    if booster == "lightgbm":
        metric = LightGBMMetric(target, smoothing)
        callbacks = [lightgbm.early_stopping(5, verbose=False), lightgbm.record_evaluation(history)]
        if api == "native":
            model = lightgbm.train(
                {"objective": objective, "verbose": -1},
                lightgbm.Dataset(X, y),
                valid_sets=[lightgbm.Dataset(X_VALID, y_valid, weight=WEIGHT)],
                feval=metric,
                callbacks=callbacks,
            )
        else:
            wrapper = regressor(booster, objective=objective, metric="None")
            options = {"eval_set": [(X_VALID, y_valid)], "eval_sample_weight": [WEIGHT]}
            model = wrapper.fit(X, y, eval_metric=metric, callbacks=callbacks, **options).booster_
        return history["valid_0"], model.best_iteration - 1, model.predict(X_VALID)
    metric = XGBoostMetric(target, smoothing)
    if api == "native":
        model = xgboost.train(
            {},
            xgboost.DMatrix(X, y),
            100,
            obj=objective,
            evals=[(xgboost.DMatrix(X_VALID, y_valid, weight=WEIGHT), "validation_0")],
            custom_metric=metric,
            early_stopping_rounds=5,
            evals_result=history,
            verbose_eval=False,
        )
    else:
        wrapper = regressor(
            booster, objective=objective, eval_metric=metric, early_stopping_rounds=5
        )
        options = {"eval_set": [(X_VALID, y_valid)], "sample_weight_eval_set": [WEIGHT]}
        model = wrapper.fit(X, y, verbose=False, **options).get_booster()
        history = wrapper.evals_result()
    best = model.best_iteration
    predictions = model.inplace_predict(X_VALID, iteration_range=(0, best + 1))
    return history["validation_0"], best, predictions


@each_booster
@each_target
@pytest.mark.parametrize("api", ["native", "sklearn"])
@pytest.mark.parametrize(("smoothing", "name"), [(0, "smape"), (0.2, "smoothed_smape")])
def test_early_stopping_picks_the_lowest_weighted_smape(booster, target, api, smoothing, name):
    """Hand-written metrics pick the worst round, drop weights, or are off by 2 or 100."""
    curves, best, predictions = stop_early(booster, api, target, smoothing)
    assert 0 < best == np.argmin(curves[name]) < len(curves[name]) - 1
    levels = TO_LEVELS[target](predictions)
    expected = smoothed_smape(Y_VALID, levels, smoothing=smoothing, sample_weight=WEIGHT)
    assert curves[name][best] == pytest.approx(expected, rel=1e-5)


@each_booster
@each_target
def test_cross_validation(booster, target):
    X, y = positive_data()
    objective, labels = SMAPEObjective(target), TO_LABELS[target](y)
    if booster == "lightgbm":
        params, data = {"objective": objective, "verbose": -1}, lightgbm.Dataset(X, labels)
        result = lightgbm.cv(params, data, nfold=2, stratified=False, feval=LightGBMMetric(target))
        curve = result["valid smape-mean"]
    else:
        data, metric = xgboost.DMatrix(X, labels), XGBoostMetric(target)
        result = xgboost.cv({}, data, 40, nfold=2, obj=objective, custom_metric=metric)
        curve = list(result["test-smape-mean"])
    assert 8 < curve[-1] < 12 < curve[0]


def test_xgboost_metric_on_several_outputs():
    y = np.c_[Y_VALID, 50 * Y_VALID]
    model = regressor("xgboost", eval_metric=XGBoostMetric(), n_estimators=3)
    model.fit(X_VALID, y, eval_set=[(X_VALID, y)], sample_weight_eval_set=[WEIGHT], verbose=False)
    expected = smape(y, model.predict(X_VALID), sample_weight=WEIGHT)
    assert model.evals_result()["validation_0"]["smape"][-1] == pytest.approx(expected, rel=1e-5)


def test_epsilon_means_what_it_does_in_smape():
    y, p = [0.0, 3, 10], [1.0, 3, 4]
    expected = smape(y, p, epsilon=2)
    assert XGBoostMetric(epsilon=2)(y, p) == LightGBMMetric(epsilon=2)(y, p)[1] == expected
    with pytest.raises(ValueError, match="epsilon is in the target's units"):
        LightGBMMetric("log", epsilon=2)


@pytest.mark.parametrize("kind", [LightGBMMetric, XGBoostMetric])
def test_metrics_pickle_and_check_their_input(kind):
    assert pickle.loads(pickle.dumps(kind("log", 0.1))) == kind("log", 0.1)
    with pytest.raises(ValueError, match="target must be one of"):
        kind("logs")
    with pytest.raises(ValueError, match="smoothing"):
        kind(smoothing="auto")
    with pytest.raises(ValueError, match="y_pred contains infinity"):
        kind("log")([1.0], [np.inf])


@pytest.mark.parametrize("epsilon", [0, 2])
def test_log1p_reports_the_smape_of_the_levels_with_zeros_and_negative_forecasts(epsilon):
    y, p = np.array([0, 0, 1e-9, 3, 5, 1e12]), np.array([0, 0.2, 3e-9, -0.5, 0, 2e12])
    score = XGBoostMetric("log1p", epsilon=epsilon)(np.log1p(y), np.log1p(p))
    assert score == pytest.approx(smape(y, p, epsilon=epsilon), rel=1e-10)
