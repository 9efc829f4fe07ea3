"""Reading frames and continuing their calendars, seen through the forecaster."""

import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pytest
from dateutil import tz
from helpers import long_frame, quick_forecaster, read

from smapeboost import PanelForecaster


def frame_of(times, ids=("a",)):
    times = pd.Series(times)
    parts = [pd.DataFrame({"unique_id": name, "ds": times, "y": 1.0 + times.index}) for name in ids]
    return pd.concat(parts, ignore_index=True)


def days(start, freq, **options):
    return pd.date_range(start, periods=14, freq=freq, **options)


BERLIN = {"tz": "Europe/Berlin"}
GRIDS = {
    "integers": pd.Index(range(5, 75, 5)),
    "whole floats": pd.Index(np.arange(2000.0, 2014)),
    "month start": days("2023-01-01", "MS"),
    "month end": days("2023-01-31", "ME"),
    "mid-month": days("2023-01-15 09:30", pd.DateOffset(months=1)),
    "business month end": days("2023-01-01", "BME"),
    "quarter end": days("2020-03-31", "QE"),
    "year end in February": days("2000-01-01", "YE-FEB"),
    "far future": days("2300-01-01", "YS", unit="s"),
    "weeks": days("2023-01-02", "W-MON"),
    "business days": days("2023-01-04", "B"),
    "days into summer time": days("2023-03-14", "D", **BERLIN),
    "days across summer time": days("2023-03-20", "D", **BERLIN),
    "hours into the repeated one": days("2023-10-28 15:00", "h", **BERLIN),
    "hours across the repeated one": days("2023-10-28 20:00", "h", **BERLIN),
    "six local hours": days("2023-03-24", "6h").tz_localize("Europe/Berlin"),
    "fixed offset": days("2023-01-01T00:00+05:30", "15min"),
    "periods": pd.period_range("2021Q1", periods=14, freq="Q"),
    "dates": pd.Index(days("2023-01-31", "ME").date),
    "ISO dates": days("2023-01-31", "ME").strftime("%Y-%m-%d"),
    "ISO months": days("2023-01-01", "MS").strftime("%Y-%m"),
    "ISO times": days("2023-01-01", "h").strftime("%Y-%m-%d %H:%M:%S"),
    "months in digits": days("2023-02-01", "MS").strftime("%Y%m").astype(int),
    "days in digits": days("2023-12-21", "D").strftime("%Y%m%d").astype(int),
    "weeks in digits": days("2020-10-19", "7D").strftime("%G%V").astype(int),
    "short days in digits": days("2024-01-21", "D").strftime("%y%m%d").astype(int),
    "short days that could be weeks": days("2020-01-24", "D").strftime("%y%m%d").astype(int),
    "short months in digits": days("2023-08-01", "MS").strftime("%y%m").astype(int),
    "a count that passes 12": pd.Index(range(2402, 2416)),
    "quarter first": pd.period_range("2021Q1", periods=14, freq="Q").strftime("Q%q %Y"),
    "day first": days("2023-01-21", "D").strftime("%d.%m.%Y"),
    "month first, unpadded": pd.Index([f"{d.month}/{d.day}/23" for d in days("2023-01-21", "D")]),
    "month names": days("2023-02-01", "MS").strftime("%b %Y"),
    "quarters as text": pd.period_range("2021Q1", periods=14, freq="Q").strftime("%Y-Q%q"),
    "Monday to Saturday": days("2023-01-03", pd.offsets.CustomBusinessDay(weekmask="1111110")),
    "ISO offsets": days("2023-03-20", "D", **BERLIN).map(pd.Timestamp.isoformat),
}


@pytest.mark.parametrize(
    ("grid", "library"),
    [
        (grid, library)
        for grid in GRIDS
        for library in ("pandas", "polars")
        if library == "pandas" or grid not in ("periods", "fixed offset")
    ],
)
def test_the_calendar_continues_over_a_gap_and_through_a_file(grid, library, tmp_path):
    whole = frame_of(GRIDS[grid])
    history, future = whole[:11].drop(4)[::-1], whole[11:].reset_index(drop=True)
    convert = pl.from_pandas if library == "polars" else pd.DataFrame
    quick_forecaster(horizon=3).fit(convert(history)).save(tmp_path / "model")
    forecasts = PanelForecaster.load(tmp_path / "model").predict()
    testing = pl.testing if library == "polars" else pd.testing
    testing.assert_frame_equal(forecasts[["unique_id", "ds"]], convert(future)[["unique_id", "ds"]])


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.astype({"unique_id": "category"}),
        lambda frame: frame.astype({"unique_id": "string", "y": "Int64", "ds": "Int32"}),
        lambda frame: frame.assign(unique_id=frame["unique_id"].map(ord).astype("uint8")),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.assign(promo=frame["y"]).set_index("y", drop=False),
        lambda frame: pl.from_pandas(frame).cast({"unique_id": pl.Categorical, "y": pl.Int16}),
        lambda frame: pl.from_pandas(frame).cast({"unique_id": pl.Enum(["z", "b", "a"])}),
    ],
)
def test_kinds_of_column_and_row_order_change_nothing(convert, tmp_path):
    clean = frame_of(range(40), ids="ab").assign(y=lambda frame: frame.index % 7 + frame.index)
    given = convert(clean.sample(frac=1, random_state=0))
    quick_forecaster(horizon=2).fit(given).save(tmp_path / "model")
    forecasts = PanelForecaster.load(tmp_path / "model").predict()
    assert type(forecasts) is type(given)
    assert [forecasts[c].dtype for c in ("unique_id", "ds")] == [
        given[c].dtype for c in ("unique_id", "ds")
    ]
    expected = quick_forecaster(horizon=2).fit(clean).predict()
    assert forecasts["forecast"].to_list() == expected["forecast"].to_list()


def test_a_small_integer_type_is_widened_for_the_future():
    frame = frame_of(np.arange(120, 128, dtype="int8"))
    assert quick_forecaster(horizon=2).fit(frame).predict()["ds"].tolist() == [128, 129]


def test_weekly_series_keep_their_own_weekdays():
    frame = pd.concat([frame_of(days("2024-01-01", "7D")), frame_of(days("2024-01-04", "7D"), "b")])
    dates = quick_forecaster(horizon=1).fit(frame).predict()["ds"]
    assert dates.dt.day_name().tolist() == ["Monday", "Thursday"]


def test_gaps_and_missing_values_are_missing():
    frame = pd.DataFrame({"unique_id": 1, "ds": [1, 2, 4, 5, 6], "y": [3, 0, None, -7, 0]})
    history = read(frame)[1]
    np.testing.assert_array_equal(history.values, [3, 0, np.nan, np.nan, -7, 0])
    np.testing.assert_array_equal(history.anchors, [3, 3, 3, 3, -7, -7])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (
            frame_of([1, 2, 2, 3]),
            r"duplicate rows.*groupby\(\['unique_id', 'ds'.*row 2: unique_id=a",
        ),
        (frame_of([1, 2, 2, 3]).assign(y=1), "order lines"),
        (frame_of([1, 2, 2]).assign(y=[1, 2, 2], order=[7, 8, 9]), "order lines"),
        (frame_of(["2024-01-01"] * 2).assign(hour=["08:00", "09:00"]), "holds the hour, join"),
        (frame_of(pd.date_range("2024-10-20", periods=4, freq="h")[[0, 1, 2, 2, 3]]), "duplicate"),
        (frame_of([1, 2]).assign(y=["2", "1.370,5"]), 'decimal=",".*row 1'),
        (frame_of(["2024-01", "2024-02", "2024-02-01"]), "duplicate rows"),
        (frame_of(["01/02/2024", "01/03/2024"]), "ambiguous.*ds=01/02/2024"),
        (frame_of(["2024-02-28", "2024-02-30"]), "not a real date.*ds=2024-02-30"),
        (frame_of(["2024-02-01T00:00", "2024-02-02T00:00Z"]), "UTC offset"),
        (frame_of([0, 7, 14, 21, 23, 30]), "irregular.*row"),
        (frame_of([*range(0, 200, 10), 195]), "irregular.*ds=195"),
        (frame_of([*days("2023-01-01", "MS"), pd.Timestamp("2023-05-17")]), "irregular.*05-17"),
        (frame_of([1, 2, 3, 10**12]), "irregular.*ds=1000000000000"),
        (pd.concat([frame_of(range(9)), frame_of(range(0, 70, 7), "b")]), "irregular.*unique_id=b"),
        (frame_of([1, 1.5, 2]), "not a whole number.*ds=1.5"),
        (frame_of([1, None, 3]), "'ds' has a missing value.*row 1"),
        (frame_of([datetime.time(1), datetime.time(2)]), "must hold one of"),
        (frame_of(pd.to_datetime(["2024-01-01"])), "spacing of the times is unknown"),
        (frame_of([1, 2], ids=["a", None]), "'unique_id' has a missing value.*row 2"),
        (frame_of([1, 2]).assign(y=[1, np.inf]), "'y' contains infinity.*row 1"),
        (frame_of([1, 2]).assign(y=["1", "2"]), "'y' must hold real numbers"),
        (frame_of([1, 2, 3]).assign(y=["1", "n/a", "2"]), "real numbers.*row 1.*y=n/a"),
        (frame_of([1, 2], ids=["a", "a "]), "'a' and 'a ' differ only by spaces.*row 2"),
        (frame_of(["13/01/2024", "2024/01/14"]), "spelled unlike the others"),
        (frame_of([20231230, 20231232, 20240101]), "no real date.*ds=20231232"),
        (
            frame_of([1, 2], ids="ab").rename(columns={"unique_id": "shop"}),
            "id_col='unique_id' is missing",
        ),
        (
            pd.DataFrame({"ds": [1, 2], "north": 1.0, "south": 2.0}),
            "target_col='y' is missing.*melt",
        ),
        (
            pd.concat([frame_of(days("2024", "D")), frame_of(days("2023", "MS")[:5], "b")]),
            "another frequency.*unique_id=b",
        ),
        (frame_of([1, 2]).assign(y=np.nan), "'y' has only missing values"),
        (frame_of([1, 2]).rename(columns={"ds": "day"}), "time_col='ds' is missing.*'day'"),
        (frame_of([1, 2])[:0], "frame is empty"),
    ],
)
def test_bad_frames_name_the_cause_and_a_row(frame, message):
    with pytest.raises(ValueError, match=message):
        PanelForecaster(horizon=1).fit(frame)


def test_a_date_and_an_hour_in_two_columns_are_told_how_to_join():
    with pytest.raises(TypeError, match=r"time_col must be one column.*to_datetime"):
        PanelForecaster(horizon=1, time_col=["ds", "hour"]).fit(frame_of([1, 2]))


def test_a_known_column_with_decimal_commas_is_no_category():
    with pytest.raises(ValueError, match='decimal=","'):
        read(frame_of([1, 2]).assign(price=["4", "4,99"]), future_cols=["price"])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_rows_that_are_exact_copies_count_once(convert):
    clean = frame_of(range(6), "ab").assign(y=[1, np.nan, 3] * 4, note=["x", None] * 6)
    copied = pd.concat([clean, clean[:4], clean[:1]])
    np.testing.assert_array_equal(read(convert(copied))[1].values, clean["y"])


@pytest.mark.parametrize(
    ("start", "freq", "zone"),
    [("2024-10-26 20:00", "h", "Europe/Berlin"), ("2023-11-04 23:30", "15min", "America/Chicago")],
)
def test_local_times_that_repeat_an_hour_are_read_as_zoned_ones_are(start, freq, zone):
    zoned = frame_of(pd.date_range(start, periods=20, freq=freq, tz=zone), "ab")
    local = zoned.assign(ds=zoned["ds"].dt.strftime("%Y-%m-%d %H:%M"))
    assert local.duplicated(["unique_id", "ds"]).any()
    np.testing.assert_array_equal(read(local)[1].values, read(zoned)[1].values)


def next_times(frame, horizon=3, **settings):
    return quick_forecaster(horizon=horizon, **settings).fit(frame).predict()["ds"].tolist()


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2024-01-01 09:00", periods=8 * 17, freq="bh"),
        pd.date_range(
            "2024-01-01", periods=40, freq=pd.offsets.CustomBusinessDay(weekmask="1010100")
        ),
        pd.DatetimeIndex(
            [t for t in pd.date_range("2024", periods=24 * 9, freq="h") if 6 <= t.hour < 22]
        ),
        pd.DatetimeIndex(
            [t for t in pd.date_range("2018", periods=72, freq="MS") if t.month not in (7, 8)]
        ),
    ],
    ids=["business hours", "three days a week", "no nights", "no summer"],
)
def test_times_that_the_history_never_has_are_skipped(times):
    assert next_times(frame_of(times[:-18]), 18) == times[-18:].tolist()


def test_a_sparse_series_is_not_taken_for_a_closed_one():
    times = pd.date_range("2024", periods=200, freq="h")
    kept = times[np.random.default_rng(0).random(200) < 0.7]
    assert read(frame_of(kept))[0].calendar.open is None


@pytest.mark.parametrize(
    "zone",
    [
        datetime.timezone(datetime.timedelta(hours=1)),
        ZoneInfo("Asia/Kolkata"),
        tz.tzoffset(None, -7200),
        tz.tzutc(),
    ],
)
def test_any_time_zone_object(zone):
    times = days("2024-03-20", "D", tz=zone)
    assert next_times(frame_of(times[:11])) == times[11:].tolist()


@pytest.mark.parametrize("end", ["2024-10-28 23:00", "2024-10-27 20:00", "2024-03-31 20:00"])
def test_hourly_seasons_follow_the_local_clock(end):
    hours = pd.date_range(end=end, periods=24 * 20, freq="h", tz="Europe/London")
    frame = long_frame([np.where((hours.hour >= 8) & (hours.hour < 18), 5.0, 1.0)], hours)
    result = quick_forecaster(trees=30, horizon=24, max_rows=2000).fit(frame[:-24]).predict()
    assert result["ds"].tolist() == hours[-24:].tolist()
    np.testing.assert_allclose(result["forecast"], frame["y"][-24:], rtol=0.1)


def test_the_fitted_calendar_holds_for_later_frames(tmp_path):
    workdays = pd.bdate_range(end="2023-12-29", periods=40)
    quick_forecaster(horizon=1).fit(frame_of(workdays.strftime("%d/%m/%Y"))).save(
        tmp_path / "model"
    )
    model = PanelForecaster.load(tmp_path / "model")
    assert model.predict(frame_of(workdays[-1:]))["ds"][0] == pd.Timestamp("2024-01-01")
    assert model.predict(frame_of(["02/11/2023", "03/11/2023"]))["ds"][0] == "06/11/2023"
    for times in (days("2024", "D"), days("2024-01-01", "7D"), days("2024", "h"), range(9)):
        with pytest.raises(
            ValueError, match="the calendar has steps of 1 day, with some times closed"
        ):
            model.predict(frame_of(times))


@pytest.mark.parametrize(
    ("times", "freq", "expected"),
    [
        (["2024-01-05"], "B", "2024-01-08"),
        (pd.bdate_range(end="2024-01-05", periods=20).strftime("%F"), "D", "2024-01-06"),
        (["2024-01-15", "2024-03-15"], "MS", "2024-04-15"),
        ([202311, 202312], 1, 202313),
        ([10, 20], 5, 25),
    ],
)
def test_freq_states_the_calendar(times, freq, expected):
    assert next_times(frame_of(times), 1, freq=freq) == [expected]


@pytest.mark.parametrize(
    ("freq", "message"),
    [("MS", "another frequency"), ("often", "not a pandas"), (1, "freq must be")],
)
def test_a_wrong_freq_is_refused(freq, message):
    with pytest.raises(ValueError, match=message):
        next_times(frame_of(days("2024", "D")), freq=freq)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_one_series_needs_no_id_and_empty_rows_are_ignored(convert):
    clean = frame_of(days("2024", "D").strftime("%F"))
    blank = pd.DataFrame({"ds": [None, " "], "y": np.nan})
    typed = pd.concat([blank, clean.drop(columns="unique_id"), blank], ignore_index=True)
    result = quick_forecaster(horizon=2).fit(convert(typed)).predict()
    assert list(result.columns) == ["ds", "forecast"]
    assert (
        result["forecast"].to_list()
        == quick_forecaster(horizon=2).fit(clean).predict()["forecast"].tolist()
    )


def test_transactions_need_to_say_what_an_absent_row_means():
    counts = np.random.default_rng(0).poisson(0.8, (9, 60))
    counts[:, 0] = 1
    whole = long_frame(counts, pd.date_range("2024", periods=60))
    sales = whole[whole["y"] > 0]
    with pytest.raises(ValueError, match=r"absent='zero'.*absent='missing'"):
        quick_forecaster(horizon=2).fit(sales)
    filled = quick_forecaster(horizon=2, absent="zero").fit(sales).predict()
    pd.testing.assert_frame_equal(filled, quick_forecaster(horizon=2).fit(whole).predict())
    assert quick_forecaster(horizon=2, absent="missing").fit(sales).predict()["forecast"].min() >= 1
    readings = whole.assign(y=100.0 + whole["y"]).sample(frac=0.8, random_state=0)
    assert quick_forecaster(horizon=2).fit(readings).predict()["forecast"].min() >= 100


def test_times_at_the_end_with_no_value_are_the_future():
    frame = long_frame([[1, 2, 3, np.nan, np.nan], [1, 2, np.nan, np.nan, np.nan]])
    assert next_times(frame, 1) == [3, 3]
