"""Each formula again in plain NumPy, written from the docs and not from the kernels."""

import numpy as np


def row_smape(y, p, smoothing=0.0, epsilon=0.0):
    y, p = np.asarray(y, dtype=float), np.asarray(p, dtype=float)
    size = np.abs(y) + np.abs(p) + epsilon
    u = np.divide(p - y, size, out=np.zeros_like(size), where=size > 0)
    d = smoothing / 2
    return 200 * (np.hypot(u, d) - d) / (np.hypot(1, d) - d)


def smape(y, p, weight=None, **options):
    return np.average(row_smape(y, p, **options), weights=weight)


def training_step(y, p, target, step):
    """Return the gradient and curvature of docs/maths.md, in float64."""
    if target == "log":
        u = np.tanh(np.clip((p - y) / 2, -3, 3))
        pull = np.maximum(1 - u**2, step.min_pull)
        miss, direction = np.abs(p - y) / 2, 2 * u
    else:
        y, p = (y + 1, p + 1) if target == "ratio" else (y, p)
        size = np.maximum(np.abs(y) + np.abs(p), 1e-37)
        u = (p - y) / size
        leverage = np.minimum(step.unit / size, step.max_leverage)
        pull = np.maximum(2 * np.abs(y) / size, 0.02) * np.where(y * p < 0, 0.2, 1) * (y != 0)
        pull *= leverage * np.minimum(leverage, step.knee)
        pull *= 1 + np.abs(p) if target == "ratio" else 1
        miss, direction = np.abs(u), p - y
    gradient = step.scale * pull * direction / np.hypot(u, step.delta)
    curvature = step.scale * pull * step.damping / np.maximum(miss, step.typical_miss)
    return gradient, np.maximum(curvature, step.min_curvature)
