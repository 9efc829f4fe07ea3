import numpy as np
import pytest
from helpers import MAE, anchored_data, each_booster, regressor
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from smapeboost import RatioTargetRegressor, SMAPEObjective, smape

X, Y = anchored_data()
X_TEST, Y_TEST = anchored_data(seed=1)
WEIGHT = np.linspace(1, 3, len(Y))


@pytest.mark.parametrize(
    "make",
    [
        Ridge,
        *(lambda b=b: regressor(b, objective=MAE[b], n_estimators=20) for b in MAE),
        *(
            lambda b=b: regressor(b, objective=SMAPEObjective("ratio"), n_estimators=20)
            for b in MAE
        ),
        lambda: regressor("lightgbm", subsample=0.5, subsample_freq=1, random_state=3),
        lambda: regressor("xgboost", subsample=0.5, max_bin=32, random_state=3),
    ],
)
@pytest.mark.parametrize(
    ("clip", "bounds"), [(None, (-np.inf, np.inf)), (0.2, (-0.2, 0.2)), ((None, 1), (-np.inf, 1))]
)
def test_equals_the_recipe_by_hand(make, clip, bounds):
    by_hand = make().fit(X, (Y / X["last"] - 1).clip(*bounds), sample_weight=WEIGHT)
    expected = X_TEST["last"] * (1 + by_hand.predict(X_TEST).astype(float))
    fitted = RatioTargetRegressor(make(), anchor="last", clip=clip).fit(X, Y, WEIGHT)
    np.testing.assert_allclose(fitted.predict(X_TEST), expected, rtol=1e-9)


def test_the_default_loss_is_mae():
    y = np.r_[np.full(60, 11.0), np.full(40, 1000.0)]
    assert RatioTargetRegressor(anchor=0).fit(np.full((100, 1), 10), y).predict([[20]]) == (
        pytest.approx(22)
    )


@pytest.mark.parametrize(("epsilon", "fallback"), [(None, 0), (1e-6, 1e-6)])
def test_a_zero_anchor_takes_the_last_non_zero_value(epsilon, fallback):
    doubler = DummyRegressor(strategy="constant", constant=1)
    fitted = RatioTargetRegressor(doubler, anchor=[0, 1], epsilon=epsilon)
    fitted.fit(np.ones((3, 2)), [20, 30, 40])
    forecast = fitted.predict([[5, 7], [0, 7], [-5, 7], [0, 0]])
    np.testing.assert_allclose(forecast, [10, 14, -10, 2 * fallback])


def test_log_differences():
    fitted = RatioTargetRegressor(DummyRegressor(), anchor=0, target="log")
    assert fitted.fit([[1], [1]], [1e-2, 1e4]).predict([[3]]) == pytest.approx(30)
    with pytest.raises(ValueError, match="row 1 has y = 0"):
        fitted.fit([[1], [1]], [1, 0])


def test_other_estimators_get_the_users_own_frame():
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["a"])), Ridge())
    frame = X.assign(day=np.datetime64("2024-01-01"))
    fitted = RatioTargetRegressor(pipeline, anchor="last", target="log").fit(frame, Y)
    assert smape(Y, fitted.predict(frame[frame.columns[::-1]])) < 30


@each_booster
def test_early_stopping_follows_true_smape(booster):
    estimator = regressor(booster, objective=MAE[booster], n_estimators=500, learning_rate=0.5)
    fitted = RatioTargetRegressor(estimator, anchor="last", early_stopping_rounds=3)
    (curve,) = fitted.fit(X, Y, eval_set=[(X_TEST, Y_TEST)]).evals_result_["ratio"]
    assert len(curve) == np.argmin(curve) + 4
    assert smape(Y_TEST, fitted.predict(X_TEST)) == pytest.approx(min(curve))


@pytest.mark.parametrize(
    "setting",
    [
        *({"clip": clip} for clip in (-1, 0, np.nan, (1, -1), (1, 2, 3), "auto")),
        {"anchor": None},
        {"target": "level"},
        {"epsilon": 0},
    ],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        RatioTargetRegressor(**{"anchor": 0} | setting).fit(X, Y)
