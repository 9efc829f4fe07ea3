"""A real cluster of two worker processes on loopback, with shards of very different levels."""

import json
import pickle
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xgboost.dask
from distributed import Client, LocalCluster
from helpers import TO_LABELS, TO_LEVELS, each_booster, each_target, regressor
from lightgbm import DaskLGBMRegressor
from scipy import sparse

from smapeboost import LightGBMMetric, SMAPEObjective, SMAPERegressor, XGBoostMetric, smape
from smapeboost._boosters.xgboost import XGBoost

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
def spare_clusters():
    """Starting workers takes seconds, so a cluster is kept if it is as good as new."""
    clusters = []
    yield clusters
    for cluster in clusters:
        cluster.close()


@pytest.fixture
def client(spare_clusters, request):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    cluster = spare_clusters.pop() if spare_clusters else LocalCluster(n_workers=2, **options)
    failures = request.session.testsfailed
    with Client(cluster, timeout=120) as client:
        client.wait_for_workers(2, timeout=120)
        yield client
        is_idle = len(client.nthreads()) == 2 and not any(client.processing().values())
    is_spoiled = request.node.get_closest_marker("spoils_cluster")
    if is_idle and not is_spoiled and request.session.testsfailed == failures:
        spare_clusters.append(cluster)
    else:
        cluster.close()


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
    model = distributed("xgboost", objective=SMAPEObjective(), max_depth=10, **settings)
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


@pytest.mark.spoils_cluster  # LightGBM leaves its sockets open after an error
@pytest.mark.parametrize("objective", [SMAPEObjective(), "l1"])
def test_lightgbm_refuses_early_stopping_instead_of_hanging(client, objective):
    model = distributed("lightgbm", objective=objective, early_stopping_rounds=2)
    valid = tuple(shard(client, 4_200, X_TEST, Y_TEST))
    with pytest.raises(ValueError, match="Early stopping can hang"):
        model.fit(*shard(client, 17_000, X, Y), eval_set=[valid], eval_metric=LightGBMMetric())


def test_a_plain_fit_inside_a_dask_task_is_not_taken_for_a_distributed_one(client):
    model = regressor("lightgbm", objective=SMAPEObjective(), reg_lambda=100, n_estimators=5)
    remote = client.submit(model.fit, X_TEST, Y_TEST).result()
    np.testing.assert_array_equal(remote.predict(X), model.fit(X_TEST, Y_TEST).predict(X))


@pytest.mark.spoils_cluster
def test_xgboost_weighs_the_zeros_of_all_shards_and_refuses_together(client):
    model = distributed("xgboost", objective=SMAPEObjective(), n_estimators=3)
    model.fit(*shard(client, 17_000, X, Y * (np.arange(len(Y)) < 17_100)))
    with pytest.raises(ValueError, match="80% of the labels' weight"):
        model.fit(*shard(client, 17_000, X, Y * (np.arange(len(Y)) >= 16_000)))


def with_anchor_and_signs(X, y):
    """The second shard, past 17,000 rows, has neither zeros nor negative values."""
    signs = np.select([X[:, 0] > 0.9, X[:, 2] < -1.2, X[:, 2] < 0], [1, -1, 0], 1)
    return np.c_[last(X, "ratio") * (X[:, 3] > -2), X], np.round(y) * signs


@pytest.mark.parametrize(("decide", "valid_cut"), [(True, 4_200), (True, 0), (False, 4_200)])
def test_the_regressor_is_within_two_percent_of_one_machine(client, decide, valid_cut, tmp_path):
    train, valid = with_anchor_and_signs(X, Y), with_anchor_and_signs(X_TEST, Y_TEST)
    weight = np.linspace(1, 2, len(Y))
    settings = {"anchor": 0, "early_stopping_rounds": 5, "decide": decide}
    alone = SMAPERegressor(regressor("xgboost", **SETTINGS), **settings)
    alone.fit(*train, weight, [valid], eval_sample_weight=[WEIGHT])
    X_valid, y_valid, valid_weight = shard(client, valid_cut, *valid, WEIGHT)
    model = SMAPERegressor(distributed("xgboost"), **settings)
    model.fit(
        *shard(client, 17_000, *train, weight),
        [(X_valid, y_valid)],
        eval_sample_weight=[valid_weight],
    )
    forecast = model.predict(X_valid).compute()
    score, expected = (
        smape(valid[1], f, sample_weight=WEIGHT) for f in (forecast, alone.predict(valid[0]))
    )
    print(f"decide={decide}: {score:.3f} on two workers, {expected:.3f} on one machine")
    assert score < 1.02 * expected
    assert (model.signs_, model.constants_["unit"]) == ([-1, 0, 1], decide)
    if decide:
        assert min(model.evals_result_["sign"][0]) == pytest.approx(score)
    model.save(tmp_path / "model")
    for copy in (SMAPERegressor.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(valid[0]), forecast)


def test_the_regressor_takes_frames_whose_partitions_have_different_categories(client):
    frame = pd.DataFrame(
        {
            "last": last(X, "ratio"),
            "shop": np.where(X[:, 0] > 0, "big", "small"),
            "b": X[:, 1],
            "y": Y,
        }
    )
    table = dd.from_pandas(frame, npartitions=4)
    model = SMAPERegressor(distributed("xgboost", n_estimators=20), anchor="last")
    forecast = model.fit(table[["last", "shop", "b"]], table["y"]).predict(table).compute()
    assert smape(Y, forecast) < 15
    np.testing.assert_array_equal(model.booster_input(frame.iloc[[0, -1]])[:, 1], [1, 0])


def test_the_regressor_takes_sparse_blocks(client):
    matrix = np.where(np.abs(X) > 0.1, X, 0)
    blocks = da.from_array(matrix, (5000, 4)).map_blocks(sparse.csr_matrix)
    model = SMAPERegressor(distributed("xgboost", n_estimators=20))
    forecast = model.fit(blocks, da.from_array(Y, 5000)).predict(blocks).compute()
    assert smape(Y, forecast) < 15
    np.testing.assert_array_equal(model.predict(matrix), forecast)


def test_one_bad_shard_is_an_error_and_leaves_the_cluster_usable(client):
    model = SMAPERegressor(distributed("xgboost", n_estimators=2))
    with pytest.raises(ValueError, match="y contains NaN"):
        model.fit(*shard(client, 17_000, X, np.r_[Y[:-1], np.nan]))
    assert model.fit(*shard(client, 17_000, X, Y)).rounds_ == {"positive": 2}


def test_the_regressor_refuses_distributed_lightgbm_with_the_reason():
    with pytest.raises(TypeError, match="cannot pool a score"):
        SMAPERegressor(DaskLGBMRegressor()).fit(X, Y)


def test_two_fits_at_once_take_turns(client):
    rows = shard(client, 17_000, X, Y)
    models = [SMAPERegressor(distributed("xgboost", n_estimators=3)) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda model: model.fit(*rows).predict(X_TEST), models)
    np.testing.assert_array_equal(first, second)


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def invite(own_host, **settings):
    config = SimpleNamespace(get_comm_config=lambda _: {"dmlc_retry": 2}, **settings)
    estimator = SimpleNamespace(get_params=lambda: {"coll_cfg": config})
    return XGBoost().tracker_starter(estimator)(1, own_host)


def test_the_tracker_and_the_workers_listen_where_coll_cfg_says():
    port, worker = free_port(), {"dmlc_worker_port": free_port()}
    options = {"tracker_port": port, "update_worker_args": lambda arguments: arguments | worker}
    team = XGBoost().join_workers(invite("localhost", tracker_host_ip="127.0.0.1", **options), 0)
    with team:
        assert (team.args["dmlc_tracker_uri"], team.args["dmlc_retry"]) == ("127.0.0.1", 2)
        assert team.args.items() >= worker.items()
        if hasattr(xgboost.collective, "Config"):  # 2.1 has no coll_cfg, and picks its own port
            assert team.args["dmlc_tracker_port"] == port


def test_the_tracker_tries_a_detected_address_and_then_the_schedulers(monkeypatch):
    def failing_to_detect(workers, host, *others, make=xgboost.tracker.RabitTracker, **options):
        hosts.append(host)
        if host is None:
            raise xgboost.core.XGBoostError("no address")
        return make(workers, host, *others, **options)

    hosts = []
    monkeypatch.setattr(xgboost.tracker, "RabitTracker", failing_to_detect)
    with XGBoost().join_workers(invite("127.0.0.1"), 0):
        assert hosts == [None, "127.0.0.1"]
