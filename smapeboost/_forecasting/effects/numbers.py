"""How a known number is read: the scale that suits it, and the knots of its curve there."""

from typing import NamedTuple, Self

import numpy as np

from ..._panel.history import History
from ..._support.types import Array
from .shrinkage import series_means

_KNOTS = 7
_CLEAR_LEAD = 4.0  # of one scale over the other, in variances


class Number(NamedTuple):
    knots: list[float]
    is_log: bool
    is_relative: bool  # whether its logs are taken less their mean in each series
    apart: float  # a value that is also a level of its own: 0, or the lower of only two

    @classmethod
    def learn(cls, history: History, values: Array) -> Self:
        """`values` are NaN outside the history's past."""
        distinct = np.unique(values[values == values])
        is_pair = len(distinct) == 2 and distinct.all()
        number = cls([], False, False, float(distinct[0]) if is_pair else 0.0)
        if _suits_logs(history, values):
            # Prices differ from product to product, and it is each one's changes that count.
            options = [number._replace(is_log=True, is_relative=each) for each in (False, True)]
            whole, within = (np.nanvar(each.on_scale(history, values)) for each in options)
            number = options[int(2 * within < whole)]
        return number._replace(knots=_knots(number.on_scale(history, values)))

    def on_scale(self, history: History, values: Array) -> Array:
        if not self.is_log:
            return values
        logs, series = np.log(np.where(values > 0, values, np.nan)), history.series
        # A series with no past has only its future to go by.
        weight = np.where(history.is_past, 1, 1e-9)
        means = series_means(logs, series, len(history.starts), weight)
        return logs - self.is_relative * means[series]


def _suits_logs(history: History, values: Array) -> bool:
    """Say whether changes in log size follow those in the column's logs, and not in itself."""
    has_size = np.abs(history.values) > 0
    used = np.flatnonzero(has_size & (values > 0))
    columns = np.log(np.abs(history.values[used])), values[used], np.log(values[used])
    sizes, plain, logs = np.diff(columns)[:, np.diff(history.series[used]) == 0]
    if (values < 0).any() or not logs.any():
        return False
    lead = (sizes @ logs) ** 2 / (logs @ logs) - (sizes @ plain) ** 2 / (plain @ plain)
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
