"""Give each series what a plan says of its future."""

from dataclasses import replace

import numpy as np

from ..._panel.ids import Ids
from ..._panel.panel import Panel
from ..._panel.reading import Reader
from ..._panel.records import Records
from ..._support.types import Array, Frame


def with_plan(
    panel: Panel, reader: Reader, future: Frame | None, horizon: int, left_out: Ids | None
) -> Panel:
    """Return the panel with room for the horizon, where `has_row` marks what is planned.

    The plan is `future`, or else the rows that follow the history, where those are needed. A series
    of `left_out` that the panel lacks was not asked for, and is no launch.
    """
    history = panel.history
    if future is None and not reader.schema.future_cols:
        return panel
    if future is None:
        plan = Records.of(panel)
        plan = plan.rows(plan.steps >= history.ends[plan.series])
        own = places = np.arange(len(history.starts))
    else:
        plan = reader.read_plan(future, panel.timeline.times)
        if left_out is not None:
            is_wanted = (panel.ids.find(plan.ids) >= 0) | (left_out.find(plan.ids) < 0)
            plan = plan.rows(is_wanted[plan.series])
        ids, own, places = panel.ids.joined(plan.ids, panel.timeline.library, "future")
        if len(ids.labels()) > len(own):
            panel = _with_launches(panel, plan, ids, own, places)
        history = panel.history
    plan = plan.rows(plan.offsets[plan.series] == history.offsets[places[plan.series]])
    series, count, end = places[plan.series], len(history.starts), history.ends.max()

    def lists(first: Array, steps: int) -> Array:
        is_within = (plan.steps >= first[series]) & (plan.steps < first[series] + steps)
        return np.bincount(series[is_within], minlength=count) > 0

    # A series that ended early, and that the plan takes up again, is silent until the panel's end.
    returns = ~lists(history.ends, 1) & lists(np.full(count, end), horizon)
    lengths = np.where(returns, end - history.first_steps, history.lengths)
    panel = panel.take(np.arange(count), lengths, horizon + 1)  # a clock change may skip a step
    history = panel.history
    position = plan.steps - history.first_steps[series]
    is_ahead = (position >= lengths[series]) & (position < history.spans[series])
    index = (history.starts[series] + position)[is_ahead]
    history.known[index], panel.has_row[index] = plan.known[is_ahead], True
    return panel


def _with_launches(panel: Panel, plan: Records, ids: Ids, own: Array, places: Array) -> Panel:
    """Give each series that only the plan has one missing value, at the panel's end."""
    new = np.flatnonzero(~np.isin(places, own))
    launches = replace(
        plan,
        series=new,
        steps=np.full(len(new), panel.history.ends.max() - 1),
        y=np.full(len(new), np.nan),
        known=np.full((len(new), plan.known.shape[1]), np.nan),
        clock_lags=np.full(len(new), panel.clock_lags[panel.history.ends.argmax()]),
        static=np.where(np.isin(places, own)[:, None], np.nan, plan.static),
    )
    history = panel.history
    # Every place counts as a row here, so that gaps keep whatever filled them.
    whole = Records.of(replace(panel, has_row=panel.has_row | history.is_past))
    return whole.merged(launches, ids, own, places).as_panel(np.nan)
