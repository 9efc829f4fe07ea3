"""What lies ahead of one panel: its coming times, the end of each series, and the forecasts."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from .._estimators.saving import State, from_json, to_json
from .._panel.calendar import Calendar
from .._panel.history import History, Rows
from .._panel.keys import Keys, build_frame
from .._panel.panel import Panel
from .._panel.reading import Reader
from .._panel.table import LongTable
from .._support.archive import ReadMember
from .._support.types import Array, Frame, Plain
from .model import Model
from .ranges import Noise, noise_reach

_WHOLE = ("starts", "lengths", "first_steps", "offsets")


@dataclass
class Outlook:
    library: str
    ids: Keys | None
    times: Keys
    # The rest have an entry for each forecast, series by series.
    time_index: Array
    steps: Array
    has_row: Array  # whether the columns known in advance have been given
    values: Array | None  # None until they all have
    tails: History | None  # None in format 1
    calendar: Calendar | None

    @classmethod
    def of(cls, panel: Panel, model: Model, horizon: int) -> Self:
        history, features = model.prepare(panel.history), model.features
        rows, times, time_index = panel.future(horizon)
        tails = history.tails(
            history.last_origins(), max(features.reach, 3 * horizon), int(rows.step.max())
        )
        is_stored = rows.origin + rows.step < history.spans[rows.series]
        has_row = is_stored & panel.has_row[np.where(is_stored, history.index(rows), 0)]
        outlook = cls(
            panel.library,
            panel.ids,
            times,
            time_index,
            rows.step,
            has_row,
            None,
            tails,
            panel.timeline.calendar,
        )
        if not features.future_cols or has_row.all():
            outlook.values = outlook._forecast(model)
        if not features.future_cols:  # then only ranges and plots will read the history again
            reach = max(noise_reach(features.season), 3 * horizon)
            outlook.tails = tails.tails(tails.last_origins(), reach, 0)
        return outlook

    @property
    def series(self) -> Array:
        count = 1 if self.ids is None else len(self.ids.values)
        return np.arange(count).repeat(len(self.steps) // count)

    @property
    def rows(self) -> Rows:
        assert self.tails is not None
        return Rows(self.series, self.tails.lengths[self.series] - 1, self.steps)

    def _forecast(self, model: Model) -> Array:
        assert self.tails is not None
        forecasts = model.forecast(self.tails, self.tails.last_origins(), int(self.steps.max()))
        return forecasts[self.series, self.steps - 1]

    def completed(self, future: Frame | None, reader: Reader, model: Model) -> Self:
        """Return an outlook that has its forecasts, given any frame of the known columns."""
        schema = reader.schema
        if future is not None and not schema.future_cols:
            raise ValueError("future is given, but the forecaster was fitted with no future_cols")
        outlook = self if future is None else self._with_future(future, reader)
        if not outlook.has_row.all() and schema.future_cols:
            row = int(np.argmin(outlook.has_row))
            shown = f"{schema.time_col}={self.times.labels()[self.time_index[row]]}"
            if self.ids is not None:
                shown = f"{schema.id_col}={self.ids.labels()[self.series[row]]}, {shown}"
            raise ValueError(
                f"predict needs future_cols {list(schema.future_cols)} at each time to forecast, "
                f"but future has no row for {shown} ({np.sum(~outlook.has_row):,} are missing)"
            )
        return (
            outlook
            if outlook.values is not None
            else replace(outlook, values=outlook._forecast(model))
        )

    def _with_future(self, future: Frame, reader: Reader) -> Self:
        schema, tails, calendar = reader.schema, self.tails, self.calendar
        assert tails is not None
        assert calendar is not None
        arguments = ("time_col", "future_cols", *["id_col"] * (self.ids is not None))
        table = LongTable(
            future, [pair for pair in schema.arguments() if pair[0] in arguments], "future"
        )
        series, ids = table.series(schema.id_col)
        rows, order, _ = reader.timed_rows(table, series, calendar.form)
        times, series = rows.times, rows.series
        if self.ids is not None:
            if ids is None and len(self.ids.values) > 1:
                raise ValueError(f"id_col={schema.id_col!r} is missing from the future's columns")
            series = series if ids is None else self.ids.labels().get_indexer(ids)[series]
        if times.is_dated != calendar.is_dated:
            rows.refuse(
                0, f"Column {schema.time_col!r} of future holds another kind of time than at fit"
            )
        zone = self.times.options.get("zone")
        if zone and isinstance(times.index, pd.DatetimeIndex) and times.index.tz:
            times = times._replace(index=times.index.tz_convert(zone), local=None)
        ticks = calendar.clock.ticks(times)
        steps, is_open = calendar.steps(ticks)
        position = steps[rows.time] - tails.first_steps[series]
        is_wanted = (is_open & calendar.clock.fits(times))[rows.time] & (series >= 0)
        is_wanted &= ticks[rows.time] % calendar.step == tails.offsets[series]
        is_wanted &= (position >= tails.lengths[series]) & (position < tails.spans[series])
        places, known = (tails.starts[series] + position)[is_wanted], tails.known.copy()
        known[places] = table.encoded(schema.future_cols, reader.categories)[order][is_wanted]
        has_row = self.has_row | np.isin(tails.index(self.rows), places)
        return replace(self, tails=replace(tails, known=known), has_row=has_row, values=None)

    def bounds(self, model: Model, levels: list[float]) -> dict[str, Array]:
        """Return the columns lo_<level> and hi_<level>."""
        if not levels:
            return {}
        if model.ranges is None or self.tails is None or self.values is None:
            raise ValueError(
                "level needs held-out errors, which a model from 0.1.0 lacks; fit it again"
            )
        noise = Noise.of(self.tails, self.tails.last_origins(), model.features.season)
        return model.ranges.columns(noise, self.rows, self.values, levels)

    def frame(self, reader: Reader, numbers: dict[str, Array]) -> Frame:
        schema = reader.schema
        keys = {} if self.ids is None else {str(schema.id_col): (self.ids, self.series)}
        keys[schema.time_col] = self.times, self.time_index
        if taken := keys.keys() & numbers.keys():
            raise ValueError(
                f"id_col and time_col cannot be {taken.pop()!r}, the result's own column"
            )
        return build_frame(self.library, keys, numbers)

    def export_state(self) -> State:
        arrays = {
            "time_index.i8": self.time_index,
            "steps.i8": self.steps,
            "has_row.i8": self.has_row,
        }
        if self.values is not None:
            arrays["forecasts.f8"] = self.values
        if tails := self.tails:
            arrays |= {f"{name}.i8": getattr(tails, name) for name in _WHOLE}
            arrays |= {f"{name}.f8": getattr(tails, name) for name in ("values", "known", "static")}
            arrays["hidden.i8"] = tails.hidden_places()
            arrays["anchors.f8"] = tails.anchors_at(tails.last_origins())
        data = {
            "library": self.library,
            "ids": self.ids and to_json(asdict(self.ids)),
            "times": to_json(asdict(self.times)),
            "calendar": self.calendar and self.calendar.to_data(),
            "arrays": list(arrays),
        }
        return State(
            data, {name: a.astype(f"<{name[-2:]}").tobytes() for name, a in arrays.items()}
        )

    @classmethod
    def from_state(cls, data: Plain, read: ReadMember) -> Self:
        arrays = {
            name[:-3]: np.frombuffer(read(name), f"<{name[-2:]}").copy() for name in data["arrays"]
        }
        ids, times = (data[name] and Keys(**from_json(data[name])) for name in ("ids", "times"))
        index, tails = arrays["time_index"], None
        if "values" in arrays:
            values, whole = arrays["values"], {name: arrays[name] for name in _WHOLE}
            inputs, anchors = values.copy(), np.full(len(values), np.nan)
            inputs[arrays["hidden"]] = np.nan
            anchors[whole["starts"] + whole["lengths"] - 1] = arrays["anchors"]
            known, static = (
                arrays["known"].reshape(len(values), -1),
                arrays["static"].reshape(len(whole["starts"]), -1),
            )
            tails = History(values, inputs, anchors, known, static=static, **whole)
        steps, has_row = arrays.get("steps", np.ones_like(index)), arrays.get("has_row", index) != 0
        calendar = data["calendar"] and Calendar.from_data(data["calendar"])
        return cls(
            data["library"],
            ids,
            times,
            index,
            steps,
            has_row,
            arrays.get("forecasts"),
            tails,
            calendar,
        )
