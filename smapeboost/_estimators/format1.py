"""Let the pickles of release 0.1.0 find the private classes that they name."""

import sys
from importlib import import_module
from types import ModuleType

_MOVED = {
    "_anchor": "_estimators.anchor",
    "_backends": "_estimators.backends",
    "_columns": "_estimators.columns",
    "_frames": "_panel.keys",
    "_strategy": "_forecasting.strategies",
}
for _old, _new in _MOVED.items():
    _module = sys.modules[f"smapeboost.{_old}"] = ModuleType(f"smapeboost.{_old}")
    vars(_module)["__getattr__"] = lambda name, new=_new: getattr(
        import_module(f"smapeboost.{new}"), name
    )
