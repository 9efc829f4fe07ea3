"""The boosters' calling conventions, and what a callback can learn about the fit that runs it.

Nothing here imports a booster: one that is calling us is loaded already.
"""

import inspect
import sys
from typing import Any, NamedTuple

import numpy as np

from .._support.checks import Array, as_numbers, require_length


def unpack(first: Any, second: Any, sample_weight: Any) -> tuple[Array, Array, Array | None]:
    """Return labels, predictions and weights from the arguments of any API.

    The native APIs pass (predictions, dataset); the scikit-learn ones (labels, predictions).
    Labels and predictions come back in one shape, (n,) or (n, k).
    """
    if hasattr(second, "get_label"):
        first, second, sample_weight = second.get_label(), first, second.get_weight()
    y_true, y_pred = as_numbers(first, "y_true"), as_numbers(second, "y_pred")
    require_length(y_pred.reshape(-1), "y_pred", y_true.size)
    y_true = y_true.reshape(y_pred.shape)  # XGBoost 2 flattens the labels of several outputs
    if sample_weight is None or len(sample_weight) == 0:
        return y_true, y_pred, None
    weight = as_numbers(sample_weight, "sample_weight").reshape(-1)
    require_length(weight, "sample_weight", len(y_pred))
    return y_true, y_pred, weight


def xgboost_workers() -> int:
    """Return how many workers share the XGBoost fit that this thread runs: 1 on one machine."""
    collective = sys.modules.get("xgboost.collective")
    return collective.get_world_size() if collective else 1


def gather(values: Array) -> Array:
    """Stack every XGBoost worker's `values`. All workers must call this, with one shape."""
    workers = xgboost_workers()
    if workers == 1:
        return values[np.newaxis]
    collective = sys.modules["xgboost.collective"]
    slots = np.zeros((workers, *values.shape))
    slots[collective.get_rank()] = values
    return collective.allreduce(slots, collective.Op.SUM).reshape(slots.shape)


class LightGBMFit(NamedTuple):
    """The settings of a LightGBM fit that decide whether a custom callback is safe in it."""

    distributed: bool = False
    stops_early: bool = False
    watches_l2: bool = False
    scores_dart_on_training_set: bool = False


def lightgbm_fit() -> LightGBMFit:
    """Describe the `lightgbm.train` call that this thread is in, refusing one that would hang.

    LightGBM hands a callback nothing but arrays, so this reads the documented arguments of
    that public function from the call stack. Its scikit-learn and Dask classes all call it.
    """
    train = getattr(sys.modules.get("lightgbm"), "train", None)
    code = getattr(train, "__code__", None)
    frame = inspect.currentframe() if code else None
    while frame is not None and frame.f_code is not code:
        frame = frame.f_back
    if frame is None:
        return LightGBMFit()
    arguments = frame.f_locals
    params, valid_sets = arguments["params"], arguments["valid_sets"] or []
    valid_sets = valid_sets if isinstance(valid_sets, list | tuple) else [valid_sets]
    fit = LightGBMFit(
        distributed=int(params.get("num_machines") or params.get("num_machine") or 1) > 1,
        stops_early=(params.get("early_stopping_round") or 0) > 0
        or any(hasattr(callback, "stopping_rounds") for callback in arguments["callbacks"] or []),
        watches_l2="l2" in np.atleast_1d(params.get("metric", [])).tolist(),
        scores_dart_on_training_set=params.get("objective") == "none"
        and any(data is arguments["train_set"] for data in valid_sets)
        and "dart" in (params.get(name) for name in ("boosting", "boosting_type", "boost")),
    )
    if fit.distributed and fit.stops_early:
        raise ValueError(
            "Early stopping can hang distributed LightGBM, because each worker decides from its "
            "own shard. Remove it and choose n_estimators from the SMAPE of predict's output."
        )
    return fit
