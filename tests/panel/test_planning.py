"""The plan decides which rows are forecast."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from shops import DAYS, FRAME, PAST, PLAN, WEEK, fit


@pytest.fixture
def model():
    return fit()


def test_only_the_series_in_the_plan_are_forecast():
    delisted = PAST[(PAST["unique_id"] != 2) | (PAST["ds"] < DAYS[40])]
    result = fit(delisted).predict(future=WEEK[WEEK["unique_id"] != 2])
    assert result["unique_id"].unique().tolist() == [0, 1, 3, 4, 5]


def test_a_listed_series_with_a_time_missing_is_an_error(model):
    with pytest.raises(ValueError, match=r"no row for unique_id=0, ds=2024-03-20"):
        model.predict(future=WEEK.drop(WEEK.index[2]))


def test_a_product_may_end_within_the_horizon(model):
    plan = WEEK[(WEEK["unique_id"] != 0) | (WEEK["ds"] < DAYS[80])]
    expected = model.predict(future=WEEK).merge(plan[["unique_id", "ds"]])
    assert_frame_equal(model.predict(future=plan), expected)


def test_a_stored_plan_gives_known_values_but_adds_no_rows_to_a_new_one(model):
    plan = WEEK[(WEEK["unique_id"] > 0) & WEEK["ds"].isin(DAYS[79:82])]
    expected = model.predict(future=WEEK).merge(plan[["unique_id", "ds"]])
    model.update(WEEK.assign(y=np.nan))
    assert_frame_equal(model.predict(future=plan), expected)
    assert len(model.explain(future=plan)) == len(plan)


def test_with_no_known_columns_a_plan_may_list_any_times():
    model, plan = fit(future_cols=[]), WEEK[WEEK["ds"].isin(DAYS[[80, 82]])]
    expected = model.predict().merge(plan[["unique_id", "ds"]])
    assert_frame_equal(model.predict(future=plan), expected)
    with pytest.raises(ValueError, match="a row within the horizon"):
        model.predict(future=PLAN)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, lambda f: f.astype({"ds": str})])
def test_a_planned_time_that_the_calendar_lacks_gets_nan_and_a_warning(convert):
    model = fit(convert(PAST[PAST["ds"].dt.weekday < 5]))
    plan = FRAME[FRAME["ds"].isin(DAYS[75:86])]
    with pytest.warns(UserWarning, match="times that the calendar lacks"):
        result = model.predict(future=convert(plan), level=80)
    assert list(result["ds"]) == list(convert(plan)["ds"])
    is_closed = plan["ds"].dt.weekday.to_numpy() >= 5
    np.testing.assert_array_equal(np.isnan(np.array(result["hi_80"])), is_closed)
    expected = model.predict(future=convert(plan[~is_closed]))["forecast"]
    np.testing.assert_array_equal(np.array(result["forecast"])[~is_closed], expected)


def test_fewer_steps_need_a_shorter_plan_and_more_are_refused(model):
    whole, days = model.predict(future=WEEK), DAYS[77:80]
    short = model.predict(future=WEEK[WEEK["ds"].isin(days)], horizon=3)
    assert_frame_equal(short, whole[whole["ds"].isin(days)].reset_index(drop=True))
    assert_frame_equal(model.explain(future=WEEK, horizon=3)[short.columns], short)
    with pytest.raises(ValueError, match="Fit a forecaster with horizon=8"):
        model.predict(future=WEEK, horizon=8)
