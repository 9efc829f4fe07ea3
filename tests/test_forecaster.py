import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import each_booster, quick_forecaster, regressor, seasonal_panel
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

from smapeboost import PanelForecaster, RatioTargetRegressor, smape

PANEL = seasonal_panel()
PAST, FUTURE = PANEL[PANEL["ds"] < 44], PANEL[PANEL["ds"] >= 44]
each_strategy = pytest.mark.parametrize("strategy", ["direct", "chain"])


@each_booster
@each_strategy
def test_learns_the_season_and_trend_at_any_scale(booster, strategy):
    forecaster = quick_forecaster(booster, trees=60, horizon=4, season=4, strategy=strategy)
    forecast = forecaster.fit(PAST).predict()["forecast"]
    assert smape(FUTURE["y"], forecast) < 7
    tiny = forecaster.fit(PAST.assign(y=PAST["y"] * 2.0**-40)).predict()["forecast"]
    assert smape(forecast * 2.0**-40, tiny) < 1


def test_hourly_series_learn_their_week():
    hours = np.arange(24 * 7 * 6)
    y = (2 + np.sin(hours * np.pi / 12)) * np.where(hours // 24 % 7 < 5, 1, 3)
    frame = pd.DataFrame({"unique_id": 0, "ds": hours, "y": y})
    forecaster = quick_forecaster(trees=60, horizon=48, season=24, max_rows=4000).fit(frame[:-48])
    assert smape(y[-48:], forecaster.predict()["forecast"]) < 10


@each_strategy
def test_the_recipe_scales_from_the_last_non_zero_value(strategy):
    frame = pd.DataFrame({"unique_id": 0, "ds": range(42), "y": [*2.0 ** np.arange(40), 0, None]})
    recipe = RatioTargetRegressor(regressor("lightgbm", objective="l1"), clip=0.005)
    forecasts = PanelForecaster(recipe, horizon=3, strategy=strategy).fit(frame).predict()
    growth = 1.005 ** (np.arange(1, 4) if strategy == "chain" else np.ones(3))
    np.testing.assert_allclose(forecasts["forecast"], 2.0**39 * growth)
    assert forecasts["ds"].tolist() == [42, 43, 44]


def test_the_recipe_takes_a_linear_model():
    recipe = RatioTargetRegressor(Ridge())
    forecasts = PanelForecaster(recipe, horizon=4, season=4).fit(PAST).predict()
    assert smape(FUTURE["y"], forecasts["forecast"]) < 10


@each_booster
@each_strategy
def test_every_series_gets_a_forecast(booster, strategy):
    odd = {100: [5.0], 101: [5.0, 6], 102: [7.0] * 30, 103: [0.0] * 30, 104: [np.nan] * 3}
    odd |= {105: [0.0, 3, -2] * 9, 106: [4.0] + [0] * 200}
    parts = [pd.DataFrame({"unique_id": k, "ds": range(len(y)), "y": y}) for k, y in odd.items()]
    forecaster = quick_forecaster(booster, trees=40, horizon=3, season=4, strategy=strategy)
    forecasts = forecaster.fit(pd.concat([PAST, *parts])).predict().set_index("unique_id")
    assert len(forecasts) == 3 * (12 + len(odd))
    assert np.isfinite(forecasts["forecast"]).all()
    assert forecasts.loc[100, "ds"].tolist() == [1, 2, 3]
    assert not forecasts.loc[[103, 106], "forecast"].any()
    np.testing.assert_allclose(forecasts.loc[102, "forecast"], 7, rtol=0.1)


@each_strategy
@pytest.mark.parametrize(("values", "expected"), [([3], 3), ([3, 3], 3), ([0] * 9, 0)])
def test_histories_with_nothing_to_learn(values, expected, strategy, tmp_path):
    frame = pd.DataFrame({"unique_id": "a", "ds": range(len(values)), "y": values})
    PanelForecaster(horizon=2, season=12, strategy=strategy).fit(frame).save(tmp_path / "model")
    forecasts = PanelForecaster.load(tmp_path / "model").predict()
    assert forecasts["forecast"].tolist() == [expected] * 2


@each_strategy
@pytest.mark.parametrize(("zeros", "stays_zero"), [(range(42, 48), True), ([10, 20, 47], False)])
def test_zeros_too_rare_for_the_trees_last_as_earlier_ones_did(strategy, zeros, stays_zero):
    frame = PANEL.copy()
    frame.loc[list(zeros), "y"] = 0
    forecasts = quick_forecaster(horizon=2, strategy=strategy).fit(frame).predict()
    assert (forecasts["forecast"] == 0).tolist() == [stays_zero] * 2 + [False] * 22


def test_validation_picks_the_tree_count_and_the_last_fit_sees_everything():
    noise = PANEL.assign(y=np.random.default_rng(0).lognormal(size=len(PANEL)))
    assert quick_forecaster(trees=500, horizon=4).fit(noise).regressor_.rounds_["positive"] < 250
    closing = PANEL.assign(y=np.where(PANEL["ds"] < 44, PANEL["y"], 0))
    assert quick_forecaster(horizon=4).fit(closing).regressor_.signs_ == [0, 1]


@pytest.mark.parametrize("regressor", [None, RatioTargetRegressor(clip=(-0.5, 2))])
def test_saved_and_pickled_forecasters_are_whole(regressor, tmp_path):
    frame = PAST[:100].set_axis(["shop", "week", "sales"], axis=1)
    names = {"id_col": "shop", "time_col": "week", "target_col": "sales"}
    forecaster = PanelForecaster(regressor, horizon=2, season=4, **names).fit(frame)
    forecaster.save(tmp_path / "model")
    for copy in (PanelForecaster.load(tmp_path / "model"), pickle.loads(pickle.dumps(forecaster))):
        assert repr(copy) == repr(forecaster)
        for forecasts in (copy.predict(), copy.predict(frame)):
            pd.testing.assert_frame_equal(forecasts, forecaster.predict(), check_exact=True)
    assert forecaster.predict(frame[:30])["week"].tolist() == [30, 31]


def test_the_callers_frame_is_left_alone():
    frame = PAST[::-1].copy()
    quick_forecaster(horizon=1).fit(frame)
    pd.testing.assert_frame_equal(frame, PAST[::-1])


@pytest.mark.parametrize(
    "setting", [{"horizon": 0}, {"season": 2.5}, {"strategy": "recursive"}, {"max_rows": None}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        PanelForecaster(**{"horizon": 1} | setting).fit(PAST)


def test_misuse():
    with pytest.raises(NotFittedError):
        PanelForecaster(horizon=1).predict()
    with pytest.raises(TypeError, match="must be a SMAPERegressor or a RatioTargetRegressor"):
        PanelForecaster(Ridge(), horizon=1).fit(PAST)
    with pytest.raises(TypeError, match="pandas or polars frame"):
        PanelForecaster(horizon=1).fit(PAST.to_numpy())
