"""Give each series what a plan says of its future."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._support.types import Array, Frame
from .history import Rows
from .ids import Ids
from .keys import Keys
from .panel import Panel
from .reading import Reader
from .records import Records


class OffGrid(NamedTuple):
    """A plan's rows at times that the calendar lacks, such as closed days."""

    series: Array
    steps: Array  # of a time nearby
    times: pd.Index

    def among(
        self, rows: Rows, times: Keys, time_index: Array, panel: Panel, horizon: int
    ) -> tuple[Rows, Keys, Array, Array]:
        """Put those within the horizon among the rows to forecast, and say which they are."""
        ends, timeline = panel.history.ends[self.series], panel.timeline
        own = Rows(self.series, panel.history.lengths[self.series] - 1, self.steps + 1 - ends)
        is_within = (own.step >= 1) & (own.step <= horizon)
        index, distinct = pd.factorize(self.times[is_within])
        labels = (
            times.labels().append(timeline.keys(distinct).labels())
            if len(index)
            else times.labels()
        )
        both = Rows(*map(np.concatenate, zip(own.take(is_within), rows, strict=True)))
        order = np.lexsort((both.step, both.series))
        time_index = np.r_[index + len(times.values), time_index][order]
        return (
            both.take(order),
            times.with_labels(labels, timeline.library),
            time_index,
            order < len(index),
        )


class Planned(NamedTuple):
    panel: Panel  # in which `has_row` marks the times that have their known columns
    is_listed: Array  # for each place: whether the plan has it
    off_grid: OffGrid


def with_plan(
    panel: Panel, reader: Reader, future: Frame | None, horizon: int, left_out: Ids | None
) -> Planned:
    """Return the panel with room for the horizon, and the places that the plan lists.

    The plan is `future`, or else the rows that follow the history, where those are needed. A series
    of `left_out` that the panel lacks was not asked for, and is no launch.
    """
    history, off_grid = panel.history, OffGrid(np.empty(0, int), np.empty(0, int), pd.Index([]))
    if future is None and not reader.schema.future_cols:
        return Planned(panel, panel.has_row, off_grid)
    if future is None:
        plan = Records.of(panel)
        plan = plan.rows(plan.steps >= history.ends[plan.series])
        own = places = np.arange(len(history.starts))
    else:
        plan, is_open, offsets, times = reader.read_plan(future, panel.timeline.times)
        is_wanted = np.ones(len(plan.series), bool)
        if left_out is not None:
            left_out.refuse_respellings(plan.ids, "future")
            is_wanted = ((panel.ids.find(plan.ids) >= 0) | (left_out.find(plan.ids) < 0))[
                plan.series
            ]
        ids, own, places = panel.ids.joined(plan.ids, panel.timeline.library, "future")
        if len(ids.labels()) > len(own):
            panel = _with_launches(panel, plan, ids, own, places)
        history, series = panel.history, places[plan.series]
        is_on_grid = is_open & (offsets == history.offsets[series])
        is_off = is_wanted & ~is_on_grid
        off_grid = OffGrid(series[is_off], plan.steps[is_off], times[is_off])
        plan = plan.rows(is_wanted & is_on_grid)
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
    return Planned(panel, np.bincount(index, minlength=len(panel.has_row)) > 0, off_grid)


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
