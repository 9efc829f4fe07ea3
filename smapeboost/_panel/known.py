"""Keep a known column's gaps from giving the target away.

If the column is missing just where nothing was sold, trees learn that. A backtest then looks
nearly perfect, and real forecasts, whose plan has no gaps, are far off.
"""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from .._support.types import Array
from .history import History, Rows
from .panel import Panel
from .table import Schema

_CHANCE = 1e-4
_NEARLY_ALL = 0.9


def fill_telling_gaps(panel: Panel, schema: Schema, *, checks_given_rows: bool) -> None:
    """Fill the panel's gaps that would tell, where its other rows determine them, or refuse."""
    history, week = panel.history, panel.timeline.calendar.cycles().get("week")
    if not schema.future_cols:
        return
    is_zero = history.is_past & (history.values == 0)
    for name, column in zip(schema.future_cols, history.known.T, strict=True):
        is_telling = is_zero & np.isnan(column)
        if not (checks_given_rows and is_telling.any() and _gaps_mean_zero(history, column)):
            is_telling &= ~panel.has_row
        if not is_telling.any():
            continue
        for key in (history.steps, history.series, *([history.steps % week] if week else [])):
            column[is_telling] = _determined(column, key)[is_telling]
            is_telling &= np.isnan(column)
        if is_telling.any():
            raise ValueError(_advice(panel, schema, name, is_telling))


def _gaps_mean_zero(history: History, column: Array) -> bool:
    """Judge between each series' first and last sale: outside, it may just not be listed."""
    sales = pd.Series(history.is_past & (np.abs(history.values) > 0)).groupby(history.series)
    is_listed = (sales.cumsum() > 0) & (sales.cumsum() - sales.obj < sales.transform("sum"))
    is_listed = is_listed.to_numpy() & ~np.isnan(history.values)
    gaps, given = (history.values[is_listed & (np.isnan(column) == each)] == 0 for each in (1, 0))
    luck = bdtrc(gaps.sum() - 1, len(gaps), (given.sum() + 0.5) / (len(given) + 1))
    return bool(gaps.sum() > _NEARLY_ALL * len(gaps) and luck < _CHANCE)


def _determined(column: Array, key: Array) -> Array:
    """Return each place's value if the column depends on `key` alone, and otherwise NaN."""
    groups = pd.Series(column).groupby(key).agg(["min", "max", "count"]).dropna()
    # Rows that are alone with their key agree with any rule, and so prove none.
    proven, seen = groups["min"][groups["count"] > 1].nunique(), groups["min"].nunique()
    is_determined = (groups["min"] == groups["max"]).all() and proven >= min(seen, 2)
    return groups["min"].where([is_determined] * len(groups)).reindex(key).to_numpy()


def _advice(panel: Panel, schema: Schema, name: str, is_telling: Array) -> str:
    place, keys = np.flatnonzero(is_telling)[:1], [*panel.ids.columns, schema.time_col]
    row = Rows(panel.history.series[place], panel.history.positions[place], 0 * place)
    time = f"{schema.time_col}={panel.times(row)[0].labels()[0]}"
    return (
        f"Column {name!r} of future_cols has no value at {is_telling.sum():,} times with no sale, "
        f"such as {', '.join([*panel.ids.describe(row.series[0]), time])}. The model would learn "
        "that a missing value means no sale. Give it at every time, from a table `known` of them: "
        f"known.merge(frame[{[*keys, schema.target_col]}], how='left')"
        f".fillna({{{schema.target_col!r}: 0}})"
    )
