"""New rows never lose what the history knew."""

import copy
import pickle
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import long_frame, quick_forecaster
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from pandas.testing import assert_frame_equal

from smapeboost import PanelForecaster

DAYS = pd.date_range("2024-01-01", periods=90)
WEEKS = np.random.default_rng(0).lognormal(0, 0.3, (4, 7))[:, DAYS.weekday]
SERIES = np.c_[[10, 50, 200, 900]] * WEEKS * np.random.default_rng(1).lognormal(0, 0.05, (4, 90))
FRAME = long_frame(SERIES, DAYS).assign(unique_id=np.repeat(["d", "f", "k", "shop 1"], 90))
PAST, WEEK = FRAME[FRAME["ds"] < DAYS[80]], FRAME[FRAME["ds"].isin(DAYS[80:87])]


@cache
def _fitted(absent):
    return quick_forecaster(horizon=3, max_rows=600, absent=absent).fit(PAST)


def fitted(absent="auto"):
    return copy.deepcopy(_fitted(absent))


class WeeklyJob(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.model = fitted()
        self.values = PAST.set_index(["unique_id", "ds"])["y"].to_dict()

    def send(self, values):
        self.model.update(self.as_frame(values))
        self.values |= {key: y for key, y in values.items() if not np.isnan(y)}

    def as_frame(self, values):
        return pd.DataFrame([(*key, y) for key, y in values.items()], columns=list(PAST))

    @rule(size=st.floats(0.5, 2))
    def add_a_day(self, size):
        last = max(day for _, day in self.values)
        self.send(
            {
                (name, day + pd.Timedelta(days=1)): size * y
                for (name, day), y in self.values.items()
                if day == last
            }
        )

    @rule(data=st.data(), y=st.sampled_from([0.0, 77.0, np.nan]))
    def correct(self, data, y):
        self.send({data.draw(st.sampled_from(sorted(self.values)[::-1])): y})

    @rule(name=st.sampled_from("aegz"), length=st.integers(1, 9))
    def add_a_series(self, name, length):
        days = pd.date_range(end=max(day for _, day in self.values), periods=length)
        self.send({(name, day): float(ord(name) + day.day) for day in days})

    @rule(as_pickle=st.booleans())
    def save_and_load(self, as_pickle):
        if as_pickle:
            self.model = pickle.loads(pickle.dumps(self.model))
            return
        with tempfile.TemporaryDirectory() as folder:
            self.model.save(Path(folder, "model"))
            self.model = PanelForecaster.load(Path(folder, "model"))

    @invariant()
    def forecasts_are_those_of_the_whole_history(self):
        expected = _fitted("auto").predict(self.as_frame(self.values), level=80)
        assert_frame_equal(self.model.predict(level=80), expected)


WeeklyJob.TestCase.settings = settings(max_examples=12, stateful_step_count=6)
TestWeeklyJob = WeeklyJob.TestCase


@pytest.mark.parametrize("absent", ["auto", "zero"])
def test_an_empty_value_replaces_nothing(absent):
    past = PAST.drop(PAST.index[[77, 78]])
    model = quick_forecaster(horizon=3, max_rows=600, absent=absent).fit(past)
    expected, empty = model.predict(), FRAME[FRAME["ds"] > DAYS[60]].assign(y=np.nan)
    assert_frame_equal(
        model.predict(pd.concat([past[past["ds"] == DAYS[79]], empty[empty["ds"] < DAYS[79]]])),
        expected,
    )
    assert_frame_equal(model.update(empty).predict(), expected)


@pytest.mark.parametrize("absent", ["auto", "zero"])
def test_days_marked_unknown_count_as_missing_and_stay_so(absent):
    is_out = (PAST["ds"] > DAYS[74]) & (PAST["unique_id"] == "f")
    renamed = pd.concat([PAST.assign(y=PAST["y"].mask(is_out)), WEEK[WEEK["ds"] == DAYS[80]]])
    model = fitted(absent)
    expected = model.predict(renamed.assign(unique_id="new " + renamed["unique_id"]))["forecast"]
    model.mark_unknown(PAST.loc[is_out, ["unique_id", "ds"]]).update(WEEK[WEEK["ds"] == DAYS[80]])
    np.testing.assert_allclose(model.predict()["forecast"], expected)
    with pytest.raises(ValueError, match="unique_id=x, which is not in the history"):
        model.mark_unknown(PAST[:1].assign(unique_id="x"))
    with pytest.raises(ValueError, match="Call update first"):
        model.mark_unknown(WEEK)
    with pytest.raises(ValueError, match="09:00:00, which is not on the calendar"):
        model.mark_unknown(PAST[:1].assign(ds=DAYS[0] + pd.Timedelta(hours=9)))
    np.testing.assert_allclose(model.mark_unknown(PAST[:0]).predict()["forecast"], expected)


def test_under_absent_zero_a_stored_plan_makes_no_zeros_of_empty_values_or_launches():
    week = WEEK.assign(y=WEEK["y"].mask(WEEK["unique_id"] == "d"))
    expected = fitted("zero").update(week).predict()
    planned = fitted("zero").update(WEEK.assign(y=np.nan))
    assert_frame_equal(planned.predict(week), expected)
    assert_frame_equal(planned.update(week).predict(), expected)
    launch = pd.DataFrame({"unique_id": "new", "ds": DAYS[88:], "y": np.nan})
    with pytest.warns(UserWarning, match="no history"):
        assert planned.update(launch).predict(future=launch)["forecast"].isna().all()


def test_marking_the_last_days_unknown_does_not_move_the_forecasts_back():
    model = fitted().mark_unknown(PAST[PAST["ds"] > DAYS[77]])
    assert model.predict()["ds"].min() == DAYS[80]


@pytest.mark.parametrize("restate", [np.round, lambda y: 3 * y])
def test_predict_joins_a_frame_to_the_history_as_update_does(restate):
    sent = FRAME[FRAME["ds"].isin(DAYS[77:81])].assign(y=lambda rows: restate(rows["y"]))
    assert_frame_equal(fitted().predict(sent), fitted().update(sent).predict())


def test_predict_from_an_earlier_frame_reads_nothing_later():
    earlier = PAST[PAST["ds"] < DAYS[60]]
    expected = fitted().predict(earlier.assign(unique_id="new " + earlier["unique_id"]))
    result = fitted().predict(FRAME[FRAME["ds"] > DAYS[50]].assign(y=earlier["y"]))
    assert_frame_equal(result[["ds", "forecast"]], expected[["ds", "forecast"]])


@pytest.mark.parametrize("absent", ["auto", "missing", "zero"])
@pytest.mark.parametrize("years", [1, -1])
@pytest.mark.parametrize("method", ["update", "predict"])
def test_a_mistyped_year_is_refused(method, years, absent):
    week = WEEK.copy()
    week.loc[week.index[0], "ds"] += pd.DateOffset(years=years)
    with pytest.raises(ValueError, match=f"steps from all others.*ds={2024 + years}"):
        getattr(fitted(absent), method)(week)


@pytest.mark.parametrize("freq", ["D", "W-MON", "MS", "QS"])
@pytest.mark.parametrize("mistyped", [1, 3])
def test_a_mistyped_year_is_refused_in_any_number_of_rows(freq, mistyped):
    frame = long_frame(SERIES[:3, :17], pd.date_range("2020-01-06", periods=17, freq=freq))
    is_new = frame["ds"] == frame["ds"].max()
    model, rows = quick_forecaster(horizon=1).fit(frame[~is_new]), frame[is_new].copy()
    year = pd.DateOffset(weeks=52) if freq == "W-MON" else pd.DateOffset(years=1)
    rows.loc[rows.index[:mistyped], "ds"] += year
    for call in (model.update, lambda rows: model.fit(pd.concat([frame[~is_new], rows]))):
        with pytest.raises(ValueError, match="steps from all others"):
            call(rows)


def test_a_series_may_be_some_days_ahead_or_return_after_an_empty_row():
    days = pd.date_range(DAYS[80], periods=400)
    soon, late = (
        pd.DataFrame({"unique_id": "d", "ds": days[k], "y": [np.nan, 9][-len(k) :]})
        for k in ([14], [398, 399])
    )
    assert fitted().update(soon).predict()["ds"][0] == days[15]
    assert fitted().update(late).predict()["ds"][0] > days[399]


@pytest.mark.parametrize("spelling", ["Shop 1", "shop1", "shop 1 "])
def test_an_id_that_differs_by_case_or_spaces_is_no_new_series(spelling):
    model, week = fitted(), WEEK.replace("shop 1", spelling)
    for call in (model.update, model.predict, lambda rows: model.predict(future=rows)):
        with pytest.raises(ValueError, match="the fit spelled ids as 'shop 1'"):
            call(week)
