"""Detect values that come in whole units, such as counts, at whatever scale."""

import numpy as np

from .._support.types import Array
from .workers import Workers

_TOLERANCE = 1e-6


def find_unit(values: Array, workers: Workers, *, min_distinct: int = 3, rows: float = 0) -> float:
    """Return the unit of which every value is a multiple, or 0 where there is none.

    `rows` is how many rows the values stand for, if more than their number.
    """
    # The first rows rule out continuous values without sorting them all.
    if any(workers.gather(len(values) > 2000 and len(np.unique(values[:2000])) > 1900)):
        return 0.0
    sizes = np.unique(np.concatenate(workers.gather(np.unique(np.abs(values[values != 0])))))
    # A unit is believed only where values recur, and only then is rounding worth anything.
    if not min_distinct <= len(sizes) <= workers.sum(rows or len(values)) / 2:
        return 0.0
    gap = np.diff(sizes, prepend=0).min()
    if gap < 1e-9 * sizes[-1]:
        return 0.0
    unit = sizes[0] / np.rint(sizes[0] / gap)
    return float(unit) if is_multiple(sizes, unit).all() else 0.0


def is_multiple(sizes: Array, unit: float) -> Array:
    multiples = sizes / unit
    return np.abs(multiples - np.rint(multiples)) <= _TOLERANCE * multiples


def round_to_unit(sizes: Array, unit: float, pad: float = 0.0) -> Array:
    """Round to the multiple that is nearest in ratio, leaving sizes far below one unit alone.

    Between two possible values, expected SMAPE is concave in the log of the forecast plus `pad`,
    which is half of epsilon. So one of the two is the best forecast.
    """
    multiples, pad = sizes / unit, pad / unit
    lower = np.floor(multiples)
    nearest = lower + (multiples + pad > np.sqrt((lower + pad) * (lower + (pad + 1))))
    return np.where(multiples < 0.25, sizes, nearest * unit)


def round_signed(values: Array, unit: float, pad: float = 0.0) -> Array:
    return np.sign(values) * round_to_unit(np.abs(values), unit, pad)


def in_units(values: Array, witnesses: Array, unit: float, pad: float = 0.0) -> Array:
    """Round to the unit, if there is one. `witnesses` has one more axis than the values.

    Where none of a value's witnesses is a whole number of units, the unit may be no law for it.
    """
    if not unit:
        return values
    is_whole = is_multiple(np.abs(witnesses), unit).any(axis=-1)
    return np.where(is_whole, round_signed(values, unit, pad), values)
