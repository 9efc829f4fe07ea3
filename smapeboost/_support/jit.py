"""Compile kernels with Numba on first use, through a disk cache that cannot load wrong code.

Numba's cache has no lock, numbers a function's files with a counter, and notices changes only in
the function's own file. So each signature is compiled as a function of its own, whose name is a
hash of everything that decides its machine code. Whoever writes a file of that name writes the
same code.
"""

import contextlib
import hashlib
import os
import pickle
from collections.abc import Callable, Iterator
from functools import partial, update_wrapper
from types import CodeType, FunctionType, ModuleType
from typing import Annotated, Any, TypeVar

import numba
import numpy as np
from llvmlite import binding
from numba.extending import register_jitable

from .types import Array

# Marks the arrays that a kernel writes to. It is given all others as read-only.
Output = Annotated[Array, "output"]

# Type checkers would not take its values for floats, as kernels do.
f32: Any = np.float32

# Serial and nogil, because each of Numba's built-in thread pools dies either after a fork or
# under concurrent Python threads. NumPy's error model lets divisions vectorise. Full fastmath
# would assume that there is no NaN, and so drop the input checks.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,  # nothing calls a kernel from C, and the wrapper is slow to compile
}

_REORDERS_SUMS = {"fastmath": {"contract", "reassoc"}}  # which lets them vectorise

# Helpers that kernels call. Arithmetic in the order written guards against overflow.
formula = register_jitable(**_OPTIONS)


class Kernel:
    """A compiled function of arrays, numbers, named tuples from `in_float32`, and None."""

    def __init__(self, function: Any, **options: Any) -> None:
        update_wrapper(self, function)
        self._function, self._options = function, _OPTIONS | options
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        self._is_output = [function.__annotations__[name] is Output for name in names]
        self.compiled: dict[tuple[Any, ...], Any] = {}
        self._entries: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        values, kinds = list(arguments), [*map(type, arguments)]
        for place, value in enumerate(arguments):
            if isinstance(value, np.ndarray):
                kinds[place] = value.dtype, value.ndim  # type: ignore[call-overload]
                if not self._is_output[place]:
                    values[place] = np.ascontiguousarray(value)
        if (run := self._entries.get(key := tuple(kinds))) is None:
            dispatcher = self.compiled.setdefault(key, self._compile(values))
            # The key has settled the types, so Numba need not work them out again in each call.
            is_plain = isinstance(dispatcher, FunctionType)  # under NUMBA_DISABLE_JIT
            run = dispatcher if is_plain else dispatcher.get_overload(dispatcher.signatures[0])
            self._entries[key] = run
        return run(*values)

    def _compile(self, values: list[Any]) -> Callable[..., Any]:
        signature = tuple(
            numba.types.Array(numba.from_dtype(value.dtype), value.ndim, "C", not is_output)
            if isinstance(value, np.ndarray)
            else numba.typeof(value)
            for value, is_output in zip(values, self._is_output, strict=True)
        )
        own = self._function
        twin = FunctionType(own.__code__, own.__globals__, closure=own.__closure__)
        twin.__qualname__ = f"{own.__name__}_{_digest(own, signature, self._options)}"
        compile_ = partial(numba.njit, [signature], **self._options)
        with contextlib.suppress(Exception):
            return compile_(cache=True)(twin)
        # Numba never replaces a damaged file, but recompiling empties the index that names it.
        with contextlib.suppress(Exception):
            numba.njit(cache=True, **self._options)(twin).recompile()
            return compile_(cache=True)(twin)
        return compile_()(twin)  # the cache is full or read-only; a fault in the code raises again


kernel = Kernel


def summing_kernel(function: Any) -> Kernel:
    return Kernel(function, **_REORDERS_SUMS)


_Constants = TypeVar("_Constants", bound=tuple[float, ...])


def in_float32(constants: _Constants) -> _Constants:
    """Narrow a named tuple, since one float64 would widen all of a kernel's arithmetic."""
    return tuple.__new__(type(constants), np.array(constants, np.float32))


def _digest(function: FunctionType, signature: tuple[Any, ...], options: dict[str, Any]) -> str:
    flags = [
        (name, sorted(value) if isinstance(value, set) else value)
        for name, value in (*_OPTIONS.items(), *_REORDERS_SUMS.items(), *options.items())
    ]
    settings = sorted(
        (name, value)
        for name, value in os.environ.items()
        if name.startswith("NUMBA_") and "CACHE" not in name and "THREAD" not in name
    )
    processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    versions = numba.__version__, np.__version__
    types = [(str(each), getattr(each, "fields", ())) for each in signature]
    parts = types, flags, settings, processor, versions, *_parts(function)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def _parts(value: Any, scope: dict[str, Any] | None = None) -> Iterator[object]:
    """Yield a function's code, with every helper and constant that it names, in any file."""
    if isinstance(value, FunctionType):
        yield from _parts(value.__code__, value.__globals__)
        for cell in value.__closure__ or ():
            yield from _parts(cell.cell_contents)
    elif isinstance(value, CodeType) and scope is not None:
        yield value.co_code, value.co_names
        for used in (*value.co_consts, *(scope[name] for name in value.co_names if name in scope)):
            yield from _parts(used, scope)
            for attribute in _attributes(used, set(value.co_names)):
                yield from _parts(attribute)
    elif isinstance(value, np.ndarray):
        yield pickle.dumps(value)
    else:
        yield value.__name__ if isinstance(value, ModuleType) else repr(value)


def _attributes(module: Any, names: set[str]) -> Iterator[Any]:
    """Yield what may be read as module.NAME or package.module.NAME. NumPy has its version."""
    if isinstance(module, ModuleType) and module is not np:
        for name in sorted(names & vars(module).keys()):
            yield vars(module)[name]
            yield from _attributes(vars(module)[name], names - {name})
