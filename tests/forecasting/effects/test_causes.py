"""The effects of holidays and of the calendar."""

import numpy as np
import pandas as pd
import pytest
from helpers import long_frame
from steady import DAYS, assert_close, noise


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


def test_a_peak_every_52_weeks_is_not_taken_for_a_date():
    weeks = pd.date_range("2015-01-05", periods=9 * 52, freq="W-MON")
    is_peak = np.arange(len(weeks)) % 52 == 48
    assert_close(long_frame(noise(3, len(weeks)) * np.where(is_peak, 10, 1), weeks))


def test_a_season_that_drifts_is_followed():
    swing = np.linspace(-0.1, 0.3, 200) * np.resize([1, 0.5, -0.5, -1], 200)
    assert_close(long_frame(noise(1) ** 0.2 * np.exp(swing)), rtol=0.06, horizon=8, season=4)
