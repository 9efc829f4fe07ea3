"""Detect targets that come in whole units, such as counts, at whatever scale."""

import numpy as np

from .._support.checks import Array


def find_unit(y: Array) -> float:
    """Return the unit of which every y is a multiple, or 0 where there is none."""
    # The first rows rule out continuous targets without sorting them all.
    if len(y) > 2000 and len(np.unique(y[:2000])) > 1900:
        return 0.0
    sizes = np.unique(np.abs(y[y != 0]))
    # A unit is believed only where values recur, and only then is rounding worth anything.
    if len(sizes) < 3 or len(sizes) > len(y) / 2:
        return 0.0
    gap = np.diff(sizes, prepend=0).min()
    if gap < 1e-9 * sizes[-1]:
        return 0.0
    unit = sizes[0] / np.rint(sizes[0] / gap)
    multiples = sizes / unit
    return float(unit) if np.allclose(multiples, np.rint(multiples), rtol=1e-6, atol=0) else 0.0


def round_to_unit(sizes: Array, unit: float) -> Array:
    """Round to the multiple that is nearest in ratio, leaving sizes far below one unit alone.

    Between two possible values, expected SMAPE is concave in the log of the forecast, so one
    of the two is the best forecast.
    """
    if not unit:
        return sizes
    multiples = sizes / unit
    lower = np.floor(multiples)
    nearest = lower + (multiples > np.sqrt(lower) * np.sqrt(lower + 1))
    return np.where(multiples < 0.25, sizes, nearest * unit)
