"""Turn a regressor that release 0.1.0 saved or pickled into format 2."""

import math
import sys
from types import ModuleType

from .._boosters.libraries import LIBRARIES
from .._support.types import Plain


class Record:
    """Takes the attributes of a private class that a format 1 pickle names."""


for _module, _names in {
    "_anchor": ["Anchor"],
    "_backends": ["LightGBM", "XGBoost"],
    "_columns": ["Columns"],
    "_frames": ["Keys"],
    "_strategy": ["Plan"],
}.items():
    _stand_in = sys.modules[f"smapeboost.{_module}"] = ModuleType(f"smapeboost.{_module}")
    vars(_stand_in).update({name: type(name, (Record,), {}) for name in _names})

_LEARNED = ("signs_", "_starts", "_unit", "_decides", "_on_logs")


def upgrade_file(state: Plain) -> Plain:
    return {"params": state["regressor"], "fitted": _upgrade_state(state)}


def upgrade_pickle(attributes: Plain) -> Plain:
    attributes = {"epsilon": 0.0} | attributes
    private = ("_is_fitted", "_backend", "_columns", "_anchor", "_sklearn_version")
    names = (*private, *_LEARNED, "boosters_", "rounds_", "evals_result_")
    old = {name: attributes.pop(name) for name in names if name in attributes}
    fitted = None
    if old.get("_is_fitted"):
        backend = old["_backend"]
        library = backend and LIBRARIES[type(backend).__name__.lower()]
        state = {
            "library": library and library.name,
            "library_version": library and library.module.__version__,
            "backend": vars(backend) if backend else {},
            "columns": vars(old["_columns"]),
            "anchor": vars(old["_anchor"]),
            "rounds": old["rounds_"],
            "curves": old["evals_result_"],
            "learned": {name.strip("_"): old[name] for name in _LEARNED if name in old},
        }
        files = {f"{n}.{library.suffix}": library.dump(b) for n, b in old["boosters_"].items()}
        fitted = _upgrade_state(state), files
    return {"format": 2, "attributes": attributes, "fitted": fitted}


def _upgrade_state(state: Plain) -> Plain:
    missing = state["backend"].get("missing")
    missing = None if missing is None or math.isnan(missing) else missing
    # Those trees took the category whose code equals `missing` for a missing value.
    categories = [
        each and [None if code == missing else value for code, value in enumerate(each)]
        for each in state["columns"]["categories"]
    ]
    return {name: state[name] for name in ("library", "library_version", "rounds", "curves")} | {
        "columns": state["columns"] | {"categories": categories, "missing": missing},
        "anchor": state["anchor"],
        "learned": {"anchor_unit": 0.0, "epsilon": 0.0} | state["learned"],
    }
