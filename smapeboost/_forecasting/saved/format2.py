"""Turn a forecaster's state of format 2, which release 0.2.0 wrote, into format 3.

It had no effects, and kept only the latest points of each series.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..._estimators import format2
from ..._estimators.saving import from_json
from ..._panel.calendar import Calendar
from ..._panel.history import History, Rows
from ..._panel.ids import Ids
from ..._panel.keys import Keys
from ..._panel.panel import Panel, Timeline
from ..._support.archive import ReadMember
from ..._support.types import Array, Plain
from ..effects.scaling import Scaling
from ..results.forecasts import Forecasts
from ..results.ranges import Noise
from . import storage

# With known columns it kept all that the features read. Without, it kept at least this many points.
_FEWEST_KEPT = 36


def upgrade(state: Plain, read: ReadMember) -> tuple[Plain, ReadMember]:
    model, reader = dict(state["model"]), dict(state["reader"])
    reader.pop("as_format_1", None)
    # Format 1 kept any series that ended in a zero at zero. The rule for new runs replaces that.
    rests = [model.pop(rule, None) for rule in ("format_1_zero_steps", "rests_stopped_series")]
    model["follows_new_runs"] = any(rests)
    model["regressors"] = {
        name: each and each | {"state": format2.upgrade(each["state"], read)[0]}
        for name, each in model["regressors"].items()
    }
    panel, forecasts = _outlook(state, read)
    stored = storage.panel_state(panel), storage.forecasts_state(forecasts)
    files = stored[0].files | stored[1].files
    data = {
        "horizon": state["horizon"],
        "reader": reader,
        "model": model | {"effects": [[], [], [], 0]},
    }
    data |= {"panel": stored[0].data, "forecasts": stored[1].data}
    return data, lambda name: files[name] if name in files else read(name)


def _outlook(state: Plain, read: ReadMember) -> tuple[Panel | None, Forecasts | None]:
    data, id_col = state["outlook"], state["reader"]["schema"]["id_col"]
    arrays = {name[:-3]: np.frombuffer(read(name), f"<{name[-2:]}") for name in data["arrays"]}
    ids = Ids({id_col: Keys(**from_json(data["ids"]))} if data["ids"] else {})
    times, index, count = Keys(**from_json(data["times"])), arrays["time_index"], len(ids.labels())
    series, steps = np.arange(count).repeat(len(index) // count), arrays.get("steps", 0 * index + 1)
    panel = noise = None
    if "values" in arrays:
        tails = _tails(arrays)
        # Its ranges counted zeros as sizes, and the stored ones stay as they were.
        sizes = replace(tails, inputs=np.where(tails.inputs == 0, 1e-300, tails.inputs))
        noise = Noise.of(sizes, tails.last_origins(), state["model"]["features"]["season"])
        has_row, calendar = tails.is_past, Calendar.from_data(data["calendar"])
        ahead = Rows(series, tails.lengths[series] - 1, steps)
        if tails.known.shape[1]:
            has_row[tails.index(ahead)[arrays["has_row"] != 0]] = True
        lags = np.zeros(count, np.int64)
        if calendar.folds_hours and times.options.get("zone"):
            first = (
                pd.DatetimeIndex(times.labels()).as_unit("us").asi8[index[:: len(index) // count]]
            )
            lags = first - calendar.step - calendar.ticks(tails.ends - 1, tails.offsets)
        timeline = Timeline(calendar, data["library"], times)
        is_whole = bool(tails.known.shape[1] or tails.lengths.max() < _FEWEST_KEPT)
        panel = Panel(tails, has_row, ids, timeline, lags, is_whole)
    if "forecasts" not in arrays:
        return panel, None
    rows = series, index, steps, arrays["forecasts"], Scaling.none(len(index))
    return panel, Forecasts(data["library"], ids, times, noise, *rows, {})


def _tails(arrays: dict[str, Array]) -> History:
    values, starts = arrays["values"], arrays["starts"]
    inputs, anchors = values.copy(), np.full(len(values), np.nan)
    inputs[arrays["hidden"]] = np.nan
    anchors[starts + arrays["lengths"] - 1] = arrays["anchors"]
    known, static = (
        arrays["known"].reshape(len(values), -1),
        arrays["static"].reshape(len(starts), -1),
    )
    whole = (arrays[name] for name in ("lengths", "first_steps", "offsets"))
    return History(values, inputs, anchors, known, starts, *whole, static)  # type: ignore[call-arg]
