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
        pull, distance, size = np.maximum(1 - u**2, step.min_pull), np.abs(p - y), 1
    else:
        y, p = (y + 1, p + 1) if target == "ratio" else (y, p)
        floors = np.where(y == 0, step.floor, step.label_floor), step.floor
        actual, size = (
            np.maximum(np.abs(v) * step.per_unit + step.pad, f)
            for v, f in zip((y, p), floors, strict=True)
        )
        u, distance = (p - y) * step.per_unit / (actual + size), np.abs(p - y) * step.per_unit
        pull = 4 * actual * size / (actual + size) ** 2 * np.where(y * p < 0, 0.2, 1)
        pull = np.maximum(pull, step.min_pull) * np.where((y == 0) & (step.pad == 0), 0.45, 1)
        pull *= step.relative / size + 1 - step.relative
    gradient = step.gradient_scale * pull * u / np.hypot(u, step.delta)
    curvature = step.curvature_scale * pull / np.clip(distance, step.near * size, step.far * size)
    return gradient, np.maximum(curvature, step.min_curvature)
