"""Import an optional dependency, or say what to install."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"This needs {package}: run `pip install {package}`, or install smapeboost[{extra}]"
        ) from error
