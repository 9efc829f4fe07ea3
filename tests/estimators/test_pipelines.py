"""The regressors among scikit-learn's own tools."""

import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import anchored_data, each_booster, regressor
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import Pipeline

from smapeboost import RatioTargetRegressor, SMAPERegressor, smape

X, Y = anchored_data(900)
SHOP = np.arange(900) % 9
each_kind = pytest.mark.parametrize("kind", [SMAPERegressor, RatioTargetRegressor])


@each_booster
@each_kind
@pytest.mark.parametrize("fits_sparse", [True, False])
def test_sparse_and_dense_rows_get_one_forecast(booster, kind, fits_sparse, tmp_path):
    dense, y = np.c_[X["last"], np.eye(9)[SHOP]], X["last"] * (1 + SHOP)
    model = kind(regressor(booster, n_estimators=40, learning_rate=0.3), anchor=0)
    model.fit(sparse.coo_array(dense) if fits_sparse else dense, y).save(tmp_path / "model")
    forecast = kind.load(tmp_path / "model").predict(sparse.csc_matrix(dense))
    np.testing.assert_array_equal(forecast, model.predict(dense))
    assert smape(y, forecast) < 2


@each_booster
def test_sparse_input_is_not_made_dense(booster):
    wide = sparse.hstack([X[["a"]].to_numpy(), sparse.eye(900, 20_000)]).tocsr()
    model = SMAPERegressor(regressor(booster, n_estimators=2), validation_fraction=0.2, epsilon=1)
    model.fit(X, Y * (SHOP > 2))
    tracemalloc.start()
    model.fit(wide, Y * (SHOP > 2)).predict(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 900 * 20_000


@each_kind
@pytest.mark.parametrize("patience", [5, None])
def test_validation_fraction_stops_early_on_rows_that_did_not_train(kind, patience):
    options = {"validation_fraction": 0.25, "early_stopping_rounds": patience, "anchor": "last"}
    noise = X["last"] * np.random.default_rng(0).lognormal(0, 0.3, 900)
    model = kind(regressor("lightgbm", n_estimators=900), **options).fit(X, noise)
    assert max(model.rounds_.values()) < 60
    with pytest.raises(ValueError, match="validation_fraction must be"):
        model.set_params(validation_fraction=1).fit(X, Y)


def test_a_pipeline_transforms_eval_x():
    holes = X.mask(np.eye(900, 4, dtype=bool))
    model = SMAPERegressor(regressor("lightgbm"), early_stopping_rounds=3)
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(eval_X=True, eval_y=True)
        steps = [("fill", SimpleImputer(add_indicator=True)), ("model", model)]
        pipeline = Pipeline(steps, transform_input=["eval_X"])
        pipeline.fit(holes[:600], Y[:600], eval_X=holes[600:], eval_y=Y[600:])
        score = smape(Y[600:], pipeline.predict(holes[600:]))
    assert min(model.evals_result_["positive"][0]) == pytest.approx(score)
    with pytest.raises(ValueError, match="both eval_X and eval_y"):
        model.fit(X, Y, eval_X=X)


def test_folds_of_unseen_shops():
    frame, model = X.assign(shop=np.array(list("abcdefghi"))[SHOP]), SMAPERegressor(anchor="last")
    assert cross_val_score(model, frame, Y, groups=SHOP, cv=GroupKFold(3)).min() > 0.7


@pytest.fixture(scope="module")
def on_counts():
    frame = X[["last", "a"]].round().assign(shop=np.where(SHOP < 4, "north", "7"))
    counts = (Y / 20).round() * np.sign(X["c"].round())
    return SMAPERegressor(regressor("lightgbm", n_estimators=9), anchor="last").fit(frame, counts)


@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 3, 7.5, np.nan]),
            st.floats(-3, 3),
            st.sampled_from(["north", "7", "new", "newer", "North", "7.0", None]),
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from([object, "category"]),
)
def test_a_row_never_depends_on_its_batch(on_counts, rows, dtype):
    def forecasts(rows):
        frame = pd.DataFrame(rows, columns=["last", "a", "shop"]).astype({"shop": dtype})
        try:
            return on_counts.predict(frame).tolist()
        except ValueError:
            return None

    alone = [forecasts([row]) for row in rows]
    assert forecasts(rows) == (None if None in alone else [each[0] for each in alone])


def test_given_both_spellings_xgboost_takes_learning_rate():
    both, one = (
        SMAPERegressor(regressor("xgboost", n_estimators=3, learning_rate=0.05, **eta)).fit(X, Y)
        for eta in ({"eta": 0.5}, {})
    )
    np.testing.assert_array_equal(both.predict(X), one.predict(X))


def test_threads_are_counted_on_the_machine_at_hand(monkeypatch, tmp_path):
    model = SMAPERegressor(regressor("lightgbm", n_estimators=1).set_params(n_jobs=-2))
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    with joblib.parallel_config(backend="sequential"):
        model.fit(X, Y).save(tmp_path / "model")
    assert "[num_threads: 2]" in model.boosters_["positive"].model_to_string()
    monkeypatch.setattr(joblib, "cpu_count", lambda: 9)
    assert SMAPERegressor.load(tmp_path / "model")._trees.threads == 8


def test_a_rare_sign_is_learned_from_a_share_of_the_common_rows():
    rows = np.random.default_rng(0).normal(size=(40_000, 2))
    y = np.exp(rows[:, 0]) * (rows[:, 1] < 2.5)
    model = SMAPERegressor(regressor("lightgbm", n_estimators=30)).fit(rows, y)
    tree = model.boosters_["sign"].dump_model()["tree_info"][0]["tree_structure"]
    assert tree["internal_count"] < 12_000
    assert np.mean((model.predict(rows) == 0) == (y == 0)) > 0.998
