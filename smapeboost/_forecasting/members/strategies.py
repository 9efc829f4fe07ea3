"""The two ways for one regressor to forecast many steps."""

from copy import deepcopy

import numpy as np
import pandas as pd

from ..._estimators.base import AnchoredRegressor
from ..._estimators.lattice import in_units
from ..._panel.history import History, Rows
from ..._support.types import Array
from ..features.table import ANCHOR, FeatureSet

Fitted = AnchoredRegressor | None  # None where there were no rows to learn from


class Direct:
    """Scales every step from the last known value."""

    name = "direct"

    def steps(self, horizon: int) -> int:
        """Return how far ahead the regressor learns to look."""
        return horizon

    def as_learned(self, rows: Rows) -> Rows:
        """Return rows with the same targets that are like those the regressor trains on."""
        return rows

    def forecast(
        self, model: Fitted, features: FeatureSet, tails: History, limits: Array, unit: float
    ) -> Array:
        """Return a row of steps for each series, none larger than its limit.

        Only a strategy that reads its own forecasts needs the `unit` in which the values come.
        """
        horizon = limits.shape[1]
        table = features.table(tails, tails.last_origins().ahead(horizon), horizon)
        return _predict(model, table).reshape(limits.shape).clip(-limits, limits)


class Chain:
    """Forecasts one step at a time, and feeds each forecast into the next."""

    name = "chain"

    def steps(self, horizon: int) -> int:
        return 1

    def as_learned(self, rows: Rows) -> Rows:
        targets = np.unique(np.column_stack([rows.series, rows.origin + rows.step]), axis=0)
        return Rows(targets[:, 0], targets[:, 1] - 1, np.ones(len(targets), dtype=np.int64))

    def forecast(
        self, model: Fitted, features: FeatureSet, tails: History, limits: Array, unit: float
    ) -> Array:
        tails, forecasts = deepcopy(tails), np.empty(limits.shape)
        rows = tails.last_origins()
        for forecast, limit in zip(forecasts.T, limits.T, strict=True):
            forecast[:] = _predict(model, features.table(tails, rows)).clip(-limit, limit)
            # Trees that only ever saw whole counts would take a count of 0.999 for a change.
            index, anchors = tails.index(rows), tails.anchors_at(rows)
            seen = in_units(forecast, anchors[:, None], unit)
            tails.values[index] = tails.inputs[index] = seen
            tails.anchors[index] = np.where(seen != 0, seen, anchors)
            rows = rows._replace(origin=rows.origin + 1)
        return forecasts


Strategy = Direct | Chain
STRATEGIES: dict[str, Strategy] = {"direct": Direct(), "chain": Chain()}


def _predict(model: Fitted, X: pd.DataFrame) -> Array:
    """With no model, repeat the last value."""
    anchor = X[ANCHOR].to_numpy()
    if model is None:
        return np.nan_to_num(np.where(X["lag1"] == 0, 0, anchor))
    # A series that has only ever been zero gives no hint of a size.
    return np.where(anchor == 0, 0.0, model.predict(X))
