import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import long_frame, quick_forecaster
from holidays import country_holidays

from smapeboost import PanelForecaster
from smapeboost._panel.holidays import read_holidays

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2024-01-01", periods=60)
PAST = long_frame([np.arange(60.0)], DAYS)


@pytest.mark.parametrize(
    "given", ["DE-BY", "de-by", ["2025-01-06"], pd.to_datetime(["2025-01-06"])]
)
def test_holidays_from_a_code_or_dates(given):
    named = read_holidays(given, *DAYS.to_numpy()[[0, -1]])
    days = np.concatenate(list(named.values())).astype("M8[D]")
    assert np.datetime64("2025-01-06") in days
    assert np.datetime64("2025-01-07") not in days


def test_holidays_are_learned():
    days = pd.date_range("2022-01-01", "2023-07-06")
    closed = pd.to_datetime(sorted(country_holidays("US", years=[2022, 2023])))
    frame = long_frame(
        RNG.lognormal(4, 0.03, (6, len(days))) * np.where(days.isin(closed), 0.4, 1), days
    )
    for holidays in ("US", list(closed.date)):
        model = quick_forecaster(trees=60, horizon=4, holidays=holidays, strategy="chain")
        result = model.fit(frame[frame["ds"] < "2023-07-03"]).predict()["forecast"]
        assert (result[:4] < 40).tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    ("frame", "holidays", "message"),
    [
        (PAST, "Atlantis", "not a code such as"),
        (PAST, ["01/02/2024"], "holidays must be"),
        (long_frame([[1.0, 2, 3]]), "US", "holidays needs dates"),
    ],
)
def test_bad_holidays_are_named(frame, holidays, message):
    with pytest.raises(ValueError, match=message):
        PanelForecaster(horizon=1, holidays=holidays).fit(frame)


def name_of(day, given, first="2022-01-01", **options):
    named = read_holidays(given, np.datetime64(first), np.datetime64("2026-06-30"), **options)
    return [name for name, days in named.items() if np.datetime64(day).astype(int) in days]


def test_an_observed_day_is_its_holiday_unless_the_history_can_tell_them_apart():
    assert name_of("2026-07-03", "US") == ["Independence Day"]
    assert name_of("2026-07-03", "US", "2020-01-01") == ["Independence Day (observed)"]
    assert name_of("2026-07-03", "US", "2020-01-01", has_all_days=False) == ["Independence Day"]


@pytest.mark.parametrize("language", ["tr", "en_US"])
def test_an_estimated_day_is_its_holiday_in_any_language(language):
    calendar = country_holidays("TR", language=language)
    assert name_of("2040-10-08", calendar) == name_of("2024-04-10", calendar)


def test_an_observed_day_has_its_holidays_effect():
    days = pd.bdate_range("2022-01-03", "2026-07-03")
    is_quiet = days.strftime("%m-%d") == "07-04"
    frame = long_frame(RNG.lognormal(4, 0.03, (2, len(days))) * np.where(is_quiet, 0.2, 1), days)
    model = quick_forecaster(horizon=1, holidays="US", max_rows=1500)
    forecasts = model.fit(frame[frame["ds"] < days[-1]]).predict()["forecast"]
    np.testing.assert_allclose(forecasts, 0.2 * np.exp(4), rtol=0.2)


@pytest.mark.parametrize("freq", [None, "3h"])
def test_steps_in_absolute_time_have_their_holidays_on_the_local_day(freq, tmp_path):
    times = pd.date_range("2024-02-01", "2024-04-12", freq="3h", tz="America/Los_Angeles")
    holidays = ["2024-02-12", "2024-03-01", "2024-03-20", "2024-04-10"]
    frame = long_frame(
        RNG.lognormal(4, 0.03, (1, len(times))) * ~times.strftime("%F").isin(holidays), times
    )
    model = quick_forecaster(horizon=24, holidays=holidays, freq=freq, max_rows=1500)
    model.fit(frame[:-24]).save(tmp_path / "model")
    parts = PanelForecaster.load(tmp_path / "model").explain()
    assert (parts["holiday"] == 0).tolist() == (frame["y"][-24:] == 0).tolist()


@pytest.mark.parametrize("wrap", [lambda days: days, lambda days: {"feast": days}])
@pytest.mark.parametrize("days", [DAYS[[3, 40]].date, DAYS[[3, 40]], ["2024-01-04"]])
def test_holidays_in_a_polars_column_save(days, wrap, tmp_path):
    model = quick_forecaster(horizon=2, holidays=wrap(pl.Series(list(days)))).fit(PAST)
    model.save(tmp_path / "model")
    refitted = PanelForecaster.load(tmp_path / "model").fit(PAST)
    pd.testing.assert_frame_equal(refitted.predict(), model.predict())
