"""What the objective and the metrics share as callbacks: the ways in which they are called."""

import inspect
from dataclasses import FrozenInstanceError
from functools import cache
from typing import Any, NoReturn

from .._support.checks import as_numbers, require_length
from .._support.types import Array

_CATBOOST_HOOKS = ("_jited", "no_jit", "calc_ders_range", "is_max_optimal")


class Callback:
    def __getattr__(self, name: str) -> Any:
        if name == "__signature__":  # the wrappers ask in each round, and inspecting is slow
            return _call_signature(type(self))  # type: ignore[arg-type]
        if name in _CATBOOST_HOOKS:
            self._refuse_catboost()
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        """Fields are set once, since several fits may share one callback."""
        if name in _CATBOOST_HOOKS:
            self._refuse_catboost()
        if name in vars(self):
            raise FrozenInstanceError(f"cannot assign to field {name!r}")
        super().__setattr__(name, value)

    def _refuse_catboost(self) -> NoReturn:
        raise ValueError(
            f"{type(self).__name__} works in LightGBM and XGBoost, not in CatBoost. There, "
            "train on log(y) with loss_function='MAE', and pass eval_metric='SMAPE' for levels."
        )


@cache
def _call_signature(kind: Any) -> inspect.Signature:
    whole = inspect.signature(kind.__call__)
    return whole.replace(parameters=list(whole.parameters.values())[1:])


def unpack(first: Any, second: Any, sample_weight: Any) -> tuple[Array, Array, Array | None]:
    """Return labels, predictions and weights from the arguments of any API.

    The native APIs pass (predictions, dataset); the scikit-learn ones (labels, predictions).
    Labels and predictions come back in one shape, (n,) or (n, k).
    """
    if hasattr(second, "get_label"):
        first, second, sample_weight = second.get_label(), first, second.get_weight()
    y_true, y_pred = as_numbers(first, "y_true"), as_numbers(second, "y_pred")
    require_length(y_pred.reshape(-1), "y_pred", y_true.size)
    y_true, y_pred = (a if a.dtype.kind == "f" else a.astype(float) for a in (y_true, y_pred))
    y_true = y_true.reshape(y_pred.shape)  # some releases flatten the labels of several outputs
    if sample_weight is None or len(sample_weight) == 0:
        return y_true, y_pred, None
    weight = as_numbers(sample_weight, "sample_weight").reshape(-1)
    require_length(weight, "sample_weight", len(y_pred))
    return y_true, y_pred, weight
