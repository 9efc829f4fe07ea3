"""Train XGBoost and LightGBM on SMAPE."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .eval_metrics import LightGBMMetric, XGBoostMetric
from .metrics import (
    bias,
    mae,
    mape,
    mase,
    modified_smape,
    pinball,
    rmse,
    smape,
    smape_derivatives,
    smoothed_smape,
    wape,
)
from .objective import SMAPEObjective

if TYPE_CHECKING:
    from .blending import SMAPEBlender, blend
    from .comparison import compare
    from .forecaster import PanelForecaster
    from .ratio import RatioTargetRegressor
    from .regressor import SMAPERegressor
    from .regressor_cv import SMAPERegressorCV

__version__ = "0.4.0"

# Loaded on first use: scikit-learn and pandas take longer to import than all the rest.
_LAZY = {
    "PanelForecaster": "forecaster",
    "RatioTargetRegressor": "ratio",
    "SMAPEBlender": "blending",
    "SMAPERegressor": "regressor",
    "SMAPERegressorCV": "regressor_cv",
    "blend": "blending",
    "compare": "comparison",
}

__all__ = [
    "LightGBMMetric",
    "PanelForecaster",
    "RatioTargetRegressor",
    "SMAPEBlender",
    "SMAPEObjective",
    "SMAPERegressor",
    "SMAPERegressorCV",
    "XGBoostMetric",
    "bias",
    "blend",
    "compare",
    "mae",
    "mape",
    "mase",
    "modified_smape",
    "pinball",
    "rmse",
    "smape",
    "smape_derivatives",
    "smoothed_smape",
    "wape",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
