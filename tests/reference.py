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


def training_step(y, p, reach, least_curvature, target, floors, shape):
    """Return the gradient and curvature of docs/maths.md, in float64."""
    u = np.tanh(np.clip((p - y) / 2, -3, 3))
    span, size = np.divide(p - y, u, out=np.full(len(y), 2.0), where=u != 0), np.ones(len(y))
    if target != "log":
        levels = [np.expm1(v) if target == "log1p" else v - floors.zero for v in (y, p)]
        a, b = np.abs(levels) + floors.pad
        own = np.maximum(a, floors.label) + np.maximum(b, floors.label)
        span = span * own / (np.exp(y) + np.exp(p)) if target == "log1p" else own
        size = np.maximum(b, floors.size) / (np.exp(p) if target == "log1p" else 1)
        u = (p - y) / span
    is_large = size > shape.divide
    boost = np.where(size > shape.top_divide, shape.top_boost, shape.boost**is_large)
    v, smallness = u - shape.shift, shape.unit * boost / size
    sway = is_large * shape.sway * size
    request = v * span * np.hypot(v, shape.curvature_delta) / np.hypot(v, shape.delta)
    weight = np.maximum(1 - u**2, shape.min_slope) * 2 * size / span
    weight *= shape.curvature_delta / np.hypot(v, shape.curvature_delta)
    if not shape.is_even:
        return np.array([weight * smallness**2 * (request + sway), weight * smallness**2])
    curvature = np.maximum(smallness, least_curvature)
    reach = np.maximum(reach, shape.least_reach * size)
    trusted = np.minimum((np.sign(v) * u - shape.noise) * span, reach)
    pull = np.maximum(
        weight * smallness * np.abs(request), np.minimum(curvature * trusted, shape.max_pull)
    )
    return np.array([np.sign(request) * pull + smallness * sway, curvature])
