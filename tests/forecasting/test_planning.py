"""The weekly job: new rows, plans, launches, keys of several columns, and explanations."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import long_frame, quick_forecaster, run_python
from pandas.testing import assert_frame_equal

from smapeboost import PanelForecaster, compare

DAYS = pd.date_range("2024-01-01", periods=91)
PROMO = np.arange(91) % 5 == 0
SIZES = np.array([10, 11, 12, 200, 210, 220])[:, None]
NOISE = np.random.default_rng(0).lognormal(0, 0.05, (6, 91))
FRAME = long_frame(SIZES * NOISE * (1 + PROMO) * (1 + (DAYS.weekday == 5)), DAYS, promo=PROMO)
FRAME["kind"] = np.where(FRAME["unique_id"] < 3, "small", "large")
PAST, WEEK, PLAN = (FRAME[FRAME["ds"].isin(days)] for days in (DAYS[:77], DAYS[77:84], DAYS[84:]))
WHOLE = pd.concat([PAST, WEEK])


def fit(frame=PAST, **settings):
    columns = {"future_cols": ["promo"], "static_cols": ["kind"]}
    return quick_forecaster(horizon=7, max_rows=1500, **columns | settings).fit(frame)


@pytest.fixture
def model():
    return fit()


def test_an_update_equals_the_whole_history_and_survives_saving(model, tmp_path):
    expected = model.predict(WHOLE, future=PLAN, level=80)
    assert_frame_equal(model.predict(WEEK, future=PLAN, level=80), expected)
    assert model.update(WEEK) is model
    model.save(tmp_path / "model")
    for each in (model, PanelForecaster.load(tmp_path / "model")):
        assert_frame_equal(each.predict(future=PLAN, level=80), expected)


def test_an_update_takes_corrections_and_new_series(model):
    corrected = PAST[PAST["ds"] > DAYS[70]].assign(y=lambda rows: 1.3 * rows["y"])
    new = WHOLE[WHOLE["unique_id"] == 0].assign(unique_id=9)
    whole = pd.concat([PAST[PAST["ds"] <= DAYS[70]], corrected, WEEK, new])
    plan = pd.concat([PLAN, PLAN[PLAN["unique_id"] == 0].assign(unique_id=9)])
    expected = model.predict(whole, future=plan)
    assert_frame_equal(
        model.update(pd.concat([new, WEEK, corrected])).predict(future=plan), expected
    )


def test_a_failed_update_changes_nothing(model):
    expected = model.predict(future=WEEK)
    with pytest.raises(ValueError, match=r"(?i)duplicate|more than one|twice"):
        model.update(pd.concat([WEEK, WEEK[:1].assign(y=1)]))
    assert_frame_equal(model.predict(future=WEEK), expected)


def test_only_the_series_in_the_plan_are_forecast():
    delisted = PAST[(PAST["unique_id"] != 2) | (PAST["ds"] < DAYS[40])]
    result = fit(delisted).predict(future=WEEK[WEEK["unique_id"] != 2])
    assert result["unique_id"].unique().tolist() == [0, 1, 3, 4, 5]


def test_a_listed_series_with_a_time_missing_is_an_error(model):
    with pytest.raises(ValueError, match=r"no row for unique_id=0, ds=2024-03-20"):
        model.predict(future=WEEK.drop(WEEK.index[2]))


def test_a_launch_is_forecast_like_its_peers_with_wider_ranges(model):
    launch = WEEK[WEEK["unique_id"] == 4].assign(unique_id=7)
    result = model.predict(future=pd.concat([WEEK, launch]), level=80).set_index("unique_id")
    np.testing.assert_allclose(result.loc[7, "forecast"], launch["y"], rtol=0.25)
    widths = (result["hi_80"] - result["lo_80"]).groupby("unique_id").mean()
    assert widths[7] > widths[4]


def test_a_launch_sells_what_its_peers_did_at_its_age_with_its_own_promotion():
    rng, curve = np.random.default_rng(0), 1000 * (0.05 + np.exp(-np.arange(91) / 4))
    series = [np.r_[[np.nan] * start, curve[: 91 - start]] for start in range(0, 60, 5)]
    promo = rng.random(91) < 0.2
    frame = long_frame(series * rng.lognormal(0, 0.1, (12, 91)) * (1 + promo), DAYS, promo=promo)
    model = fit(frame[frame["ds"] < DAYS[84]].dropna().assign(kind="clip"))
    promo = np.arange(5) == 1
    plan = pd.DataFrame({"unique_id": 99, "ds": DAYS[86:], "promo": promo, "kind": "clip"})
    result, actual = model.predict(future=plan, level=95), curve[:5] * (1 + promo)
    np.testing.assert_allclose(result["forecast"], actual, rtol=0.15)
    assert ((result["lo_95"] < actual) & (actual < result["hi_95"])).all()
    parts = model.explain(future=plan)
    np.testing.assert_allclose(parts.iloc[:, 3:].prod(axis=1), result["forecast"])
    np.testing.assert_allclose(parts["promo"], 1 + promo, rtol=0.1)


def test_a_product_may_end_within_the_horizon(model):
    plan = WEEK[(WEEK["unique_id"] != 0) | (WEEK["ds"] < DAYS[80])]
    expected = model.predict(future=WEEK).merge(plan[["unique_id", "ds"]])
    assert_frame_equal(model.predict(future=plan), expected)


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


def test_a_launch_with_nothing_to_go_on_is_nan_and_named():
    launch = WEEK[WEEK["unique_id"] == 4].assign(unique_id=77)
    with pytest.warns(UserWarning, match="NaN: 77"):
        result = fit(static_cols=[]).predict(future=pd.concat([WEEK, launch]))
    assert (result["forecast"].isna() == (result["unique_id"] == 77)).all()


def test_fewer_steps_need_a_shorter_plan_and_more_are_refused(model):
    whole, days = model.predict(future=WEEK), DAYS[77:80]
    short = model.predict(future=WEEK[WEEK["ds"].isin(days)], horizon=3)
    assert_frame_equal(short, whole[whole["ds"].isin(days)].reset_index(drop=True))
    assert_frame_equal(model.explain(future=WEEK, horizon=3)[short.columns], short)
    with pytest.raises(ValueError, match="Fit a forecaster with horizon=8"):
        model.predict(future=WEEK, horizon=8)


def test_the_factors_give_back_the_forecast(model):
    parts = model.explain(future=WEEK)
    assert_frame_equal(parts[["unique_id", "ds", "forecast"]], model.predict(future=WEEK))
    np.testing.assert_allclose(
        parts[["baseline", "season", "promo"]].prod(axis=1), parts["forecast"]
    )
    np.testing.assert_allclose(parts["promo"], 1 + WEEK["promo"], rtol=0.06)
    is_saturday = parts["ds"].dt.weekday == 5
    saturday, others = (parts.loc[rows, "season"].mean() for rows in (is_saturday, ~is_saturday))
    assert saturday / others == pytest.approx(2, rel=0.15)


@pytest.mark.parametrize("as_frame", [pd.DataFrame, pl.from_pandas])
def test_keys_of_several_columns_work_throughout(as_frame, tmp_path):
    shop, item = np.divmod(PAST["unique_id"], 3)
    frame = as_frame(PAST[["ds", "y"]].assign(shop=shop.map({0: "a", 1: "b"}), item=item))
    settings = {"horizon": 7, "id_col": ["shop", "item"], "max_rows": 1500}
    quick_forecaster(**settings).fit(frame).save(tmp_path / "model")
    model = PanelForecaster.load(tmp_path / "model")
    result, single = model.predict(), fit(future_cols=[], static_cols=[]).predict()
    assert list(result.columns) == ["shop", "item", "ds", "forecast"]
    np.testing.assert_allclose(result["forecast"], single["forecast"])
    assert len(model.plot([("a", 1), ("b", 2)]).axes) == 2
    options = {"methods": [], "baseline": "last_value", "progress": False}
    for each in (model.backtest(frame, 1), compare(frame, **settings | options)):
        assert list(each.forecasts.columns[:3]) == ["shop", "item", "ds"]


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


def test_input_past_a_limit_is_refused_within_little_memory():
    output = run_python("""
import resource
import numpy as np, pandas as pd
from smapeboost import PanelForecaster

resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30, 2 * 2**30))
few = pd.DataFrame({"ds": range(30), "y": 1.0})
ids, times = np.arange(20_000).repeat(2), np.tile([0, 1], 20_000)
wide = pd.concat([pd.DataFrame({"unique_id": ids, "ds": times, "y": 1.0}),
                  pd.DataFrame({"unique_id": -1, "ds": range(30_000), "y": 1.0})])
for frame, settings in [(few, {"horizon": 10**9}), (few, {"horizon": 1, "season": 10**9}),
                        (wide, {"horizon": 9000}), (wide, {"horizon": 1, "absent": "zero"})]:
    try:
        PanelForecaster(**settings).fit(frame)
    except ValueError as error:
        print(error)
""")
    lines = output.splitlines()
    for line, name in zip(lines, ["horizon", "season", "horizon", "absent"], strict=True):
        assert name in line
