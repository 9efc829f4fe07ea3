"""Fit a regressor on Dask: each worker runs the ordinary fit on its own rows.

Only sums, sketches and the booster's histograms pass between them. Nothing imports Dask until
it is handed one of its collections.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._boosters.base import Library
from .._support.types import Array, Estimator, Plain, Table
from .columns import Columns, as_table
from .data import Data, Given
from .saving import State


def is_dask(values: object) -> bool:
    return hasattr(type(values), "__dask_graph__")


def predict(model: Any, X: Any) -> Any:
    if hasattr(X, "chunks"):
        whole_rows = X.rechunk({1: -1})
        return whole_rows.map_blocks(_predict_part, model, drop_axis=1, meta=np.empty(0))
    return X.map_partitions(_predict_part, model, meta=("forecast", "f8"))


def _predict_part(X: Table, model: Any) -> Array | pd.Series:
    forecasts = model.predict(X) if X.shape[0] else np.empty(0)
    return (
        pd.Series(forecasts, X.index, name="forecast") if isinstance(X, pd.DataFrame) else forecasts
    )


def fit(
    model: Any,
    dask_estimator: Any,
    library: Library,
    sets: Sequence[Given],
    missing: float | None,
    rounds: Mapping[str, int],
) -> State:
    """Fit `model`, whose estimator is the one-machine twin, and return its state."""
    client, distributed = dask_estimator.client, import_module("distributed")
    parts = [client.compute(_partitions(given)) for given in sets]
    sizes = [client.gather(client.map(_length, each, pure=False)) for each in parts]
    parts = [
        [p for p, size in zip(*pair, strict=True) if size]
        for pair in zip(parts, sizes, strict=True)
    ]
    if not all(parts):
        raise ValueError("X is empty" if not parts[0] else "X of eval_set is empty")
    columns = Columns.joined(client.gather(client.map(_columns, parts[0])))
    columns = columns.read_as(missing, absent_is_missing=library.absent_is_missing)
    model._prepare(columns, list(getattr(sets[0].X, "columns", [])), model.estimator)
    shards = _by_worker(client, parts)
    # All checks come before the workers join up: one that failed later would strand the rest.
    rows = {
        worker: client.submit(_check, model, columns, shard, workers=[worker], pure=False)
        for worker, shard in shards.items()
    }
    client.gather(client.map(len, list(rows.values()), pure=False))
    # Two fits that each held some of the workers would wait for each other for ever.
    with distributed.MultiLock(list(rows), client):
        host = distributed.comm.get_address_host(client.scheduler.address).strip("/:")
        starter = library.tracker_starter(dask_estimator)
        shared = model, columns, library, client.run_on_scheduler(starter, len(rows), host)
        members = [
            client.submit(_train, *shared, data, rank, dict(rounds), workers=[worker], pure=False)
            for rank, (worker, data) in enumerate(rows.items())
        ]
        return State(*client.gather(members)[0])


def _partitions(given: Given) -> list[Any]:
    """Return a delayed `Given` for each partition of the rows."""
    X = _delayed_parts(given.X, "X", given.X)
    y = _delayed_parts(given.y, given.y_name, given.X)
    weight = [None] * len(X)
    if given.weight is not None:
        weight = _delayed_parts(given.weight, given.weight_name, given.X)
    if not len(X) == len(y) == len(weight):
        raise ValueError(f"{given.y_name} and {given.weight_name} must be partitioned as X is")
    delayed = import_module("dask").delayed(Given)
    return [delayed(*part, *given[3:]) for part in zip(X, y, weight, strict=True)]


def _delayed_parts(values: Any, name: str, X: Any) -> list[Any]:
    if not is_dask(values):
        raise TypeError(f"{name} must be a Dask collection, as the X of the training rows is")
    if not hasattr(values, "chunks"):
        return list(values.to_delayed())
    chunks: dict[int, Any] = dict.fromkeys(range(1, values.ndim), -1)
    if hasattr(X, "chunks") and X.shape[0] == values.shape[0]:  # an unknown length is NaN
        chunks[0] = X.chunks[0]
    return list(values.rechunk(chunks).to_delayed().ravel())


def _by_worker(client: Any, parts: list[list[Any]]) -> dict[str, list[list[Any]]]:
    """Leave each partition where it is. Only workers with training rows take part."""
    holders = client.who_has([part for each in parts for part in each])
    shards: dict[str, list[list[Any]]] = defaultdict(lambda: [[] for _ in parts])
    for number, each in enumerate(parts):
        for index, part in enumerate(each):
            worker = sorted(holders.get(part.key) or holders[str(part.key)])[0]
            if number and worker not in shards:
                worker = list(shards)[index % len(shards)]
            shards[worker][number].append(part)
    return dict(shards)


def _length(given: Given) -> int:
    return given.X.shape[0]


def _columns(given: Given) -> Columns:
    return Columns.of(as_table(given.X))


def _stacked(parts: Sequence[Table]) -> Table:
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts)
    return pd.concat(parts) if isinstance(parts[0], pd.DataFrame) else np.concatenate(parts)


def _prepared(model: Any, columns: Columns) -> Any:
    # A model that is not yet fitted reaches a worker as its parameters alone.
    return type(model)(**model.get_params(deep=False))._prepare(columns, [], model.estimator)


def _check(model: Any, columns: Columns, shard: list[list[Given]]) -> list[Data]:
    model = _prepared(model, columns)
    sets: list[Data] = []
    for parts in shard:
        if not parts:  # y has no NaN, so this takes no row
            sets.append(sets[0].rows(np.isnan(sets[0].y)))
            continue
        for part in parts:
            part.target(_length(part))
        X, y, weight = zip(*(part[:3] for part in parts), strict=True)
        weights = None if weight[0] is None else np.concatenate(weight)
        sets.append(
            model._check_rows(Given(_stacked(X), np.concatenate(y), weights, *parts[0][3:]))
        )
    return sets


def _train(
    model: Any,
    columns: Columns,
    library: Library,
    invitation: Plain,
    sets: list[Data],
    rank: int,
    rounds: Mapping[str, int],
) -> tuple[Any, ...] | None:
    model = _prepared(model, columns)
    estimator: Estimator = model.estimator
    if not library.threads(estimator):
        threads = import_module("distributed").get_worker().state.nthreads
        estimator = library.with_threads(estimator, threads)
    with library.join_workers(invitation, rank):
        model._fit_rows(estimator, sets, rounds)
    return tuple(model._export_state()) if rank == 0 else None
