"""Move key columns out of a user's frame, and back into a frame of the same kind and types."""

import contextlib
import datetime
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from .._support.types import Array, Frame


def distinct(column: nw.Series[Any]) -> tuple[Array, pd.Index]:
    """Return each row's index (-1 where missing) into a narwhals series' distinct values."""
    is_pandas = column.implementation.is_pandas()
    index, values = pd.factorize(column.to_native() if is_pandas else column.to_numpy())
    values = pd.Index(values)
    if isinstance(values.dtype, pd.ArrowDtype | pd.CategoricalDtype) or values.dtype == object:
        values = pd.Index(values.tolist(), tupleize_cols=False)
    if not is_pandas and (zone := getattr(column.dtype, "time_zone", None)):
        values = values.tz_localize("UTC").tz_convert(zone)
    return index, values


@dataclass
class Keys:
    """A column of ids or times in plain values: enough to rebuild it, and fit for JSON."""

    values: list[Any]
    dtype: str  # a pandas dtype, or the name of a narwhals one
    options: dict[str, Any]

    @classmethod
    def like(cls, column: nw.Series[Any], values: pd.Index) -> "Keys":
        """Describe `values`, to come back with the type of the narwhals series `column`."""
        dtype = type(column.dtype).__name__
        options: dict[str, Any] = {}
        if isinstance(column.dtype, nw.Enum):
            options = {"categories": list(dict.fromkeys([*column.dtype.categories, *values]))}
        if column.implementation.is_pandas():
            native = column.to_native().dtype
            dtype, options = str(native), {}
            if isinstance(native, pd.ArrowDtype) and dtype == "string[pyarrow]":
                dtype = "utf8[pyarrow]"  # the first name would be read as pandas' own string type
            if dtype == "category":
                categories = native.categories.append(values.difference(native.categories))
                options = {"categories": categories.tolist(), "ordered": bool(native.ordered)}
        if values.dtype.kind in "iu":
            dtype = _wide_enough(dtype, values)
        if isinstance(values, pd.DatetimeIndex):
            dtype = "object" if dtype == "category" else dtype
            options = {"unit": values.unit, "zone": values.tz and zone_name(values)}
            return cls(values.asi8.tolist(), dtype, options)
        if isinstance(values, pd.PeriodIndex):
            return cls(values.asi8.tolist(), str(values.dtype), {"period": True})
        if values.inferred_type == "date":
            dtype = "object" if dtype == "category" else dtype
            return cls([day.toordinal() for day in values], dtype, {"date": True})
        return cls(values.tolist(), dtype, options)

    def take(self, rows: Array) -> "Keys":
        return replace(self, values=[self.values[row] for row in rows])

    def column(self, library: str) -> nw.Series[Any]:
        return nw.from_native(
            self.series("", library, np.arange(len(self.values))), series_only=True
        )

    def with_labels(self, labels: pd.Index, library: str) -> "Keys":
        """Return other values of the same type."""
        return Keys.like(self.column(library), labels)

    def labels(self) -> pd.Index:
        """Return the values as pandas has them, to match or to draw."""
        if self.options.keys() & {"unit", "date", "period"}:
            dtype = self.dtype if "period" in self.options else "object"
            return pd.Index(
                replace(self, dtype=dtype)
                .series("", "pandas", np.arange(len(self.values)))
                .tolist()
            )
        return pd.Index(self.values, tupleize_cols=False)

    def series(self, name: str, library: str, rows: Array) -> Any:
        """Return the values at `rows` as a native series."""
        values: Any = self.values
        if "unit" in self.options:
            values = np.array(values, dtype=f"M8[{self.options['unit']}]")
        elif "date" in self.options:
            values = [datetime.date.fromordinal(day) for day in values]
        elif "period" in self.options:
            values = pd.arrays.PeriodArray(np.array(values), pd.api.types.pandas_dtype(self.dtype))
        build = self._pandas if library == "pandas" else self._other
        return build(name, values, library)[rows].to_native()

    def _pandas(self, name: str, values: Any, library: str) -> Any:
        dtype = pd.CategoricalDtype(**self.options) if self.dtype == "category" else self.dtype
        if self.options.get("zone"):
            series = pd.Series(values, name=name).dt.tz_localize("UTC")
            return nw.from_native(series.dt.tz_convert(self.options["zone"]), series_only=True)
        return nw.from_native(pd.Series(values, name=name, dtype=dtype), series_only=True)

    def _other(self, name: str, values: Any, library: Any) -> Any:
        if self.dtype == "Date":
            values = values.astype("M8[D]").tolist() if isinstance(values, np.ndarray) else values
        series = nw.new_series(name, values, backend=library)
        if self.dtype != "Datetime":
            return series.cast(
                getattr(nw, self.dtype)(**self.options if self.dtype == "Enum" else {})
            )
        if zone := self.options["zone"]:
            return series.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        return series


def zone_name(times: pd.DatetimeIndex) -> str:
    """Return a name that gives these wall times again, or else the latest UTC offset."""
    name = str(getattr(times.tz, "_filename", times.tz)).rpartition("zoneinfo/")[2]
    with contextlib.suppress(KeyError, ValueError, TypeError):
        if times.tz_convert(name).tz_localize(None).equals(times.tz_localize(None)):
            return name
    offset = times.max().strftime("%z")
    return f"{offset[:3]}:{offset[3:5]}"


def _wide_enough(dtype: str, values: pd.Index) -> str:
    """Widen a small integer type that the future would overflow."""
    name = dtype.lower()
    if name.removeprefix("u") in ("int8", "int16", "int32") and values.max() > np.iinfo(name).max:
        return "int64" if dtype.islower() else "Int64"
    return dtype


def build_frame(
    library: str, keys: dict[str, tuple[Keys, Array]], numbers: dict[str, Array]
) -> Frame:
    """Return a native frame of key columns, each taken at its rows, then numeric columns."""
    columns = {name: each.series(name, library, rows) for name, (each, rows) in keys.items()}
    if library == "pandas":
        return pd.DataFrame(
            {name: c.reset_index(drop=True) for name, c in columns.items()} | numbers
        )
    backend: Any = library
    return nw.from_dict(columns | numbers, backend=backend).to_native()
