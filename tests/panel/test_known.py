"""Whether a known value is missing must never tell the target."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import long_frame, quick_forecaster
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2024-01-01", periods=70)
COUNTS = RNG.poisson(0.9, (12, 70)).astype(float)
COUNTS[:, 0] = COUNTS[0] = 1  # so that each series and each day has a row among the sales
DENSE = long_frame(COUNTS, DAYS, event=RNG.random(70) < 0.3, weekend=DAYS.weekday > 4)
DENSE = DENSE.assign(price=RNG.choice([4.0, 5.0], len(DENSE)), size=DENSE["unique_id"] % 3)


def forecaster(*columns, **settings):
    return quick_forecaster(horizon=5, future_cols=list(columns), max_rows=1000, **settings)


def sales(frame):
    return frame[frame["y"] != 0]


@pytest.mark.parametrize("column", ["event", "size", "weekend"])
def test_a_column_of_the_date_or_of_the_series_is_filled_in(column):
    dense = DENSE[DENSE["ds"] < DAYS[65]]
    if column == "weekend":  # which holds even for a day on which nobody sold
        dense = dense.assign(y=dense["y"] * (dense["ds"] != DAYS[20]))
    expected = forecaster(column).fit(dense).predict(future=DENSE)
    assert_frame_equal(
        forecaster(column, absent="zero").fit(sales(dense)).predict(future=DENSE), expected
    )


@pytest.mark.parametrize(
    ("frame", "absent"),
    [
        (sales(DENSE), "zero"),
        (sales(DENSE).assign(price=1.0), "zero"),
        (DENSE.assign(price=DENSE["price"].where(DENSE["y"] > 0)), "auto"),
        (
            DENSE.assign(price=DENSE["price"].where((DENSE["y"] > 0) & (DENSE.index % 5 > 0))),
            "auto",
        ),
    ],
)
def test_any_other_column_is_refused_with_a_way_to_supply_it(frame, absent):
    with pytest.raises(ValueError, match=r"'price'.*unique_id=1, ds=2024-01") as refusal:
        forecaster("price", absent=absent).fit(frame)
    names = {"known": DENSE[["unique_id", "ds", "price"]], "frame": frame[frame["ds"] < DAYS[65]]}
    mended = eval(str(refusal.value).partition("fit on: ")[2], names)
    expected = DENSE[DENSE["ds"] < DAYS[65]].reset_index(drop=True)
    assert_frame_equal(*(each[["unique_id", "ds", "y", "price"]] for each in (mended, expected)))


def test_gaps_that_tell_nothing_and_those_before_a_launch_are_kept():
    is_early = (DENSE["ds"] < DAYS[20]) & (DENSE["unique_id"] > 5)
    is_gap = is_early | (np.random.default_rng(1).random(len(DENSE)) < 0.1)
    frame = DENSE.assign(y=DENSE["y"].mask(is_early, 0), price=DENSE["price"].mask(is_gap))
    model = forecaster("price").fit(frame[frame["ds"] < DAYS[65]])
    assert model.predict(future=DENSE)["forecast"].notna().all()


def test_a_column_that_is_empty_on_closed_days_stays_so():
    is_closed = DENSE["ds"].isin(DAYS[[3, 12, 20, 31, 37, 45, 52, 60, 66]])
    frame = DENSE.assign(y=(50 + DENSE["y"]) * ~is_closed, hours=np.where(is_closed, np.nan, 12))
    model = forecaster("hours").fit(frame[frame["ds"] < DAYS[65]])
    assert np.isnan(model._panel.history.known).sum() == 8 * 12


def test_an_update_may_leave_out_a_product_that_has_ended():
    model = forecaster("price", absent="zero").fit(DENSE[DENSE["ds"] < DAYS[60]])
    live = DENSE[DENSE["unique_id"] > 0]
    assert len(model.update(live[live["ds"] < DAYS[65]]).predict(future=live)) == 55


def test_a_plan_given_beforehand_supplies_the_days_that_then_have_no_sale():
    past, week = DENSE[DENSE["ds"] < DAYS[60]], DENSE[DENSE["ds"].isin(DAYS[60:65])]
    model = forecaster("price", absent="zero").fit(past)
    expected = model.predict(week, future=DENSE)
    model.update(week.assign(y=np.nan))
    of_sellers = expected[expected["unique_id"].isin(sales(week)["unique_id"])]
    assert_frame_equal(model.predict(sales(week), future=DENSE), of_sellers.reset_index(drop=True))
    assert_frame_equal(model.update(sales(week)).predict(future=DENSE), expected)


READINGS = {
    "dense": (lambda frame: frame, forecaster("price", static_cols=["size"])),
    "polars": (pl.from_pandas, forecaster("event", holidays=DAYS[[9, 30, 67]])),
    "sales": (sales, forecaster(absent="zero")),
    "sales and a column": (sales, forecaster("event", "size", absent="zero")),
    "gaps": (sales, forecaster(absent="missing")),
    "gaps and a column": (sales, forecaster("price", absent="missing")),
    "empty values": (
        lambda frame: frame.assign(y=frame["y"].replace(0, np.nan)),
        forecaster("price"),
    ),
}


@cache
def backtested(reading, seed=None, mean=0):
    convert, model = READINGS[reading]
    is_changed = DENSE["ds"].isin(DAYS[-5:]) & (DENSE["unique_id"] > 0) & (seed is not None)
    y = DENSE["y"].mask(is_changed, np.random.default_rng(seed).poisson(mean, len(DENSE)))
    rows = model.backtest(convert(DENSE.assign(y=y)), 1).forecasts
    rows = pd.DataFrame({name: np.array(rows[name]) for name in rows.columns})
    return rows.drop(columns="actual").set_index(["unique_id", "ds"])


@pytest.mark.parametrize("reading", READINGS)
@settings(max_examples=3)
@given(st.integers(0, 999), st.sampled_from([0.3, 50]))
def test_no_backtest_forecast_changes_with_the_actuals_of_its_window(reading, seed, mean):
    first, second = backtested(reading), backtested(reading, seed, mean)
    both = first.index.intersection(second.index)
    assert len(both) > 5
    assert_frame_equal(first.loc[both], second.loc[both])
