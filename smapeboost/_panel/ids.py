"""The names of a panel's series: one or several key columns, with a value for each series."""

from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from .._support.types import Array
from .keys import Keys


@dataclass
class Ids:
    columns: dict[str, Keys]  # empty for one series with no id column

    def labels(self) -> pd.Index:
        """Return a label for each series, which is a tuple where there are several columns."""
        columns = [keys.labels() for keys in self.columns.values()] or [pd.Index([0])]
        return columns[0] if len(columns) == 1 else pd.MultiIndex.from_arrays(columns)

    def describe(self, series: int) -> list[str]:
        return [f"{name}={keys.labels()[series]}" for name, keys in self.columns.items()]

    def at(self, series: Array) -> dict[str, tuple[Keys, Array]]:
        """Return the columns of a frame that has a row for each of `series`."""
        return {name: (keys, series) for name, keys in self.columns.items()}

    def take(self, series: Array) -> Self:
        return type(self)({name: keys.take(series) for name, keys in self.columns.items()})

    def find(self, other: Self) -> Array:
        """Return the place of each of the other's series among these, or -1."""
        if not (self.columns and other.columns):
            counts = len(self.labels()), len(other.labels())
            return np.zeros(1, np.intp) if counts == (1, 1) else np.full(counts[1], -1)
        return self.labels().get_indexer(other.labels())

    def refuse_respellings(self, other: Self, title: str) -> None:
        """An id that is a known one but for case, spaces or type would become a new series."""
        for name in self.columns.keys() & other.columns.keys():
            known, given = (ids.columns[name].labels().unique() for ids in (self, other))
            if len(added := given[~given.isin(known)]):
                spellings = {_bare(label): label for label in known}
                for label in added:
                    if _bare(label) in spellings:
                        _refuse_spelling(name, title, label, spellings[_bare(label)])

    def joined(self, other: Self, library: str, title: str) -> tuple[Self, Array, Array]:
        """Return the sorted series of both, and the places there of these and of the other's."""
        own, found = self.labels(), self.find(other)
        if (found >= 0).all():
            return self, np.arange(len(own)), found
        if not (self.columns and other.columns):
            name = next(iter(self.columns or other.columns))
            place = f"the {title}'s columns" if self.columns else "the fitted frame"
            raise ValueError(f"id_col={name!r} is missing from {place}")
        self.refuse_respellings(other, title)
        new, columns = other.take(np.flatnonzero(found < 0)), {}
        for name, keys in self.columns.items():
            known, added = keys.labels(), new.columns[name].labels()
            if odd := [
                each for each in added if isinstance(each, str) != isinstance(known[0], str)
            ]:
                _refuse_spelling(name, title, odd[0], known[0])
            columns[name] = keys.with_labels(known.append(added), library)
        joined = type(self)(columns)
        order = joined.labels().argsort()
        places, found = np.argsort(order), found.copy()
        found[found < 0] = len(own) + np.arange(np.sum(found < 0))
        return joined.take(order), places[: len(own)], places[found]


def plain_spelling(label: Any) -> str:
    return " ".join(str(label).split())


def _bare(label: Any) -> str:
    return plain_spelling(label).replace(" ", "").casefold()


def _refuse_spelling(name: str, title: str, label: Any, known: Any) -> NoReturn:
    raise ValueError(
        f"Column {name!r} of {title} has the id {label!r}, but the fit spelled ids as {known!r}. "
        "Spell it as at fit, or give a new series an id that differs by more than case or spaces."
    )
