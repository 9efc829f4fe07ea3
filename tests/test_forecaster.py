import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import each_booster, long_frame, quick_forecaster, regressor, seasonal_panel
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

from smapeboost import PanelForecaster, RatioTargetRegressor, SMAPERegressor, smape

PANEL = seasonal_panel()
PAST, FUTURE = PANEL[PANEL["ds"] < 44], PANEL[PANEL["ds"] >= 44]
each_strategy = pytest.mark.parametrize("strategy", ["auto", "direct", "chain"])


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
    frame = pd.DataFrame({"unique_id": 0, "ds": range(42), "y": [*2.0 ** np.arange(40), None, 0]})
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
    assert forecasts.index[~np.isfinite(forecasts["forecast"])].tolist() == [104] * 3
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


def test_one_short_series_gets_a_statistical_forecast_with_its_season():
    rng = np.random.default_rng(0)
    y = 100 * np.exp(0.4 * np.sin(np.arange(42) * np.pi / 6) + 0.03 * rng.normal(size=42))
    model = PanelForecaster(horizon=6).fit(
        long_frame([y[:36]], pd.date_range("2020", periods=36, freq="MS"))
    )
    assert (model.season_, model.regressor_, len(model.feature_importances_)) == (12, None, 0)
    assert smape(y[36:], model.predict()["forecast"]) < smape(y[36:], y[24:30])


def test_random_walks_stay_near_their_last_value():
    walks = np.exp(np.random.default_rng(0).normal(0, 0.05, (100, 66)).cumsum(axis=1))
    forecast = (
        quick_forecaster(trees=50, horizon=6, max_rows=5000)
        .fit(long_frame(walks[:, :60]))
        .predict()
    )
    actual = walks[:, 60:].ravel()
    assert smape(actual, forecast["forecast"]) < 1.02 * smape(actual, walks[:, 59].repeat(6))


def test_a_mean_is_not_combined_for_smape():
    sales = long_frame(10.0 * (np.random.default_rng(0).random((30, 80)) < 0.3))
    mean = SMAPERegressor(regressor("lightgbm"), decide=False)
    model = PanelForecaster(mean, horizon=2).fit(sales)
    assert model.weights_ == {"direct": 1}
    assert model.predict()["forecast"].mean() == pytest.approx(3, rel=0.15)


def test_a_series_gets_the_same_forecast_alone_as_in_its_panel():
    model = quick_forecaster(horizon=3).fit(PAST)
    alone = model.predict(PAST[PAST["unique_id"] == 0], level=80)
    pd.testing.assert_frame_equal(alone, model.predict(level=80)[:3])


def test_an_interrupted_fit_leaves_the_older_model_whole(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    model = quick_forecaster(horizon=2).fit(PAST)
    expected = model.predict(), model.predict(PANEL)
    monkeypatch.setattr("smapeboost.forecaster.Forecasts.of", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(PANEL.assign(y=1 / PANEL["y"]))
    monkeypatch.undo()
    for result, earlier in zip((model.predict(), model.predict(PANEL)), expected, strict=True):
        pd.testing.assert_frame_equal(result, earlier)


@pytest.mark.parametrize(
    ("progress", "quiet_seconds", "shows"), [(True, 0, True), (False, 0, False), (True, 999, False)]
)
def test_only_a_long_fit_shows_progress(progress, quiet_seconds, shows, monkeypatch, capsys):
    monkeypatch.setattr("smapeboost._support.progress._QUIET_SECONDS", quiet_seconds)
    quick_forecaster(horizon=2).set_params(progress=progress).fit(PAST)
    assert ("tuning chain" in capsys.readouterr().err) == shows


def test_the_plot_draws_the_history_forecast_and_ranges_of_chosen_series(tmp_path):
    name = r"$\bad{ $"
    frame = PAST.assign(unique_id=PAST["unique_id"].astype(str).replace("3", name))
    model = quick_forecaster(horizon=4).fit(frame)
    figure = model.plot([name, "0"])
    figure.savefig(tmp_path / "plot.png")
    axes = figure.axes[0]
    assert (len(figure.axes), axes.get_title("left"), len(axes.collections)) == (2, name, 2)
    history, forecast = (line.get_xydata() for line in axes.lines)
    np.testing.assert_array_equal(history, frame.loc[frame["unique_id"] == name, ["ds", "y"]][-36:])
    np.testing.assert_array_equal(
        forecast, model.predict().query("unique_id == @name")[["ds", "forecast"]]
    )
    plt.close(figure)
    with pytest.raises(ValueError, match="ids must name series"):
        model.plot("nobody")


def test_backtest_is_a_fresh_fit_before_each_window():
    model = quick_forecaster(trees=30, horizon=4)
    result = model.backtest(PANEL, windows=2)
    with pytest.raises(NotFittedError):
        model.predict()
    rows, expected = result.forecasts, model.fit(PAST).predict(level=80)
    last = rows[rows["window"] == 2]
    np.testing.assert_allclose(last[["forecaster", "lo_80"]], expected[["forecast", "lo_80"]])
    assert result.coverage[80] == pytest.approx(
        100 * rows["actual"].between(rows["lo_80"], rows["hi_80"]).mean()
    )
    assert (result.baseline, result.table["method"][0]) == ("seasonal_naive", "forecaster")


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
    "setting",
    [
        {"horizon": 0},
        {"season": 2.5},
        {"strategy": "recursive"},
        {"max_rows": None},
        {"absent": "skip"},
        {"future_cols": ["y"]},
    ],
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
