"""Numba's compiler options, in one place. Nothing compiles until it is first called."""

from collections.abc import Callable
from typing import Any

import numba

Compiled = Callable[..., Any]


def _compile(function: Compiled, fastmath: set[str]) -> Compiled:
    # Serial and nogil, because each of Numba's built-in thread pools dies either after a
    # fork or under concurrent Python threads. NumPy's error model lets divisions vectorise.
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # no writable cache directory
        return numba.njit(function, **options)


def formula(function: Compiled) -> Compiled:
    """Compile one row's arithmetic, in the order written: the order guards against overflow."""
    return _compile(function, {"contract"})


def loop(function: Compiled) -> Compiled:
    """Compile a loop whose sums may be reordered, which lets it vectorise.

    Full fastmath would also assume that there is no NaN, and so drop the input checks.
    """
    return _compile(function, {"contract", "reassoc"})
