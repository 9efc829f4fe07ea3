import numpy as np
import pandas as pd
import pytest
from helpers import long_frame, read

from smapeboost._forecasting.features.seasons import find_cycles


def cycles(series, freq=None, season=None):
    times = freq and pd.date_range("2020-01-06", periods=len(series[0]), freq=freq)
    reader, history = read(long_frame(series, times))
    found, others = find_cycles(history, reader.calendar, season)
    return found, sorted(others.values())


def walks(count, length, *periods, seed=0):
    rng = np.random.default_rng(seed)
    logs = rng.normal(0, 0.02, (count, length)).cumsum(axis=1) + rng.normal(
        0, 0.03, (count, length)
    )
    for period in periods:
        logs += rng.normal(0, 0.15, (count, period))[:, np.arange(length) % period]
    return np.exp(logs)


@pytest.mark.parametrize(
    ("freq", "length", "expected"),
    [
        ("h", 500, (24, [168])),
        ("30min", 200, (48, [])),
        ("D", 100, (7, [])),
        ("D", 800, (7, [364])),
        ("B", 600, (5, [260])),
        ("bh", 200, (8, [40])),
        ("W", 120, (52, [])),
        ("MS", 36, (12, [])),
        ("QS", 20, (4, [])),
        ("YS", 40, (1, [])),
    ],
)
def test_the_calendar_gives_the_cycles_that_fit_in_the_history(freq, length, expected):
    assert cycles(walks(3, length), freq) == expected


@pytest.mark.parametrize(
    ("periods", "expected"), [((52,), (52, [])), ((5,), (5, [])), ((24, 168), (24, [168]))]
)
def test_the_data_give_the_cycles_of_whole_numbers(periods, expected):
    series = walks(10, 700, periods[0]) * np.prod(
        [walks(10, 700, p, seed=1) ** 0.5 for p in periods[1:]], axis=0
    )
    assert cycles(series) == expected


@pytest.mark.parametrize(("week", "expected"), [(0.15, [168]), (0, [])])
def test_a_faint_week_is_found_behind_a_strong_day_that_all_series_share(week, expected):
    day = np.exp(np.random.default_rng(2).normal(0, 0.15, 24))[np.arange(700) % 24]
    series = day * walks(40, 700) * walks(40, 700, 168, seed=1) ** week
    assert cycles(series, season=24) == (24, expected)


def test_a_smooth_wave_under_noise():
    y = 10 + 3 * np.sin(np.arange(400) * np.pi / 12) + np.random.default_rng(0).normal(size=400)
    assert cycles([y])[0] == 24


def test_the_data_overrule_the_calendar_where_they_are_clear():
    assert cycles(walks(5, 200, 10), "D")[0] == 10


def test_noise_and_shared_shocks_have_no_season():
    alone = [cycles(walks(1, 100, seed=seed))[0] for seed in range(20)]
    assert alone.count(1) >= 18
    assert cycles(walks(1, 100) ** 5 * walks(200, 100, seed=1)) == (1, [])


def test_a_given_season_is_kept():
    assert cycles(walks(3, 700), "h", season=168) == (168, [24])
    assert cycles(walks(10, 300, 52), season=1) == (1, [52])
    assert cycles(walks(3, 100), pd.offsets.CustomBusinessDay(weekmask="1111110"), season=7)[0] == 6
