"""Fit the objective's step to this round's errors, from a fixed-size sample of rows.

docs/maths.md explains each quantity. The constants were chosen on validation windows of eight
real panels and on synthetic targets, and none is in the target's units.
"""

from typing import NamedTuple

import numpy as np

from .._support.averaging import weighted_quantile
from .._support.checks import Array
from .kernels import FAR_MISS_PULL, training_step

SAMPLE_SIZE = 1024

_MIN_MEAN_WEIGHT = 0.1
_MIN_MISS = 1e-6  # about the resolution of float32 labels
_CURVATURE_RANGE = 1e10
# LightGBM finds one histogram by subtracting two others. Above this sum, the rounding error
# can exceed min_child_weight and pass for rows, and training aborts.
_LIGHTGBM_MAX_CURVATURE_SUM = 1e11
_XGBOOST_MIN_GAIN = 1e-6
_XGBOOST_MAX_GRADIENT_SUM = 1e18  # its square has to fit float32

RESCALE = "Rescale the labels, train on their logs with target='log', or use SMAPERegressor."


class _Tuning(NamedTuple):
    typical_quantile: float  # of the misses
    auto_smoothing: float  # as a share of the typical miss
    damping: float  # multiplies the curvature once the model is close
    unit_quantile: float  # of the curvatures: the one that is scaled to 1


_TUNINGS = {  # by shift: levels, ratios, logs
    0.0: _Tuning(typical_quantile=0.5, auto_smoothing=0.4, damping=1.4, unit_quantile=0.01),
    1.0: _Tuning(typical_quantile=0.75, auto_smoothing=0.15, damping=2.0, unit_quantile=0.1),
    None: _Tuning(typical_quantile=0.5, auto_smoothing=0.25, damping=1.1, unit_quantile=0.1),
}


class Step(NamedTuple):
    """What `training_step` needs to know about the round."""

    delta: float
    typical_miss: float
    damping: float
    unit: float
    knee: float
    max_leverage: float
    min_pull: float
    scale: float = 1.0
    min_curvature: float = 1e-30

    def as_float32(self) -> tuple[np.float32, ...]:
        return tuple(np.array(self, dtype=np.float32))


def calibrate(sample: Array, shift: float | None, delta: float | None, *, xgboost: bool) -> Step:
    """Return the step for a sample of (labels, predictions, weights, row counts).

    `delta` is None for automatic smoothing. `xgboost` applies that booster's float32 limits.
    """
    y, p, row_weight, rows = sample
    weight = row_weight * rows
    # Weights that sum to 1, say, would leave every leaf under min_child_weight.
    boost = max(1.0, _MIN_MEAN_WEIGHT * rows.sum() / weight.sum())
    weight *= boost
    if shift == 0:
        _require_reachable(y, p, weight, xgboost)
    tuning = _TUNINGS[shift]
    step = _shape(y, p, weight, shift, delta, tuning)
    gradient, curvature = np.empty((2, len(y)), dtype=np.float32)
    training_step(y, p, None, shift, step.as_float32(), gradient, curvature)
    low_curvature = weighted_quantile(curvature, weight, tuning.unit_quantile)
    # Nearly every row then counts for 1 or more, as min_child_weight and lambda expect.
    scale = 1 / low_curvature
    if xgboost:
        scale = _scale_within_float32(scale, gradient, curvature, weight)
    else:
        scale = min(scale, _LIGHTGBM_MAX_CURVATURE_SUM / float(weight @ curvature))
    scale *= boost
    return step._replace(scale=scale, min_curvature=1e-12 * scale * low_curvature)


def _shape(
    y: Array, p: Array, weight: Array, shift: float | None, delta: float | None, tuning: _Tuning
) -> Step:
    error = p - y
    distance = np.abs(error)
    size = 2.0 if shift is None else np.abs(y + shift) + np.abs(p + shift)
    miss = distance / size
    # Where most rows are already exact, as with counts, a quantile alone would be 0 and their
    # curvature would freeze every leaf.
    mean_miss = float(weight @ np.minimum(miss, 1) / weight.sum())
    typical_miss = max(
        weighted_quantile(miss, weight, tuning.typical_quantile), 0.1 * mean_miss, _MIN_MISS
    )
    warm_up = _warm_up(error, error / size, weight)
    unit = knee = max_leverage = 1.0
    if isinstance(size, np.ndarray):
        unit = weighted_quantile(size, weight, 0.9)
        # Rows smaller than this floor take least-squares steps. It starts above most rows,
        # and ends where it only keeps those near zero from taking all the curvature.
        floor = max(1.5 * unit * warm_up, 2 * weighted_quantile(distance, weight, 0.1))
        # Curvature grows as leverage squared. Where that would overrun its range, it grows in
        # proportion past the knee, which weighs those rows as MAE does.
        span = unit / max(floor, weighted_quantile(size, weight, 0.01))
        knee = min(max(_CURVATURE_RANGE / span, 1.0), _CURVATURE_RANGE**0.5)
        max_leverage = unit / max(floor, unit * knee / _CURVATURE_RANGE)
    if delta is None:
        delta = tuning.auto_smoothing * min(typical_miss, 1.0)
    delta = min(max(delta, 1e-12), 1e3)
    damping = warm_up + tuning.damping * (1 - warm_up)
    min_pull = max(FAR_MISS_PULL, warm_up)
    return Step(delta, max(typical_miss, delta), damping, unit, knee, max_leverage, min_pull)


def _warm_up(error: Array, relative_error: Array, weight: Array) -> float:
    """Return 1 while all errors have one sign, falling to 0 as they balance.

    Least-squares steps balance the absolute errors and SMAPE steps the relative ones. Taking
    the smaller imbalance ends the warm-up however noisy or skewed the data are.
    """
    absolute, relative = (
        float(weight @ e) / (float(weight @ np.abs(e)) or 1.0) for e in (error, relative_error)
    )
    return min(abs(absolute), abs(relative)) ** 4 if absolute * relative > 0 else 0.0


def _scale_within_float32(scale: float, gradient: Array, curvature: Array, weight: Array) -> float:
    """Move the scale until split gains clear XGBoost's floor and stay under its ceiling."""
    pull = np.abs(gradient, dtype=np.float64)
    gain = float(weight @ (pull * pull / curvature) / weight.sum())
    if gain == 0:
        return scale
    ceiling = _XGBOOST_MAX_GRADIENT_SUM / float(weight @ pull)
    if ceiling * weighted_quantile(curvature, weight, 0.5) < 0.01 and ceiling < scale:
        raise ValueError(f"The errors are too large for XGBoost's float32 gains. {RESCALE}")
    return min(max(scale, min(_XGBOOST_MIN_GAIN / gain, 1e20 * scale)), ceiling)


def _require_reachable(y: Array, p: Array, weight: Array, xgboost: bool) -> None:
    at_start = p.min() == p.max()
    if not at_start:
        return
    size = weighted_quantile(np.abs(y), weight, 0.9)
    if size < (1e-14 if xgboost else 1e-25):
        raise ValueError(f"Labels of size {size:.0e} are too small for the booster. {RESCALE}")
    if xgboost and size < 2e-5 * abs(p[0]):
        raise ValueError(
            f"XGBoost starts at {p[0]:g}, too far above labels of size {size:.0e} to reach them "
            f"in float32. Pass base_score=0. Or: {RESCALE}"
        )
