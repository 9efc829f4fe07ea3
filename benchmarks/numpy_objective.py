"""The objective as it would be written in vectorised NumPy: the rival in the speed benchmarks."""

from dataclasses import dataclass

import numpy as np

from smapeboost import SMAPEObjective
from smapeboost._loss.calibration import SAMPLE_SIZE, calibrate
from smapeboost._loss.kernels import FAR_MISS_PULL, WRONG_SIGN_PULL, sample_rows
from smapeboost._loss.scoring import shift_of
from smapeboost._support.checks import Array


@dataclass(frozen=True)
class NumPyObjective:
    """The same formula in float32. It borrows our sampled calibration and checks no input."""

    target: str = "level"

    def __call__(self, y: Array, p: Array) -> tuple[Array, Array]:
        shift = shift_of(self.target)
        sample = np.zeros((4, SAMPLE_SIZE))
        sample_rows(y, p, None, shift, sample)
        step = calibrate(sample, shift, None, xgboost=p.dtype == np.float32)
        p = p.astype(np.float32, copy=False)
        error = p - y
        if shift is None:
            u = np.tanh(error / 2)
            miss, pull, size = np.abs(error) / 2, np.maximum(1 - u * u, step.min_pull), 2 * u
        else:
            y, p = (y + shift, p + shift) if shift else (y, p)
            inverse_size = 1 / np.maximum(np.abs(y) + np.abs(p), 1e-37)
            u = error * inverse_size
            leverage = np.minimum(step.unit * inverse_size, step.max_leverage)
            pull = np.maximum(2 * np.abs(y) * inverse_size, FAR_MISS_PULL)
            pull *= leverage * np.minimum(leverage, step.knee)
            pull[y * p < 0] *= WRONG_SIGN_PULL
            pull[y == 0] = 0
            if shift:
                pull *= 1 + np.abs(p)
            miss, size = np.abs(u), error
        pull *= step.scale
        gradient = pull * size / np.sqrt(u * u + step.delta**2)
        curvature = pull * step.damping / np.maximum(miss, step.typical_miss)
        return gradient, np.maximum(curvature, step.min_curvature)

    def check_agrees(self, y: Array, p: Array) -> None:
        ours = SMAPEObjective(self.target)(y, p)  # type: ignore[arg-type]
        for theirs, expected in zip(self(y, p), ours, strict=True):
            np.testing.assert_allclose(theirs, expected, rtol=0.01, atol=1e-3 * expected.std())
