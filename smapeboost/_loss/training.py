"""The training step: a pure function of labels, predictions, weights, the round and settings."""

import math

import numpy as np

from .._support.types import Array
from .fit import Fit
from .labels import check_labels
from .sample import draw_sample, refuse_input
from .start import Start, may_start, plan_start
from .step import Loss, Step, plan_step


def gradient_and_curvature(
    loss: Loss, y: Array, p: Array, weight: Array | None, fit: Fit
) -> tuple[Array, Array]:
    """Take labels and predictions of one shape, (n,) or (n, k), and return float32 of it."""
    # An empty shard does not know the number of outputs, yet must join in for each.
    outputs = max(fit.gather(p.size // max(len(p), 1)))
    if outputs == 0:
        raise ValueError("y_true is empty")
    if p.ndim == 1 and outputs == 1:  # the usual case, in which small fits feel every line
        gradient, curvature = np.empty(len(p), np.float32), np.empty(len(p), np.float32)
        _fill(_plan(loss, y, p, weight, fit), y, p, weight, gradient, curvature)
        return gradient, curvature
    columns = [(y.reshape(-1, outputs)[:, k], p.reshape(-1, outputs)[:, k]) for k in range(outputs)]
    plans = [_plan(loss, *column, weight, fit) for column in columns]
    if fit.rules.shares_trees:  # a split's gain is a sum over outputs, whatever their units
        gain = max(plan.gain if isinstance(plan, Step) else 0.0 for plan in plans)
        plans = [p.with_gain(gain) if gain and isinstance(p, Step) else p for p in plans]
    gradient, curvature = np.empty((2, outputs, len(p)), np.float32)
    for plan, column, g, h in zip(plans, columns, gradient, curvature, strict=True):
        _fill(plan, *column, weight, g, h)
    return np.ascontiguousarray(gradient.T), np.ascontiguousarray(curvature.T)


def _fill(plan: Start | Step, y: Array, p: Array, weight: Array | None, *outputs: Array) -> None:
    if not plan.fill(y, p, weight, *outputs):
        refuse_input(y, p, weight)


def _plan(loss: Loss, y: Array, p: Array, weight: Array | None, fit: Fit) -> Start | Step:
    # Zeros are soon fitted, and their errors would say nothing of the others'.
    sample = draw_sample(y, p, weight, fit, skipped=loss.target.zero)
    if fit.is_first:
        check_labels(y, weight, sample, loss, fit)
    if may_start(fit):
        scored = draw_sample(y, p, weight, fit, math.nan) if loss.epsilon else sample
        if start := plan_start(scored, loss, fit):
            return start
    return plan_step(sample, loss, fit)
