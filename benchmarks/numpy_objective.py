"""The objective with its kernel in vectorised NumPy: the rival in the speed benchmarks."""

import numpy as np

from smapeboost import SMAPEObjective
from smapeboost._loss.step_kernels import WRONG_SIGN_PULL, ZERO_PULL
from smapeboost._support.types import Array


def numpy_step(
    y: Array,
    p: Array,
    weight: None,
    zero: float | None,
    step: tuple[np.float32, ...],
    gradient: Array,
    curvature: Array,
) -> bool:
    """The same formula in float32. It takes no weights and checks no input."""
    delta, near, far, min_pull, relative = step[:5]
    per_unit, pad, floor, label_floor, g_scale, h_scale, min_h = step[5:]
    p = p.astype(np.float32, copy=False)
    error = p - y
    if zero is None:
        u = np.tanh(error / 2)
        pull, reach = np.maximum(1 - u * u, min_pull), np.clip(np.abs(error), near, far)
    else:
        y, p = (y - zero, p - zero) if zero else (y, p)
        actual = np.maximum(np.abs(y) * per_unit + pad, np.where(y == 0, floor, label_floor))
        size = np.maximum(np.abs(p) * per_unit + pad, floor)
        total = actual + size
        error *= per_unit
        u, pull = error / total, 4 * actual * size / total**2
        pull[y * p < 0] *= WRONG_SIGN_PULL
        pull = np.maximum(pull, min_pull)
        pull[y == 0] *= 1 if pad else ZERO_PULL
        pull *= 1 - abs(relative) + (relative / size if relative > 0 else -relative * size)
        reach = np.clip(np.abs(error), near * size, far * size)
    np.divide(g_scale * pull * u, np.sqrt(u * u + delta**2), out=gradient)
    np.maximum(h_scale * pull / reach, min_h, out=curvature)
    return True


class NumPyObjective(SMAPEObjective):
    _kernel = staticmethod(numpy_step)

    def check_agrees(self, y: Array, p: Array) -> None:
        for theirs, expected in zip(self(y, p), SMAPEObjective(self.target)(y, p), strict=True):
            np.testing.assert_allclose(theirs, expected, rtol=0.01, atol=1e-3 * expected.std())
