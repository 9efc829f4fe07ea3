"""Reading frames and continuing their calendars, seen through the forecaster."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pytest
from helpers import quick_forecaster

from smapeboost import PanelForecaster
from smapeboost._panel.reading import read_panel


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
    frame = pd.DataFrame({"id": 1, "t": [1, 2, 4, 5, 6], "y": [3, 0, None, -7, 0]})
    history = read_panel(frame, "id", "t", "y").history
    np.testing.assert_array_equal(history.values, [3, 0, np.nan, np.nan, -7, 0])
    np.testing.assert_array_equal(history.anchors, [3, 3, 3, 3, -7, -7])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (frame_of([1, 2, 2, 3]), "duplicate rows.*row 2: unique_id=a, ds=2"),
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
        (frame_of([1, 2]).assign(y=np.nan), "'y' has only missing values"),
        (frame_of([1, 2]).rename(columns={"ds": "day"}), "time_col='ds' is missing.*'day'"),
        (frame_of([1, 2])[:0], "frame is empty"),
    ],
)
def test_bad_frames_name_the_cause_and_a_row(frame, message):
    with pytest.raises(ValueError, match=message):
        PanelForecaster(horizon=1).fit(frame)
