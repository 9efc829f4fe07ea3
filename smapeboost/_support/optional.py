"""Import an optional dependency, or say what to install."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def is_installed(package: str) -> bool:
    spec = find_spec(package)
    # A user's own folder of that name imports too, as a namespace package with no origin.
    return spec is not None and spec.origin is not None


def require(module: str, extra: str) -> ModuleType:
    package = module.partition(".")[0]
    if not is_installed(package):
        raise ImportError(
            f"This needs {package}: run `pip install {package}`, or install smapeboost[{extra}]"
        )
    return import_module(module)
