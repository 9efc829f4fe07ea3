"""Turn a forecaster that release 0.1.0 saved or pickled into format 2."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._estimators import format1
from ..._estimators.saving import from_json, to_json
from ..._panel.calendar import Calendar
from ..._panel.clocks import Days, Wall, clocks_for
from ..._panel.grid import TimedRows, learn_calendar
from ..._panel.reading import Reader
from ..._panel.spellings import PLAIN
from ..._panel.table import Schema
from ..._support.types import Plain
from ..features.table import FeatureSet

_NEW_PARAMS = {
    "freq": None,
    "absent": "missing",
    "future_cols": (),
    "static_cols": (),
    "holidays": None,
    "progress": True,
}


class _Reader(Reader):
    """Format 1 kept no calendar. Its trees know each frame's phases as 0.1.0 counted them."""

    def _form(self, freq: Any) -> str:
        return PLAIN

    def _calendar(self, rows: TimedRows, freq: Any) -> Calendar:
        """It counted hours in UTC, and knew no closed times but weekends."""
        clocks = sorted(clocks_for(rows.times), key=lambda clock: isinstance(clock, Wall))
        calendar = learn_calendar(rows, clocks=clocks)
        days = calendar.clock.ticks(rows.times) - calendar.clock.origin
        is_daily = isinstance(calendar.clock, Days) and calendar.step == 1
        skips_weekends = is_daily and (days % 7 < 5).all() and np.ptp(days // 7)
        return replace(calendar, open=[0, 1, 2, 3, 4] if skips_weekends else None)


def reader_of(data: Plain) -> Reader:
    return (Reader if data["calendar"] else _Reader).from_data(data)


def upgrade_file(state: Plain) -> Plain:
    params = from_json(state["forecaster"]["PanelForecaster"]) | _NEW_PARAMS
    old = state["model"] and format1.upgrade_file(state["model"])
    outlook = {name: state[name] for name in ("library", "ids", "times")}
    fitted = _fitted(
        params, from_json(state["plan"]), outlook, old and old["fitted"], old and old["params"]
    )
    return {"params": {"PanelForecaster": to_json(params)}, "fitted": fitted}


def upgrade_pickle(attributes: Plain) -> Plain:
    old = {
        n: attributes.pop(n, None)
        for n in ("regressor_", "_plan", "_forecasts", "_sklearn_version")
    }
    attributes |= _NEW_PARAMS
    fitted: tuple[Plain, Plain] | None = None
    if forecasts := old["_forecasts"]:
        regressor = old["regressor_"]
        files: Plain = {}
        state, files = (None, files) if regressor is None else regressor._export_state()
        outlook = {name: to_json(vars(getattr(forecasts, name))) for name in ("ids", "times")}
        outlook["library"] = forecasts.library
        files["time_index.i8"] = forecasts.time_index.astype("<i8").tobytes()
        files["forecasts.f8"] = forecasts.values.astype("<f8").tobytes()
        fitted = _fitted(attributes, vars(old["_plan"]), outlook, state, regressor), files
    return {"format": 2, "attributes": attributes, "fitted": fitted}


def _fitted(
    params: Plain, plan: Plain, outlook: Plain, state: Plain | None, regressor: object
) -> Plain:
    season, strategy = int(plan["season"]), plan["strategy"]
    # Format 1 took any multiple of 24 for a day, and gave it a week.
    cycles = {"week": 7 * season} if season % 24 == 0 else {}
    width = season * max(22 if cycles else 10, -(-72 // season))
    schema = Schema(params["id_col"], params["time_col"], params["target_col"])
    decides = state and state["learned"].get("decides")
    return {
        "horizon": int(plan["horizon"]),
        "reader": Reader(schema, "missing").to_data(),
        "outlook": outlook | {"calendar": None, "arrays": ["time_index.i8", "forecasts.f8"]},
        "model": {
            "features": FeatureSet(season, width, cycles).to_data(),
            "weights": {strategy: 1.0},
            "regressors": {strategy: state and {"params": regressor, "state": state, "folder": ""}},
            "ranges": None,
            "format_1_zero_steps": list(plan.get("zero_steps", ())) if decides else [],
        },
    }
