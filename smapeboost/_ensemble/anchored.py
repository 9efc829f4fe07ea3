"""A SMAPERegressor whose trees learn only what a smooth model leaves."""

from __future__ import annotations

from typing import Self

import numpy as np

from .._estimators.anchor import AnchorKey
from .._estimators.boosting import Job
from .._estimators.saving import State
from .._support.archive import ReadMember
from .._support.types import Array, Estimator, Plain
from ..regressor import SMAPERegressor
from .smooth import Smooth

_LEAST_ROWS = 10


class SmoothStartRegressor(SMAPERegressor):
    """Multiplies each anchor by an additive model's growth, and a kernel's if `has_kernel`."""

    _fitted = (*SMAPERegressor._fitted, "_smooth")  # type: ignore[assignment]
    _smooth: Smooth | None

    def __init__(
        self,
        estimator: Estimator | None = None,
        *,
        anchor: AnchorKey = None,
        early_stopping_rounds: int | None = None,
        epsilon: float = 0.0,
        has_kernel: bool = False,
    ) -> None:
        super().__init__(
            estimator, anchor=anchor, early_stopping_rounds=early_stopping_rounds, epsilon=epsilon
        )
        self.has_kernel = has_kernel

    @property
    def constants_(self) -> Plain:
        raise AttributeError("The boosters and constants alone do not give this model's forecasts")

    @property
    def feature_importances_(self) -> Array:
        raise AttributeError("The trees' gains leave out what the smooth model has learned")

    def _fit(self, job: Job) -> Plain:
        has_size, pad = (job.train.y != 0) & (job.train.weight_or_ones > 0), self.epsilon / 2
        self._smooth = None
        if has_size.sum() < _LEAST_ROWS:
            return super()._fit(job)
        rows = job.train.rows(has_size)
        growth = np.log(np.abs(rows.y) + pad) - np.log(np.abs(rows.anchor) + pad)
        counts = {position: len(codes) for position, codes in self._columns.codes.items()}
        self._smooth, held_out = Smooth.fit(
            rows.X, counts, growth, rows.weight_or_ones, has_kernel=self.has_kernel
        )
        # Trees that saw the model's fit to its own rows would trust it too much.
        logs = np.empty(len(has_size))
        logs[has_size], logs[~has_size] = held_out, self._smooth.predict(job.train.X[~has_size])
        train = job.train._replace(anchor=_grown(job.train.anchor, logs, pad))
        valid = [
            data._replace(anchor=_grown(data.anchor, self._smooth.predict(data.X), pad))
            for data in job.valid
        ]
        return super()._fit(job._replace(train=train, valid=valid))

    def _forecast(self, X: Array, anchor: Array) -> Array:
        if self._smooth:
            anchor = _grown(anchor, self._smooth.predict(X), self._learned["epsilon"] / 2)
        return super()._forecast(X, anchor)

    def _export_state(self) -> State:
        data, files = super()._export_state()
        return State(data | {"smooth": self._smooth and self._smooth.as_plain()}, files)

    def _import_state(self, data: Plain, read: ReadMember) -> Self:
        self._smooth = data["smooth"] and Smooth.from_plain(data["smooth"])
        return super()._import_state(data, read)


def _grown(anchor: Array, logs: Array, pad: float) -> Array:
    """An anchor of 0 means a forecast of 0, so it stays 0 and no other becomes it."""
    return np.where(anchor, np.maximum((np.abs(anchor) + pad) * np.exp(logs) - pad, 1e-6 * pad), 0)
