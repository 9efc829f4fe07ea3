"""The forecasts for one panel, with their ids and times, and what their ranges need."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._panel.history import Rows
from ..._panel.ids import Ids
from ..._panel.keys import Keys, build_frame
from ..._panel.panel import Panel
from ..._panel.planning import with_plan
from ..._panel.reading import Reader
from ..._support.types import Array, Frame
from ..effects.scaling import Scaling
from ..model import Model
from .explaining import explain
from .launches import guess_launches
from .ranges import Noise


class MissingRows(ValueError):
    """The plan lacks a time that is to be forecast."""


@dataclass
class Forecasts:
    library: str
    ids: Ids
    times: Keys
    noise: Noise | None  # for each series
    # The rest have an entry for each forecast, series by series.
    series: Array
    time_index: Array
    steps: Array
    values: Array
    scaling: Scaling
    columns: dict[str, Array]  # the factors that were asked for, and the bounds of launches

    @classmethod
    def of(
        cls,
        panel: Panel,
        reader: Reader,
        model: Model,
        horizon: int,
        future: Frame | None = None,
        *,
        levels: tuple[float, ...] = (),
        explains: bool = False,
        left_out: Ids | None = None,
        joins_plans: bool = False,
    ) -> Self:
        """With `joins_plans`, the panel's own plan is forecast beside `future`'s."""
        panel, is_listed, off_grid = with_plan(panel, reader, future, horizon, left_out)
        history, origins = panel.history, panel.history.last_origins()
        rows, times, time_index = panel.future(horizon)
        is_new, is_wanted = np.isnan(history.anchors_at(origins)), np.ones(len(rows.step), bool)
        if future is not None or reader.schema.future_cols:
            has_row = panel.has_row[history.index(rows)]
            is_wanted = has_row if joins_plans else is_listed[history.index(rows)]
            planned = is_wanted.reshape(-1, horizon)
            # Each step follows from those before it, except that a launch begins at its first row.
            before, known = planned.cumsum(axis=1), list(reader.schema.future_cols)
            is_needed = bool(known) & (before < before[:, -1:]) & ((before > 0) | ~is_new[:, None])
            if (is_missing := (is_needed.ravel() & ~has_row) | ~planned.any()).any():
                row = int(np.argmax(is_missing))
                time = f"{reader.schema.time_col}={times.labels()[time_index[row]]}"
                place = ", ".join([*panel.ids.describe(rows.series[row]), time])
                need = f"future_cols {known} at each step" if known else "a row within the horizon"
                raise MissingRows(
                    f"predict needs {need}, but future has no row for {place} "
                    f"({is_missing.sum():,} are missing)"
                )
        rows, time_index = rows.take(is_wanted), time_index[is_wanted]
        is_blank = np.zeros(len(time_index), bool)
        if len(off_grid.series):
            rows, times, time_index, is_blank = off_grid.among(
                rows, times, time_index, panel, horizon
            )
        listed, firsts = np.unique(rows.series, return_index=True)
        steps, is_new = int(rows.step.max()), is_new[listed]
        prediction = model.predict(history, origins.take(listed), steps)
        values = prediction.values
        columns = explain(model, history, origins.take(listed), steps) if explains else {}
        if is_new.any() and history.static.shape[1]:
            ages = np.maximum(np.arange(1, steps + 1) - rows.step[firsts[is_new], None], 0)
            guesses = guess_launches(model, history, listed[is_new], ages, levels)
            values[is_new] = guesses.pop("forecast")
            for name, guessed in guesses.items():
                columns.setdefault(name, np.full(values.shape, np.nan))[is_new] = guessed
        index = listed.searchsorted(rows.series), rows.step - 1
        return cls(
            panel.timeline.library,
            panel.ids.take(listed),
            times,
            prediction.noise,
            index[0],
            time_index,
            rows.step,
            np.where(is_blank, np.nan, values[index]),
            prediction.scaling.take(index),
            {name: np.where(is_blank, np.nan, column[index]) for name, column in columns.items()},
        )

    def first(self, horizon: int) -> Self:
        """Keep the first forecasts of each series."""
        is_kept = np.arange(len(self.series)) - self.series.searchsorted(self.series) < horizon
        names = ("series", "time_index", "steps", "values")
        arrays = {name: getattr(self, name)[is_kept] for name in names}
        return replace(self, scaling=self.scaling.take(is_kept), **arrays)

    def bounds(self, model: Model, levels: list[float]) -> dict[str, Array]:
        """Return the columns lo_<level> and hi_<level>."""
        if not levels:
            return {}
        if model.ranges is None or self.noise is None:
            raise ValueError("level needs held-out errors, which this model lacks; fit it again")
        rows = Rows(self.series, self.series, self.steps)
        bounds = model.ranges.columns(self.noise, rows, self.values, self.scaling, levels)
        for name in bounds.keys() & self.columns.keys():
            bounds[name] = np.where(np.isnan(self.columns[name]), bounds[name], self.columns[name])
        return bounds

    def unknown(self) -> list[str]:
        """Name the series that got no forecast."""
        unknown = self.ids.take(np.unique(self.series[np.isnan(self.values)]))
        return [str(label) for label in unknown.labels()] if np.isnan(self.values).any() else []

    def frame(self, time_col: str, numbers: dict[str, Array]) -> Frame:
        keys = self.ids.at(self.series) | {time_col: (self.times, self.time_index)}
        if taken := keys.keys() & numbers.keys():
            raise ValueError(
                f"id_col and time_col cannot be {taken.pop()!r}, the result's own column"
            )
        return build_frame(self.library, keys, numbers)
