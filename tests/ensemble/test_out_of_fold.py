"""What may reach a fold's forecasts, and what may not."""

import numpy as np
import pandas as pd
import pytest
from helpers import positive_data
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor

from smapeboost import SMAPERegressorCV, smape

X, Y = positive_data(400)
X_TEST, Y_TEST = positive_data(seed=1)
ON_LOGS = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)


def test_labels_that_only_an_id_could_tell_are_not_forecast_out_of_fold():
    y = np.random.default_rng(0).lognormal(0, 0.5, 600)
    ids = pd.DataFrame({"id": np.arange(600).astype(str), "row": np.arange(600)})
    assert SMAPERegressorCV(cv=3).fit(ids, y).oof_score_ > 0.98 * smape(y, np.ones(600))


def test_under_time_series_splits_no_later_row_counts_and_the_model_learns_the_latest():
    is_late = np.arange(len(Y)) >= 300
    features, cv = np.c_[X, is_late], TimeSeriesSplit(3)
    first, second = (SMAPERegressorCV(cv=cv).fit(features, Y * k**is_late) for k in (1, 5))
    assert np.isnan(first.oof_prediction_[:100]).all()
    assert np.isfinite(first.oof_prediction_[100:]).all()
    np.testing.assert_array_equal(first.oof_prediction_[:300], second.oof_prediction_[:300])
    assert smape(5 * Y_TEST, second.predict(np.c_[X_TEST, np.ones(len(Y_TEST))])) < 15


def test_a_folds_own_labels_do_not_weigh_its_blend():
    members = [DummyRegressor(strategy="constant", constant=value) for value in (1.0, 9.0)]
    y = np.repeat([1.0, 9.0], 200) * Y**0.01
    model = SMAPERegressorCV(members, cv=KFold(2)).fit(X, y)
    np.testing.assert_allclose(model.oof_prediction_, np.repeat([9, 1], 200))


@pytest.mark.parametrize(
    "cv", [KFold(2), KFold(5), KFold(10), ShuffleSplit(1, random_state=0), TimeSeriesSplit(3)]
)
def test_a_folds_labels_do_not_reach_its_blend_through_the_other_folds_models(cv):
    members = [KNeighborsRegressor(), ON_LOGS, Ridge()]
    before = SMAPERegressorCV(members, cv=cv).fit(X, Y).oof_prediction_
    for _, test in cv.split(X):
        y = Y.copy()
        y[test] = 3 * Y[test[::-1]]
        after = SMAPERegressorCV(members, cv=cv).fit(X, y).oof_prediction_
        np.testing.assert_array_equal(after[test], before[test])


def test_a_bad_member_does_not_spoil_the_out_of_fold_blend():
    members = [ON_LOGS, DummyRegressor(strategy="constant", constant=1000 * Y.max())]
    scores = SMAPERegressorCV(members).fit(X, Y).leaderboard_["smape"]
    assert scores["blend"] < 1.01 * scores.iloc[0]


def test_a_member_that_needs_all_of_a_folds_rows_is_still_blended():
    model = SMAPERegressorCV([ON_LOGS, KNeighborsRegressor(300)]).fit(X, Y)
    assert np.isfinite(model.oof_prediction_).all()
    assert model.weights_[0] > 0.9


def test_every_fold_is_blended_in_whole_units():
    model = SMAPERegressorCV(cv=TimeSeriesSplit(2)).fit(X, np.ceil(5 * Y))
    np.testing.assert_array_equal(model.oof_prediction_, model.oof_prediction_.round())


def test_repeated_folds_give_each_row_one_forecast():
    model = SMAPERegressorCV([ON_LOGS], cv=RepeatedKFold(n_splits=2, n_repeats=3)).fit(X, Y)
    assert smape(Y, model.oof_prediction_) == pytest.approx(model.oof_score_, rel=0.02)
