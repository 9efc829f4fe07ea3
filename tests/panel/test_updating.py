"""Updates of a forecaster that has known and static columns."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from shops import DAYS, PAST, PLAN, WEEK, WHOLE, fit

from smapeboost import PanelForecaster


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
