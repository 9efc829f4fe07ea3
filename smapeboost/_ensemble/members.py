"""The members: the default ones, the user's, and the fit of one on some rows."""

import inspect
import time
from collections.abc import Iterable, Mapping
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from .._boosters.libraries import installed_library, library_of
from .._estimators.anchor import AnchorKey, anchor_positions
from .._estimators.base import AnchoredRegressor
from .._estimators.columns import Columns
from .._estimators.data import Given
from .._support.checks import as_finite_column, require_length
from .._support.types import Array, Estimator, Table
from ..regressor import SMAPERegressor
from .anchored import SmoothStartRegressor
from .folds import Fold

_THREADS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads")
_PATIENCE, _REHEARSAL_PATIENCE, _MOST_ROUNDS = 30, 10, 1000
_RATE, _MOST_RATE, _RATE_ROWS = 0.07, 0.3, 10_000


def default_members(rows: int) -> dict[str, Estimator]:
    # More rows bear more trees, so the rate rises to keep the time in step with the rows.
    rate = _RATE * max(rows / _RATE_ROWS, 1) ** 0.3
    library = installed_library()

    def trees(shape: str, pace: float = 1) -> Estimator:
        settings = {"n_estimators": _MOST_ROUNDS, "learning_rate": min(pace * rate, _MOST_RATE)}
        return library.make(**settings, **library.member_shapes[shape])

    return {
        "trees": SMAPERegressor(trees("plain")),
        "deep_trees": SMAPERegressor(trees("deep", pace=2)),
        "additive_and_trees": SmoothStartRegressor(trees("sampled")),
        "kernel_and_trees": SmoothStartRegressor(trees("small"), has_kernel=True),
    }


def named_members(estimators: Any) -> dict[str, Estimator]:
    """Take a list of regressors or of (name, regressor), or a dict."""
    items = list(estimators.items()) if isinstance(estimators, Mapping) else estimators
    if not (isinstance(items, list | tuple) and items):
        raise ValueError(f"estimators must be a list of one or more regressors: {estimators!r}")
    members: dict[str, Estimator] = {}
    for item in items:
        is_pair = isinstance(item, tuple | list) and len(item) == 2
        name, estimator = item if is_pair else (type(item).__name__, item)
        if isinstance(estimator, type) or not all(
            hasattr(estimator, method) for method in ("fit", "predict", "get_params")
        ):
            raise TypeError(f"estimators must hold scikit-learn regressors, not {estimator!r}")
        spellings = chain([str(name)], (f"{name}_{number}" for number in count(2)))
        members[next(s for s in spellings if s not in (*members, "blend"))] = estimator
    return members


def columns_for(members: Iterable[Estimator], table: Table, anchor: AnchorKey) -> Columns:
    """Check the values only for members of ours. Others may read what ours cannot."""
    labels = list(getattr(table, "columns", []))
    if not any(isinstance(member, AnchoredRegressor) for member in members):
        if anchor is not None:
            raise ValueError("anchor is given, but no member is a regressor that takes one")
        return Columns([str(label) for label in labels] or None, [None] * table.shape[1])
    columns = Columns.of(table)
    columns.encode(table)
    anchor_positions(anchor, columns, labels)
    return columns


class Rows(NamedTuple):
    """All that a member is fitted on."""

    X: Table
    y: Array
    weight: Array | None
    columns: Columns  # of the whole table, so that no fold takes a category for a misspelling

    def given(self, rows: Array) -> Given:
        weight = None if self.weight is None else self.weight[rows]
        return Given(_safe_indexing(self.X, rows), self.y[rows], weight)


class Fitted(NamedTuple):
    model: Estimator
    forecasts: Array  # of the fold's test rows
    seconds: float


def prepared(member: Estimator, anchor: AnchorKey, epsilon: float, seed: int) -> Estimator:
    """Return a copy that uses one thread, and our settings where it has none of its own."""
    model = clone(member)
    if isinstance(model, AnchoredRegressor):
        model.estimator = model._estimator_in_use()
        model.anchor = anchor if model.anchor is None else model.anchor
    if isinstance(model, SMAPERegressor):
        model.epsilon = model.epsilon or epsilon
    for name, value in {"": model, **model.get_params()}.items():
        setting = name.rpartition("__")[2]
        if setting in _THREADS or (setting == "random_state" and value is None):
            model.set_params(**{name: 1 if setting in _THREADS else seed})
        if type(value).__module__.startswith("catboost."):  # it lists only what was set
            value.set_params(thread_count=1)
    return model


def require_take_weights(members: Mapping[str, Estimator]) -> None:
    for name, member in members.items():
        parameters = inspect.signature(_weight_argument(member)[1].fit).parameters.values()
        if not any(p.name == "sample_weight" or p.kind == p.VAR_KEYWORD for p in parameters):
            raise ValueError(f"sample_weight is given, but the member {name!r} takes none")


def fit_fold(name: str, model: Any, data: Rows, fold: Fold, patience: int = _PATIENCE) -> Fitted:
    """Our regressors stop early on the fold's test rows. Any other is fitted as it is."""
    start, train, test = time.perf_counter(), data.given(fold.train), data.given(fold.test)
    try:
        if _can_stop(model):
            model.early_stopping_rounds = model.early_stopping_rounds or patience
            model._fit_sets([train, test], {}, columns=data.columns)
        else:
            _fit(model, train, data.columns, {})
    except Exception as error:
        error.add_note(f"This happened in a fold of the member {name!r}.")
        raise
    return Fitted(model, forecast(name, model, test.X), time.perf_counter() - start)


def rehearse(name: str, model: Any, data: Rows, fold: Fold) -> Fitted:
    """A member that fits the folds may refuse these fewer rows, and then forecasts none."""
    try:
        return fit_fold(name, model, data, fold, _REHEARSAL_PATIENCE)
    except ValueError:
        return Fitted(model, np.empty(0), 0.0)


def refit(tuned: Any, data: Rows, rows: Array, growth: float) -> Fitted:
    """Fit a copy on other rows, with a fold's tree counts times `growth`."""
    start, model, rounds = time.perf_counter(), clone(tuned), {}
    if _can_stop(tuned):
        model.early_stopping_rounds, rounds = None, tuned._grown_rounds(growth)
    _fit(model, data.given(rows), data.columns, rounds)
    return Fitted(model, np.empty(0), time.perf_counter() - start)


def forecast(name: str, model: Estimator, X: Table) -> Array:
    label = f"The forecast of the member {name!r}"
    forecasts = as_finite_column(model.predict(X), label)
    require_length(forecasts, label, X.shape[0])
    return forecasts


def _fit(model: Any, train: Given, columns: Columns, rounds: Mapping[str, int]) -> None:
    if isinstance(model, AnchoredRegressor):
        model._fit_sets([train], rounds, columns=columns)
    else:
        weighting = {} if train.weight is None else {_weight_argument(model)[0]: train.weight}
        model.fit(train.X, train.y, **weighting)


def _weight_argument(model: Any) -> tuple[str, Any]:
    """Return the name under which `fit` takes weights, and the estimator that they reach."""
    if not isinstance(model, Pipeline):
        return "sample_weight", model
    step, last = model.steps[-1]
    name, receiver = _weight_argument(last)
    return f"{step}__{name}", receiver


def _can_stop(model: Any) -> bool:
    library = library_of(model.estimator) if isinstance(model, AnchoredRegressor) else None
    return library is not None and not library.conflicts(
        library.settings(model.estimator), is_ours=False, stops_early=True
    )
