"""A factor says what the forecast would lose without its cause."""

import numpy as np
import pandas as pd
import pytest
from helpers import long_frame, quick_forecaster
from pandas.testing import assert_frame_equal
from shops import WEEK, fit

DAYS = pd.date_range("2024-01-01", periods=210)


def explained(frame, decide=True, **settings):
    model = quick_forecaster(trees=60, horizon=7, max_rows=8000, **settings)
    model.set_params(regressor__decide=decide).fit(frame[frame["ds"] < DAYS[-7]])
    plan = frame[frame["ds"] >= DAYS[-7]].reset_index(drop=True)
    parts = model.explain(future=plan)
    np.testing.assert_allclose(parts.iloc[:, 3:].prod(axis=1, skipna=False), parts["forecast"])
    return model, plan, parts


@pytest.mark.parametrize("decide", [True, False])
def test_a_promotion_of_slow_sellers_gets_all_of_its_lift(decide):
    rng = np.random.default_rng(0)
    promo = rng.random((30, 210)) < 0.25
    frame = long_frame(rng.poisson(0.5 + 1.5 * promo), DAYS).assign(promo=promo.ravel())
    model, plan, parts = explained(frame, decide, future_cols=["promo"])
    without = model.predict(future=plan.assign(promo=False))["forecast"]
    sells = without > 0
    np.testing.assert_allclose((parts["promo"] * without)[sells], parts["forecast"][sells])
    assert 2 < parts["promo"][plan["promo"]].median() < 6


def test_a_closure_is_a_factor_of_zero_on_an_ordinary_baseline():
    rng = np.random.default_rng(0)
    is_open, offer = rng.random(210) < 0.9, np.where(rng.random(210) < 0.2, "ad", "none")
    is_open[-7:], offer[-2] = np.arange(7) != 2, "ad"
    holidays = DAYS[[20, 61, 100, 141, 180, 207]]
    y = (
        100
        * rng.lognormal(0, 0.03, (4, 210))
        * is_open
        * ~DAYS.isin(holidays)
        * (1 + (offer == "ad"))
    )
    frame = long_frame(y, DAYS, open=is_open, offer=offer)
    _, plan, parts = explained(frame, future_cols=["open", "offer"], holidays=holidays)
    assert ((parts["open"] == 0) == ~plan["open"]).all()
    assert ((parts["holiday"] == 0) == plan["ds"].isin(holidays)).all()
    np.testing.assert_allclose(parts["baseline"], 100, rtol=0.08)
    sells = parts["forecast"] > 0
    np.testing.assert_allclose(parts["offer"][sells], 1 + (plan["offer"] == "ad")[sells], rtol=0.08)


def test_a_price_is_set_against_the_usual_one():
    rng = np.random.default_rng(0)
    change = rng.choice([1, 1, 1, 0.8], (4, 210))
    frame = long_frame(100 * rng.lognormal(0, 0.03, change.shape) / change**2, DAYS)
    frame["price"] = np.ravel(np.c_[[2, 5, 9, 40]] * change)
    parts = explained(frame, future_cols=["price"])[2]
    np.testing.assert_allclose(parts["price"], change[:, -7:].ravel() ** -2, rtol=0.08)


def test_a_discount_that_is_usually_empty_is_set_against_none_and_makes_no_season():
    rng = np.random.default_rng(0)
    discount = rng.choice([np.nan] * 6 + [0.2, 0.4], (6, 210))
    lift = np.exp(2 * np.nan_to_num(discount))
    frame = long_frame(100 * rng.lognormal(0, 0.03, lift.shape) * lift, DAYS)
    parts = explained(frame.assign(discount=discount.ravel()), future_cols=["discount"])[2]
    np.testing.assert_allclose(parts["discount"], lift[:, -7:].ravel(), rtol=0.2)
    assert parts["season"].median() == pytest.approx(1, abs=0.03)


def test_a_closed_weekday_is_the_seasons_doing():
    y = 100 * np.random.default_rng(0).lognormal(0, 0.03, (3, 210)) * (DAYS.weekday < 6)
    _, plan, parts = explained(long_frame(y, DAYS))
    assert ((parts["season"] == 0) == (plan["ds"].dt.weekday == 6)).all()
    assert parts["baseline"].between(75, 105).all()


def test_the_factors_give_back_the_forecast():
    model = fit()
    parts = model.explain(future=WEEK)
    assert_frame_equal(parts[["unique_id", "ds", "forecast"]], model.predict(future=WEEK))
    np.testing.assert_allclose(
        parts[["baseline", "season", "promo"]].prod(axis=1), parts["forecast"]
    )
    np.testing.assert_allclose(parts["promo"], 1 + WEEK["promo"], rtol=0.06)
    is_saturday = parts["ds"].dt.weekday == 5
    saturday, others = (parts.loc[rows, "season"].mean() for rows in (is_saturday, ~is_saturday))
    assert saturday / others == pytest.approx(2, rel=0.15)
