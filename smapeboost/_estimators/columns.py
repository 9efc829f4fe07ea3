"""Remember the columns of X, and turn any later X into the same numeric matrix."""

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils import check_array

from .._support.checks import as_numbers, is_real
from .._support.types import Array, Table

CheckedTable: TypeAlias = Array | pd.DataFrame | nw.DataFrame[Any]
Category = str | int | float


def as_table(X: Table) -> CheckedTable:
    """Return a pandas frame as it is, another frame through narwhals, and else a 2-D array."""
    if not (isinstance(X, pd.DataFrame) or (type(X) is np.ndarray and X.ndim == 2 and X.size)):
        X = nw.from_native(X, pass_through=True)
        if isinstance(X, nw.LazyFrame):
            raise TypeError("X is a lazy frame; collect it first")
        if not isinstance(X, nw.DataFrame):
            return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    if 0 in X.shape:
        raise ValueError(f"X is empty: its shape is {X.shape}")
    return X


def as_pandas(column: nw.Series[Any], *, exact: bool = False) -> pd.Series:
    """Convert a column of any library. `exact` keeps large integers whole beside missing ones."""
    if column.implementation.is_pandas():
        return column.to_native()
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return (
            pd.Series(column.to_list(), dtype=object)
            if exact
            else pd.Series(column.cast(nw.Float64).to_numpy())
        )
    return pd.Series(column.to_numpy())


def numeric_values(column: pd.Series, name: str) -> Array:
    """Return a column as floats, with NaN for missing values."""
    if column.dtype.kind in "fiub":
        is_plain = isinstance(column.dtype, np.dtype)
        return column.values if is_plain else column.to_numpy(np.float64, na_value=np.nan)
    values = column.to_numpy(object)
    return as_numbers(np.where(pd.isna(values), np.nan, values), name)


def categories_of(column: pd.Series, name: str) -> list[Category] | None:
    """Return a column's distinct values if it holds categories or text, and None for numbers."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        if column.dtype.kind in "fiubM":
            return None
        values = _factorize(column)[1]
        is_text = [isinstance(value, str) for value in column.dropna().unique()]
        if not any(is_text):
            return None
        if not all(is_text):
            text, number = values[is_text.index(True)], values[is_text.index(False)]
            raise ValueError(f"{name} mixes text such as {text!r} with values such as {number!r}")
    return in_order(_factorize(column)[1])


def in_order(categories: Iterable[Category]) -> list[Category]:
    return sorted(set(categories), key=lambda key: (isinstance(key, str), key))


def category_codes(column: pd.Series, code_of: dict[Category, int], name: str) -> Array:
    """Return each row's code, or NaN. Refuse a column that is plainly spelled another way."""
    index, values = _factorize(column)
    if values and code_of and not any(value in code_of for value in values):
        _require_newcomer(column, values, list(code_of), name)
    return np.array([*(code_of.get(value, np.nan) for value in values), np.nan])[index]


@dataclass
class Columns:
    """The names of X's columns (None for an array) and each one's categories (None if numeric)."""

    names: list[str] | None
    categories: list[list[Category] | None]
    missing: float | None = None  # a number that stands for NaN

    @classmethod
    def of(cls, table: CheckedTable, missing: float | None = None) -> Self:
        if isinstance(table, np.ndarray):
            return cls(None, [None] * table.shape[1], missing)
        names = [str(name) for name in table.columns]
        categories = [
            categories_of(_column(table, position), f"Column {name!r} of X")
            for position, name in enumerate(names)
        ]
        return cls(names, categories, missing)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return the columns of several shards of one table."""
        categories = [
            in_order(value for each in column for value in each or []) if any(column) else None
            for column in zip(*(part.categories for part in parts), strict=True)
        ]
        return cls(parts[0].names, categories, parts[0].missing)

    @cached_property
    def codes(self) -> dict[int, dict[Category, int]]:
        """For each categorical position, the code of each category."""
        return {
            position: {category: code for code, category in enumerate(categories)}
            for position, categories in enumerate(self.categories)
            if categories is not None
        }

    def align(self, table: CheckedTable, owner: str) -> CheckedTable:
        """Match a frame to the fitted columns by name, and an array by position."""
        if self.names is None or isinstance(table, np.ndarray):
            if table.shape[1] != len(self.categories):
                raise ValueError(
                    f"X has {table.shape[1]} features, but {owner} is expecting "
                    f"{len(self.categories)} features as input."
                )
            return table
        labels = [str(label) for label in table.columns]
        if labels == self.names and len(set(labels)) == len(labels):
            return table
        if missing := [name for name in self.names if name not in labels]:
            raise ValueError(f"X lacks columns that were there at fit: {missing}")
        if repeated := [name for name in self.names if labels.count(name) > 1]:
            raise ValueError(f"X has several columns named {repeated[0]!r}")
        positions = [labels.index(name) for name in self.names]
        return table.iloc[:, positions] if isinstance(table, pd.DataFrame) else table[:, positions]

    def encode(self, table: CheckedTable, positions: Sequence[int] | None = None) -> Array:
        """Return an aligned table's columns as floats: categories as codes, NaN if unseen."""
        if isinstance(table, np.ndarray) and not self.codes:
            return self._numbers(table if positions is None else table[:, positions])
        if isinstance(table, np.ndarray):
            table = pd.DataFrame(table)
        is_whole = positions is None and not self.codes
        if is_whole and _holds_numbers(table):
            return self._numbers(table.to_numpy(), positions=range(table.shape[1]))
        positions = range(len(self.categories)) if positions is None else positions
        matrix = np.empty((len(table), len(positions)), order="F")
        for target, position in zip(matrix.T, positions, strict=True):
            column = _column(table, position, exact=position in self.codes)
            if position in self.codes:
                target[:] = category_codes(column, self.codes[position], self._name(position))
            else:
                target[:] = self._marked(numeric_values(column, self._name(position)))
        return self._finite(matrix, positions)

    def _numbers(self, matrix: Array, positions: Sequence[int] | None = None) -> Array:
        if matrix.dtype.char not in "fd" or not matrix.dtype.isnative:
            matrix = check_array(matrix, dtype=np.float64, ensure_all_finite=False, input_name="X")
        return self._finite(self._marked(matrix), positions)

    def _marked(self, values: Array) -> Array:
        if self.missing is None:
            return values
        # The booster compares in float32.
        return np.where(values.astype(np.float32) == np.float32(self.missing), np.nan, values)

    def _finite(self, matrix: Array, positions: Sequence[int] | None) -> Array:
        if np.isinf(matrix).any():
            index = int(np.isinf(matrix).any(axis=0).argmax())
            name = "X" if positions is None else self._name(positions[index])
            raise ValueError(f"{name} contains infinity; replace it with NaN")
        return matrix

    def _name(self, position: int) -> str:
        return f"Column {self.names[position] if self.names else position!r} of X"


def _holds_numbers(table: pd.DataFrame | nw.DataFrame[Any]) -> bool:
    """Say whether the frame turns into one numeric array at a stroke, which is the fast way."""
    if isinstance(table, pd.DataFrame):
        return (table if len(table) < 100 else table[:1]).to_numpy().dtype.kind in "fiu" and (
            len(table) < 100 or all(isinstance(dtype, np.dtype) for dtype in table.dtypes)
        )
    return all(dtype.is_float() or dtype.is_integer() for dtype in table.schema.values())


def _column(table: Any, position: int, *, exact: bool = False) -> pd.Series:
    if isinstance(table, pd.DataFrame):
        return table.iloc[:, position]
    return as_pandas(table[:, position], exact=exact)


def _factorize(column: pd.Series) -> tuple[Array, list[Category]]:
    """Return each row's index (-1 if missing) into the column's values, as numbers or text."""
    index, values = pd.factorize(
        column.values
        if isinstance(column.dtype, np.dtype) and column.dtype.kind != "M"
        else column.array
    )
    return index, [_as_category(value) for value in values.tolist()]


def _as_category(value: Any) -> Category:
    if isinstance(value, np.number):
        return value.item()
    if isinstance(value, datetime.datetime) and value.tzinfo is None:
        return pd.Timestamp(value).value
    return value if is_real(value) else str(value)


def _require_newcomer(
    column: pd.Series, values: list[Category], known: list[Category], name: str
) -> None:
    """One new category, such as a new shop's rows, is a missing value. Any more are a slip."""

    def plain(value: Category) -> Category:
        try:
            return float(value) if isinstance(value, str) else value
        except ValueError:
            return str(value).strip().casefold()

    declared = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else []
    if not set(known).isdisjoint(map(_as_category, declared)):
        return
    is_other_kind = all(isinstance(values[0], str) != isinstance(each, str) for each in known)
    if len(values) > 1 or is_other_kind or plain(values[0]) in set(map(plain, known)):
        raise ValueError(
            f"{name} held categories such as {known[0]!r} at fit, but now {values[0]!r}, and no "
            "row has a known one. Spell them as at fit, or make them missing."
        )
