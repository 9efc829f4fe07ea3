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


def training_step(y, p, target, c):
    """Return the gradient and curvature of docs/maths.md, in float64. `c` holds the constants."""
    if target == "log":
        u = np.tanh(np.clip((p - y) / 2, -3, 3))
        span, size = np.divide(p - y, u, out=np.full(len(y), 2.0), where=u != 0), np.ones(len(y))
    else:
        a, b = (np.abs(v - c.zero) * c.per_unit + c.pad for v in (y, p))
        span = np.maximum(a, c.label_floor) + np.maximum(b, c.label_floor)
        u, size = (p - y) * c.per_unit / span, np.maximum(b, c.size_floor)
    weight = np.maximum(1 - u**2, c.min_slope) * size ** (-1 if c.is_relative else 0.5)
    span = span if c.is_relative else np.sqrt(2 * size * span)
    gradient = c.gradient_scale * weight * (u - c.shift) / np.hypot(u - c.shift, c.delta)
    curvature = c.curvature_scale * weight / span / np.hypot(u - c.shift, c.curvature_delta)
    return gradient, np.maximum(curvature, c.min_curvature)
