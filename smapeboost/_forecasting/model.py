"""A fitted way from histories to forecasts: its features, its members and their weights."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._estimators.base import AnchoredRegressor
from .._estimators.lattice import is_multiple, round_to_unit
from .._estimators.saving import State, from_json
from .._panel.history import History, Rows
from .._support.archive import ReadMember
from .._support.types import Array, Plain
from . import guards
from .combination import combine
from .features import FeatureSet
from .ranges import Ranges
from .statistical import statistical_forecasts
from .strategies import STRATEGIES, Origins

_BATCH_VALUES = 4_000_000


@dataclass
class Model:
    features: FeatureSet
    weights: dict[str, float]  # by strategy, or by statistical forecast
    regressors: dict[str, AnchoredRegressor | None] = field(default_factory=dict)  # by strategy
    hides_bad_records: bool = False
    rests_stopped_series: bool = False
    unit: float = 0.0  # to which a combination is rounded
    ranges: Ranges | None = None
    # Format 1 had no ceilings, and held a series that ends in zero at zero for these steps.
    format_1_zero_steps: list[int] | None = None

    def prepare(self, history: History) -> History:
        if not self.hides_bad_records:
            return history
        return guards.without_bad_records(history, self.features.season)

    def forecast(self, history: History, origins: Rows, horizon: int) -> Array:
        """Return a row of steps for each origin of a prepared history."""
        parts = [
            self.settle(history, rows, self.members(history, rows, horizon))
            for rows in self._batches(origins, horizon)
        ]
        return np.concatenate(parts)

    def members(self, history: History, rows: Rows, horizon: int) -> dict[str, Array]:
        """Return the forecasts of each member that has a weight, or of all where none has yet."""
        origins = Origins(history, rows, self.features, horizon)
        limits = np.full((len(rows.step), horizon), np.inf)
        if self.format_1_zero_steps is None:
            limits = np.fmin(limits, guards.ceilings(history, rows, self.features.reach, horizon))
        forecasts = {
            name: STRATEGIES[name].forecast(regressor, origins, limits)
            for name, regressor in self.regressors.items()
            if name in self.weights or not self.weights
        }
        if not self.weights or self.weights.keys() - forecasts.keys():
            for name, values in statistical_forecasts(origins).items():
                forecasts[name] = values.clip(-limits, limits)
        if not self.rests_stopped_series:
            return forecasts
        at_rest = guards.steps_at_rest(history, rows, self.features.reach)[:, None]
        rests = (np.arange(horizon) < at_rest) & _nothing_changes(history, rows, horizon)
        return {name: np.where(rests, 0, values) for name, values in forecasts.items()}

    def all_members(self, history: History, origins: Rows, horizon: int) -> dict[str, Array]:
        parts = [self.members(history, rows, horizon) for rows in self._batches(origins, horizon)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def settle(self, history: History, origins: Rows, members: dict[str, Array]) -> Array:
        """Turn the members' forecasts into one."""
        stacked = np.stack([members[name] for name in self.weights], axis=-1)
        forecasts, anchors = stacked[..., 0], history.anchors_at(origins)[:, None]
        if len(self.weights) > 1:
            weights = np.array(list(self.weights.values()))
            forecasts = combine(stacked.reshape(-1, len(weights)), weights).reshape(forecasts.shape)
        if self.unit:
            whole = np.sign(forecasts) * round_to_unit(np.abs(forecasts), self.unit)
            forecasts = np.where(is_multiple(np.abs(anchors), self.unit), whole, forecasts)
        steps = np.arange(1, forecasts.shape[1] + 1)
        if self.format_1_zero_steps is not None:
            is_zero = history.targets(origins._replace(step=0 * origins.step)) == 0
            return np.where(
                is_zero[:, None] & np.isin(steps, self.format_1_zero_steps), 0, forecasts
            )
        return np.where(np.isnan(anchors), np.nan, forecasts)

    def importances(self) -> pd.Series:
        """Return each feature's share of the gain, with the regressors counted by their weights."""
        shares = [
            pd.Series(regressor.feature_importances_, regressor.feature_names_in_)
            * self.weights.get(name, 1e-9)
            for name, regressor in self.regressors.items()
            if regressor is not None
        ]
        total = sum(shares[1:], shares[0]) if shares else pd.Series(dtype=float)
        return (total / (total.sum() or 1)).sort_values(ascending=False).rename("importance")

    def _batches(self, origins: Rows, horizon: int) -> Iterator[Rows]:
        return origins.batches(max(_BATCH_VALUES // max(self.features.reach, 40 * horizon), 1))

    def export_state(self) -> State:
        regressors: Plain = dict.fromkeys(self.regressors)
        files: dict[str, bytes] = {}
        for name, regressor in self.regressors.items():
            if regressor is not None:
                state, own = regressor.export_state()
                regressors[name] = {
                    "params": regressor.blank(),
                    "state": state,
                    "folder": f"{name}/",
                }
                files |= {f"{name}/{member}": content for member, content in own.items()}
        data = vars(self) | {"features": self.features.to_data(), "regressors": regressors}
        return State(data | {"ranges": self.ranges and asdict(self.ranges)}, files)

    @classmethod
    def from_state(cls, data: Plain, read: ReadMember) -> Self:
        def regressor(params: Any, state: Plain, folder: str) -> AnchoredRegressor:
            blank = from_json(params) if isinstance(params, dict) else params
            return blank.import_state(state, lambda member: read(folder + member))

        regressors = {name: each and regressor(**each) for name, each in data["regressors"].items()}
        ranges = data["ranges"] and Ranges(**data["ranges"])
        features = FeatureSet.from_data(data["features"])
        return replace(cls(**data), features=features, regressors=regressors, ranges=ranges)


def _nothing_changes(history: History, origins: Rows, horizon: int) -> Array:
    """Mark the steps up to the first change in a known column, which may be a reopening."""
    if history.known.shape[1] == 0:
        return np.ones((1, horizon), dtype=bool)
    known = history.tails(origins, 1, horizon).known.reshape(len(origins.step), horizon + 1, -1)
    return (np.abs(known[:, 1:] - known[:, :1]) > 0).any(axis=2).cumsum(axis=1) == 0
