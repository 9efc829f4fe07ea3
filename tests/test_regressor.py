import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import anchored_data, each_booster, regressor
from sklearn.linear_model import Ridge
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from smapeboost import RatioTargetRegressor, SMAPERegressor, smape, wape

X, Y = anchored_data()
X_TEST, Y_TEST = anchored_data(seed=1)


def model(booster, trees=60, **settings):
    estimator = regressor(booster, n_estimators=trees, learning_rate=0.1, max_depth=4)
    return SMAPERegressor(estimator, **{"anchor": "last"} | settings)


def with_signs(X, y):
    return y * np.select([X["c"] < -0.7, X["c"] < 0.2], [-1, 0], 1)


@each_booster
@pytest.mark.parametrize("anchor", ["last", None])
@pytest.mark.parametrize("target", [lambda X, y: y, with_signs, lambda X, y: np.ceil(y / 300)])
def test_quality_is_the_same_at_any_scale(booster, anchor, target):
    scores = []
    for scale in (1, 1e-12, 1e15):
        train, test = (frame.assign(last=frame["last"] * scale) for frame in (X, X_TEST))
        fitted = model(booster, anchor=anchor).fit(train, scale * target(X, Y))
        scores.append(smape(scale * target(X_TEST, Y_TEST), fitted.predict(test)))
    assert scores[0] < (14 if anchor else 22)
    assert scores == pytest.approx([scores[0]] * 3, rel=0.03)


@each_booster
@pytest.mark.parametrize("sign", [1, -1])
def test_one_sign_needs_one_booster_and_extrapolates_with_the_anchor(booster, sign):
    fitted = model(booster).fit(X.assign(last=sign * X["last"]), sign * Y)
    assert len(fitted.boosters_) == 1
    forecast = fitted.predict(X_TEST.assign(last=sign * 1e6 * X_TEST["last"]))
    assert smape(sign * 1e6 * Y_TEST, forecast) < 12


@each_booster
def test_decides_among_signs_and_forecasts_exact_zeros(booster):
    y, y_test = with_signs(X, Y), with_signs(X_TEST, Y_TEST)
    forecast = model(booster).fit(X, y).predict(X_TEST)
    assert np.mean(np.sign(forecast) == np.sign(y_test)) > 0.98
    recipe = RatioTargetRegressor(regressor(booster), anchor="last").fit(X, y).predict(X_TEST)
    assert smape(y_test, forecast) < 0.2 * smape(y_test, recipe)


@each_booster
def test_zero_wins_when_the_size_is_too_uncertain_to_pay(booster):
    """Sales are likelier than not, yet a forecast of them saves too little."""
    rng = np.random.default_rng(0)
    y = rng.lognormal(sigma=2, size=3000) * (rng.random(3000) < 0.58)
    assert not model(booster, anchor=None).fit(np.ones((3000, 1)), y).predict([[1]]).any()


@each_booster
def test_without_the_decision_it_forecasts_demand(booster):
    y = Y * (np.random.default_rng(0).random(len(Y)) < 0.3)
    assert model(booster, trees=20).fit(X, y).predict(X_TEST).mean() < 0.05 * y.mean()
    demand = model(booster, trees=20, decide=False).fit(X, y).predict(X_TEST)
    assert (demand > 0).all()
    assert wape(0.3 * Y_TEST, demand) < 40


@pytest.mark.parametrize("unit", [1, 0.25, 1e-12])
def test_counts_get_whole_forecasts(unit):
    y = unit * np.random.default_rng(0).poisson(np.exp(1 + 0.5 * X["a"]))
    multiples = model("lightgbm", anchor=None).fit(X, y).predict(X_TEST) / unit
    np.testing.assert_allclose(multiples, multiples.round())
    assert len(set(multiples.round())) > 3


@each_booster
def test_rare_and_unseen_classes_break_nothing(booster):
    y, y_valid = Y.copy(), Y_TEST.copy()
    y[0], y_valid[:30] = 0, -1
    fitted = model(booster, early_stopping_rounds=5).fit(X, y, eval_set=[(X_TEST, y_valid)])
    assert fitted.signs_ == [1]
    assert smape(Y_TEST, fitted.predict(X_TEST)) < 11
    # The other way round: validation lacks two of the training signs.
    fitted.fit(X, with_signs(X, Y), eval_set=[(X_TEST, 0 * Y_TEST)])
    assert fitted.rounds_["positive"] == fitted.rounds_["negative"] == 60


@each_booster
@pytest.mark.parametrize("value", [0.0, -3.0, 1e12])
@pytest.mark.parametrize("rows", [1, 50])
def test_constant_targets(booster, value, rows):
    forecast = model(booster, anchor=None).fit(X[:rows], [value] * rows).predict(X_TEST)
    np.testing.assert_allclose(forecast, value)


def test_a_missing_anchor_falls_back_to_a_learned_size():
    fitted = model("lightgbm").fit(X.assign(last=1e9 * X["last"]), 1e9 * Y)
    forecast = fitted.predict(X_TEST.assign(last=np.nan))
    assert np.median(forecast) == pytest.approx(1e9 * np.median(Y), rel=0.25)


@pytest.mark.parametrize("decide", [True, False])
@pytest.mark.parametrize(
    ("like_it", "expected"), [([], 0), ([0] * 5 + [900] * 2, 0), ([3] * 60, 3)]
)
def test_an_anchor_of_zero_gets_the_size_of_the_training_rows_like_it(like_it, expected, decide):
    last = np.r_[np.zeros(len(like_it)), X["last"]][:, None]
    fitted = model("lightgbm", anchor=0, decide=decide).fit(last, np.r_[like_it, X["last"]])
    assert fitted.predict([[0.0], [-5.0]]) == pytest.approx([expected] * 2, rel=0.05)


@pytest.mark.parametrize("kind", [SMAPERegressor, RatioTargetRegressor])
@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
def test_a_rescaled_anchor_is_refused(kind, scaler):
    last = 288 + 5 * X[["a"]].to_numpy()
    with pytest.raises(ValueError, match="not a last value"):
        kind(anchor=0).fit(scaler().fit_transform(last), last[:, 0] + X["b"])


def test_the_first_usable_anchor_wins():
    fitted = model("lightgbm", anchor=["first", -1]).fit(X.assign(first=0, z=Y), 2 * Y)
    rows = X[:3].assign(first=[7, 0, np.nan], z=[1, 10, 100])
    np.testing.assert_allclose(fitted.predict(rows), [14, 20, 200])


@each_booster
@pytest.mark.parametrize("target", [lambda X, y: y, with_signs, lambda X, y: np.ceil(y / 300)])
def test_early_stopping_keeps_the_round_with_the_lowest_true_smape(booster, target):
    y, y_valid = target(X, Y), target(X_TEST, Y_TEST)
    weight = np.linspace(0, 2, len(y_valid))
    fitted = model(booster, trees=2000, early_stopping_rounds=5)
    fitted.fit(X, y, eval_set=[(X, y), (X_TEST, y_valid)], eval_sample_weight=[None, weight])
    name, (train_curve, curve) = list(fitted.evals_result_.items())[-1]
    assert len(train_curve) == len(curve) < 2000
    assert curve[fitted.rounds_[name] - 1] == min(curve)
    assert smape(y_valid, fitted.predict(X_TEST), sample_weight=weight) == pytest.approx(min(curve))
    again = model(booster).fit(X, y, rounds=fitted.rounds_)
    np.testing.assert_array_equal(again.predict(X_TEST), fitted.predict(X_TEST))


@each_booster
def test_weights_count_for_size_and_sign(booster):
    is_decoy = np.arange(len(Y)) % 4 > 0
    y = np.where(is_decoy, np.where(X["c"] > 0, 0, 5 * Y), Y)
    fitted = model(booster).fit(X, y, sample_weight=np.where(is_decoy, 0.001, 1))
    assert smape(Y_TEST, fitted.predict(X_TEST)) < 15


@each_booster
@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.astype({"shop": "category"}),
        lambda frame: frame.astype({"shop": "string", "b": "Float64"}),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"shop": pl.Categorical}),
    ],
)
def test_frames_with_categories_and_missing_values(booster, convert):
    def with_shops(X, y):
        shop = np.digitize(X["c"], [-0.5, 0.5])
        frame = X.drop(columns="c").assign(shop=np.array(["z", "x", "y"])[shop])
        frame.loc[::50, "b"] = np.nan
        return frame, y * np.array([1, 9, 3])[shop]

    (train, y), (test, y_test) = with_shops(X, Y), with_shops(X_TEST, Y_TEST)
    fitted = model(booster).fit(convert(train), y)
    expected = model(booster).fit(train, y).predict(test)
    assert smape(y_test, expected) < 15  # 70 without the shop
    some = (test["shop"] == "z").to_numpy()  # alone, this category gets another code
    np.testing.assert_array_equal(fitted.predict(convert(test[some])), expected[some])
    assert np.isfinite(fitted.predict(convert(test.assign(shop="new")))).all()
    with pytest.raises(ValueError, match="'shop' of X held categories"):
        fitted.predict(test.assign(shop=1))


@pytest.mark.parametrize("names", [list(X), ["a b", "<c>", "d,e", "[f]"], [0, 1, 2, 3]])
@each_booster
def test_columns_are_matched_by_name(booster, names):
    train = X.set_axis(names, axis=1)
    fitted = model(booster, trees=5, anchor=0).fit(train, Y)
    expected = fitted.predict(train.to_numpy())
    np.testing.assert_array_equal(fitted.predict(train[names[::-1]]), expected)
    with pytest.raises(ValueError, match="X lacks columns"):
        fitted.predict(train[names[:3]])
    with pytest.raises(ValueError, match="X has 3 features"):
        fitted.predict(train.to_numpy()[:, :3])


@each_booster
def test_leaves_the_estimator_and_data_untouched(booster):
    estimator = regressor(booster, n_estimators=5, random_state=0)
    params, frame, y, weight = estimator.get_params(), X.copy(), with_signs(X, Y), np.ones(len(Y))
    SMAPERegressor(estimator, anchor="last").fit(frame, y, weight)
    assert estimator.get_params() == params
    assert not estimator.__sklearn_is_fitted__()
    pd.testing.assert_frame_equal(frame, X)
    np.testing.assert_array_equal([y, weight], [with_signs(X, Y), np.ones(len(Y))])


@each_booster
def test_feature_importances(booster):
    importances = model(booster).fit(X, Y).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert X.columns[importances.argsort()[-2:]].tolist() == ["b", "a"]


@each_booster
@pytest.mark.parametrize("sign", [1, -1])
def test_monotone_constraints_keep_their_sense(booster, sign):
    estimator = regressor(booster, monotone_constraints=(0, sign, 0, 0))
    fitted = SMAPERegressor(estimator, anchor="last").fit(X, sign * Y)
    line = pd.DataFrame({"last": 100, "a": np.linspace(-2, 2, 99), "b": 0, "c": 0})
    changes = sign * np.diff(fitted.predict(line))
    assert changes.min() >= 0 < changes.max()
    with pytest.raises(ValueError, match="monotone_constraints"):
        fitted.fit(X, with_signs(X, Y))


@pytest.mark.parametrize(
    ("booster", "setting", "reason"),
    [
        ("lightgbm", {"objective": "l1"}, "sets the objective itself"),
        ("xgboost", {"objective": "reg:gamma"}, "sets the objective itself"),
        ("lightgbm", {"metric": "l1"}, "true SMAPE"),
        ("xgboost", {"eval_metric": "mae"}, "true SMAPE"),
        ("xgboost", {"base_score": 0}, "start value"),
        ("xgboost", {"early_stopping_rounds": 3}, "give early_stopping_rounds"),
        ("lightgbm", {"early_stopping_round": 3}, "give early_stopping_rounds"),
        ("lightgbm", {"use_quantized_grad": True}, "curvature"),
        ("lightgbm", {"boosting_type": "rf"}, "boosted trees"),
        ("xgboost", {"booster": "gblinear"}, "boosted trees"),
        ("lightgbm", {"boosting_type": "dart"}, "rescales earlier trees"),
        ("xgboost", {"booster": "dart"}, "rescales earlier trees"),
    ],
)
def test_conflicting_settings_are_refused_with_the_reason(booster, setting, reason):
    with pytest.raises(ValueError, match=reason):
        SMAPERegressor(regressor(booster, **setting), early_stopping_rounds=3).fit(
            X, Y, eval_set=[(X, Y)]
        )


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"anchor": "lag"}, {}, "anchor 'lag' is not a column"),
        ({"anchor": 4}, {}, "anchor is position 4"),
        ({"anchor": []}, {}, "anchor is an empty list"),
        ({"anchor": 0}, {"X": X.set_axis([3, 2, 1, 0], axis=1)}, "both a position and"),
        ({"anchor": "last"}, {"X": X.to_numpy()}, "X has no names"),
        ({"anchor": "c"}, {"X": X.assign(c="text")}, "must be a numeric column"),
        ({"smoothing": "some"}, {}, "smoothing"),
        ({"decide": "no"}, {}, "decide"),
        ({"early_stopping_rounds": 5}, {}, "need an eval_set"),
        ({}, {"y": np.r_[np.nan, Y[1:]]}, "y contains NaN"),
        ({}, {"y": Y[1:]}, "y has length"),
        ({}, {"sample_weight": -Y}, "sample_weight is negative"),
        ({}, {"X": X.assign(c=np.inf)}, "'c' of X contains infinity"),
        ({}, {"X": X.assign(c=pd.Timestamp(0))}, "'c' of X must hold real numbers"),
        ({}, {"eval_set": [(X, np.nan * Y)]}, "y of eval_set contains NaN"),
        ({}, {"eval_set": [X]}, "eval_set must be a list of"),
    ],
)
def test_bad_input_is_named(settings, arguments, message):
    with pytest.raises(ValueError, match=message):
        SMAPERegressor(**settings).fit(**{"X": X, "y": Y} | arguments)


@pytest.mark.parametrize("estimator", [Ridge(), lightgbm.LGBMClassifier()])
def test_other_estimators_are_refused(estimator):
    with pytest.raises(TypeError, match="LGBMRegressor or XGBRegressor"):
        SMAPERegressor(estimator).fit(X, Y)


@each_booster
@pytest.mark.parametrize("anchor", ["last", None])
@pytest.mark.parametrize("sign", [1, -1])
def test_without_the_decision_totals_add_up_on_skewed_sales(booster, anchor, sign):
    def sales(X, y, seed):
        rng = np.random.default_rng(seed)
        return sign * y * rng.gamma(0.7, size=len(y)) * (rng.random(len(y)) < 0.6)

    X, y = anchored_data(6000)
    X, y = X.assign(last=X["last"] ** 0.2), y / X["last"] ** 0.8
    fitted = model(booster, trees=30, anchor=anchor, decide=False).fit(X, sales(X, y, 0))
    assert fitted.predict(X).sum() == pytest.approx(sign * 0.7 * 0.6 * y.sum(), rel=0.06)


@each_booster
def test_epsilon_is_trained_on_as_a_shift_of_half_its_size(booster):
    y = np.exp(X["a"] + np.random.default_rng(0).normal(size=len(X)))
    floored = model(booster, trees=10, anchor=None, epsilon=20).fit(X, y).predict(X_TEST)
    shifted = model(booster, trees=10, anchor=None).fit(X, y + 10).predict(X_TEST) - 10
    plain = model(booster, trees=10, anchor=None).fit(X, y).predict(X_TEST)
    assert smape(shifted, floored) < 0.5 < 5 < smape(plain, floored)


@each_booster
def test_epsilon_is_scored(booster):
    rng = np.random.default_rng(0)
    y, y_test = (rng.poisson(np.exp(frame["a"])) for frame in (X, X_TEST))
    fitted = model(booster, anchor=None, epsilon=20).fit(X, y, eval_set=[(X_TEST, y_test)])
    score = smape(y_test, fitted.predict(X_TEST), epsilon=20)
    assert fitted.evals_result_["sign"][0][-1] == pytest.approx(score)


def test_a_unit_is_not_forced_on_an_anchor_that_breaks_it():
    last = np.random.default_rng(0).choice([5.0, 10, 15, 20, 50], 1500)
    fitted = model("lightgbm", anchor=0).fit(last[:, None], 2 * last)
    np.testing.assert_allclose(fitted.predict([[1.99], [7.5], [35]]), [3.98, 15, 70])


def test_a_sign_model_with_nothing_left_to_decide_stops():
    y = Y * (X["c"] < 2.2)
    fitted = model("lightgbm", trees=2000, early_stopping_rounds=20).fit(
        X, y, eval_set=[(X[y > 0], y[y > 0])]
    )
    assert len(fitted.evals_result_["sign"][0]) < 150


@pytest.mark.parametrize("kind", [SMAPERegressor, RatioTargetRegressor])
def test_score_is_the_share_of_the_best_constants_smape_that_is_removed(kind):
    y, weight = with_signs(X, Y)[:400], np.linspace(0, 2, 400)
    fitted = kind(regressor("lightgbm", n_estimators=9), anchor=0).fit(X[:400], y)
    best = min(smape(y, np.full(400, value), sample_weight=weight) for value in y)
    expected = 1 - smape(y, fitted.predict(X[:400]), sample_weight=weight) / best
    assert fitted.score(X[:400], y, weight) == pytest.approx(expected, abs=1e-4)


@each_booster
def test_a_rare_group_is_found_though_the_first_trees_lack_its_column(booster):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 4))
    y = np.exp(0.3 * X[:, 0] + 0.1 * rng.normal(size=4000)) * 1000.0 ** (X[:, 2] > 1.65)
    for seed in range(4):
        settings = {
            "colsample_bytree": 0.5,
            "learning_rate": 0.4,
            "max_depth": 4,
            "random_state": seed,
        }
        forecast = SMAPERegressor(regressor(booster, **settings)).fit(X, y).predict(X)
        assert smape(y[y > 100], forecast[y > 100]) < 25


def test_a_few_negative_rows_that_no_tree_can_split():
    booster = regressor("lightgbm", n_estimators=5, min_child_samples=9)
    model = SMAPERegressor(booster).fit(np.arange(6.0)[:, None], np.repeat([-1.0, -9.0], 3))
    assert model.predict([[0]]) == pytest.approx(-9)


def test_bagging_a_sign_that_has_one_row():
    booster = regressor("lightgbm", n_estimators=5, subsample=0.7, subsample_freq=1)
    assert SMAPERegressor(booster).fit([[1.0], [2], [3]], [-1, 2, 2]).predict([[3]]) == 2
