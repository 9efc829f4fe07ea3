"""Input checks for the public edge. Each error names the argument and the cause."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .types import Array

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def as_numbers(values: ArrayLike, name: str) -> Array:
    """Return a numeric array that the kernels can read, without a copy where possible."""
    if type(values) is np.ndarray and values.dtype in _FLOATS:
        return values
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; drop or fill those rows")
    try:
        array = np.asarray(values)
        has_text = array.dtype == object and any(isinstance(v, str | bytes) for v in array.flat)
        if array.dtype.kind not in "biufO" or has_text:
            raise TypeError(f"it holds {'text' if has_text else array.dtype.name}")
        is_native = array.dtype.isnative and (array.dtype.kind in "iu" or array.dtype.char in "fd")
        return array if is_native else array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers, none missing: {error}") from None


def as_column(values: ArrayLike, name: str) -> Array:
    """Return one non-empty numeric column, from a scalar or shape (n,) or (n, 1)."""
    array = as_numbers(values, name)
    if array.size == 0:
        raise ValueError(f"{name} is empty")
    if array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be one column, but has shape {array.shape}")
    return array.reshape(-1)


def as_finite_column(values: ArrayLike, name: str) -> Array:
    """Return one finite float64 column."""
    column = as_column(values, name).astype(np.float64, copy=False)
    require_finite(**{name: column})
    return column


def as_pairs(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None = None
) -> tuple[Array, Array, Array | None]:
    """Return flat actuals, forecasts and weights of one length, with their values unchecked.

    Each cell of an (n, k) table becomes a row, which takes the weight of its table row.
    """
    actual, forecast = as_numbers(y_true, "y_true"), as_numbers(y_pred, "y_pred")
    if actual.ndim == 2 and actual.shape == forecast.shape and actual.size:
        rows, outputs = actual.shape
        actual, forecast = actual.reshape(-1), forecast.reshape(-1)
    else:
        actual, forecast = as_column(actual, "y_true"), as_column(forecast, "y_pred")
        rows, outputs = len(actual), 1
        require_length(forecast, "y_pred", rows)
    if sample_weight is None:
        return actual, forecast, None
    weight = as_column(sample_weight, "sample_weight")
    require_length(weight, "sample_weight", rows)
    return actual, forecast, weight if outputs == 1 else np.repeat(weight, outputs)


def as_weights(sample_weight: ArrayLike | None, rows: int, name: str) -> Array | None:
    """Return checked float64 weights, or None."""
    if sample_weight is None:
        return None
    weight = as_column(sample_weight, name).astype(np.float64, copy=False)
    require_length(weight, name, rows)
    largest_weight(weight, name)
    return weight


def largest_weight(weight: Array, name: str = "sample_weight") -> float:
    """Check that the weights are finite, not negative and not all zero; return the largest."""
    smallest, largest = float(weight.min()), float(weight.max())
    if not (smallest >= 0 and largest < math.inf):
        require_weights(weight, name)
    if largest == 0:
        raise ValueError(f"{name} is all zero: at least one weight must be above zero")
    return largest


def require_weights(weight: Array, name: str = "sample_weight") -> None:
    require_finite(**{name: weight})
    if (weight < 0).any():
        raise ValueError(f"{name} is negative at position {np.argmax(weight < 0)}")


def require_length(values: Any, name: str, rows: int) -> None:
    if len(values) != rows:
        raise ValueError(f"{name} has length {len(values)}, but there are {rows} rows")


def require_finite(**arrays: Array) -> None:
    for name, array in arrays.items():
        finite = np.isfinite(array)
        if not finite.all():
            position = int(np.argmin(finite))
            kind = "NaN" if np.isnan(array.flat[position]) else "infinity"
            raise ValueError(f"{name} contains {kind} at position {position}")


def is_real(value: object) -> bool:
    return isinstance(value, float | int | numbers.Real) and not isinstance(value, bool)


def non_negative(value: Any, name: str) -> float:
    if not (is_real(value) and 0 <= value < math.inf):
        raise ValueError(f"{name} must be a finite number, 0 or more, but is {value!r}")
    return float(value)


def positive_integer(value: Any, name: str, limit: float = math.inf) -> int:
    if not (is_real(value) and isinstance(value, numbers.Integral) and int(value) >= 1):
        raise ValueError(f"{name} must be an integer, 1 or more, but is {value!r}")
    if int(value) > limit:
        raise ValueError(f"{name} is {value:,}, and the limit is {limit:,}")
    return int(value)


def require_option(value: object, name: str, options: Collection[object]) -> None:
    if not any(isinstance(value, type(option)) and value == option for option in options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
