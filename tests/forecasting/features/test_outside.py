"""Columns known in advance, and attributes of a series."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import each_booster, long_frame, quick_forecaster

from smapeboost import PanelForecaster, smape

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2024-01-01", periods=107)
FRAME = long_frame(RNG.lognormal(4, 0.03, (8, 107)), DAYS)
FRAME = FRAME.assign(
    price=RNG.uniform(1, 2, len(FRAME)), offer=RNG.choice(["none", "ad"], len(FRAME))
)
FRAME["open"] = RNG.random(len(FRAME)) < 0.85
FRAME["y"] *= FRAME["open"] * np.where(FRAME["offer"] == "ad", 2, 1) / FRAME["price"]
PAST, FUTURE = FRAME[FRAME["ds"] < DAYS[100]], FRAME[FRAME["ds"] >= DAYS[100]]
KNOWN = FUTURE.drop(columns="y")


def forecaster(booster="lightgbm", **settings):
    columns = ["price", "offer", "open"]
    return quick_forecaster(booster, 60, horizon=7, max_rows=3000, future_cols=columns, **settings)


@pytest.fixture(scope="module")
def fitted():
    return forecaster().fit(PAST)


@each_booster
@pytest.mark.parametrize("strategy", ["direct", "chain"])
def test_numbers_flags_and_categories_are_used(booster, strategy):
    result = forecaster(booster, strategy=strategy).fit(PAST).predict(future=KNOWN)
    assert smape(FUTURE["y"], result["forecast"]) < 10
    assert ((result["forecast"] == 0) == ~FUTURE["open"].to_numpy()).all()


def test_every_way_to_give_the_future_gives_one_forecast(fitted, tmp_path):
    expected = fitted.predict(future=KNOWN, level=80)
    appended = pd.concat([PAST, KNOWN])
    fitted.save(tmp_path / "model")
    results = [
        fitted.predict(future=FRAME.sample(frac=1, random_state=0), level=80),
        fitted.predict(future=pl.from_pandas(KNOWN), level=80),
        fitted.predict(future=KNOWN.assign(ds=KNOWN["ds"].astype(str)), level=80),
        fitted.predict(future=KNOWN.assign(offer=KNOWN["offer"].str.upper()), level=80),
        fitted.predict(appended, level=80),
        fitted.predict(
            appended[appended["ds"] < DAYS[103]], future=KNOWN[KNOWN["ds"] >= DAYS[103]], level=80
        ),
        forecaster().fit(appended).predict(level=80),
        PanelForecaster.load(tmp_path / "model").predict(future=KNOWN, level=80),
        pickle.loads(pickle.dumps(fitted)).predict(future=KNOWN, level=80),
    ]
    for result in results:
        pd.testing.assert_frame_equal(result, expected)
    alone = fitted.predict(PAST[PAST["unique_id"] == 0], future=KNOWN, level=80)
    pd.testing.assert_frame_equal(alone, expected[:7])


@pytest.mark.parametrize(
    ("future", "message"),
    [
        (None, "no row for unique_id=0, ds=2024-04-10"),
        (KNOWN.drop(KNOWN.index[9]), r"no row for unique_id=1, ds=2024-04-12.*\(1 are missing"),
        (KNOWN.drop(columns="price"), "future_cols='price' is missing from the future's"),
        (pd.concat([KNOWN, KNOWN[:1].assign(price=9)]), "duplicate rows"),
        (KNOWN.assign(offer=1), "held categories"),
    ],
)
def test_a_bad_future_shows_what_is_wrong(fitted, future, message):
    with pytest.raises(ValueError, match=message):
        fitted.predict(future=future)


def test_importances_name_the_columns(fitted):
    importances = fitted.feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert {"future.open", "future.price", "future.offer"} < set(importances.index)
    assert importances.is_monotonic_decreasing


def test_static_columns_tell_young_series_apart():
    kinds = np.resize(["grows", "shrinks"], 120)
    series = [100 * (1.3 if kind == "grows" else 0.7) ** np.arange(4) for kind in kinds]
    frame = long_frame(series).assign(kind=kinds.repeat(4))
    model = quick_forecaster(trees=40, horizon=1, static_cols="kind", strategy="direct").fit(frame)
    young = pd.DataFrame({"unique_id": [0, 1], "ds": 0, "y": 100, "kind": kinds[:2]})
    assert model.predict(young)["forecast"].tolist() == pytest.approx([130, 70], rel=0.05)
    with pytest.raises(ValueError, match="'kind' of static_cols changes within a series.*row 3"):  # noqa: RUF043
        model.fit(frame.assign(kind=frame["kind"].shift(-1)))
