"""The learned methods that `compare` sets side by side."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .._boosters.base import Loss, Objective
from .._boosters.libraries import library_of
from .._estimators.anchor import AnchorKey
from .._estimators.base import AnchoredRegressor
from .._estimators.boosting import Job
from .._estimators.data import Data
from .._estimators.transformed import LogRatios, Ratios, Transform, TransformedRegressor
from .._estimators.workers import Workers
from .._support.types import Array, Estimator, Plain, Table
from ..objective import SMAPEObjective
from ..ratio import RatioTargetRegressor
from ..regressor import SMAPERegressor

CLIPS = (0.005, 0.1, 1.0, None)
# (share of the anchor, amount in the target's units): forecasts under their sum become zero.
_FLOORS = [(share, 0.0) for share in (0, 0.05, 0.1, 0.2, 0.4, 0.6)] + [
    (0.0, amount) for amount in (0.3, 0.5, 0.85, 1.5)
]


@dataclass(frozen=True)
class Levels(Transform):
    def to_labels(self, data: Data, workers: Workers) -> Array:
        return data.y

    def to_levels(self, output: Array, anchor: Array) -> Array:
        return output


@dataclass(frozen=True)
class Log1p(Transform):
    """The change in log1p from the anchor, mirrored for negative values."""

    def to_labels(self, data: Data, workers: Workers) -> Array:
        return np.sign(data.y) * np.log1p(np.abs(data.y)) - np.log1p(np.abs(data.anchor))

    def to_levels(self, output: Array, anchor: Array) -> Array:
        logs = output + np.log1p(np.abs(anchor))
        return np.sign(logs) * np.expm1(np.abs(logs))


@dataclass(frozen=True)
class LogsWherePossible(LogRatios):
    def suited_to(self, train: Data) -> Transform:
        return Log1p() if (train.y / train.anchor <= 0).any() else self


@dataclass(frozen=True)
class Snapped(Ratios):
    """Clipped ratios whose small forecasts become zero. Validation picks the floor."""

    clip: float | None
    floor: tuple[float, float] = _FLOORS[0]

    def to_labels(self, data: Data, workers: Workers) -> Array:
        labels = super().to_labels(data, workers)
        return labels.clip(-self.clip, self.clip) if self.clip else labels

    def to_levels(self, output: Array, anchor: Array) -> Array:
        forecast, (share, amount) = super().to_levels(output, anchor), self.floor
        return np.where(np.abs(forecast) < share * np.abs(anchor) + amount, 0.0, forecast)

    def score(self, job: Job, data: Data, output: Array) -> tuple[float, float]:
        """The SMAPE after snapping can keep falling for longer."""
        loss = np.abs(output - super().to_labels(data, job.workers)).mean()
        return self._best(job, data, output)[0], float(loss)

    def tuned(self, job: Job, valid: Data, output: Array) -> "Snapped":
        return Snapped(self.clip, self._best(job, valid, output)[1])

    def _best(self, job: Job, data: Data, output: Array) -> tuple[float, tuple[float, float]]:
        forecasts = (Snapped(self.clip, floor).to_levels(output, data.anchor) for floor in _FLOORS)
        scores = [job.smape(data, forecast) for forecast in forecasts]
        return min(scores), _FLOORS[int(np.argmin(scores))]


class Rival(TransformedRegressor):
    """A regressor on any transform."""

    def __init__(
        self,
        estimator: Estimator,
        labels: Transform,
        anchor: AnchorKey = None,
        early_stopping_rounds: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.labels = labels
        self.anchor = anchor
        self.early_stopping_rounds = early_stopping_rounds

    def _refit(
        self, X: Table, y: ArrayLike, earlier: Array, growth: float = 1.0, **changes: Any
    ) -> Self:
        return super()._refit(X, y, earlier, growth, labels=self._learned["labels"], **changes)

    def _constants(self, job: Job) -> Plain:
        return {"labels": self.labels.suited_to(job.train)}

    def _transform(self, learned: Plain) -> Transform:
        return learned["labels"]

    def _fit(self, job: Job) -> Plain:
        labels = super()._fit(job)["labels"]
        if job.valid and self._trees:
            valid = job.valid[-1]
            labels = labels.tuned(job, valid, self._trees.output("ratio", valid.X))
        return {"labels": labels}


class Method(NamedTuple):
    candidates: list[AnchoredRegressor]  # among which validation chooses
    in_own_units: bool = False  # trees cannot multiply, so a method on levels needs such features
    may_refuse: bool = False


def on_levels(estimator: Estimator) -> Method:
    return Method([Rival(estimator, Levels())], in_own_units=True)


def _with(booster: Estimator, loss: Loss | Objective) -> Estimator:
    library = library_of(booster)
    assert library is not None
    return library.with_loss(booster, loss)


def _ratio(booster: Estimator, loss: Loss) -> Method:
    return Method([RatioTargetRegressor(_with(booster, loss), clip=clip) for clip in CLIPS])


def _snapping(booster: Estimator) -> Method:
    # Only a wide clip lets the ratio reach -1. The plain recipe's fits are shared.
    wide = [Rival(_with(booster, "mae"), Snapped(clip)) for clip in (1.0, None)]
    return Method([*_ratio(booster, "mae").candidates, *wide])


def _objective(booster: Estimator, smoothing: Any) -> Method:
    regressor = RatioTargetRegressor(_with(booster, SMAPEObjective("ratio", smoothing)))
    return Method([regressor], may_refuse=True)


# Each takes the booster, and the epsilon of the SMAPE that is scored.
LEARNED: dict[str, Callable[[Estimator, float], Method]] = {
    "level_mse": lambda booster, _: on_levels(_with(booster, "mse")),
    "level_mae": lambda booster, _: on_levels(_with(booster, "mae")),
    "log_mse": lambda booster, _: Method([Rival(_with(booster, "mse"), LogsWherePossible())]),
    "log1p_mae": lambda booster, _: Method([Rival(_with(booster, "mae"), Log1p())]),
    "ratio_mse": lambda booster, _: _ratio(booster, "mse"),
    "ratio_mae": lambda booster, _: _ratio(booster, "mae"),
    "ratio_mae_snap": lambda booster, _: _snapping(booster),
    "smape": lambda booster, _: _objective(booster, 0.0),
    "smoothed_smape": lambda booster, _: _objective(booster, "auto"),
    "smape_regressor": lambda booster, epsilon: Method([SMAPERegressor(booster, epsilon=epsilon)]),
}
