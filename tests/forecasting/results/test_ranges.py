import numpy as np
import pytest
from helpers import long_frame, quick_forecaster

from smapeboost._forecasting.effects.scaling import Scaling
from smapeboost._forecasting.results.ranges import Noise, Ranges
from smapeboost._panel.history import Rows


def walk(rng, shape):
    return np.exp(rng.normal(0, 0.03, shape).cumsum(axis=1))


KINDS = {
    "random walks": walk,
    "noise": lambda rng, shape: rng.lognormal(0, 0.2, shape),
    "both signs": lambda rng, shape: rng.normal(size=shape).cumsum(axis=1),
}


def with_ranges(series, horizon=8, **settings):
    forecaster = quick_forecaster(trees=20, horizon=horizon, max_rows=8000, **settings)
    result = forecaster.fit(long_frame(series[:, :-horizon])).predict(level=[95, 80])
    return result.assign(
        y=series[:, -horizon:].ravel(), step=np.resize(range(horizon), len(result))
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("strategy", ["auto", "chain"])
def test_ranges_hold_their_share_at_every_step_and_scale(kind, strategy):
    rng = np.random.default_rng(0)
    result = with_ranges(
        KINDS[kind](rng, (900, 70)) * rng.lognormal(0, 3, (900, 1)), strategy=strategy
    )
    inside = result["y"].between(result["lo_80"], result["hi_80"])
    assert inside.mean() == pytest.approx(0.8, abs=0.05)
    assert inside.groupby(result["step"]).mean().between(0.7, 0.9).all()
    assert result["y"].between(result["lo_95"], result["hi_95"]).mean() == pytest.approx(
        0.95, abs=0.03
    )
    assert (np.diff(result[["lo_95", "lo_80", "forecast", "hi_80", "hi_95"]]) >= 0).all()


def test_counts_get_no_negative_range():
    result = with_ranges(np.random.default_rng(0).poisson(0.7, (40, 70)).astype(float))
    assert result["lo_95"].min() == 0 < result["hi_80"].min()


@pytest.mark.parametrize("values", [[5.0], [5.0, 6], [0.0] * 9, [3.0] * 30])
def test_histories_with_no_errors_to_learn_from(values):
    result = quick_forecaster(horizon=2).fit(long_frame([values])).predict(level=90)
    assert (np.diff(result[["lo_90", "forecast", "hi_90"]]) >= 0).all()


@pytest.mark.parametrize("level", [0.8, 100, "80", [80, None]])
def test_bad_levels_are_named(level):
    with pytest.raises(ValueError, match="level must be percentages"):
        quick_forecaster(horizon=1).fit(long_frame([[1.0, 2]])).predict(level=level)


def test_a_forecast_of_zero_has_the_range_of_earlier_such_forecasts():
    noise = Noise(np.zeros(100, bool), np.ones(100), np.ones(100))
    forecasts = np.repeat([[0.0], [100.0]], 50, axis=0)
    actual = forecasts * np.random.default_rng(0).lognormal(0, 0.3, (100, 1))
    ranges = Ranges.learn(noise, forecasts, actual, Scaling.none((100, 1)), 100)
    rows = Rows(np.arange(100), np.arange(100), np.ones(100, int))
    high = ranges.columns(noise, rows, forecasts[:, 0], Scaling.none(100), [80])["hi_80"]
    assert high[0] == 0
    assert high[-1] > 120
