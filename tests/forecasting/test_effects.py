"""What the calendar and known columns do, seen through the forecaster and its parts."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import long_frame, quick_forecaster, read
from sklearn.ensemble import HistGradientBoostingRegressor

from smapeboost import PanelForecaster, RatioTargetRegressor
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
    np.testing.assert_allclose(model.explain(future=future)["flag"], 1, atol=0.01)
    pooled = model._model.effects.pooled
    assert not np.any([np.ravel(pooled[key]["effects"]) for key in ("curve flag", "levels flag")])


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


def true_and_estimated(series, factors, column):
    """Return each row's factor over its series' first, in truth and as the effects have it."""
    frame = long_frame(series * factors).assign(x=np.ravel(column))
    history = read(frame, future_cols=["x"])[1]
    causes = Causes.learn(history, FeatureSet(1, 72, future_cols={"x": 0}), {})
    found = scaling_of(history, Effects.learn(history, causes)).factor.reshape(series.shape)
    return factors / factors[:, :1], found / found[:, :1]


def test_each_series_departs_from_the_panel_as_it_truly_does():
    flag = np.tile(np.arange(200) % 7 == 3, (6, 1))
    true, found = true_and_estimated(noise(6), np.c_[[0.5, 1.5, 2, 2, 2, 6]] ** flag, flag)
    np.testing.assert_allclose(found, true, rtol=0.06)


def test_each_series_has_its_own_true_season():
    true = np.random.default_rng(1).lognormal(0, 0.4, (5, 4))[:, np.arange(200) % 4]
    history = read(long_frame(noise(5) * true))[1]
    effects = Effects.learn(history, Causes.learn(history, FeatureSet(4, 72), {}))
    found = scaling_of(history, effects).factor.reshape(5, 200)
    np.testing.assert_allclose(found / found[:, :1], true / true[:, :1], rtol=0.08)


def test_products_of_any_price_share_the_response_to_a_change_in_it():
    """The last product has sold at one price only, so all that it knows comes from the others."""
    change = np.random.default_rng(1).choice([1, 1, 0.9, 0.8, 1.1], (8, 200))
    series = noise(8)
    series[-1, change[-1] != 1] = np.nan
    true, found = true_and_estimated(series, change**-2, np.c_[3.0 ** np.arange(8)] * change)
    np.testing.assert_allclose(found, true, rtol=0.06)


@pytest.mark.parametrize(
    ("seen", "planned", "response"),
    [
        ([4, 4.5, 5, 5, 5.5], [2.5, 7.5], lambda price: (price / 5) ** -2),
        ([4, 5, 5], [2.5, 4.5], lambda price: (price / 5) ** -2),
        ([0, 0, 0, 20], [5, 11, 40], lambda discount: np.exp(0.025 * discount)),
        ([0, 2, 3, 5, 8, 13], [0, 1, 30], lambda flights: flights),
        ([0, 800, 900, 1500, 2500, 3000], [0, 100], lambda stock: stock > 0),
        (range(3, 26), [0.1, 0, -5], lambda heat: 1 + 0.06 * np.maximum(16 - heat, 0)),
        ([1, 1, 1, 2], [1, 2], lambda status: status == 1),
        ([-10, -5, 0, 5, 10], [-20, 15], lambda heat: np.exp(-0.03 * heat)),
    ],
)
def test_a_number_has_its_true_effect_between_and_beyond_the_values_seen(seen, planned, response):
    column = np.r_[np.random.default_rng(1).choice(seen, 200 - len(planned)), planned]
    frame = long_frame(noise() * response(column), DAYS, x=column)
    model, future = fitted(frame, len(planned), future_cols=["x"])
    forecasts = model.predict(future=future)["forecast"]
    np.testing.assert_allclose(forecasts, 100 * response(future["x"]), rtol=0.15)


def test_a_count_that_was_never_zero_goes_on_falling_there():
    flights = np.r_[np.random.default_rng(1).integers(20, 60, 199), 0]
    model, future = fitted(long_frame(noise() * flights, DAYS, x=flights), 1, future_cols=["x"])
    assert model.predict(future=future)["forecast"].max() < 200  # twenty flights give 2,000


def test_memory_follows_the_rows_however_many_levels_there_are():
    frame = long_frame(noise(600, 12)).assign(x=lambda rows: (rows.index // 4).astype(str))
    history = read(frame, future_cols=["x"])[1]
    causes = Causes.learn(history, FeatureSet(1, 72, future_cols={"x": 1800}), {})
    tracemalloc.start()
    Effects.learn(history, causes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 600 * 1800  # one array with a number for each series and level


@pytest.mark.parametrize(
    ("booster", "constraints"), [("xgboost", {"future.x": 1}), ("lightgbm", [1] * 60)]
)
def test_a_monotone_constraint_on_a_known_column_is_refused(booster, constraints):
    model = quick_forecaster(booster, horizon=2, future_cols=["x"])
    model.set_params(regressor__estimator__monotone_constraints=constraints)
    with pytest.raises(ValueError, match=r"monotone constraint on 'future\.x'"):
        model.fit(long_frame(noise(), x=np.arange(200)))


def test_so_is_such_a_constraint_of_scikit_learns():
    recipe = RatioTargetRegressor(HistGradientBoostingRegressor(monotonic_cst={"future.x": 1}))
    with pytest.raises(ValueError, match="monotone constraint"):
        PanelForecaster(recipe, horizon=2, future_cols=["x"]).fit(long_frame(noise(), x=range(200)))


@pytest.mark.parametrize(
    ("freq", "end", "is_peak"),
    [
        ("D", "2025-03-02", lambda days: days.is_month_end),
        ("D", "2025-03-02", lambda days: days.day == 28),
        ("D", "2025-05-02", lambda days: days.day == 28),
        ("B", "2023-05-02", lambda days: (days + pd.offsets.BDay()).month != days.month),
    ],
)
def test_a_peak_in_each_month_comes_in_the_short_ones_too(freq, end, is_peak):
    days = pd.date_range(end=end, periods=600, freq=freq)
    assert_close(long_frame(noise(2, 600) * np.where(is_peak(days), 3, 1), days))


@pytest.mark.parametrize("day", [20, 25])
def test_a_weekly_peak_is_in_the_week_that_holds_its_date(day):
    weeks = pd.date_range("2020-01-06", "2025-01-06", freq="W-MON")
    is_peak = (weeks.month == 12) & (weeks.day <= day) & (weeks.day > day - 7)
    assert_close(long_frame(noise(4, len(weeks)) * np.where(is_peak, 10, 1), weeks))


def test_a_season_that_drifts_is_followed():
    swing = np.linspace(-0.1, 0.3, 200) * np.resize([1, 0.5, -0.5, -1], 200)
    assert_close(long_frame(noise(1) ** 0.2 * np.exp(swing)), rtol=0.06, horizon=8, season=4)


def test_one_strong_event_is_believed_and_one_weak_is_not():
    group, values = np.repeat([0, 1], 3), np.array([2.0, 2.1, 1.9, 0.1, 0.12, 0.08])
    means = Means.of(group, values, np.full(6, 0.01), 2, 1)
    assert means.shrunk(np.arange(2), 1, np.ones(2, bool)) == pytest.approx([2, 0], abs=0.01)
