"""A fitted way from histories to forecasts: its effects, features, members and their weights."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from .._estimators.base import AnchoredRegressor
from .._estimators.blending import combine
from .._estimators.lattice import in_units
from .._estimators.saving import State, from_json
from .._panel.history import History, Rows
from .._support.archive import ReadMember
from .._support.types import Array, Plain
from .effects.backfitting import Effects, Estimate
from .effects.scaling import Scaling, batches
from .features.table import FeatureSet
from .members import guards
from .members.statistical import statistical_forecasts
from .members.strategies import STRATEGIES
from .results.ranges import Noise, Ranges

_BATCH_VALUES = 4_000_000


class Prediction(NamedTuple):
    """The arrays have a row for each origin, and all but the noise a column for each step."""

    values: Array
    scaling: Scaling
    noise: Noise


@dataclass
class Model:
    features: FeatureSet
    effects: Effects
    weights: dict[str, float]  # by strategy, or by statistical forecast
    regressors: dict[str, AnchoredRegressor | None] = field(default_factory=dict)  # by strategy
    hides_bad_records: bool = False
    follows_new_runs: bool = False
    unit: float = 0.0  # to which forecasts are rounded
    ranges: Ranges | None = None

    def predict(self, history: History, origins: Rows, horizon: int) -> Prediction:
        """Forecast from one origin in each of some series."""
        parts = (history.up_to(rows, horizon) for rows in batches(history, origins))
        values, scalings, noises = zip(
            *(self.from_ends(part, self.effects.estimate(part), horizon) for part in parts),
            strict=True,
        )
        return Prediction(
            np.concatenate(values),
            Scaling(*map(np.concatenate, zip(*scalings, strict=True))),
            Noise(*map(np.concatenate, zip(*noises, strict=True))),
        )

    def from_ends(self, history: History, estimate: Estimate, horizon: int) -> Prediction:
        """Forecast every series of a history, given its effects."""
        origins, scaling = history.last_origins(), Scaling.of(estimate)
        adjusted, scaling = self.adjusted(history, scaling), scaling.take(history.ahead(horizon))
        members = self.members(adjusted, origins, horizon)
        values = self.settle(members, scaling, history.anchors_at(origins))
        return Prediction(values, scaling, Noise.of(adjusted, origins, self.features.season))

    def adjusted(self, history: History, scaling: Scaling) -> History:
        """Return the history as the members see it."""
        if self.effects.pooled:
            history = history.with_values(scaling.removed(history.values))
        if not self.hides_bad_records:
            return history
        return guards.without_bad_records(history, self.features.season)

    def members(self, adjusted: History, origins: Rows, horizon: int) -> dict[str, Array]:
        """Return the forecasts of each member that has a weight, or of all where none has yet."""
        size = max(_BATCH_VALUES // max(self.features.reach, 40 * horizon), 1)
        parts = [self._members(adjusted, rows, horizon) for rows in origins.batches(size)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _members(self, adjusted: History, rows: Rows, horizon: int) -> dict[str, Array]:
        tails = adjusted.tails(rows, self.features.reach, horizon)
        limits = guards.ceilings(tails, horizon)
        forecasts = {
            name: STRATEGIES[name].forecast(regressor, self.features, tails, limits, self.unit)
            for name, regressor in self.regressors.items()
            if name in self.weights or not self.weights
        }
        if not self.weights or self.weights.keys() - forecasts.keys():
            untrained = statistical_forecasts(tails, self.features, horizon)
            forecasts |= {name: each.clip(-limits, limits) for name, each in untrained.items()}
        # A series that has stopped stays at zero for about as long again.
        rests = np.arange(1, horizon + 1) < self.follows_new_runs * guards.stops(tails)[:, None]
        return {name: np.where(rests, 0, values) for name, values in forecasts.items()}

    def settle(self, members: dict[str, Array], scaling: Scaling, anchors: Array) -> Array:
        """Put the effects back into the members' forecasts, and turn them into one."""
        stacked = np.stack([scaling.restored(members[name]) for name in self.weights], axis=-1)
        forecasts, anchors = stacked[..., 0], anchors[:, None]
        if len(self.weights) > 1:
            weights = np.array(list(self.weights.values()))
            forecasts = combine(stacked.reshape(-1, len(weights)), weights).reshape(forecasts.shape)
        forecasts = in_units(forecasts, anchors[..., None], self.unit)
        return np.where(np.isnan(anchors), np.nan, forecasts + 0.0)  # -0 + 0 is 0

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

    def export_state(self) -> State:
        regressors: Plain = dict.fromkeys(self.regressors)
        files: dict[str, bytes] = {}
        for name, regressor in self.regressors.items():
            if regressor is not None:
                state, own = regressor._export_state()
                regressors[name] = {
                    "params": regressor._blank(),
                    "state": state,
                    "folder": f"{name}/",
                }
                files |= {f"{name}/{member}": content for member, content in own.items()}
        parts = {
            "features": self.features.to_data(),
            "effects": self.effects.to_data(),
            "regressors": regressors,
            "ranges": self.ranges and asdict(self.ranges),
        }
        return State(vars(self) | parts, files)

    @classmethod
    def from_state(cls, data: Plain, read: ReadMember) -> Self:
        def regressor(params: Any, state: Plain, folder: str) -> AnchoredRegressor:
            blank = from_json(params) if isinstance(params, dict) else params
            return blank._import_state(state, lambda member: read(folder + member))

        features = FeatureSet.from_data(data["features"])
        return replace(
            cls(**data),
            features=features,
            effects=Effects.from_data(data["effects"], features),
            regressors={
                name: each and regressor(**each) for name, each in data["regressors"].items()
            },
            ranges=data["ranges"] and Ranges(**data["ranges"]),
        )
