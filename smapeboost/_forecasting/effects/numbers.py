"""How a known number is read: the scale that suits it, and the knots of its curve there."""

from typing import NamedTuple, Self

import numpy as np

from ..._panel.history import History
from ..._support.types import Array
from .shrinkage import series_means

_KNOTS, _FURTHEST_FALL = 7, 16
_CLEAR_LEAD = 4.0  # of one scale over the other, in variances


class Number(NamedTuple):
    knots: list[float]
    is_log: bool
    is_relative: bool  # whether its logs are taken less their mean in each series
    apart: float  # a value that is also a level of its own: 0, or the lower of only two
    floor: float = 0.0  # stands in for smaller values on the log scale, if 0 was never seen

    @classmethod
    def learn(cls, history: History, values: Array) -> Self:
        """`values` are NaN outside the history's past."""
        distinct = np.unique(values[values == values])
        is_pair = len(distinct) == 2 and distinct.all()
        number = cls([], False, False, float(distinct[0]) if is_pair else 0.0)
        if _suits_logs(history, values):
            number = number._replace(floor=float(distinct[0]) / _FURTHEST_FALL)
            # Prices differ from product to product, and it is each one's changes that count.
            options = [number._replace(is_log=True, is_relative=each) for each in (False, True)]
            whole, within = (np.nanvar(each.on_scale(history, values)) for each in options)
            number = options[int(2 * within < whole)]
        return number._replace(knots=_knots(number.on_scale(history, values)))

    def on_scale(self, history: History, values: Array) -> Array:
        if not self.is_log:
            return values
        values, series = np.maximum(values, self.floor), history.series
        logs = np.log(np.where(values > 0, values, np.nan))
        # A series with no past has only its future to go by.
        weight = np.where(history.is_past, 1, 1e-9)
        means = series_means(logs, series, len(history.starts), weight)
        return logs - self.is_relative * means[series]


def _suits_logs(history: History, values: Array) -> bool:
    """Say whether log sizes follow two straight lines better on the column's logs."""
    has_size = np.abs(history.values) > 0
    used = np.flatnonzero(has_size & (values > 0))
    is_pair = np.diff(history.series[used]) == 0  # changes within a series are free of its level
    if (values < 0).any() or not np.diff(values[used])[is_pair].any():
        return False
    sizes = np.diff(np.log(np.abs(history.values[used])))[is_pair]

    def misfit(x: Array) -> float:
        halves = np.diff([x, np.maximum(x, np.median(x))]).T[is_pair]
        return float(np.sum((sizes - halves @ np.linalg.lstsq(halves, sizes, rcond=None)[0]) ** 2))

    lead = misfit(values[used]) - misfit(np.log(values[used]))
    # Logs are likelier for a price, but cannot reach a discount of 0.
    doubt = _CLEAR_LEAD * np.var(sizes)
    return bool(lead > (doubt if (values[has_size] == 0).any() else -doubt))


def _knots(values: Array) -> list[float]:
    """Mix quantiles, which follow the rows, with even steps, which reach the rare values."""
    distinct = np.unique(values[values == values])
    if len(distinct) < 2:
        return []
    quantiles = np.nanquantile(values, np.linspace(0.005, 0.995, min(len(distinct), _KNOTS)))
    low, high = quantiles[[0, -1]] if np.ptp(quantiles) else distinct[[0, -1]]
    return np.unique((quantiles + 2 * np.linspace(low, high, len(quantiles))) / 3).tolist()
