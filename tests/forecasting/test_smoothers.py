import numpy as np
import pytest

from smapeboost._forecasting.features import smoothers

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


def test_simple_smoothing_starts_as_a_mean_and_then_decays():
    level, trend, alpha, _ = smoothers.holt(np.array([[NAN, 2, 4, 6, 10.0]]), np.array([0.3]), 0, 0)
    assert (level[0], trend[0], alpha[0]) == pytest.approx((4 + 0.3 * 6, 0, 0.3))


def test_holt_finds_the_trend_and_the_alpha_that_fits():
    line, noise = np.arange(200.0), np.random.default_rng(0).normal(size=200)
    level, trend, alpha, _ = smoothers.holt(
        np.array([line, noise]), np.array([0.05, 0.9]), 0.1, 1.0
    )
    assert (level[0], trend[0]) == pytest.approx((199, 1), rel=1e-3)
    assert alpha[1] < 0.1 < 0.8 < alpha[0]


@pytest.mark.parametrize("pattern", [[0.5, 1.0, 1.5], [0.4, 1.0, 1.2, 1.4]])
def test_seasonal_indices_are_found_under_a_trend_and_not_in_noise(pattern):
    season = len(pattern)
    seasonal = np.tile(pattern, 10) * np.linspace(100, 130, 10 * season)
    noise = np.random.default_rng(2).lognormal(0, 0.2, (40, 10 * season))
    indices, trust = smoothers.seasonal_indices(np.vstack([seasonal, noise]), season)
    assert indices[0] == pytest.approx(pattern, abs=0.01)
    assert trust[1:].mean() < 0.35 < 0.99 < trust[0]


def test_alike_mean_prefers_points_with_the_same_known_values():
    promo = np.tile([0.0, 0, 1], 10)
    arguments = (10 + 20 * promo)[None], promo[None, None], np.array([[1.0], [0.0]])
    zeros = np.zeros(2, dtype=np.int64)
    for is_label in (True, False):
        means = smoothers.alike_mean(*arguments, zeros, zeros, 1, np.array([is_label]))
        assert means == pytest.approx([30, 10], rel=1e-3)
