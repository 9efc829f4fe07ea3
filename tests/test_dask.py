"""A real cluster of two worker processes on loopback, with shards of very different levels."""

import json

import dask.array as da
import numpy as np
import pytest
import xgboost.dask
from distributed import Client, LocalCluster
from helpers import TO_LABELS, TO_LEVELS, each_booster, each_target, regressor
from lightgbm import DaskLGBMRegressor

from smapeboost import LightGBMMetric, SMAPEObjective, XGBoostMetric, smape

pytestmark = pytest.mark.xdist_group("dask")
SETTINGS = {"n_estimators": 80, "learning_rate": 0.15, "max_depth": 5}


def sorted_by_level(rows, seed):
    """The large series are also the noisy ones, so no statistic of one shard fits the other."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    X[:, 0].sort()
    noise = np.where(X[:, 0] > 1, 0.3, 0.1) * rng.normal(size=rows)
    return X, 100 * np.exp(X[:, 0] + 0.4 * np.sin(2 * X[:, 1]) + noise)


X, Y = sorted_by_level(20_000, seed=0)
X_TEST, Y_TEST = sorted_by_level(5_000, seed=1)
WEIGHT = np.linspace(0.2, 5, len(Y_TEST))


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
        yield client


def shard(client, cut, *arrays):
    """Put the rows before `cut` on one worker and the rest on the other."""
    workers = sorted(client.nthreads())
    result = []
    for array in arrays:
        parts = []
        for part, worker in zip(np.split(array, [cut]), workers, strict=True):
            if len(part):
                future = client.scatter(part, workers=[worker], hash=False)
                parts.append(da.from_delayed(future, part.shape, part.dtype))
        result.append(da.concatenate(parts))
    return result


def distributed(booster, **settings):
    if booster == "lightgbm":
        return DaskLGBMRegressor(verbose=-1, **SETTINGS | settings)
    return xgboost.dask.DaskXGBRegressor(**SETTINGS | settings)


@pytest.fixture
def global_bins(tmp_path):
    """LightGBM bins a feature from one worker's rows, unless it is given the bounds."""
    bounds = np.quantile(X[:, 0], np.linspace(0, 1, 255)[1:-1]).tolist()
    (tmp_path / "bins.json").write_text(json.dumps([{"feature": 0, "bin_upper_bound": bounds}]))
    return {"forcedbins_filename": str(tmp_path / "bins.json")}


def last(X, target):
    return 100 * np.exp(0.8 * X[:, 0]) if target == "ratio" else 1


def two_workers_and_one(client, booster, target, order=slice(None), **settings):
    rows, labels = X[order], TO_LABELS[target](Y / last(X, target))[order]
    model = distributed(booster, **settings).fit(*shard(client, 17_000, rows, labels))
    native = model.booster_ if booster == "lightgbm" else model.get_booster()
    predictions = getattr(native, "inplace_predict", native.predict)(X_TEST)
    alone = regressor(booster, **SETTINGS | settings).fit(rows, labels).predict(X_TEST)
    scores = [
        smape(Y_TEST, last(X_TEST, target) * TO_LEVELS[target](p)) for p in (predictions, alone)
    ]
    print(f"{booster}, {target}: {scores[0]:.3f} on two workers, {scores[1]:.3f} on one machine")
    return scores


@each_booster
@each_target
def test_quality_is_within_two_percent_of_one_machine(client, booster, target, global_bins):
    settings = {"objective": SMAPEObjective(target)} | (
        global_bins if booster == "lightgbm" else {}
    )
    together, alone = two_workers_and_one(client, booster, target, **settings)
    assert together < 1.02 * alone


def test_lightgbm_needs_no_bins_where_rows_are_shuffled(client):
    order = np.random.default_rng(0).permutation(len(Y))
    objective = SMAPEObjective()
    together, alone = two_workers_and_one(client, "lightgbm", "level", order, objective=objective)
    assert together < 1.05 * alone  # about 1.02; which worker finds the bins varies


def test_lightgbms_own_objective_also_fails_on_sorted_shards(client):
    together, alone = two_workers_and_one(client, "lightgbm", "log", objective="l2")
    assert together > 1.05 * alone


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("train_cut", "valid_cut"),
    [(17_000, 4_200), (17_000, 0), (0, 4_200)],
    ids=["uneven", "empty validation shard", "empty training shard"],
)
def test_xgboost_reports_the_exact_global_metric(client, train_cut, valid_cut, weighted):
    X_valid, y_valid, weight = shard(client, valid_cut, X_TEST, Y_TEST, WEIGHT)
    valid = xgboost.dask.DaskDMatrix(client, X_valid, y_valid, weight=weight if weighted else None)
    result = xgboost.dask.train(
        client,
        {},
        xgboost.dask.DaskDMatrix(client, *shard(client, train_cut, X, Y)),
        20,
        obj=SMAPEObjective(),
        evals=[(valid, "valid")],
        custom_metric=XGBoostMetric(),
        verbose_eval=False,
    )
    predictions = result["booster"].inplace_predict(X_TEST)
    expected = smape(Y_TEST, predictions, sample_weight=WEIGHT if weighted else None)
    assert result["history"]["valid"]["smape"][-1] == pytest.approx(expected, abs=1e-4)
    assert expected < 20


def test_xgboost_stops_early_on_the_global_metric(client):
    settings = {"eval_metric": XGBoostMetric(), "early_stopping_rounds": 3, "learning_rate": 0.6}
    model = distributed("xgboost", objective=SMAPEObjective(), **settings)
    valid = tuple(shard(client, 4_200, X_TEST, Y_TEST))
    model.fit(*shard(client, 17_000, X, Y), eval_set=[valid], verbose=False)
    kept = model.get_booster()[: model.best_iteration + 1]
    assert model.best_iteration < 70
    assert model.best_score == pytest.approx(smape(Y_TEST, kept.inplace_predict(X_TEST)), abs=1e-4)


def test_lightgbms_metric_does_not_pass_as_the_global_one(client):
    model = distributed("lightgbm", objective=SMAPEObjective(), metric="None", n_estimators=3)
    valid = tuple(shard(client, 4_200, X_TEST, Y_TEST))
    model.fit(*shard(client, 17_000, X, Y), eval_set=[valid], eval_metric=LightGBMMetric())
    assert list(model.evals_result_["valid_0"]) == ["smape_of_one_worker"]


@pytest.mark.parametrize("objective", [SMAPEObjective(), "l1"])
def test_lightgbm_refuses_early_stopping_instead_of_hanging(client, objective):
    model = distributed("lightgbm", objective=objective, early_stopping_rounds=2)
    valid = tuple(shard(client, 4_200, X_TEST, Y_TEST))
    with pytest.raises(ValueError, match="Early stopping can hang"):
        model.fit(*shard(client, 17_000, X, Y), eval_set=[valid], eval_metric=LightGBMMetric())
    client.restart()  # LightGBM leaves its sockets open after an error


def test_a_plain_fit_inside_a_dask_task_is_not_taken_for_a_distributed_one(client):
    model = regressor("lightgbm", objective=SMAPEObjective(), reg_lambda=100, n_estimators=5)
    remote = client.submit(model.fit, X_TEST, Y_TEST).result()
    np.testing.assert_array_equal(remote.predict(X), model.fit(X_TEST, Y_TEST).predict(X))
