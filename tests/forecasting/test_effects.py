"""What the calendar and known columns do, seen through the forecaster and its parts."""

import numpy as np
import pandas as pd
import pytest
from helpers import long_frame, quick_forecaster, read

from smapeboost._forecasting.effects.backfitting import Effects
from smapeboost._forecasting.effects.causes import Causes
from smapeboost._forecasting.effects.scaling import scaling_of
from smapeboost._forecasting.effects.shrinkage import Means
from smapeboost._forecasting.features.table import FeatureSet
from smapeboost.forecaster import configuration

DAYS = pd.date_range("2021-01-01", periods=200)


def noise(count=4, length=200, seed=0):
    return 100 * np.random.default_rng(seed).lognormal(0, 0.05, (count, length))


def fitted(frame, horizon=7, **settings):
    times = np.unique(frame["ds"])
    past, future = frame[frame["ds"] < times[-horizon]], frame[frame["ds"] >= times[-horizon]]
    return quick_forecaster(horizon=horizon, max_rows=1500, **settings).fit(past), future


def assert_close(frame, rtol=0.2, atol=0.0, **settings):
    model, future = fitted(frame, **settings)
    forecast = model.predict(future=future)["forecast"]
    np.testing.assert_allclose(forecast, future["y"], rtol=rtol, atol=atol)


@pytest.mark.parametrize("factor", [8, 0.2, 0])
@pytest.mark.parametrize("kind", [bool, str])
def test_a_rare_flag_is_believed_whatever_its_size(factor, kind):
    flag = np.isin(np.arange(200), [17, 52, 88, 101, 140, 163, 196])
    frame = long_frame(noise() * np.where(flag, factor, 1), DAYS, flag=flag.astype(kind))
    assert_close(frame, future_cols=["flag"])


def test_a_curve_over_a_number_is_learned_from_one_series():
    heat = np.random.default_rng(1).uniform(0, 30, 200)
    frame = long_frame(noise(1) * (1 + ((heat - 15) / 12) ** 2), DAYS, heat=heat)
    assert_close(frame, future_cols=["heat"])


def test_the_effects_of_a_signed_series_are_amounts():
    flag = np.arange(200) % 11 == 9
    frame = long_frame(noise() - 100 + 60 * flag, DAYS, flag=flag)
    assert_close(frame, rtol=0, atol=20, future_cols=["flag"])


def test_each_named_holiday_has_its_own_effect():
    feasts, fasts = [9, 40, 77, 115, 160, 194], [25, 58, 96, 137, 175, 198]
    y = noise()
    y[:, feasts] *= 4
    y[:, fasts] /= 5
    assert_close(long_frame(y, DAYS), holidays={"feast": DAYS[feasts], "fast": DAYS[fasts]})


@pytest.mark.parametrize("days_after_label", [3, -3])
def test_a_holiday_counts_in_the_week_that_contains_it(days_after_label):
    weeks, places = pd.date_range("2021-01-03", periods=200, freq="7D"), [9, 40, 77, 115, 160, 196]
    y = noise()
    y[:, places] *= 4
    assert_close(long_frame(y, weeks), holidays=weeks[places] + pd.Timedelta(days=days_after_label))


def test_a_peak_at_one_time_of_each_year_is_forecast():
    days = pd.date_range("2021-01-01", "2024-05-04")
    is_peak = (days.month == 5) & (days.day <= 7)
    assert_close(long_frame(noise(2, len(days)) * np.where(is_peak, 10, 1), days), rtol=0.3)


def test_a_column_that_does_nothing_gets_no_effect():
    flag = np.random.default_rng(2).random(200) < 0.3
    model, future = fitted(long_frame(noise(), DAYS, flag=flag), future_cols=["flag"])
    assert (model.explain(future=future)["flag"] == 1).all()


def test_ranges_scale_with_the_effect():
    flag = np.arange(200) % 11 == 9
    frame = long_frame(noise() * np.where(flag, 8, 1), DAYS, flag=flag)
    model, future = fitted(frame, future_cols=["flag"])
    result = model.predict(future=future, level=80)
    widths = (result["hi_80"] - result["lo_80"]).groupby(future["flag"].to_numpy()).mean()
    assert 4 < widths[True] / widths[False] < 16


def test_nothing_leaks_from_the_held_out_stretch_into_its_effects():
    def factors(y):
        frame = long_frame(y, DAYS, flag=np.arange(200) % 5 == 0)
        settings = configuration(quick_forecaster(horizon=7, future_cols=["flag"]))[0]
        reader, panel = settings.reader().learn(frame)
        options = dict.fromkeys(["may_combine", "is_guarded", "takes_effects_out"], True)
        trainer = settings.trainer(reader, panel.history, **options)
        return trainer._tuning.scaling.factor, trainer._final.scaling.factor

    y = noise() * np.where(np.arange(200) % 5 == 0, 2, 1)
    changed = y * np.where((np.arange(200) % 5 == 0) & (np.arange(200) >= 180), 3, 1)
    (tuning, final), (other_tuning, other_final) = factors(y), factors(changed)
    np.testing.assert_array_equal(tuning, other_tuning)
    assert not np.allclose(final, other_final)


def test_a_series_with_no_event_of_its_own_takes_the_panels_effect():
    flag = np.arange(200) % 11 == 9
    frame = long_frame(noise(6) * np.where(flag, 3, 1), flag=flag)
    is_plain = (frame["unique_id"] == 0) & frame["flag"]
    frame.loc[is_plain, "y"] = np.nan
    _, history = read(frame, future_cols=["flag"])
    causes = Causes.learn(history, FeatureSet(1, 72, future_cols={"flag": 0}), {})
    factor = scaling_of(history, Effects.learn(history, causes)).factor
    assert factor[9] / factor[8] == pytest.approx(3, rel=0.1)


def test_one_strong_event_is_believed_and_one_weak_is_not():
    group, values = np.repeat([0, 1], 3), np.array([2.0, 2.1, 1.9, 0.1, 0.12, 0.08])
    means = Means.of(group, values, np.full(6, 0.01), 2, 1)
    assert means.shrunk(1, np.ones(2, bool)).ravel() == pytest.approx([2, 0], abs=0.01)
