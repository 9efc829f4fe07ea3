"""Train XGBoost and LightGBM on SMAPE."""

from .eval_metrics import LightGBMMetric, XGBoostMetric
from .metrics import (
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

__all__ = [
    "LightGBMMetric",
    "SMAPEObjective",
    "XGBoostMetric",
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
