"""Remember the columns of X, and turn any later X into the same numeric matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils import check_array

from .._support.checks import Array, as_numbers, is_real


def as_table(X: Any) -> Any:
    """Return a narwhals frame for a data frame, and a 2-D array for anything else."""
    table = nw.from_native(X, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        raise TypeError("X is a lazy frame; collect it first")
    if not isinstance(table, nw.DataFrame):
        return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    if 0 in table.shape:
        raise ValueError(f"X is empty: its shape is {table.shape}")
    return table


def numeric_values(column: Any, name: str) -> Array:
    """Return a narwhals series as floats, with NaN for missing values."""
    if column.null_count() == len(column):
        return np.full(len(column), np.nan)
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return column.cast(nw.Float64).to_numpy()
    values = column.to_numpy()
    if values.dtype == object:
        values = np.where(pd.isna(values), np.nan, values)
    return as_numbers(values, name).astype(np.float64)


@dataclass
class Columns:
    """The names of X's columns (None for an array) and each one's categories (None if numeric)."""

    names: list[str] | None
    categories: list[list[Any] | None]

    @classmethod
    def of(cls, table: Any) -> "Columns":
        if isinstance(table, np.ndarray):
            return cls(None, [None] * table.shape[1])
        categories = [
            sorted(set(_factorize(column)[1]), key=lambda key: (isinstance(key, str), key))
            if column.dtype in (nw.Categorical, nw.Enum, nw.String)
            else None
            for column in table.iter_columns()
        ]
        return cls([str(name) for name in table.columns], categories)

    @property
    def categorical(self) -> list[int]:
        return [i for i, categories in enumerate(self.categories) if categories is not None]

    def align(self, table: Any, owner: str) -> Any:
        """Match a frame to the fitted columns by name, and an array by position."""
        if self.names is not None and not isinstance(table, np.ndarray):
            labels = {str(label): position for position, label in enumerate(table.columns)}
            if missing := [name for name in self.names if name not in labels]:
                raise ValueError(f"X lacks columns that were there at fit: {missing}")
            return (
                table if list(labels) == self.names else table[:, [labels[n] for n in self.names]]
            )
        if table.shape[1] != len(self.categories):
            raise ValueError(
                f"X has {table.shape[1]} features, but {owner} is expecting "
                f"{len(self.categories)} features as input."
            )
        return table

    def encode(self, table: Any, positions: Sequence[int] | None = None) -> Array:
        """Return an aligned table's columns as floats: categories as codes, NaN if unseen."""
        if isinstance(table, np.ndarray) and not self.categorical:
            table = table if positions is None else table[:, positions]
            floats = [np.float64, np.float32]
            return check_array(table, dtype=floats, ensure_all_finite="allow-nan", input_name="X")
        if isinstance(table, np.ndarray):
            table = nw.from_native(pd.DataFrame(table))
        positions = range(len(self.categories)) if positions is None else positions
        matrix = np.empty((len(table), len(positions)), order="F")
        for target, position in zip(matrix.T, positions, strict=True):
            name = f"Column {self.names[position] if self.names else position!r} of X"
            column, categories = table[:, position], self.categories[position]
            if categories is None:
                target[:] = numeric_values(column, name)
            else:
                target[:] = _codes(column, categories, name)
            if np.isinf(target).any():
                raise ValueError(f"{name} contains infinity; replace it with NaN")
        return matrix


def _factorize(column: Any) -> tuple[Array, list[Any]]:
    """Return each row's index (-1 if missing) into the column's values, as numbers or text."""
    index, values = pd.factorize(column.to_numpy())
    return index, [value if is_real(value) else str(value) for value in values.tolist()]


def _codes(column: Any, categories: list[Any], name: str) -> Array:
    index, values = _factorize(column)
    kinds = [{isinstance(value, str) for value in each} for each in (values, categories)]
    if values and categories and kinds[0].isdisjoint(kinds[1]):
        raise ValueError(
            f"{name} held categories such as {categories[0]!r} at fit, but now {values[0]!r}"
        )
    code_of = {category: code for code, category in enumerate(categories)}
    return np.array([*(code_of.get(value, np.nan) for value in values), np.nan])[index]
