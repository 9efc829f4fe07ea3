import pickle
import threading
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import anchored_data, each_booster, positive_data, regressor, run_python
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from smapeboost import RatioTargetRegressor, SMAPERegressor, SMAPERegressorCV, smape
from smapeboost._boosters.libraries import LIBRARIES
from smapeboost._ensemble.running import Runner

X, Y = positive_data(400)
X_TEST, Y_TEST = positive_data(seed=1)
ON_LOGS = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)


@pytest.fixture(params=list(LIBRARIES))
def either_booster(request, monkeypatch):
    library = LIBRARIES[request.param]
    monkeypatch.setattr("smapeboost._ensemble.members.installed_library", lambda: library)


def shops(rows, seed):
    """Forty shops of their own sizes, a number with gaps, and a column that means nothing."""
    X, y = positive_data(rows, seed=seed)
    shop = np.random.default_rng(seed).integers(40, size=rows)
    frame = {"shop": [f"shop {each}" for each in shop], "a": X[:, 0], "b": X[:, 1], "c": X[:, 2]}
    frame["b"] = np.where(X[:, 3] > 1.5, np.nan, frame["b"])
    return pd.DataFrame(frame), 100 * y * np.exp(np.sin(shop))


SHOPS, NEW_SHOPS = shops(400, 0), shops(1200, 1)


@pytest.fixture(scope="module")
def fitted():
    return SMAPERegressorCV(cv=3).fit(*SHOPS)


class Spy(RegressorMixin, BaseEstimator):
    """X holds each row's number. The forecast is the last of those that it trained on."""

    def __init__(self, n_jobs=None):
        self.n_jobs = n_jobs

    def fit(self, X, y):
        self.rows_, self.thread_ = X[:, 0], threading.get_ident()
        return self

    def predict(self, X):
        return np.full(len(X), self.rows_.max())


def test_it_beats_one_regressor_and_reports_its_members(fitted):
    score = smape(NEW_SHOPS[1], fitted.predict(NEW_SHOPS[0]))
    assert score < 0.8 * smape(NEW_SHOPS[1], SMAPERegressor().fit(*SHOPS).predict(NEW_SHOPS[0]))
    assert fitted.oof_score_ == pytest.approx(smape(SHOPS[1], fitted.oof_prediction_))
    assert fitted.oof_score_ == pytest.approx(score, rel=0.2)
    board = fitted.leaderboard_
    assert board.loc["blend", "smape"] == fitted.oof_score_ < board.loc["trees", "smape"]
    assert list(board["weight"]) == [*fitted.weights_, 1]
    assert fitted.weights_.sum() == pytest.approx(1)
    assert fitted.weights_[0] < 0.2
    assert [len(models) for models in fitted.estimators_] == [3] * (len(board) - 1)
    assert all(model.rounds_["positive"] < 1000 for each in fitted.estimators_ for model in each)


def test_importances(fitted):
    importances = dict(zip(fitted.feature_names_in_, fitted.feature_importances_, strict=True))
    assert sum(importances.values()) == pytest.approx(1)
    assert min(importances["shop"], importances["a"]) > 5 * importances["c"]
    assert not hasattr(SMAPERegressorCV([ON_LOGS]).fit(X, Y), "feature_importances_")


def test_any_frame_any_batch_and_any_n_jobs_give_one_forecast(fitted):
    new = NEW_SHOPS[0]
    expected = fitted.predict(new)
    polars = SMAPERegressorCV(cv=3, n_jobs=2).fit(pl.from_pandas(SHOPS[0]), list(SHOPS[1]))
    np.testing.assert_array_equal(polars.predict(pl.from_pandas(new)), expected)
    np.testing.assert_array_equal(polars.oof_prediction_, fitted.oof_prediction_)
    untidy = new[:3].assign(shop=new["shop"].str.upper(), extra=1).iloc[:, ::-1]
    np.testing.assert_allclose(fitted.predict(untidy), expected[:3], rtol=1e-12)
    assert 10 < fitted.predict(new[:1].assign(shop="new", a=0.0))[0] < 1000


def test_it_saves_and_pickles(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as file:
        assert {name.rpartition("/")[2] for name in file.namelist()} == {
            *("manifest.json", "positive.txt", "oof_prediction")
        }
    pickled = pickle.dumps(fitted)
    assert b"_ensemble" not in pickled
    for copy in (SMAPERegressorCV.load(tmp_path / "model"), pickle.loads(pickled)):
        np.testing.assert_array_equal(copy.predict(NEW_SHOPS[0]), fitted.predict(NEW_SHOPS[0]))
        np.testing.assert_array_equal(copy.oof_prediction_, fitted.oof_prediction_)
        pd.testing.assert_frame_equal(copy.leaderboard_, fitted.leaderboard_)


@pytest.mark.parametrize("cv", [TimeSeriesSplit(2, gap=3), list(KFold(2).split(X))])
def test_it_saves_with_a_splitter_and_regressors_of_ours(cv, tmp_path):
    X, y = anchored_data(400)
    members = {"own": SMAPERegressor(regressor("xgboost", n_estimators=5))}
    members["ratio"] = RatioTargetRegressor(regressor("lightgbm", n_estimators=5), anchor=0)
    model = SMAPERegressorCV(members, cv=cv).fit(X, y)
    model.save(tmp_path / "model")
    copy = SMAPERegressorCV.load(tmp_path / "model")
    np.testing.assert_array_equal(copy.predict(X), model.predict(X))
    np.testing.assert_array_equal(clone(copy).fit(X, y).oof_prediction_, model.oof_prediction_)


def test_zeros_both_signs_and_whole_units(either_booster):
    def counts(X, y):
        return np.round(8 * y) * np.select([X[:, 2] < -0.7, X[:, 2] < 0.3], [-1, 0], 1)

    forecasts = SMAPERegressorCV(cv=2).fit(X, counts(X, Y)).predict(X_TEST)
    np.testing.assert_array_equal(forecasts, forecasts.round())
    assert smape(counts(X_TEST, Y_TEST), forecasts) < 12


def test_an_anchor_carries_forecasts_past_the_sizes_seen():
    (frame, y), (new, y_new) = anchored_data(400), anchored_data(seed=1)
    model = SMAPERegressorCV(anchor="last", cv=2).fit(frame, y)
    assert smape(1e4 * y_new, model.predict(new.assign(last=1e4 * new["last"]))) < 12


def test_epsilon_is_trained_on_and_scored():
    y, y_test = (np.random.default_rng(0).poisson(each**2) for each in (Y, Y_TEST))
    model, plain = (SMAPERegressorCV(epsilon=each, cv=2).fit(X, y) for each in (2, 0))
    assert model.oof_score_ == pytest.approx(smape(y, model.oof_prediction_, epsilon=2))
    scores = [smape(y_test, each.predict(X_TEST), epsilon=2) for each in (model, plain)]
    assert scores[0] < scores[1]


def test_weights_decide_which_rows_are_learned():
    is_decoy = np.arange(len(Y)) % 2 > 0
    weight = np.where(is_decoy, np.arange(len(Y)) % 4 // 3 * 1e-3, 1)
    model = SMAPERegressorCV(cv=3).fit(X, np.where(is_decoy, 9 * Y, Y), weight)
    assert max(smape(Y_TEST, model.predict(X_TEST)), model.oof_score_) < 13


def test_a_sparse_matrix_stays_sparse(either_booster, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    ids, sizes = rng.integers(60, size=600), rng.lognormal(0, 1, 60)
    matrix = sparse.csr_matrix((np.ones(600), (range(600), 30 * ids)), (600, 2000))
    y = sizes[ids] * rng.lognormal(0, 0.1, 600)
    model = SMAPERegressorCV(cv=2).fit(matrix[:500], y[:500])
    forecasts = model.predict(matrix[500:])
    assert smape(y[500:], forecasts) < 25  # a constant scores 70
    assert all(sparse.issparse(each[0].booster_input(matrix)) for each in model.estimators_)
    model.save(tmp_path / "model")
    loaded = SMAPERegressorCV.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict(matrix[500:].toarray()), forecasts)


def test_thirty_rows(either_booster):
    assert smape(Y_TEST, SMAPERegressorCV().fit(X[:30], Y[:30]).predict(X_TEST)) < 25


def test_two_spellings_in_the_table_trouble_no_fold():
    titles = pd.DataFrame({"title": ["NURSE", *["nurse", "Nurse "] * 20]})
    model = SMAPERegressorCV(cv=2).fit(titles, np.resize([2.0, 1.0], 41))
    np.testing.assert_allclose(model.predict(titles[1:3]), [1, 2], rtol=0.05)


@pytest.mark.parametrize(("lasts", "expected"), [((1, 2, 90), 2), ((1, 2, 4, 90), 3), ((0, 8), 0)])
def test_a_members_forecast_is_the_median_of_its_folds(lasts, expected):
    rows = np.arange(max(lasts) + 1.0)[:, None]
    folds = [(range(last + 1), [1] if last == 0 else [-1]) for last in lasts[:-1]]
    folds.append((range(1, len(rows)), [0]))
    model = SMAPERegressorCV([Spy()], cv=folds).fit(rows, Y[: len(rows)])
    assert model.predict(rows[:1]) == [expected]


@pytest.mark.parametrize("cv", [3, None])
def test_groups_stay_whole_and_members_get_one_thread(cv):
    rows, groups = np.arange(60.0)[:, None], np.arange(60) // 10
    (spies,) = (
        SMAPERegressorCV([Spy(-1)], cv=cv, n_jobs=2).fit(rows, Y[:60], groups=groups).estimators_
    )
    for spy in spies:
        assert set(np.bincount(groups[spy.rows_.astype(int)])) <= {0, 10}
        assert spy.n_jobs == 1
        assert spy.thread_ != threading.get_ident()


def test_overlapping_calls_leave_the_threads_of_blas_as_they_were():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before, first, second = threads(), Runner(1).__enter__(), Runner(1).__enter__()
        first.close()
        assert 1 in threads()
        second.close()
        assert threads() == before


def test_a_pipeline_gets_its_weights_and_columns_that_ours_could_not_read():
    frame = pd.DataFrame({"a": X[:, 0], "tags": [[]] * len(X)})
    member = make_pipeline(make_column_transformer(("passthrough", ["a"])), DummyRegressor())
    model = SMAPERegressorCV([member]).fit(frame, 1.0 + (Y > 1), np.where(Y > 1, 1e-9, 1))
    assert model.predict(frame[:1]) == pytest.approx(1)


def test_importances_follow_the_weights():
    members = [
        SMAPERegressor(regressor("lightgbm", interaction_constraints=[[column]]))
        for column in (0, 2)
    ]
    importances = SMAPERegressorCV(members, cv=2).fit(X, Y).feature_importances_
    assert importances[0] > 3 * importances[2]


def test_the_users_members(tmp_path):
    dart = regressor("lightgbm", boosting_type="dart", n_estimators=5)
    own = SMAPERegressor(regressor("lightgbm", n_estimators=900, learning_rate=0.3))
    members = [own, SMAPERegressor(dart), ("forest", RandomForestRegressor(5)), ON_LOGS]
    model, twin = (SMAPERegressorCV(members, cv=2, epsilon=0.1).fit(X, Y) for _ in range(2))
    names = ["SMAPERegressor", "SMAPERegressor_2", "forest", "TransformedTargetRegressor", "blend"]
    assert list(model.leaderboard_.index) == names
    assert model.estimators_[0][0].rounds_["positive"] < 900
    assert (model.estimators_[0][0].epsilon, own.epsilon, own.early_stopping_rounds) == (
        0.1,
        0,
        None,
    )
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), twin.predict(X))
    with pytest.raises(ValueError, match=r"use pickle"):
        model.save(tmp_path / "model")


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"cv": 1}, {}, "cv must be 2 or more"),
        ({"cv": [(range(9), range(8, 12))]}, {}, "its own test rows"),
        ({"n_jobs": 0}, {}, "n_jobs"),
        ({"epsilon": -1}, {}, "epsilon"),
        ({"anchor": "last"}, {}, "anchor"),
        ({"estimators": []}, {}, "estimators must be a list"),
        ({"estimators": [Ridge]}, {}, "estimators must hold"),
        (
            {"estimators": [KNeighborsRegressor()]},
            {"sample_weight": Y},
            "'KNeighborsRegressor' takes",
        ),
        ({"estimators": [Spy()]}, {"X": X * np.nan}, "member 'Spy' contains NaN"),
        ({}, {"groups": X}, "groups must be one column"),
        ({"cv": []}, {}, "no fold"),
        ({}, {"groups": [1, 2]}, "groups has length 2"),
        ({}, {"sample_weight": 0 * Y}, "all zero"),
        ({}, {"categorical_feature": [0]}, "dtype 'category'"),
        ({}, {"eval_set": [(X, Y)]}, "folds"),
    ],
)
def test_bad_arguments(settings, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SMAPERegressorCV(**settings).fit(**{"X": X, "y": Y} | arguments)


@pytest.mark.parametrize("progress", [True, False])
def test_progress(progress, monkeypatch, capsys):
    monkeypatch.setattr("smapeboost._support.progress._QUIET_SECONDS", 0)
    SMAPERegressorCV([ON_LOGS], progress=progress).fit(X, Y)
    assert ("5/5" in capsys.readouterr().err) == progress


@each_booster
def test_one_booster_is_enough(booster):
    other = {"lightgbm": "xgboost", "xgboost": "lightgbm"}[booster]
    code = f"""
import sys
sys.modules["{other}"] = None
import smapeboost
model = smapeboost.SMAPERegressorCV(cv=2).fit([[1.0], [2.0]] * 20, [3.0, 7.0] * 20)
print(model.predict([[2.0]]).round())
"""
    assert run_python(code) == "[7.]\n"


def weights_in_expectation(_):
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(checks, "each round gives each row a random weight")


@parametrize_with_checks([SMAPERegressorCV(cv=2)], expected_failed_checks=weights_in_expectation)
def test_estimator_checks(estimator, check):
    check(estimator)
