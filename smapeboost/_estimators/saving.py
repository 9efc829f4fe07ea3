"""Saving and pickling. Both hold the same plain, versioned state, which names no private module."""

from __future__ import annotations

import copy
import datetime
import inspect
from dataclasses import asdict, is_dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from dateutil.relativedelta import weekday
from narwhals.stable.v2.dependencies import is_into_series
from sklearn import model_selection
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._boosters.base import as_seed
from .._boosters.libraries import LIBRARIES, library_of
from .._support import archive
from .._support.archive import ReadMember
from .._support.checks import positive_integer
from .._support.types import PathLike, Plain
from ..objective import SMAPEObjective

# The classes that a file may name, so their names are part of the format. `Saved` adds its own.
_CLASSES: dict[str, Any] = {"SMAPEObjective": SMAPEObjective}

_OFFSETS = {name: getattr(pd.offsets, name) for name in pd.offsets.__all__}
_SPLITTERS = {
    name: kind for name, kind in vars(model_selection).items() if hasattr(kind, "get_n_splits")
}
_PLAIN: Plain = {
    "splitter": lambda content: _SPLITTERS[content[0]](**content[1]),
    "tuple": tuple,
    "dict": dict,
    "time": pd.Timestamp,
    "duration": pd.Timedelta,
    "time_of_day": datetime.time.fromisoformat,
    "weekday": lambda content: weekday(*content),
    "offset": lambda content: _OFFSETS[content[0]](**content[1]),
}


class State(NamedTuple):
    """What a fit has learned: plain data, and named blocks of bytes."""

    data: Plain
    files: dict[str, bytes]


class Saved(BaseEstimator):
    """An estimator whose fitted attributes, listed in `_fitted`, can be turned into a `State`."""

    _fitted: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _CLASSES.setdefault(cls.__name__, cls)

    def save(self, path: PathLike) -> None:
        """Write the model atomically to one file that holds no pickle."""
        check_is_fitted(self)
        data, files = self._export_state()
        archive.write(path, type(self).__name__, {"params": self, "fitted": data}, files, to_json)

    @classmethod
    def load(cls, path: PathLike, *, max_bytes: int = archive.MAX_BYTES) -> Self:
        """Read a file that `save` wrote, in this release or an earlier one.

        A damaged file is a ValueError, and so is one whose model unpacks to more than
        `max_bytes`, by default 2 GiB.
        """

        def build(version: int, state: Plain, read: ReadMember) -> Any:
            state = cls._upgrade_file(state) if version == 1 else state
            return from_json(state["params"])._import_version(version, state["fitted"], read)

        return archive.read(path, cls.__name__, build, positive_integer(max_bytes, "max_bytes"))

    def _blank(self) -> Self:
        """Return a copy without the state that `_export_state` gives."""
        blank = object.__new__(type(self))
        blank.__dict__.update({k: v for k, v in vars(self).items() if k not in self._fitted})
        return blank

    def _export_state(self) -> State:
        raise NotImplementedError

    def _import_state(self, data: Plain, read: ReadMember) -> Self:
        raise NotImplementedError

    @staticmethod
    def _upgrade_file(state: Plain) -> Plain:
        raise NotImplementedError

    @staticmethod
    def _upgrade_pickle(attributes: Plain) -> Plain:
        raise NotImplementedError

    @staticmethod
    def _upgrade_fitted(state: Plain, read: ReadMember) -> tuple[Plain, ReadMember]:
        raise NotImplementedError

    def _import_version(self, version: int, data: Plain, read: ReadMember) -> Self:
        return self._import_state(
            *self._upgrade_fitted(data, read) if version < 3 else (data, read)
        )

    def __getstate__(self) -> Plain:
        fitted = tuple(self._export_state()) if self.__sklearn_is_fitted__() else None
        attributes, booster = dict(vars(self._blank())), None
        # A booster's own pickle holds its private attributes, which change between releases.
        if library := library_of(attributes.get("estimator")):
            booster = library.describe(attributes.pop("estimator"))
        return {
            "format": archive.FORMAT_VERSION,
            "attributes": attributes,
            "booster": booster,
            "fitted": fitted,
        }

    def __setstate__(self, state: Plain) -> None:
        state = state if "format" in state else self._upgrade_pickle(state)
        try:
            archive.require_version(state["format"])
            self.__dict__.update(state["attributes"])
            _add_newer_settings(state["attributes"].get("estimator"))
            if booster := state.get("booster"):
                self.__dict__["estimator"] = LIBRARIES[booster["library"]].rebuild(booster)
            if state["fitted"]:
                data, files = state["fitted"]
                self._import_version(state["format"], data, files.__getitem__)
        except archive.Refusal as refusal:
            raise ValueError(f"The pickled model {refusal}") from None

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted[0] in vars(self)

    def _forget(self) -> None:
        """Drop the fitted model, so that a fit that fails leaves no half of an older one."""
        for name in self._fitted:
            self.__dict__.pop(name, None)


def _add_newer_settings(estimator: Any) -> None:
    """Formats 1 and 2 pickled the booster's wrapper, which lacks the settings added since."""
    if library_of(estimator):
        vars(estimator).update(vars(type(estimator)()) | vars(estimator))


def to_json(value: Any) -> Any:
    """Describe a parameter in JSON, tagging each container so that its type survives."""
    if isinstance(value, np.datetime64 | datetime.date):
        return {"time": pd.Timestamp(value).isoformat()}
    if isinstance(value, np.timedelta64 | datetime.timedelta):
        return {"duration": pd.Timedelta(value).value}
    if isinstance(value, np.ndarray | pd.Index | set | frozenset) or is_into_series(value):
        value = list(value)
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, tuple | range):
        return {"tuple": to_json(list(value))}
    if isinstance(value, dict):
        return {"dict": [[to_json(key), to_json(item)] for key, item in value.items()]}
    if isinstance(value, pd.offsets.BaseOffset):  # its `freqstr` leaves out week masks and the like
        options = value.kwds | {"n": value.n, "normalize": value.normalize}
        if (calendar := options.pop("calendar", None)) is not None:
            options |= {
                "weekmask": "".join(map(str, 1 * calendar.weekmask)),
                "holidays": calendar.holidays,
            }
        return {"offset": [type(value).__name__, to_json(options)]}
    if isinstance(value, datetime.time):
        return {"time_of_day": value.isoformat()}
    if isinstance(value, weekday):
        return {"weekday": [value.weekday, value.n]}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return as_seed(copy.deepcopy(value))
    if library := library_of(value):
        local = value if library.owns(value) else library.local_twin(value)
        return {library.regressor: to_json(local.get_params(deep=False))}
    if _SPLITTERS.get(name := type(value).__name__) is type(value):
        return {"splitter": [name, to_json(_splitter_settings(value))]}
    if _CLASSES.get(name) is type(value):
        is_plain = is_dataclass(value)
        return {name: to_json(asdict(value) if is_plain else value.get_params(deep=False))}
    raise ValueError(f"save writes no pickle, so it cannot hold {value!r}; use pickle instead")


def _splitter_settings(splitter: Any) -> Plain:
    """Splitters have no `get_params`, and the repeated ones keep some settings in `cvargs`."""
    held = vars(splitter) | getattr(splitter, "cvargs", {})
    return {name: held[name] for name in inspect.signature(type(splitter)).parameters}


def from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [from_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    content = from_json(content)
    for library in LIBRARIES.values():
        if tag == library.regressor:
            return library.rebuild({"is_on_dask": False, "settings": content})
    return _PLAIN[tag](content) if tag in _PLAIN else _CLASSES[tag](**content)
