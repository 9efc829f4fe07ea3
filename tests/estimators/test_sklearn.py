import numpy as np
from helpers import anchored_data, each_booster, regressor
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from smapeboost import RatioTargetRegressor, SMAPERegressor, smape

X, Y = anchored_data(600)
SCORER = make_scorer(smape, greater_is_better=False)


def weights_in_expectation(model):
    """LightGBM's limit on a leaf's rows keeps it from splitting the rows of these checks."""
    is_random = isinstance(model, SMAPERegressor) and "XGB" in type(model.estimator).__name__
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(checks * is_random, "each round gives each row a random weight")


@parametrize_with_checks(
    [
        SMAPERegressor(regressor("lightgbm", n_estimators=20)),
        SMAPERegressor(regressor("xgboost", n_estimators=10)),
        RatioTargetRegressor(Ridge(), anchor=0),
        RatioTargetRegressor(regressor("lightgbm", n_estimators=10), anchor=0),
    ],
    expected_failed_checks=weights_in_expectation,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@each_booster
def test_grid_search_in_a_pipeline_really_changes_the_model(booster):
    model = SMAPERegressor(regressor(booster, n_estimators=15), anchor="last")
    grid = {"smaperegressor__smoothing": [0, 1], "smaperegressor__estimator__max_depth": [1, 3]}
    search = GridSearchCV(make_pipeline(FunctionTransformer(), model), grid, scoring=SCORER, cv=2)
    scores = search.fit(X, Y).cv_results_["mean_test_score"]
    assert len(np.unique(scores)) == 4
    assert search.best_params_["smaperegressor__estimator__max_depth"] == 3


def test_grid_search_reaches_the_default_booster():
    grid = {"estimator__n_estimators": [1, 30]}
    search = GridSearchCV(SMAPERegressor(anchor="last"), grid, scoring=SCORER, cv=2).fit(X, Y)
    assert search.best_estimator_.rounds_ == {"positive": 30}


def test_score_takes_weights():
    model = SMAPERegressor(regressor("lightgbm", n_estimators=5)).fit(X, Y)
    is_kept = np.arange(len(Y)) < 100
    weighted = model.score(X, Y, sample_weight=is_kept * 1.0)
    np.testing.assert_allclose(weighted, model.score(X[is_kept], Y[is_kept]), atol=1e-3)
    assert abs(weighted - model.score(X, Y)) > 5e-3
