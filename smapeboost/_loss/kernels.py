"""Compiled loops over rows. They trust their callers for shapes and write only to outputs.

An argument that may be None is resolved when Numba compiles, so it costs no branch. `shift`
says what the values are: 0 for levels, 1 for ratios, None for logs. `delta` is the smoothing
on the scale of u = (p - y) / (|p| + |y|).

The formulas stay in this file with their loops: Numba's disk cache notices a change only in
the file that defines a loop.
"""

import math

import numpy as np
from numpy import float32 as f32

from .._support.checks import Array
from .._support.jit import formula, loop

# LightGBM stores an infinite label as 1e38, and float32 itself ends at 3.4e38.
LARGEST_ERROR = 1e37
# SMAPE is flat for a wrong sign or a far miss. Training keeps this share of the pull there,
# or such rows could never come back.
WRONG_SIGN_PULL = 0.2
FAR_MISS_PULL = 0.02
_BLOCK = 128


@formula
def _error_and_size(y: float, p: float, shift: float, epsilon: float) -> tuple[float, float, float]:
    """Return p - y and |y| + |p| + epsilon in float64, both times a factor against overflow."""
    actual, forecast = np.float64(y) + shift, np.float64(p) + shift
    error, size = np.float64(p) - np.float64(y), abs(actual) + abs(forecast) + epsilon
    if isinstance(y, f32) and isinstance(p, f32):  # type: ignore[misc]
        return error, size, 1.0
    if size > 1e300:
        return forecast / 4 - actual / 4, abs(actual) / 4 + abs(forecast) / 4 + epsilon / 4, 0.25
    return error, size, 1.0


@formula
def _tanh_half(r: float) -> float:
    """Return tanh(|r| / 2) within 1e-13. Unlike libm's, it vectorises."""
    x = min(abs(r), 40.0) / 64
    tail = 1 / 120 + x * (1 / 720 + x * (1 / 5040 + x * (1 / 40320)))
    expm1 = x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * tail))))
    for _ in range(6):
        expm1 *= expm1 + 2  # doubles the argument
    return expm1 / (expm1 + 2) + 0 * r  # the last term turns infinity into NaN


@formula
def _score(y: float, p: float, shift: float | None, delta: float | None, epsilon: float) -> float:
    """Return one row's SMAPE from 0 to 1, or NaN where an input is not finite."""
    if shift is None:
        u = _tanh_half(np.float64(p) - np.float64(y))
    else:
        error, size, _ = _error_and_size(y, p, shift, epsilon)
        u = abs(error) / (1.0 if size == 0 else size)
    if delta is None:
        return u
    # (hypot(u, delta) - delta) / (hypot(1, delta) - delta), without the cancellation.
    return u * u * (math.sqrt(1 + delta * delta) + delta) / (math.sqrt(u * u + delta**2) + delta)


@loop
def score_sums(
    y: Array,
    p: Array,
    weight: Array | None,
    shift: float | None,
    delta: float | None,
    epsilon: float,
) -> tuple[float, float]:
    """Return the weighted sum of scores, which is NaN for bad input, and the sum of weights."""
    total = total_weight = 0.0
    for i in range(len(y)):
        w = 1.0 if weight is None else np.float64(weight[i])
        score = _score(y[i], p[i], shift, delta, epsilon)
        total += (w if w >= 0 else math.nan) * score
        total_weight += w
    return total, total_weight


@loop
def row_scores(y: Array, p: Array, delta: float | None, epsilon: float) -> Array:
    scores = np.empty(len(y))
    for i in range(len(y)):
        scores[i] = _score(y[i], p[i], 0.0, delta, epsilon)
    return scores


@formula
def exact_derivatives(
    y: Array, p: Array, delta: float | None, epsilon: float, gradient: Array, hessian: Array
) -> bool:
    """Differentiate each row's score in percent; return whether all input was finite."""
    finite = True
    for i in range(len(y)):
        actual, forecast = np.float64(y[i]), np.float64(p[i])
        error, size, factor = _error_and_size(actual, forecast, 0.0, epsilon)
        finite &= size < math.inf
        size = 1.0 if size == 0 else size
        u = error / size
        # |p| has a kink at 0: take the side that faces the actual.
        side = np.sign(actual if forecast == 0 else forecast)
        du = (abs(actual) * factor + side * actual * factor + epsilon * factor) / size
        if delta is None:
            slope, bend = 200 * np.sign(u), 0.0
        else:
            stretch = 200 * (math.sqrt(1 + delta * delta) + delta)
            root = math.sqrt(u * u + delta * delta)
            slope, bend = stretch * u / root, stretch * (delta / root) ** 2 / root
        gradient[i] = slope * du * factor / size
        hessian[i] = (bend * du - 2 * side * slope) * du * factor / size * factor / size
    return finite


@formula
def _level_terms(
    y: f32, p: f32, error: f32, unit: f32, knee: f32, max_leverage: f32
) -> tuple[f32, f32, f32]:
    """Return u, the miss and the pull of a row of levels or ratios."""
    inverse_size = f32(1) / max(abs(y) + abs(p), f32(1e-37))
    pull = max(abs(y) * inverse_size, f32(FAR_MISS_PULL / 2))
    pull *= f32(2 * WRONG_SIGN_PULL) if y * p < 0 else f32(2)
    leverage = min(unit * inverse_size, max_leverage)
    u = error * inverse_size
    return u, abs(u), f32(0) if y == 0 else pull * leverage * min(leverage, knee)


@formula
def _log_terms(error: f32, min_pull: f32) -> tuple[f32, f32, f32]:
    """Return u, the miss and the pull of a row of logs."""
    miss = f32(0.5) * abs(error)
    x = min(miss, f32(3))  # past 3, the pull is at its floor
    x2 = x * x
    # The [7/6] Padé approximant of tanh: within 2e-6 up to 3.
    numerator = f32(135135) + x2 * (f32(17325) + x2 * (f32(378) + x2))
    denominator = f32(135135) + x2 * (f32(62370) + x2 * (f32(3150) + x2 * f32(28)))
    u = x * numerator / denominator
    return u, miss, max(f32(1) - u * u, min_pull)


@formula
def training_step(
    y: Array,
    p: Array,
    weight: Array | None,
    shift: float | None,
    settings: tuple[f32, ...],
    gradient: Array,
    curvature: Array,
) -> bool:
    """Fill in the training gradient and positive curvature; return whether all are finite.

    `settings` holds the fields of `_calibration.Step`. The arithmetic is float32, which is
    all that the boosters keep.
    """
    delta, typical_miss, damping, unit, knee, max_leverage, min_pull, scale, floor = settings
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
            forecast = curvature[i] if is_wide else f32(p[i])
            if shift is None:
                u, miss, pull = _log_terms(error, min_pull)
                signed_size = f32(math.copysign(f32(2) * u, error))
            else:
                actual, forecast = f32(y[i]) + f32(shift), forecast + f32(shift)
                u, miss, pull = _level_terms(actual, forecast, error, unit, knee, max_leverage)
                # A weight that depends on the forecast alone leaves the best forecast as it
                # is. This one stops ratios that forecast a steep fall from taking all splits.
                pull *= f32(1) + f32(shift) * abs(forecast)
                signed_size = error
            g = scale * pull * signed_size / math.sqrt(u * u + delta * delta)
            h = max(scale * damping * pull / max(miss, typical_miss), floor)
            if weight is not None:
                w = f32(weight[i])
                largest_bits = max(largest_bits, f32(w + f32(0)).view(np.uint32))  # -0 + 0 is 0
                g, h = g * w, h * w
            largest_bits = max(largest_bits, f32(abs(error) + abs(g) + h).view(np.uint32))
            gradient[i], curvature[i] = g, h
    return bool(largest_bits < f32(LARGEST_ERROR).view(np.uint32))


@formula
def sample_rows(
    y: Array, p: Array, weight: Array | None, shift: float | None, sample: Array
) -> None:
    """Fill each column of `sample` with a label, prediction, weight and row count.

    The rows are cut into equal blocks, and one that can be learned from stands for each.
    A block with none leaves its column untouched.
    """
    rows = len(y)
    blocks = min(rows, sample.shape[1])
    for block in range(blocks):
        start, stop = block * rows // blocks, (block + 1) * rows // blocks
        # Golden-ratio offsets, because a fixed stride could match the season.
        i = start + int(block * 0.6180339887498949 % 1 * (stop - start))
        for _ in range(stop - start):
            w = 1.0 if weight is None else np.float64(weight[i])
            is_zero = False if shift is None else y[i] == -shift
            if w != 0 and not is_zero:
                sample[0, block], sample[1, block] = y[i], p[i]
                sample[2, block], sample[3, block] = w, stop - start
                break
            i = i + 1 if i + 1 < stop else start
