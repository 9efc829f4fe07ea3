"""Remember the columns of X, and turn any later X into the same numeric matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from .._support.types import Array, Table
from .categories import Category, as_pandas, categories_of, category_codes, in_order, numeric_values

# An array, a CSR matrix, or a frame of pandas or narwhals.
CheckedTable: TypeAlias = Any


def as_table(X: Table) -> CheckedTable:
    """Return a pandas frame as it is, another frame through narwhals, and else a matrix."""
    if sparse.issparse(X):
        options = {"dtype": (np.float64, np.float32), "ensure_all_finite": False}
        return sparse.csr_matrix(check_array(X.tocsr(), "csr", input_name="X", **options))
    if not (isinstance(X, pd.DataFrame) or (type(X) is np.ndarray and X.ndim == 2 and X.size)):
        X = nw.from_native(X, pass_through=True)
        if isinstance(X, nw.LazyFrame):
            raise TypeError("X is a lazy frame; collect it first")
        if not isinstance(X, nw.DataFrame):
            return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    if 0 in X.shape:
        raise ValueError(f"X is empty: its shape is {X.shape}")
    return X


@dataclass
class Columns:
    """The names of X's columns (None for an array) and each one's categories (None if numeric)."""

    names: list[str] | None
    categories: list[list[Category] | None]
    missing: float | None = None  # a number that stands for NaN
    is_sparse: bool = False  # whether X was at fit
    zero_is_missing: bool = False  # as it is to a booster that reads absent entries that way

    @classmethod
    def of(cls, table: CheckedTable) -> Self:
        if sparse.issparse(table) or isinstance(table, np.ndarray):
            return cls(None, [None] * table.shape[1], is_sparse=sparse.issparse(table))
        names = [str(name) for name in table.columns]
        categories = [
            categories_of(_column(table, position), f"Column {name!r} of X")
            for position, name in enumerate(names)
        ]
        return cls(names, categories)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return the columns of several shards of one table."""
        categories = [
            in_order(value for each in column for value in each or []) if any(column) else None
            for column in zip(*(part.categories for part in parts), strict=True)
        ]
        return replace(parts[0], categories=categories)

    def read_as(self, missing: float | None, *, absent_is_missing: bool) -> Self:
        """Return the same columns, with one booster's idea of what is missing."""
        return replace(self, missing=missing, zero_is_missing=self.is_sparse and absent_is_missing)

    def feature_names(self) -> Array:
        if self.names is None:
            raise AttributeError("X had no column names at fit")
        return np.array(self.names, dtype=object)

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
        if self.names is None or not isinstance(table, pd.DataFrame | nw.DataFrame):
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
        if sparse.issparse(table):
            if self.is_sparse and positions is None:
                return self._sparse(table)
            if positions is not None:
                return self._numbers(table[:, positions].toarray())
            table = table.toarray()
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

    def for_booster(self, matrix: Array) -> Array:
        """Make a dense matrix mean to the booster what a sparse one did at fit."""
        is_marked = self.zero_is_missing and not sparse.issparse(matrix)
        return np.where(matrix == 0, np.nan, matrix) if is_marked else matrix

    def _sparse(self, table: sparse.csr_matrix) -> sparse.csr_matrix:
        matrix = table.copy()
        matrix.sum_duplicates()
        matrix.data = self._numbers(matrix.data[:, None])[:, 0]
        matrix.eliminate_zeros()
        return matrix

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
