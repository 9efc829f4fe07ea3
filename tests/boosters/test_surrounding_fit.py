"""What the objective and metrics read of the fit around them, and the slips that they catch."""

import functools
import socket
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pytest
import xgboost
from helpers import each_booster, positive_data, regressor
from xgboost.tracker import RabitTracker

from smapeboost import (
    LightGBMMetric,
    RatioTargetRegressor,
    SMAPEObjective,
    SMAPERegressor,
    XGBoostMetric,
    smape,
)
from smapeboost._boosters.lightgbm import main_names

X, Y = positive_data(800)
VALID = positive_data(300, seed=1)


def fit_with_metric(booster, objective, target, y=Y, **settings):
    if booster == "lightgbm":
        model = regressor(booster, objective=objective, n_estimators=5, **settings)
        return model.fit(X, y, eval_set=[VALID], eval_metric=LightGBMMetric(target))
    model = regressor(
        booster, objective=objective, n_estimators=5, eval_metric=XGBoostMetric(target)
    )
    return model.fit(X, y, eval_set=[VALID], verbose=False)


@each_booster
def test_the_objective_and_the_metric_must_share_a_target(booster):
    with pytest.raises(
        ValueError, match="objective has target='log', but the metric has target='level'"
    ):
        fit_with_metric(booster, SMAPEObjective("log"), "level")
    assert fit_with_metric(booster, None, "log").evals_result_


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"metric": "L2"},
        {"metrics": "mae,rmse"},
        {"first_metric_only": True},
        {"objective": None},
    ],
)
@pytest.mark.parametrize("name", ["early_stopping_round", "n_iter_no_change"])
def test_lightgbm_may_not_stop_on_another_metric(settings, name):
    settings = {"objective": SMAPEObjective(), name: 3} | settings
    with pytest.raises(ValueError, match="metric='None'"):
        fit_with_metric("lightgbm", target="level", **settings)


@pytest.mark.parametrize(
    "settings",
    [{"metric": "NONE"}, {"metric": "smape"}, {"metric": "l1", "first_metric_only": True}],
)
def test_lightgbm_may_stop_on_smape_or_on_a_metric_chosen_for_it(settings):
    model = fit_with_metric(
        "lightgbm", SMAPEObjective(), "level", early_stopping_round=3, **settings
    )
    assert model.best_iteration_ == 5


def test_stopping_on_the_added_l2_with_no_metric_of_ours_is_pointed_out():
    model = regressor("lightgbm", objective=SMAPEObjective(), early_stopping_round=2)
    with pytest.warns(UserWarning, match="stop early on l2"):
        model.fit(X, Y, eval_set=[VALID])


def test_xgboost_may_not_maximise_smape():
    data = xgboost.DMatrix(X, Y)
    options = {"custom_metric": XGBoostMetric(), "early_stopping_rounds": 2, "maximize": True}
    with pytest.raises(ValueError, match="maximize"):
        xgboost.train({}, data, evals=[(data, "own")], **options)


@each_booster
def test_ratios_given_as_levels(booster):
    model = regressor(booster, objective=SMAPEObjective(), n_estimators=2)
    with pytest.raises(ValueError, match="target='ratio'"):
        model.fit(X, Y * (X[:, 3] > -1) - 1)
    with pytest.warns(UserWarning, match="look like ratios"):
        model.fit(X, Y - 1)
    for levels in (5 * X[:, 0], X[:, 0].round().clip(-1, None), 1e-4 * X[:, 0]):
        model.fit(X, levels)  # a warning would be an error


def test_dart_is_known_in_capitals_and_outside_train():
    booster = lightgbm.Booster(
        {"objective": "none", "boost": "DART", "verbose": -1}, lightgbm.Dataset(X, Y)
    )
    booster.update(fobj=SMAPEObjective())
    with pytest.raises(ValueError, match="corrupts"):
        booster.eval_train(LightGBMMetric())


def test_wrappers_around_train_and_around_the_objective(monkeypatch):
    def patch(original):
        return functools.wraps(original)(lambda *args, **kwargs: original(*args, **kwargs))

    expected = regressor("lightgbm", objective=SMAPEObjective(), n_estimators=9).fit(X, 99 * Y)
    monkeypatch.setattr(lightgbm, "train", patch(lightgbm.train))
    params = {"loss": lambda p, data: SMAPEObjective()(p, data), "eta": "0.1", "verbose": -1}
    booster = lightgbm.train(params, lightgbm.Dataset(X, 99 * Y), 9)
    np.testing.assert_allclose(booster.predict(X), expected.predict(X))


@pytest.mark.parametrize(
    "params", [{"eta": 0.3, "shrinkage_rate": 0.7}, {"shrinkage_rate": 0.7, "learning_rate": 0.2}]
)
def test_aliases_resolve_as_in_lightgbm(params):
    model = lightgbm.train(params | {"verbose": -1}, lightgbm.Dataset(X, Y), 1).model_to_string()
    assert f"[learning_rate: {main_names(params)['learning_rate']}]" in model


def test_a_lightgbm_fit_ignores_an_xgboost_team_in_its_thread():
    def score(scale):
        objective = regressor("lightgbm", objective=SMAPEObjective(), n_estimators=9)
        models = objective, SMAPERegressor(regressor("lightgbm", n_estimators=9))
        return [smape(scale * Y, model.fit(X, scale * Y).predict(X)) for model in models]

    def in_team(scale):
        with xgboost.collective.CommunicatorContext(**tracker.worker_args()):
            return score(scale)

    expected = [score(1), score(1e6)]
    tracker = RabitTracker(n_workers=2, host_ip="127.0.0.1")
    tracker.start()
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(in_team, [1, 1e6])) == expected


def test_a_list_of_machines_marks_a_distributed_fit_in_which_no_shard_refuses_alone():
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        ports = [first.getsockname()[1], second.getsockname()[1]]

    def work(port, y):
        machines = ",".join(f"127.0.0.1:{each}" for each in ports)
        params = {"objective": SMAPEObjective(), "tree_learner": "data", "workers": machines}
        params |= {"port": port, "time_out": 1, "verbose": -1}
        data = lightgbm.Dataset(X, y)
        booster = lightgbm.train(params, data, 3, [data], feval=LightGBMMetric())
        booster.free_network()
        return list(booster.best_score["training"])

    with pytest.warns(UserWarning, match="On this worker"), ThreadPoolExecutor(2) as pool:
        names = list(pool.map(work, ports, [Y, Y * (X[:, 2] > 0.5)]))
    assert names == [["smape_of_one_worker"]] * 2


@each_booster
def test_a_loss_that_calls_ours_several_times_a_round(booster):
    def thrice(y_true, y_pred):
        return [SMAPEObjective()(y_true, y_pred) for _ in range(3)][-1]

    once, again = (
        regressor(booster, objective=objective, n_estimators=9).fit(X, 99 * Y).predict(X)
        for objective in (SMAPEObjective(), thrice)
    )
    np.testing.assert_array_equal(again, once)


@pytest.mark.parametrize("spelling", ["learning_rate", "eta"])
@each_booster
def test_a_setting_that_changes_during_the_fit_is_read_as_it_is_now(booster, spelling):
    def after_three_rounds(first_rate, **change):
        if booster == "lightgbm":
            params = {"objective": "none", "learning_rate": first_rate, "verbose": -1}
            model = lightgbm.Booster(params, lightgbm.Dataset(X, 99 * Y)).reset_parameter(change)
            for _ in range(3):
                model.update(fobj=SMAPEObjective())
            return model.predict(X)
        data = xgboost.DMatrix(X, 99 * Y)
        model = xgboost.Booster({spelling: first_rate}, [data])
        model.save_config()
        model.set_param(change)
        for number in range(3):
            model.update(data, number, SMAPEObjective())
        return model.predict(data)

    expected = after_three_rounds(0.25)
    np.testing.assert_allclose(after_three_rounds(0.01, **{spelling: 0.25}), expected, rtol=1e-5)


@pytest.mark.parametrize("own", ["reg:tweedie", "reg:gamma", "count:poisson"])
def test_xgboosts_own_objective_may_not_act_beside_ours(own):
    with pytest.raises(ValueError, match=f"objective='{own}'.*Remove it"):
        xgboost.train({"objective": own}, xgboost.DMatrix(X, Y), 2, obj=SMAPEObjective())


def test_a_forest_of_one_round_is_refused():
    with pytest.raises(ValueError, match="Use XGBRegressor"):
        xgboost.XGBRFRegressor(objective=SMAPEObjective(), n_estimators=3).fit(X, Y)


def test_a_stopping_callback_may_not_maximise_smape():
    stop = xgboost.callback.EarlyStopping(rounds=2, maximize=True)
    model = regressor("xgboost", eval_metric=XGBoostMetric(), callbacks=[stop])
    with pytest.raises(ValueError, match="maximize"):
        model.fit(X, Y, eval_set=[VALID], verbose=False)


def test_a_start_outside_any_booster_is_refused():
    data = xgboost.DMatrix(X, 99 * Y)
    with pytest.raises(ValueError, match=r"Booster\.update"):
        SMAPEObjective()(np.zeros(len(Y)), data)
    assert SMAPEObjective()(99 * Y * np.exp(X[:, 3] / 3), data)[1].min() > 0


@each_booster
def test_the_regressors_never_look_at_the_call_stack(booster, monkeypatch):
    monkeypatch.setattr("smapeboost.objective.find_caller", pytest.fail)
    own = regressor(booster, objective=SMAPEObjective("ratio"), n_estimators=20)
    rows = np.c_[np.ones(len(Y)), X]
    for model in (SMAPERegressor(regressor(booster)), RatioTargetRegressor(own, anchor=0)):
        assert smape(Y, model.fit(rows, Y).predict(rows)) < 15
