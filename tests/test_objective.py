import pickle
import tracemalloc

import lightgbm
import numpy as np
import pytest
import xgboost
from helpers import MAE, TO_LABELS, TO_LEVELS, each_booster, each_target, positive_data, regressor
from sklearn.base import clone

from smapeboost import SMAPEObjective, smape

X, Y = positive_data()
X_TEST, Y_TEST = positive_data(seed=1)


def forecast(booster, y, target="level", sample_weight=None, **settings):
    model = regressor(booster, objective=SMAPEObjective(target), **settings)
    return model.fit(X, y, sample_weight=sample_weight).predict(X_TEST)


@each_booster
@pytest.mark.parametrize("scale", [1e-8, 1e-3, 0.5, 2000, 1e9, -1e-3, -2000])
def test_levels_learn_at_any_scale_with_default_settings(booster, scale):
    """Hand-written objectives stay at 0 or 0.5, never split, or take steps of one size."""
    assert smape(scale * Y_TEST, forecast(booster, scale * Y)) < 10.5


@each_booster
@each_target
@pytest.mark.parametrize("smoothing", ["auto", 0, 0.05])
def test_native_and_sklearn_apis_train_the_same_model(booster, target, smoothing):
    objective, labels = SMAPEObjective(target, smoothing), TO_LABELS[target](Y)
    weight = np.linspace(0.5, 2, len(Y))
    if booster == "lightgbm":
        data = lightgbm.Dataset(X, labels, weight=weight)
        native = lightgbm.train({"objective": objective, "verbose": -1}, data).predict(X_TEST)
    else:
        data = xgboost.DMatrix(X, labels, weight=weight)
        native = xgboost.train({}, data, 100, obj=objective).inplace_predict(X_TEST)
    wrapper = regressor(booster, objective=objective).fit(X, labels, sample_weight=weight)
    np.testing.assert_allclose(wrapper.predict(X_TEST), native, rtol=1e-4, atol=1e-5)
    assert smape(Y_TEST, TO_LEVELS[target](native)) < 11


@each_booster
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_logs_learn_far_from_the_start(booster, scale):
    logs = forecast(booster, np.log(scale * Y), "log")
    assert smape(scale * Y_TEST, np.exp(logs)) < 11


@each_booster
@each_target
def test_errors_under_xgboosts_gain_floor_still_learn(booster, target):
    levels = TO_LEVELS[target](forecast(booster, TO_LABELS[target](Y**1e-4), target).astype(float))
    assert smape(Y_TEST**1e-4, levels) < 0.25 * smape(Y_TEST**1e-4, np.ones(len(Y)))


@each_booster
def test_scattered_zeros_disturb_the_other_rows_far_less_than_under_mae(booster):
    y = np.where(np.arange(len(Y)) % 3 == 0, 0, 100 * Y)
    rival = regressor(booster, objective=MAE[booster]).fit(X, y).predict(X_TEST)
    assert smape(100 * Y_TEST, forecast(booster, y)) < 0.6 * smape(100 * Y_TEST, rival)


@each_booster
@pytest.mark.parametrize("target", ["level", "ratio", "log1p"])
def test_closed_days_are_forecast_near_zero(booster, target):
    y = Y * (X[:, 2] < 1)
    levels = TO_LEVELS[target](forecast(booster, TO_LABELS[target](y), target))
    assert np.median(np.abs(levels[X_TEST[:, 2] > 1.05])) < 0.05  # of about 1
    assert smape(Y_TEST[X_TEST[:, 2] < 0.95], levels[X_TEST[:, 2] < 0.95]) < 11.5


@each_booster
@pytest.mark.parametrize("target", ["level", "ratio", "log1p"])
def test_zeros_with_over_half_of_the_weight_are_refused(booster, target):
    is_zero = np.arange(len(Y)) % 2 == 0
    labels = TO_LABELS[target](Y * ~is_zero)
    assert np.isfinite(forecast(booster, labels, target, n_estimators=2)).all()
    with pytest.raises(ValueError, match=r"SMAPERegressor.*epsilon"):
        forecast(booster, labels, target, sample_weight=1 + 0.01 * is_zero)


@each_booster
def test_epsilon_is_what_is_trained_on(booster):
    """The optimum is reached, and sparse labels, which are otherwise refused, are learned."""
    y = np.resize([0.0, 1, 1, 1, 1, 1, 1, 100, 100, 100], 1000) * np.linspace(1, 1.01, 1000)
    flag = np.arange(1000)[:, None] // 500
    model = regressor(booster, objective=SMAPEObjective(epsilon=2)).fit(flag, y)
    assert model.predict([[0]]) == pytest.approx(1, abs=0.3)
    sparse = 20 * Y * (X[:, 2] > 0.5)
    model.set_params(max_depth=4).fit(X, sparse)
    assert smape(sparse, model.predict(X), epsilon=2) < 8


@each_booster
@pytest.mark.parametrize("zeros", [0.4, 0.8])
def test_under_an_epsilon_scattered_zeros_win_only_as_a_majority(booster, zeros):
    y, y_test = 100 * np.array([Y, Y_TEST]) * (np.random.default_rng(0).random((2, len(Y))) > zeros)
    model = regressor(booster, objective=SMAPEObjective(epsilon=2)).fit(X, y)
    assert smape(y_test, model.predict(X_TEST), epsilon=2) < 200 * min(zeros, 1 - zeros) + 20


@each_booster
def test_log1p_takes_counts_with_zeros_and_an_epsilon(booster):
    y, y_test = (np.random.default_rng(0).poisson(0.8 * each**2) for each in (Y, Y_TEST))
    ours, mse = (
        np.expm1(regressor(booster, objective=loss).fit(X, np.log1p(y)).predict(X_TEST))
        for loss in (SMAPEObjective("log1p", epsilon=2), None)
    )
    assert smape(y_test, ours, epsilon=2) < smape(y_test, mse, epsilon=2)


@each_booster
@each_target
def test_learns_where_most_rows_start_out_exact(booster, target):
    y, y_test = (np.where(features[:, 0] > 1, y, 1) for features, y in [(X, Y), (X_TEST, Y_TEST)])
    start = {"base_score": float(TO_LABELS[target](1))} if booster == "xgboost" else {}
    levels = TO_LEVELS[target](forecast(booster, TO_LABELS[target](y), target, **start))
    assert smape(y_test, levels) < 0.25 * smape(y_test, np.ones(len(y)))


@each_booster
def test_all_zero_labels_give_zero(booster):
    np.testing.assert_allclose(forecast(booster, 0 * Y), 0, atol=1e-6)


@each_booster
@pytest.mark.parametrize(
    "transform",
    [
        lambda X, y: 100 * np.log(y),
        lambda X, y: 100 * y * np.sign(X[:, 2]),
        lambda X, y: y * 10 ** np.floor(X[:, 2].clip(-2, 1.9) * 2),
    ],
    ids=["crossing zero", "flipping sign", "eight decades"],
)
def test_awkward_levels_keep_up_with_mae(booster, transform):
    y, y_test = transform(X, Y), transform(X_TEST, Y_TEST)
    rival = regressor(booster, objective=MAE[booster]).fit(X, y).predict(X_TEST)
    assert smape(y_test, forecast(booster, y)) < 1.15 * smape(y_test, rival)


@pytest.mark.parametrize("seed", range(3))
def test_twelve_decades_do_not_abort_lightgbm(seed):
    X, y = positive_data(4000, seed=seed)
    y = y * 10 ** np.floor(np.clip(3 * X[:, 2] + 3, -3, 9))
    model = regressor("lightgbm", objective=SMAPEObjective()).fit(X, y)
    assert smape(y, model.predict(X)) < 60


@each_booster
@each_target
@pytest.mark.parametrize("total", [1.0, 1e4])
def test_weights_decide_which_rows_are_learned(booster, target, total):
    is_decoy = np.arange(len(Y)) % 3 > 0
    labels = TO_LABELS[target](np.where(is_decoy, 3 * Y, Y))
    weight = total * ~is_decoy / len(Y)
    assert smape(Y_TEST, TO_LEVELS[target](forecast(booster, labels, target, weight))) < 14


@pytest.mark.parametrize("weighted", [False, True])
def test_xgboost_learns_each_output_at_its_own_scale(weighted):
    scales = np.array([0.01, 1e8])
    weight = np.linspace(1, 2, len(Y)) if weighted else None
    predictions = forecast("xgboost", Y[:, None] * scales, sample_weight=weight)
    assert smape(Y_TEST[:, None] * scales, predictions) < 10.5


@pytest.mark.parametrize(
    ("booster", "scale", "fix"),
    [
        ("xgboost", 1e-20, "SMAPERegressor"),
        ("xgboost", 1e25, "SMAPERegressor"),
        ("lightgbm", 1e-36, "SMAPERegressor"),
        ("lightgbm", np.inf, "infinite label"),
    ],
)
def test_impossible_scales_name_the_fix(booster, scale, fix):
    labels = scale * Y
    with pytest.raises(ValueError, match=fix):  # noqa: PT012
        if booster == "lightgbm":  # the wrapper would refuse infinity itself
            params = {"objective": SMAPEObjective(), "verbose": -1}
            lightgbm.train(params, lightgbm.Dataset(X, labels))
        forecast(booster, labels)


@each_target
@pytest.mark.parametrize(
    ("argument", "value", "message"),
    [
        (0, np.nan, "y_true contains NaN"),
        (1, np.inf, "y_pred contains infinity"),
        (2, -1, "sample_weight is negative"),
        (2, np.nan, "sample_weight contains NaN"),
    ],
)
@pytest.mark.parametrize("rows", [10, 50_000])
def test_one_bad_row_raises_whether_sampled_or_not(target, argument, value, message, rows):
    arguments = [np.full(rows, 2.0), np.ones(rows), np.ones(rows)]
    arguments[argument][7] = value
    with pytest.raises(ValueError, match=message):
        SMAPEObjective(target)(*arguments)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SMAPEObjective("levels"), "target must be one of"),
        (lambda: SMAPEObjective(smoothing="none"), "smoothing must be 'auto'"),
        (lambda: SMAPEObjective(smoothing=-1), "smoothing"),
        (lambda: SMAPEObjective(epsilon=-1), "epsilon"),
        (lambda: SMAPEObjective("ratio", epsilon=2), "epsilon is in the target's units"),
        (lambda: SMAPEObjective()([], []), "empty"),
        (lambda: SMAPEObjective()([1.0], [1.0, 2.0]), "y_pred has length 2"),
        (lambda: SMAPEObjective()([1.0], [2.0], [0.0]), "sample_weight is all zero"),
    ],
)
def test_bad_arguments_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_inputs_and_earlier_outputs_are_left_alone():
    y, p = np.linspace(1, 2, 300_000), np.ones(300_000)
    y.flags.writeable = p.flags.writeable = False
    objective = SMAPEObjective()
    first = objective(y, p)[0][:5]
    kept = first.copy()
    objective(p, y)
    np.testing.assert_array_equal(first, kept)


@each_target
def test_allocates_only_its_outputs(target):
    y, p = np.linspace(1, 2, 1_000_000, dtype=np.float32), np.ones(1_000_000)
    SMAPEObjective(target)(y, p, y)
    tracemalloc.start()
    SMAPEObjective(target)(y, p, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8.5 * len(y)


@each_booster
def test_models_pickle_and_clone(booster):
    model = regressor(booster, objective=SMAPEObjective("log", 0.1), n_estimators=5).fit(X, Y)
    expected = model.predict(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)
    np.testing.assert_array_equal(clone(model).fit(X, Y).predict(X), expected)


@each_booster
@pytest.mark.parametrize("target", ["level", "log"])
@pytest.mark.parametrize("kind", ["gamma", "two humps"])
def test_skewed_noise_ends_at_smapes_own_optimum(booster, target, kind):
    rng, rows = np.random.default_rng(0), 6000
    humps = rng.lognormal(0, 0.1, rows) * np.where(rng.random(rows) < 0.35, 3, 1)
    group = rng.integers(2, size=(rows, 1))
    size = 10.0 + 20 * group[:, 0]
    y = size * (rng.gamma(0.5, size=rows) + 1e-4 if kind == "gamma" else humps)
    model = regressor(booster, objective=SMAPEObjective(target), n_estimators=300)
    levels = TO_LEVELS[target](model.fit(group, TO_LABELS[target](y)).predict(group))
    assert smape(y, levels) < 1.01 * min(smape(y, c * size) for c in np.geomspace(0.05, 3, 200))


def test_one_large_shop_in_thirty_is_split_off():
    rng = np.random.default_rng(0)
    shops = np.c_[rng.integers(30, size=5000), rng.normal(size=(5000, 2))]
    y = np.where(shops[:, 0] == 29, 50, 10) * np.exp(0.3 * shops[:, 1])
    model = regressor("lightgbm", objective=SMAPEObjective()).fit(shops, y)
    assert smape(y[shops[:, 0] == 29], model.predict(shops[shops[:, 0] == 29])) < 5


def test_a_shared_tree_serves_each_output_whatever_its_unit():
    def score(unit):
        y, y_test = (np.exp(0.5 * rows[:, 2:]) * [unit, 1] for rows in (X, X_TEST))
        shared = forecast("xgboost", y, multi_strategy="multi_output_tree", n_estimators=30)
        return smape(y_test[:, 1], shared[:, 1])

    assert score(10_000) < 1.3 * score(1)


def test_a_call_outside_a_booster_does_not_sway_large_rows():
    """No later round would undo it."""
    rng = np.random.default_rng(0)
    y = np.repeat([1.0, 1000.0], 200)
    p = y * rng.lognormal(0, 0.2, 400)
    gradient, _ = SMAPEObjective(smoothing=0.1)(y, p)
    np.testing.assert_array_equal(np.sign(gradient), np.sign(p - y))
