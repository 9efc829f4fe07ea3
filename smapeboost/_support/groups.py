"""Number the series that a column of labels names."""

from typing import Any

import numpy as np

from .checks import require_length
from .types import Array


def as_groups(groups: Any, name: str, rows: int) -> tuple[Array, Array]:
    """Return each row's index into the distinct labels of `groups`, and those labels."""
    import narwhals.stable.v2 as nw  # not at import: the objective alone should load quickly
    import pandas as pd

    if isinstance(groups, pd.Series | pd.Index | pd.Categorical):
        index, labels = pd.factorize(groups)
    else:
        # Text is slow to turn into Python's strings, so only the first of each run is converted.
        series = nw.from_native(groups, pass_through=True, series_only=True)
        if isinstance(series, nw.Series):
            changes = (series != series.shift(1)).fill_null(True)
            firsts, is_new = series.filter(changes).to_numpy(), changes.to_numpy()
        else:
            column = np.asarray(groups)
            if column.ndim == 0 or column.shape[1:] not in ((), (1,)):
                raise ValueError(f"{name} must be one column, but has shape {column.shape}")
            column, is_new = column.reshape(-1), np.ones(len(column), dtype=bool)
            if column.dtype != object:
                is_new[1:] = column[1:] != column[:-1]
            firsts = column[is_new]
        index, labels = pd.factorize(firsts)
        index = index.repeat(np.diff(np.flatnonzero(is_new), append=len(is_new)))
    require_length(index, name, rows)
    labels = np.asarray(labels)
    is_mixed = labels.dtype == object and {str} < set(map(type, labels))
    if index.min() < 0 or (is_mixed and not all(isinstance(each, str) for each in labels)):
        raise ValueError(f"{name} has missing labels, or labels of mixed types")
    return index, labels
