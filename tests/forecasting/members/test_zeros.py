"""A zero says that nothing was sold, and nothing of how large the next sale is."""

import numpy as np
import pandas as pd
import pytest
from helpers import long_frame, quick_forecaster

from smapeboost import PanelForecaster, bias

DAYS = pd.date_range("2024-01-01", periods=150)


def steady(count, noise=0.05):
    return 100 * np.random.default_rng(0).lognormal(0, noise, (count, 150))


@pytest.mark.parametrize("strategy", ["auto", "direct", "chain"])
@pytest.mark.parametrize("count", [1, 12])
@pytest.mark.parametrize("zeros", [2, 3, 6])
def test_after_a_stock_out_a_forecast_is_zero_or_at_the_level(zeros, count, strategy):
    series = steady(count)
    series[0, -zeros:] = 0
    model = quick_forecaster(horizon=14, strategy=strategy, max_rows=3000)
    result = model.fit(long_frame(series, DAYS)).predict(level=95)[:14]
    resting = 5 if zeros == 6 else 0
    assert not result["forecast"][:resting].any()
    np.testing.assert_allclose(result["forecast"][resting:], 100, rtol=0.1)
    assert (result["lo_95"] < 100).all()
    assert (result["hi_95"] > 100).all()


def test_a_long_stock_out_that_has_ended_does_not_lower_a_noisy_level():
    series = steady(24, noise=0.4)
    model = quick_forecaster(trees=60, horizon=7, max_rows=5000).fit(long_frame(series, DAYS))
    series[:, -40:-10] = 0
    assert model.predict(long_frame(series, DAYS))["forecast"].mean() == pytest.approx(100, rel=0.1)


def test_forecasts_that_were_always_zero_keep_the_range_that_they_needed():
    series = np.zeros((40, 150))
    series[:, 0] = 100
    result = quick_forecaster(horizon=3).fit(long_frame(series)).predict(level=80)
    assert result["hi_80"].max() < 1


@pytest.mark.parametrize("missing", [30, 90])
def test_with_no_trees_missing_latest_values_are_no_zeros(missing):
    series = steady(2)[:, :120]
    series[0, -missing:] = np.nan
    forecasts = quick_forecaster(horizon=3).fit(long_frame(series)).predict()["forecast"]
    np.testing.assert_allclose(forecasts, 100, rtol=0.15)


def test_the_mean_of_slow_sellers_adds_up():
    rng = np.random.default_rng(5)
    promo = rng.random((30, 150)) < 0.15
    means = rng.uniform(0.2, 1, (30, 1)) * np.where(promo, 4, 1)
    frame = long_frame(rng.poisson(means), DAYS).assign(promo=promo.ravel())
    model = quick_forecaster(trees=60, horizon=14, future_cols=["promo"], max_rows=10_000)
    model.set_params(regressor__decide=False).fit(frame[frame["ds"] < DAYS[-14]])
    assert abs(bias(means[:, -14:].ravel(), model.predict(future=frame)["forecast"])) < 12


@pytest.mark.parametrize(
    ("sells", "expected"),
    [
        (np.arange(150) % 7 != 5, [1, 1, 0, 1, 1, 1, 1]),
        (np.arange(150) % 7 == 5, [0, 0, 1, 0, 0, 0, 0]),
        (np.random.default_rng(0).random(150) < 0.2, [0] * 7),
        (np.arange(150) >= 145, [1] * 7),
        (np.abs(np.arange(150) - 140) > 6, [1] * 7),
        (np.abs(np.arange(150) - 120) > 25, [1] * 7),
        (np.abs(np.arange(150) - 90) > 45, [1] * 7),
    ],
)
def test_with_no_trees_a_sale_is_forecast_where_it_is_likely(sells, expected):
    model = quick_forecaster(horizon=7).fit(long_frame(steady(1) * sells, DAYS))
    assert model.regressor_ is None
    np.testing.assert_allclose(model.predict()["forecast"], 100 * np.array(expected), rtol=0.15)


@pytest.mark.parametrize(("weeks", "monday"), [(2, 0), (10, 1)])
def test_a_weekday_s_sales_are_forecast_only_on_enough_evidence(weeks, monday):
    sales = long_frame([[1, 0, 0, 0, 0, 0, 0] * weeks])
    model = PanelForecaster(horizon=7, season=7, progress=False).fit(sales)
    assert model.predict()["forecast"].tolist() == [monday, 0, 0, 0, 0, 0, 0]
