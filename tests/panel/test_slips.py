"""Frames that plainly mean something else than they say."""

import pandas as pd
import pytest
from helpers import quick_forecaster
from shops import PAST


def test_day_first_months_are_read_as_the_regular_grid():
    months = pd.date_range("2015-01-01", periods=30, freq="MS")
    frame = pd.DataFrame({"ds": months.strftime("%d.%m.%Y"), "y": 5.0})
    forecast = quick_forecaster(horizon=1).fit(frame).predict()
    assert forecast["ds"][0] == "01.07.2017"
    with pytest.raises(ValueError, match="day and month swapped"):
        quick_forecaster(horizon=1).fit(frame.assign(ds=pd.to_datetime(frame["ds"])))


@pytest.mark.parametrize("stray", ["2042-02-01", "2004-02-01", "2024-02-01 14:37"])
def test_one_stray_row_is_refused_where_absent_rows_are_zeros(stray):
    frame = pd.concat([PAST, PAST[:1].assign(ds=pd.Timestamp(stray))])
    with pytest.raises(ValueError, match=stray):
        quick_forecaster(horizon=7, absent="zero").fit(frame)
