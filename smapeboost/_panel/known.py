"""Keep a known column's gaps from giving the target away.

If the column is missing just where nothing was sold, trees learn that. A backtest then looks
nearly perfect, and real forecasts, whose plan has no gaps, are far off.
"""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from .._support.types import Array
from .history import Rows
from .panel import Panel
from .table import Schema

_CHANCE = 1e-4
_FEW = 0.1


def fill_absent_rows(panel: Panel) -> None:
    """Give the zeros that stand for absent rows whatever the other rows determine."""
    history = panel.history
    for column in history.known.T:
        is_absent = history.is_past & (history.values == 0) & ~panel.has_row & np.isnan(column)
        for key in (history.series, *_calendar_keys(panel)):
            if is_absent.any():
                column[is_absent] = _determined(column, key)[is_absent]
                is_absent &= np.isnan(column)


def refuse_telling_gaps(panel: Panel, schema: Schema) -> None:
    history = panel.history
    for name, column in zip(schema.future_cols, history.known.T, strict=True):
        is_telling = history.is_past & (history.values == 0) & np.isnan(column)
        if (is_telling & ~panel.has_row).any() or (
            is_telling.any() and _gaps_mean_zero(panel, column)
        ):
            raise ValueError(_advice(panel, schema, name, is_telling))


def _calendar_keys(panel: Panel) -> list[Array]:
    steps, week = panel.history.steps, panel.timeline.calendar.cycles().get("week")
    return [steps, steps % week] if week else [steps]


def _gaps_mean_zero(panel: Panel, column: Array) -> bool:
    """Judge between each series' first and last sale: outside, it may just not be listed."""
    history = panel.history
    sales = pd.Series(history.is_past & (np.abs(history.values) > 0)).groupby(history.series)
    is_listed = (sales.cumsum() > 0) & (sales.cumsum() - sales.obj < sales.transform("sum"))
    is_listed = is_listed.to_numpy() & ~np.isnan(history.values)
    is_gap = np.where(is_listed, np.isnan(column), np.nan)
    if any(np.isfinite(_determined(is_gap, key)).any() for key in _calendar_keys(panel)):
        return False  # gaps that follow the calendar, as on closed days, are known in advance
    gaps, given = (history.values[is_gap == each] == 0 for each in (1, 0))
    usual = (given.sum() + 0.5) / (len(given) + 1)
    is_strong = gaps.sum() > min(1 - _FEW, usual / _FEW) * len(gaps)
    return bool(is_strong and bdtrc(gaps.sum() - 1, len(gaps), usual) < _CHANCE)


def _determined(column: Array, key: Array) -> Array:
    """Return each place's value if the column varies with `key` alone, and otherwise NaN."""
    groups = pd.Series(column).groupby(key).agg(["min", "max", "count"]).dropna()
    # A row that is alone with its key agrees with any rule, and so does a constant.
    is_proven = groups["min"][groups["count"] > 1].nunique() > 1
    is_determined = is_proven and (groups["min"] == groups["max"]).all()
    return groups["min"].where([is_determined] * len(groups)).reindex(key).to_numpy()


def _advice(panel: Panel, schema: Schema, name: str, is_telling: Array) -> str:
    place, keys = np.flatnonzero(is_telling)[:1], [*panel.ids.columns, schema.time_col]
    row = Rows(panel.history.series[place], panel.history.positions[place], 0 * place)
    time_col = schema.time_col
    time = f"{time_col}={panel.times(row)[0].labels()[0]}"
    return (
        f"Column {name!r} of future_cols has no value at {is_telling.sum():,} times with no sale, "
        f"such as {', '.join([*panel.ids.describe(row.series[0]), time])}. The model would learn "
        "that a missing value means no sale. Give it at every time. In pandas, with a table "
        f"`known` of {[*keys, *schema.future_cols]}, fit on: known[known[{time_col!r}] <= "
        f"frame[{time_col!r}].max()].merge(frame.drop(columns={schema.future_cols}), how='left')"
        f".fillna({{{schema.target_col!r}: 0}})"
    )
