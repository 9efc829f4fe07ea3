"""The loss that makes a size booster forecast the mean: Tweedie's deviance, with a log link."""

import numpy as np

from .._support.types import Array

_MAX_LOG = 60.0


def tweedie_step(
    y_true: Array, y_pred: Array, sample_weight: Array | None = None
) -> tuple[Array, Array]:
    """Return the gradient and hessian at power 1.5, for predictions of log(mean y)."""
    root = np.exp(np.clip(y_pred, -_MAX_LOG, _MAX_LOG) / 2)
    weight, excess = 1 if sample_weight is None else sample_weight, y_true / root
    return weight * (root - excess), weight * (root + excess) / 2


def tweedie_deviance(y: Array, mean: Array) -> Array:
    root = np.sqrt(mean)
    return 4 * (np.sqrt(y) - root) ** 2 / root
