"""A forecaster's panel and its forecasts, as plain data and arrays of bytes."""

import numpy as np

from ..._estimators.saving import State, from_json, to_json
from ..._panel.calendar import Calendar
from ..._panel.history import History
from ..._panel.ids import Ids
from ..._panel.keys import Keys
from ..._panel.panel import Panel, Timeline
from ..._support.archive import ReadMember
from ..._support.types import Array, Plain
from ..effects.scaling import Scaling
from ..results.forecasts import Forecasts
from ..results.ranges import Noise

_HISTORY = ("values", "known", "static", "starts", "lengths", "first_steps", "offsets")
_FORECASTS = ("series", "time_index", "steps", "values")


def panel_state(panel: Panel | None) -> State:
    if panel is None:
        return State({}, {})
    arrays = {name: getattr(panel.history, name) for name in _HISTORY}
    arrays |= {"has_row": panel.has_row, "clock_lags": panel.clock_lags}
    timeline = panel.timeline
    data = _keys(timeline.library, panel.ids, timeline.examples) | {"is_whole": panel.is_whole}
    return _with_arrays(data, "panel", arrays)


def read_panel(data: Plain, read: ReadMember, calendar: Calendar | None) -> Panel | None:
    if not data or calendar is None:
        return None
    (library, ids, times), arrays = _read_keys(data), _read_arrays(data, "panel", read)
    own = {name: arrays[name] for name in _HISTORY}
    history = History(inputs=own["values"], anchors=own["values"], **own).with_inputs(own["values"])
    timeline = Timeline(calendar, library, times)
    return Panel(history, arrays["has_row"], ids, timeline, arrays["clock_lags"], data["is_whole"])


def forecasts_state(forecasts: Forecasts | None) -> State:
    if forecasts is None:
        return State({}, {})
    arrays = {name: getattr(forecasts, name) for name in _FORECASTS} | forecasts.scaling._asdict()
    arrays |= forecasts.noise._asdict() if forecasts.noise else {}
    return _with_arrays(
        _keys(forecasts.library, forecasts.ids, forecasts.times), "forecasts", arrays
    )


def read_forecasts(data: Plain, read: ReadMember) -> Forecasts | None:
    if not data:
        return None
    arrays = _read_arrays(data, "forecasts", read)
    noise = Noise(*(arrays[name] for name in Noise._fields)) if "size" in arrays else None
    series, time_index, steps, values = (arrays[name] for name in _FORECASTS)
    scaling = Scaling(arrays["factor"], arrays["amount"])
    return Forecasts(*_read_keys(data), noise, series, time_index, steps, values, scaling, {})


def _keys(library: str, ids: Ids, times: Keys) -> Plain:
    columns = [[name, to_json(vars(keys))] for name, keys in ids.columns.items()]
    return {"library": library, "ids": columns, "times": to_json(vars(times))}


def _read_keys(data: Plain) -> tuple[str, Ids, Keys]:
    ids = Ids({name: Keys(**from_json(keys)) for name, keys in data["ids"]})
    return data["library"], ids, Keys(**from_json(data["times"]))


def _with_arrays(data: Plain, folder: str, arrays: dict[str, Array]) -> State:
    stored = {name: a.astype(a.dtype.newbyteorder("<"), copy=False) for name, a in arrays.items()}
    layout = {name: [array.dtype.str, list(array.shape)] for name, array in stored.items()}
    files = {f"{folder}/{name}": array.tobytes() for name, array in stored.items()}
    return State(data | {"arrays": layout}, files)


def _read_arrays(data: Plain, folder: str, read: ReadMember) -> dict[str, Array]:
    return {
        name: np.frombuffer(read(f"{folder}/{name}"), dtype).reshape(shape).copy()
        for name, (dtype, shape) in data["arrays"].items()
    }
