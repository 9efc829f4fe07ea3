"""Read one column of any frame as numbers, or as codes of its categories."""

import datetime
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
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
    """Return each row's code, or NaN for a new category."""
    index, values = _factorize(column)
    codes = np.array([*(code_of.get(value, np.nan) for value in values), np.nan])
    if code_of and len(unseen := np.flatnonzero(np.isnan(codes[:-1]))):
        meant = _respelled([values[place] for place in unseen], code_of, name)
        codes[unseen] = [np.nan if value is None else code_of[value] for value in meant]
    return codes[index]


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


def _respelled(
    unseen: list[Category], known: Collection[Category], name: str
) -> Iterator[Category | None]:
    """Yield the known category that each value is but for case and spaces, or None if it is new."""
    spellings = defaultdict(list)
    for each in known:
        spellings[_plain(each)].append(each)
    numbers = {_number(each): each for each in known}
    kinds = {isinstance(each, str) for each in known}
    for value in unseen:
        matches = spellings.get(_plain(value), [])
        if len(matches) > 1:
            raise ValueError(
                f"{name} holds {value!r}, which could be {matches[0]!r} or {matches[1]!r}: at fit, "
                "those were two categories. Give each category one spelling, and fit again."
            )
        # "1.0" may or may not be the code "1". A number where all were text is some other code.
        is_recoded = _number(value) is not None and _number(value) in numbers
        if not matches and (is_recoded or isinstance(value, str) not in kinds):
            example = numbers[_number(value)] if is_recoded else next(iter(known))
            raise ValueError(
                f"{name} held categories such as {example!r} at fit, but now {value!r}. Spell "
                "them as at fit, or make them missing."
            )
        yield matches[0] if matches else None


def _plain(value: Category) -> Category:
    return " ".join(value.split()).casefold() if isinstance(value, str) else value


def _number(value: Category) -> float | None:
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return None
