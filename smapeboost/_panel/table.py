"""The columns of a user's long frame, checked, with errors that show the row at fault."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from .._estimators.categories import (
    Category,
    as_pandas,
    categories_of,
    category_codes,
    numeric_values,
)
from .._support.types import Array, Frame
from .ids import Ids, plain_spelling
from .keys import Keys, distinct

DEFAULT_ID = "unique_id"
JOIN_TIMES = (
    'join the two with pd.to_datetime(frame["date"]) + pd.to_timedelta(frame["hour"], "h"), or '
    'for text such as 08:00, with pd.to_datetime(frame["date"].astype(str) + " " + frame["hour"])'
)


@dataclass
class Schema:
    """Which columns of a frame are read."""

    id_col: str | Sequence[str] | None
    time_col: str
    target_col: str
    future_cols: Sequence[str] = ()
    static_cols: Sequence[str] = ()

    def __post_init__(self) -> None:
        if isinstance(self.time_col, list):
            raise TypeError(f"time_col must be one column. For a date and an hour, {JOIN_TIMES}")
        for name in ("future_cols", "static_cols"):
            given = getattr(self, name)
            setattr(
                self,
                name,
                [] if given is None else [given] if isinstance(given, str) else list(given),
            )
        if not (self.id_col is None or isinstance(self.id_col, str)):
            self.id_col = list(self.id_col)
        names = [name for _, name in self.arguments()]
        if len(set(names)) < len(names):
            raise ValueError(
                f"id_col, time_col, target_col, future_cols and static_cols must differ: {names}"
            )

    @property
    def id_cols(self) -> list[str]:
        return [self.id_col] if isinstance(self.id_col, str) else list(self.id_col or ())

    def arguments(self) -> list[tuple[str, str]]:
        single = [("id_col", name) for name in self.id_cols]
        single += [("time_col", self.time_col), ("target_col", self.target_col)]
        many = [(a, name) for a in ("future_cols", "static_cols") for name in getattr(self, a)]
        return single + many


class LongTable:
    """The wanted columns of a frame, less its empty rows."""

    def __init__(
        self,
        frame: Frame,
        wanted: Sequence[tuple[str, str]],
        title: str = "frame",
        optional: Sequence[str] = (),
    ) -> None:
        table = nw.from_native(frame, pass_through=True)
        if not isinstance(table, nw.DataFrame | nw.LazyFrame):
            raise TypeError(f"{title} must be a pandas or polars frame, not {type(frame).__name__}")
        schema, self._whole = table.collect_schema(), table
        self.all_columns = schema.names()
        # One series needs no id column.
        if [name for argument, name in wanted if argument == "id_col"] == [DEFAULT_ID]:
            optional = [*optional, DEFAULT_ID]
        wanted = [(a, name) for a, name in wanted if name in schema or name not in optional]
        for argument, name in wanted:
            if name not in schema:
                is_wide = sum(dtype.is_numeric() for dtype in schema.dtypes()) > 1
                is_wide &= argument in ("time_col", "target_col") and (
                    "id_col" not in dict(wanted) or len(schema) > 5
                )
                advice = " If it has a column for each series or time, melt it first." * is_wide
                raise ValueError(
                    f"{argument}={name!r} is missing from the {title}'s columns: "
                    f"{self.all_columns[:20]}.{advice}"
                )
        table = table.select(nw.col([name for _, name in wanted]))
        table = table.collect() if isinstance(table, nw.LazyFrame) else table
        is_empty = np.ones(len(table), dtype=bool)
        for column in sorted(
            table.iter_columns(), key=lambda column: not column.dtype.is_numeric()
        ):
            if len(rows := np.flatnonzero(is_empty)):
                is_empty[rows] = _is_blank(column[rows] if len(rows) < len(table) else column)
        self._row_numbers = np.flatnonzero(~is_empty)
        if len(self._row_numbers) == 0:
            raise ValueError(f"{title} is empty")
        self.table = table[self._row_numbers] if is_empty.any() else table
        self.library = table.implementation.name.lower()

    def refuse(self, row: int, cause: str) -> NoReturn:
        shown = ", ".join(f"{name}={self.table[name][int(row)]!s}" for name in self.table.columns)
        raise ValueError(f"{cause}. See row {self._row_numbers[row]}: {shown}")

    def are_copies(self, rows: Array, others: Array) -> Array:
        """Compare pairs of rows in all columns, since an order's number may differ."""
        whole: Any = self._whole.collect() if isinstance(self._whole, nw.LazyFrame) else self._whole
        is_same = np.ones(len(rows), bool)
        for column in whole[self._row_numbers[np.r_[rows, others]]].iter_columns():
            is_same &= np.equal(
                *np.split(pd.factorize(as_pandas(column, exact=True).map(str))[0], 2)
            )
        return is_same

    def keys(self, name: str) -> tuple[Array, pd.Index]:
        """Return each row's index into a column's distinct values, none of them missing."""
        index, values = distinct(self.table[name])
        if (index < 0).any():
            self.refuse(int(np.argmax(index < 0)), f"Column {name!r} has a missing value")
        return index, values

    def series(self, names: Sequence[str]) -> tuple[Array, Ids]:
        """Return each row's series, and their ids in order."""
        ranked = {name: self._ranked_ids(name) for name in names if name in self.table.columns}
        series = np.zeros(len(self.table), dtype=np.intp)
        for place, (rank, ids) in enumerate(ranked.values()):
            series = pd.factorize(series * len(ids) + rank, sort=True)[0] if place else rank
        rows = np.zeros(series.max() + 1, dtype=np.intp)
        rows[series] = np.arange(len(series))
        return series, Ids(
            {n: Keys.like(self.table[n], ids[rank[rows]]) for n, (rank, ids) in ranked.items()}
        )

    def _ranked_ids(self, name: str) -> tuple[Array, pd.Index]:
        index, ids = self.keys(name)
        if ids.dtype.kind not in "iufbM":
            plain = pd.Index(list(map(plain_spelling, ids)))
            if plain.has_duplicates:
                twins = np.flatnonzero(plain == plain[plain.duplicated().argmax()])[:2]
                odd = max(twins, key=lambda twin: len(str(ids[twin])))
                cause = f"Ids {ids[twins[0]]!r} and {ids[twins[1]]!r} differ only by spaces or type"
                self.refuse(int(np.argmax(index == odd)), cause)
        # Sorted ids make the fit independent of the rows' order.
        rank, ids = pd.factorize(ids, sort=True)
        return rank[index], ids

    def numbers(self, name: str) -> Array:
        column = as_pandas(self.table[name])
        try:
            values = numeric_values(column, f"Column {name!r}").astype(np.float64)
        except ValueError:
            is_odd = column.notna() & pd.to_numeric(column, errors="coerce").isna()
            row = np.argmax(is_odd if is_odd.any() else column.notna())
            cause = f"Column {name!r} must hold real numbers, not text or dates"
            if "," in str(column.iloc[row]):
                cause += '. For 1.370,5 read the file with decimal="," and thousands=".", and for '
                cause += '1,370.5 with thousands=","'
            self.refuse(int(row), cause)
        if np.isinf(values).any():
            self.refuse(int(np.argmax(np.isinf(values))), f"Column {name!r} contains infinity")
        return values

    def categories(self, name: str) -> list[Category] | None:
        """Return the categories of an extra column, or None if it is numeric."""
        column = as_pandas(self.table[name])
        if column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype):
            values = pd.Series(column.dropna().unique(), dtype=object)
            is_number = pd.to_numeric(values, errors="coerce").notna()
            has_comma = values.astype(str).str.fullmatch(r"-?[\d.]+,\d+")
            # Mostly numbers, such as prices with a stray "n/a", are no categories.
            is_mixed = not all(isinstance(value, str) for value in values)
            is_decimal = has_comma.any() and (has_comma | is_number).all()
            if is_mixed or is_decimal or (0.8 < is_number.mean() < 1 and len(values) > 20):
                self.numbers(name)
        return categories_of(column, f"Column {name!r}")

    def encoded(self, names: Sequence[str], categories: dict[str, Any]) -> Array:
        """Return a column of numbers or category codes for each name."""
        matrix = np.empty((len(self.table), len(names)))
        for target, name in zip(matrix.T, names, strict=True):
            if name not in self.table.columns:
                target[:] = np.nan
            elif categories[name] is None:
                target[:] = self.numbers(name)
            else:
                code_of = {category: code for code, category in enumerate(categories[name])}
                column = as_pandas(self.table[name], exact=True)
                target[:] = category_codes(column, code_of, f"Column {name!r}")
        return matrix


def _is_blank(column: Any) -> Array:
    values = as_pandas(column)
    if values.dtype.kind != "O":
        return values.isna().to_numpy()
    return np.array([pd.isna(v) or (isinstance(v, str) and not v.strip()) for v in values], bool)
