"""A fitted way from histories to forecasts: its effects, features, members and their weights."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from .._estimators.base import AnchoredRegressor
from .._estimators.blending import combine
from .._estimators.lattice import is_multiple, round_signed
from .._estimators.saving import State, from_json
from .._panel.history import History, Rows
from .._support.archive import ReadMember
from .._support.types import Array, Plain
from .effects.backfitting import Effects
from .effects.causes import Causes
from .effects.scaling import Scaling, batches
from .features.table import FeatureSet
from .members import guards
from .members.statistical import statistical_forecasts
from .members.strategies import STRATEGIES, Origins
from .results.explaining import factors_of
from .results.ranges import Noise, Ranges

_BATCH_VALUES = 4_000_000


class Prediction(NamedTuple):
    """The arrays have a row for each origin, and all but the noise a column for each step."""

    values: Array
    scaling: Scaling
    noise: Noise
    factors: dict[str, Array]  # the baseline and each effect, where they were asked for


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

    def predict(
        self, history: History, origins: Rows, horizon: int, *, explains: bool = False
    ) -> Prediction:
        """Forecast from one origin in each of some series."""
        parts = [
            self._predict(history, rows, horizon, explains) for rows in batches(history, origins)
        ]
        values, scalings, noises, factors = zip(*parts, strict=True)
        return Prediction(
            np.concatenate(values),
            Scaling(*map(np.concatenate, zip(*scalings, strict=True))),
            Noise(*map(np.concatenate, zip(*noises, strict=True))),
            {name: np.concatenate([each[name] for each in factors]) for name in factors[0]},
        )

    def _predict(self, whole: History, rows: Rows, horizon: int, explains: bool) -> Prediction:
        history = whole.up_to(rows, horizon)
        origins, estimate = history.last_origins(), self.effects.estimate(history)
        scaling, ahead = Scaling.of(estimate), history.index(origins.ahead(horizon))
        adjusted, ahead = self.adjusted(history, scaling), ahead.reshape(-1, horizon)
        members, anchors = self.members(adjusted, origins, horizon), history.anchors_at(origins)
        scaling = scaling.take(ahead)
        values, factors = self.settle(members, scaling, anchors), {}
        if explains:
            if_open = self.settle(
                members, Scaling(*estimate.factor_and_amount()).take(ahead), anchors
            )
            factors = factors_of(if_open, estimate, ahead, adjusted, self.effects.causes)
        noise = Noise.of(adjusted, origins, self.features.season)
        return Prediction(values, scaling, noise, factors)

    def adjusted(self, history: History, scaling: Scaling) -> History:
        """Return the history as the members see it."""
        if self.effects.pooled:
            history = history.with_values(scaling.removed(history.values))
        if not self.hides_bad_records:
            return history
        return guards.without_bad_records(history, self.features.season)

    def members(self, adjusted: History, origins: Rows, horizon: int) -> dict[str, Array]:
        """Return the forecasts of each member that has a weight, or of all where none has yet."""
        parts = [self._members(adjusted, rows, horizon) for rows in self._batches(origins, horizon)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _members(self, adjusted: History, rows: Rows, horizon: int) -> dict[str, Array]:
        tails, rests = adjusted.tails(rows, self.features.reach, horizon), np.zeros((1, 1), bool)
        if self.follows_new_runs:
            tails, resting = guards.follow_new_runs(tails, self.features.width)
            rests = (np.arange(horizon) < resting[:, None]) & guards.is_unchanged(tails, horizon)
        origins, limits = Origins(tails, self.features, horizon), guards.ceilings(tails, horizon)
        forecasts = {
            name: STRATEGIES[name].forecast(regressor, origins, limits)
            for name, regressor in self.regressors.items()
            if name in self.weights or not self.weights
        }
        if not self.weights or self.weights.keys() - forecasts.keys():
            for name, values in statistical_forecasts(origins).items():
                forecasts[name] = values.clip(-limits, limits)
        return {name: np.where(rests, 0, values) for name, values in forecasts.items()}

    def settle(self, members: dict[str, Array], scaling: Scaling, anchors: Array) -> Array:
        """Put the effects back into the members' forecasts, and turn them into one."""
        stacked = np.stack([scaling.restored(members[name]) for name in self.weights], axis=-1)
        forecasts, anchors = stacked[..., 0], anchors[:, None]
        if len(self.weights) > 1:
            weights = np.array(list(self.weights.values()))
            forecasts = combine(stacked.reshape(-1, len(weights)), weights).reshape(forecasts.shape)
        if self.unit:
            is_whole = is_multiple(np.abs(anchors), self.unit)
            forecasts = np.where(is_whole, round_signed(forecasts, self.unit), forecasts)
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

    def _batches(self, origins: Rows, horizon: int) -> Iterator[Rows]:
        return origins.batches(max(_BATCH_VALUES // max(self.features.reach, 40 * horizon), 1))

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
        causes = self.effects.causes
        # Names are listed, not keys: a user may have called a holiday or a column "float".
        effects = [
            list(each.items()) for each in (causes.holidays, causes.curves, self.effects.pooled)
        ]
        data = vars(self) | {"features": self.features.to_data(), "regressors": regressors}
        return State(
            data
            | {
                "effects": [*effects, causes.longest],
                "ranges": self.ranges and asdict(self.ranges),
            },
            files,
        )

    @classmethod
    def from_state(cls, data: Plain, read: ReadMember) -> Self:
        def regressor(params: Any, state: Plain, folder: str) -> AnchoredRegressor:
            blank = from_json(params) if isinstance(params, dict) else params
            return blank._import_state(state, lambda member: read(folder + member))

        features = FeatureSet.from_data(data["features"])
        (holidays, curves, pooled), longest = map(dict, data["effects"][:3]), data["effects"][3]
        return replace(
            cls(**data),
            features=features,
            effects=Effects(Causes(features, holidays, curves, longest), pooled),
            regressors={
                name: each and regressor(**each) for name, each in data["regressors"].items()
            },
            ranges=data["ranges"] and Ranges(**data["ranges"]),
        )
