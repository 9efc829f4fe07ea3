"""What is too rare for trees to learn, seen through the forecaster."""

import numpy as np
import pytest
from helpers import long_frame, quick_forecaster, read

from smapeboost._forecasting.members.guards import ceilings, stops, without_bad_records

each_strategy = pytest.mark.parametrize("strategy", ["auto", "direct", "chain"])


def steady(count=12, length=60):
    return np.random.default_rng(0).lognormal(4, 0.05, (count, length))


def forecasts(series, horizon=4, **settings):
    forecaster = quick_forecaster(trees=20, horizon=horizon, max_rows=2000, **settings)
    return forecaster.fit(long_frame(series)).predict()["forecast"].to_numpy().reshape(-1, horizon)


@each_strategy
def test_one_bad_last_value_does_not_scale_the_horizon_but_two_are_a_new_level(strategy):
    series = steady()
    series[:4, -1] *= [1000, 0.1, 3, 5]
    series[3, -2] *= 5
    result = forecasts(series, strategy=strategy)
    np.testing.assert_allclose(result[:3], 55, rtol=0.15)
    np.testing.assert_allclose(result[4:], 55, rtol=0.1)
    assert result[3, 0] > 120


def test_growth_and_recurring_peaks_are_no_bad_records():
    peaks = steady(1, 48)[0] * np.resize([1] * 11 + [6], 48)
    history = read(long_frame([3.0 ** np.arange(20), peaks]))[1]
    assert not np.isnan(without_bad_records(history, 12).inputs).any()


@each_strategy
def test_a_series_that_has_stopped_stays_at_zero_and_stops_no_other(strategy):
    series = steady(40)
    series[10:, 30] = 0  # so that the panel knows of outages that end
    series[0, -6:] = series[1, -1] = series[2, 20:23] = series[2, -2:] = 0
    assert (forecasts(series, strategy=strategy)[:3, 1:] == 0).mean(axis=1).tolist() == [1, 0, 0]


def test_a_known_reopening_ends_the_rest():
    frame = long_frame(steady(6, 64)).assign(open=1)
    is_closed = (frame["unique_id"] == 0) & frame["ds"].between(54, 61)
    frame.loc[is_closed, ["y", "open"]] = 0
    forecaster = quick_forecaster(horizon=4, future_cols=["open"], strategy="direct")
    result = forecaster.fit(frame[frame["ds"] < 60]).predict(future=frame)
    assert (result["forecast"][:4] == 0).tolist() == [True, True, False, False]


@each_strategy
def test_growth_that_has_ended_does_not_compound(strategy):
    series = np.c_[np.tile(np.geomspace(1, 1000, 12), (20, 1)), 1000 * steady(20, 4) / 55]
    assert forecasts(series, horizon=36, strategy=strategy).max() < 1e4


def test_stray_zeros_train_no_classifier():
    series = steady(2, 400)
    series[:, 100] = 0
    assert quick_forecaster(horizon=14).fit(long_frame(series)).regressor_.signs_ == [1]


def test_where_jumps_have_lasted_a_wild_last_value_is_believed():
    series = steady()
    series[1:5, 30:] *= 4
    series[0, -1] *= 4
    assert forecasts(series, strategy="chain")[0, 0] > 120


def test_outages_a_year_apart_do_not_make_a_season_of_zeros_in_a_random_walk():
    series = 50 * np.exp(np.random.default_rng(0).normal(0, 0.02, (200, 29)).cumsum(axis=1))
    series[0, 5:8] = series[0, 18:20] = 0
    model = quick_forecaster(trees=20, horizon=3, season=12).fit(long_frame(series))
    assert model.weights_["last_value"] > 0.5
    np.testing.assert_allclose(model.predict()["forecast"][:3], series[0, -1], rtol=0.05)


def test_only_a_run_of_zeros_over_twice_the_longest_before_is_a_stop():
    series = steady(3)
    series[:, 20:23] = series[0, -7:] = series[1, -8:] = 0
    _, history = read(long_frame(series))
    assert stops(history).tolist() == [0, 8, 0]


@each_strategy
@pytest.mark.parametrize("months", [4, 24])
def test_sales_after_a_launch_are_a_new_level(strategy, months):
    series = steady(6, 80)
    series[0] = np.r_[np.zeros(80 - months), np.full(months, 50)]
    np.testing.assert_allclose(forecasts(series, season=12, strategy=strategy)[0], 50, rtol=0.2)


def test_missing_latest_values_are_no_zeros():
    series = steady()
    series[0, -30:] = np.nan
    np.testing.assert_allclose(forecasts(series, season=12)[0], 55, rtol=0.15)


def test_steep_growth_is_followed():
    assert forecasts([[100, 300, 900, 2700, 8100]], horizon=1)[0, 0] >= 8100


def test_the_ceiling_is_four_times_the_largest_value_plus_the_latest_rise():
    _, history = read(long_frame([[5, 5, 5, 5.0], [10, 20, 30, 40.0]]))
    tails = history.tails(history.last_origins(), 4, 2)
    np.testing.assert_allclose(ceilings(tails, 2), [[20, 20], [175, 190]])


def test_a_season_that_is_far_above_the_last_value_is_not_capped():
    series = steady(12, 49)[:, :48] * np.resize([3.5, 1, 1, 1], 48)
    np.testing.assert_allclose(forecasts(series, season=4)[:, 0], 3.5 * 55, rtol=0.2)
