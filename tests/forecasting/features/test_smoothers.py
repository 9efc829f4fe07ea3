import numpy as np
import pytest

from smapeboost._forecasting.features import smoothers
from smapeboost._forecasting.features.holt_winters import Judging, holt_winters

NAN = np.nan


def test_means_and_medians_skip_missing_values():
    windows = np.array([[9, 1, NAN, 5, 2], [NAN] * 5, [4, 4, 8, NAN, 1.0]])
    np.testing.assert_array_equal(smoothers.tail_mean(windows, 3), [3.5, NAN, 4.5])
    np.testing.assert_array_equal(smoothers.known_median(windows), [3.5, NAN, 4])


def test_the_line_is_that_of_least_squares():
    x = 1 + np.random.default_rng(0).normal(size=(1, 30)).cumsum(axis=1)
    x[0, 25] = NAN
    time = np.arange(-19, 1)[~np.isnan(x[0, -20:])]
    slope, level = np.polyfit(time, values := x[0, time - 1], 1)
    expected = [level, slope, np.corrcoef(time, values)[0, 1]]
    assert smoothers.linear_fit(x, 20)[:, 0] == pytest.approx(expected)


def test_a_long_constant_has_no_correlation_with_time():
    windows = np.linspace(0.1, 3, 30)[:, None].repeat(2016, axis=1)
    assert np.abs(smoothers.linear_fit(windows, 2016)[2]).max() < 1e-6


def smoothed(windows, alphas, beta=0.0, damping=0.0, gamma=0.0, season=1):
    grid = np.array([(alpha, beta, damping, gamma, 0) for alpha in alphas]).T
    patterns, slopes = np.zeros((len(windows), season)), np.zeros(len(windows))
    return holt_winters(np.array(windows), grid, Judging(1.0, 30.0), patterns, slopes, 2)


def test_simple_smoothing_starts_as_a_mean_and_then_decays():
    result = smoothed([[NAN, 2, 4, 6, 10.0]], [0.3])
    assert (result.alpha[0], *result.forecasts[0]) == pytest.approx((0.3, 5.8, 5.8))


def test_holt_finds_the_trend_and_the_alpha_that_fits():
    line, noise = np.arange(200.0), np.random.default_rng(0).normal(size=200)
    result = smoothed([line, noise], [0.05, 0.9], beta=0.1, damping=1.0)
    assert (result.level[0], result.trend[0]) == pytest.approx((199, 1), rel=1e-3)
    assert result.forecasts[0] == pytest.approx([200, 201], rel=1e-3)
    assert result.alpha[1] < 0.1 < 0.8 < result.alpha[0]


def test_the_season_follows_its_errors():
    result = smoothed([np.tile([8.0, 12], 40)], [0.1], gamma=0.5, season=2)
    assert result.forecasts[0] == pytest.approx([8, 12], rel=1e-3)


def test_with_its_ends_a_short_window_shows_a_season_that_has_a_closed_day():
    window = np.r_[[NAN] * 12, np.tile([1, 2, 3, NAN], 2)][None]
    assert smoothers.seasonal_indices(window, 4)[0].tolist() == [[1] * 4]
    indices = smoothers.seasonal_indices(window, 4, uses_ends=True)[0]
    assert indices[0] == pytest.approx([0.5, 1, 1.5, 1], abs=0.05)


@pytest.mark.parametrize("pattern", [[0.5, 1.0, 1.5], [0.4, 1.0, 1.2, 1.4]])
def test_seasonal_indices_are_found_under_a_trend_and_not_in_noise(pattern):
    season = len(pattern)
    seasonal = np.tile(pattern, 10) * np.linspace(100, 130, 10 * season)
    noise = np.random.default_rng(2).lognormal(0, 0.2, (40, 10 * season))
    indices, trust = smoothers.seasonal_indices(np.vstack([seasonal, noise]), season)
    assert indices[0] == pytest.approx(pattern, abs=0.01)
    assert trust[1:].mean() < 0.35 < 0.99 < trust[0]
