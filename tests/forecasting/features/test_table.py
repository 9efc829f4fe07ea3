import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import long_frame, read

from smapeboost._forecasting.features.outside import DATE_PARTS, useful_date_parts
from smapeboost._forecasting.features.table import FeatureSet, window_width
from smapeboost._forecasting.members.strategies import Chain
from smapeboost._panel.history import Rows

DAYS = pd.date_range("2024-01-01", periods=60)
Y = 10.0 + np.arange(60) + 20 * (np.arange(60) % 4 == 1)
READER, HISTORY = read(
    long_frame([Y], DAYS, price=np.arange(60.0), offer=np.resize(["a", "b"], 60), area=7),
    future_cols=["price", "offer"],
    static_cols=["area"],
)
HOLIDAY = int(np.datetime64("2024-02-14").astype(int))
FEATURES = FeatureSet(
    4,
    window_width(4),
    {"week": 12},
    {"price": 0, "offer": 2},
    {"area": 0},
    READER.calendar,
    list(DATE_PARTS),
    [HOLIDAY],
)
ROW = Rows(np.array([0]), np.array([39]), np.array([2]))  # from 9 February to the 11th


def test_values_by_hand():
    anchor = Y[39]
    in_anchors = {
        "lag1": Y[39],
        "lag3": Y[37],
        "mean": Y[:40].mean(),
        "recent_mean": Y[36:40].mean(),
        "season1": Y[37],
        "season_median3": Y[33],
        "season_drift": Y[37] + 4,
        "move1": anchor * Y[37] / Y[35],
        "week1": Y[29],
        "week_median": Y[17],
        "rescaled_week1": Y[29] * Y[36:40].mean() / Y[24:28].mean(),
    }
    expected = {name: value / anchor for name, value in in_anchors.items()} | {
        "anchor": anchor,
        "step": 2,
        "phase": (DAYS[41] - pd.Timestamp(0)).days % 4,
        "week_swing": np.median(
            [Y[t - 1 : t + 3].mean() / Y[t - 5 : t - 1].mean() for t in (29, 17, 5)]
        ),
        "weekday": 6,
        "day_of_month": 11,
        "day_of_year": 42,
        "holidays": 0,
        "days_to_holiday": 3,
        "future.price": 41,
        "future.price.over_origin": 2 / np.arange(12, 40).mean(),
        "future.offer": 1,
        "future.offer.differs_from_previous": 1,
        "static.area": 7,
    }
    table = FEATURES.table(HISTORY, ROW)
    assert table[list(expected)].iloc[0].to_dict() == pytest.approx(expected, rel=1e-6)
    assert table["future.offer"].dtype == "category"


def test_the_known_share_counts_gaps_but_not_the_time_before_a_series_began():
    values = np.where(np.arange(60) % 4 == 2, np.nan, Y)
    gapped = replace(HISTORY, values=values).with_inputs(values)
    assert [FEATURES.table(h, ROW)["known_share"][0] for h in (HISTORY, gapped)] == [1, 0.75]


def test_no_feature_sees_a_value_after_its_origin():
    values = np.where(np.arange(60) > 39, -1.0, Y)
    changed = replace(HISTORY, values=values).with_inputs(values)
    rows = ROW.ahead(20)
    pd.testing.assert_frame_equal(FEATURES.table(changed, rows), FEATURES.table(HISTORY, rows))


def test_each_feature_scales_as_its_units_say():
    values = 1024 * Y
    scaled = replace(HISTORY, values=values).with_inputs(values)
    plain, own_units = FEATURES, replace(FEATURES, in_own_units=True)
    pd.testing.assert_frame_equal(
        *(plain.table(h, ROW).drop(columns="anchor") for h in (HISTORY, scaled))
    )
    small, large = (own_units.table(h, ROW).astype(float).iloc[0] for h in (HISTORY, scaled))
    assert small["lag3"] == pytest.approx(Y[37])
    grows = (large / small).dropna() == 1024
    assert grows[["anchor", "blend", "season_noise", "week_blend"]].all()
    assert not grows[["step", "noise", "week_swing", "seasonal_index", "future.price"]].any()


def test_a_chain_sees_at_each_step_what_training_would_have():
    class Oracle:
        def __init__(self):
            self.tables = []

        def predict(self, X):
            self.tables.append(X)
            return Y[[39 + len(self.tables)]]

    oracle = Oracle()
    Chain().forecast(
        oracle, FEATURES, HISTORY.tails(ROW, FEATURES.reach, 6), np.full((1, 6), np.inf), 0.0
    )
    rows = Rows(np.zeros(6, dtype=int), 39 + np.arange(6), np.ones(6, dtype=int))
    pd.testing.assert_frame_equal(
        pd.concat(oracle.tables, ignore_index=True), FEATURES.table(HISTORY, rows)
    )


def test_a_chain_of_counts_is_fed_whole_counts():
    tables = []
    nearly_one = SimpleNamespace(predict=lambda X: tables.append(X) or np.array([0.98]))
    tails = HISTORY.with_values(np.ones(len(Y))).tails(ROW, FEATURES.reach, 3)
    Chain().forecast(nearly_one, FEATURES, tails, np.full((1, 3), np.inf), 1.0)
    assert tables[-1].loc[0, ["anchor", "lag1", "lag2", "lag3"]].tolist() == [1, 1, 1, 1]


def test_date_parts_are_kept_only_where_the_history_repeats_them():
    first = np.datetime64("2020-01-01")
    assert useful_date_parts(first, first + 30, 31) == ["weekday"]
    assert useful_date_parts(first, first + 3, 73) == ["hour"]
    assert useful_date_parts(first, first + 1096, 37) == ["day_of_year"]


def test_the_manual_describes_every_feature():
    page = (Path(__file__).parents[3] / "docs" / "features.md").read_text(encoding="utf-8")
    described = set(re.findall(r"`([^`]+)`", page))
    for name in FEATURES.table(HISTORY, ROW):
        assert (
            re.sub("price|offer|area", "COLUMN", name)
            .replace("week_", "CYCLE_")
            .replace("week1", "CYCLE1")
            in described
        )


def test_the_seasonal_index_is_that_of_the_target():
    rows = Rows(np.zeros(4, int), np.full(4, 39), np.arange(1, 5))
    assert FEATURES.table(HISTORY, rows)["seasonal_index"].argmax() == 1  # point 41 is a peak


def test_retired_features_keep_the_values_that_old_trees_learned():
    table = replace(FEATURES, has_retired=True).table(HISTORY, ROW).iloc[0]
    as_in_0_3 = [1.1307373, 1.1115224, 1.3455024]
    assert table[["future.price.fit", "alike", "season_alike"]].tolist() == pytest.approx(as_in_0_3)
    assert table["known_points"] == 40
    assert "known_points" not in FEATURES.table(HISTORY, ROW)
