"""Read one column of any frame as numbers, or as codes of its categories."""

import datetime
from collections.abc import Collection, Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from .._support.checks import as_numbers, is_real
from .._support.types import Array

Category = str | int | float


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
    """Return each row's code, or NaN for a new category. A respelled one is an error."""
    index, values = _factorize(column)
    if code_of and (unseen := [value for value in values if value not in code_of]):
        _refuse_respellings(unseen, code_of, name)
    return np.array([*(code_of.get(value, np.nan) for value in values), np.nan])[index]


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


def _refuse_respellings(unseen: list[Category], known: Collection[Category], name: str) -> None:
    def plain(value: Category) -> Category:
        try:
            return float(value) if isinstance(value, str) else value
        except ValueError:
            return str(value).strip().casefold()

    spelling_of = {plain(each): each for each in known}
    kinds = {isinstance(each, str) for each in known}
    for value in unseen:
        # A number where all were text is some other code for them, and so is the reverse.
        if plain(value) in spelling_of or isinstance(value, str) not in kinds:
            example = spelling_of.get(plain(value), next(iter(known)))
            raise ValueError(
                f"{name} held categories such as {example!r} at fit, but now {value!r}. Spell "
                "them as at fit, or make them missing."
            )
