import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import each_booster, regressor

from smapeboost import RatioTargetRegressor, SMAPEObjective, SMAPERegressor, smape

GROUP = np.random.default_rng(0).integers(4, size=600)
Y = 3.0**GROUP * np.random.default_rng(1).lognormal(0, 0.02, 600)


def fitted(X, y=Y):
    return SMAPERegressor(regressor("lightgbm", n_estimators=20, learning_rate=0.5)).fit(X, y)


def test_a_numeric_column_stays_numeric_however_many_values_are_missing():
    values = pd.Series(GROUP + 0.5, dtype=object).mask(np.arange(600) < 200, None)
    model = fitted(pd.DataFrame({"v": values}))
    np.testing.assert_array_equal(model.booster_input(pd.DataFrame({"v": [0.25]})), [[0.25]])


@pytest.mark.parametrize(
    "values",
    [
        2**60 + np.arange(4),
        pd.date_range("2024", periods=4),
        pd.date_range("2024", periods=4, tz="Asia/Tokyo"),
        np.array([0.1, 0.2, np.inf, -1]),
    ],
    ids=["large integers", "dates", "zoned dates", "floats"],
)
def test_categories_keep_their_identity_beside_missing_values_and_through_a_file(values, tmp_path):
    column = pd.Categorical.from_codes(np.r_[-1, GROUP[1:]], values)
    fitted(pd.DataFrame({"c": column})).save(tmp_path / "model")
    model = SMAPERegressor.load(tmp_path / "model")
    np.testing.assert_allclose(model.predict(pd.DataFrame({"c": values})), [1, 3, 9, 27], rtol=0.02)


def test_large_integer_categories_in_other_dtypes():
    model = fitted(pd.DataFrame({"c": pd.Categorical(2**60 + GROUP)}))
    ids = [2**60 + 1, 2**60 + 3, None]
    for frame in (pl.DataFrame({"c": ids}), pd.DataFrame({"c": pd.array(ids, dtype="Int64")})):
        np.testing.assert_allclose(model.predict(frame)[:2], [3, 27], rtol=0.02)


@pytest.mark.parametrize("values", [["1.0", "2.0"], ["0", "1.0"], [1], [7]])
def test_a_number_that_may_be_another_code_for_a_category_is_an_error(values):
    with pytest.raises(ValueError, match=r"'c' of X held categories such as '[01]'"):
        fitted(pd.DataFrame({"c": GROUP.astype(str)})).predict(pd.DataFrame({"c": values}))


def test_a_category_is_known_in_any_case_and_spacing_unless_that_is_ambiguous():
    model = fitted(
        pd.DataFrame({"c": np.resize(["head nurse ", "Clerk", "clerk", "1"], len(GROUP))})
    )
    new = pd.DataFrame({"c": ["Head  Nurse", " 1", "clerk", "Clerk", "nurse", None]})
    np.testing.assert_array_equal(model.booster_input(new)[:, 0], [3, 0, 2, 1, np.nan, np.nan])
    with pytest.raises(ValueError, match="'CLERK', which could be 'Clerk' or 'clerk'"):
        model.predict(pd.DataFrame({"c": ["CLERK"]}))


def test_new_categories_are_missing_values():
    model = fitted(pd.DataFrame({"c": GROUP.astype(str)}))
    assert np.isnan(model.booster_input(pd.DataFrame({"c": ["new", "newer"]}))).all()


def test_text_among_numbers_is_named():
    with pytest.raises(ValueError, match="'v' of X mixes text such as 'n/a'"):
        fitted(pd.DataFrame({"v": ["n/a", *GROUP[1:]]}))


@each_booster
@pytest.mark.parametrize("value", [1.0, 0.0, np.nan, "text"])
def test_features_that_carry_nothing_give_a_constant(booster, value):
    X, y = pd.DataFrame({"v": [value] * 600}), Y * (GROUP > 0)
    forecast = SMAPERegressor(regressor(booster, n_estimators=5)).fit(X, y).predict(X)
    assert np.ptp(forecast) == 0
    assert forecast[0] == pytest.approx(9, rel=0.2)


def test_the_objective_in_the_recipe_on_features_that_carry_nothing():
    estimator = regressor("lightgbm", objective=SMAPEObjective("ratio"))
    model = RatioTargetRegressor(estimator, anchor=0).fit(np.zeros((99, 1)), np.full(99, 4.0))
    assert model.predict([[0]]) == pytest.approx(4)


def test_shops_of_very_different_sizes_are_all_learned():
    shop = np.random.default_rng(0).integers(10, size=2000)
    y = 2.5**shop * np.random.default_rng(1).lognormal(0, 0.1, 2000)
    X = pd.DataFrame({"shop": pd.Categorical(shop)})
    assert smape(y, SMAPERegressor().fit(X, y).predict(X)) < 8.5
