"""Compiled loops of the training step. They trust their callers and write only to outputs.

`zero` is the label that stands for a level of zero, which logs do not have.
"""

import math

import numpy as np
from numpy import float32 as f32

from .._support.jit import Output, formula, kernel, summing_kernel
from .._support.types import Array

# LightGBM stores an infinite label as 1e38, and float32 itself ends at 3.4e38.
LARGEST_ERROR = 1e37
# SMAPE is flat for a wrong sign. Training keeps this share of the pull, or there is no way back.
WRONG_SIGN_PULL = 0.2
# It is flat for a zero label too. This pull takes closed days to zero, and disturbs others little.
ZERO_PULL = 0.45
_BLOCK = 128
_GOLDEN = 0.6180339887498949


@formula
def _log_terms(error: f32) -> tuple[f32, f32]:
    """Return u and SMAPE's own pull, for a row of logs."""
    x = min(f32(0.5) * abs(error), f32(3))  # past 3, the pull is at its floor
    x2 = x * x
    # The [7/6] Padé approximant of tanh: within 2e-6 up to 3.
    numerator = f32(135135) + x2 * (f32(17325) + x2 * (f32(378) + x2))
    denominator = f32(135135) + x2 * (f32(62370) + x2 * (f32(3150) + x2 * f32(28)))
    u = x * numerator / denominator
    return f32(math.copysign(u, error)), f32(1) - u * u


@kernel
def training_step(
    y: Array,
    p: Array,
    weight: Array | None,
    zero: float | None,
    step: tuple[f32, ...],
    gradient: Output,
    curvature: Output,
) -> bool:
    """Fill in the training gradient and positive curvature; return whether all are finite.

    `step` holds the fields of `calibration.Step`. The arithmetic is float32, which is all that
    the boosters keep.
    """
    delta, near, far, min_pull, relative = step[:5]
    per_unit, pad, floor, label_floor, g_scale, h_scale, min_h = step[5:]
    by_inverse, even, by_size = (
        max(relative, f32(0)),
        f32(1) - abs(relative),
        max(-relative, f32(0)),
    )
    zero_pull = f32(1) if pad else f32(ZERO_PULL)
    # As integers, the bits of NaN and of negatives are larger than those of any finite size.
    # One integer maximum thus does every check, in a quarter of the instructions.
    largest_bits = np.uint32(0)
    length = _BLOCK if p.itemsize + y.itemsize > 8 else len(y) + 1
    for block in range(0, len(y), length):
        # Unsigned indices spare the check for negative ones, which would stop vectorising.
        start, stop = np.uint64(block), np.uint64(min(block + length, len(y)))
        # One float64 in a loop halves its vector width. So narrow the predictions first,
        # parking them in the outputs: that doubles the speed for LightGBM.
        is_wide = not isinstance(p[start] - y[start], f32)  # type: ignore[misc]
        if is_wide:
            for i in range(start, stop):
                gradient[i], curvature[i] = p[i] - y[i], p[i]
        for i in range(start, stop):
            error = gradient[i] if is_wide else f32(p[i] - y[i])
            if zero is None:
                u, pull = _log_terms(error)
                pull, distance, size = max(pull, min_pull), abs(error), f32(1)
            else:
                actual = f32(y[i]) - f32(zero)
                forecast = (curvature[i] if is_wide else f32(p[i])) - f32(zero)
                actual_size = max(
                    abs(actual) * per_unit + pad, floor if actual == 0 else label_floor
                )
                size = max(abs(forecast) * per_unit + pad, floor)
                distance = abs(error) * per_unit
                per_total = f32(1) / (actual_size + size)
                u = error * per_unit * per_total
                pull = f32(4) * (actual_size * per_total) * (size * per_total)
                pull *= f32(WRONG_SIGN_PULL) if actual * forecast < 0 else f32(1)
                pull = max(pull, min_pull) * (zero_pull if actual == 0 else f32(1))
                # A weight that depends on the forecast alone leaves the best forecast as it is.
                pull *= by_inverse / size + even + by_size * size
            g = g_scale * pull * u / math.sqrt(u * u + delta * delta)
            h = max(h_scale * pull / min(max(distance, near * size), far * size), min_h)
            if weight is not None:
                w = f32(weight[i])
                largest_bits = max(largest_bits, f32(w + f32(0)).view(np.uint32))  # -0 + 0 is 0
                g, h = g * w, h * w
            largest_bits = max(largest_bits, f32(abs(error) + abs(g) + h).view(np.uint32))
            gradient[i], curvature[i] = g, h
    return bool(largest_bits < f32(LARGEST_ERROR).view(np.uint32))


@kernel
def start_step(
    y: Array,
    p: Array,
    weight: Array | None,
    start: tuple[float, ...],
    gradient: Output,
    curvature: Output,
) -> bool:
    """Fill in a least-squares step of even curvature; return whether all input is valid.

    `start` holds the fields of `start.Start`.
    """
    offset, push, bound, jitter, scale = start
    is_valid = True
    for i in range(len(y)):
        w = 1.0 if weight is None else np.float64(weight[i])
        residual = np.float64(y[i]) - p[i] - offset
        is_valid &= abs(residual) < LARGEST_ERROR and 0 <= w < math.inf
        step = push + min(max(residual, -bound), bound) + jitter * (i * i * _GOLDEN % 1 - 0.5)
        gradient[i], curvature[i] = -scale * w * step, scale * w
    return is_valid


@kernel
def sample_rows(y: Array, p: Array, weight: Array | None, sample: Output) -> None:
    """Fill each column of `sample` with a label, prediction, weight and row count.

    The rows are cut into equal blocks, and one that has weight stands for each. A block with
    none leaves its column untouched.
    """
    rows = len(y)
    blocks = min(rows, sample.shape[1])
    for block in range(blocks):
        start, stop = block * rows // blocks, (block + 1) * rows // blocks
        # Golden-ratio offsets, because a fixed stride could match the season.
        i = start + int(block * _GOLDEN % 1 * (stop - start))
        for _ in range(stop - start):
            w = 1.0 if weight is None else np.float64(weight[i])
            if w != 0:
                sample[0, block], sample[1, block] = y[i], p[i]
                sample[2, block], sample[3, block] = w, stop - start
                break
            i = i + 1 if i + 1 < stop else start


@summing_kernel
def weight_of_label(y: Array, weight: Array | None, label: float) -> tuple[float, float]:
    """Return the weight of the rows with this label, and that of the others."""
    matching = other = 0.0
    for i in range(len(y)):
        w = 1.0 if weight is None else np.float64(weight[i])
        matching += w if y[i] == label else 0.0
        other += 0.0 if y[i] == label else w
    return matching, other
