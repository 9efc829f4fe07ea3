"""Train SMAPERegressor's boosters: the sizes first, and then the choice among their signs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._boosters.base import Objective, Task
from .._loss.rounds import SIGNED_ROUNDS
from .._loss.targets import LOG, Target
from .._support.types import Array
from ..objective import SMAPEObjective
from .boosting import Job, Trees, Watched
from .data import Data
from .lattice import find_unit
from .means import tweedie_deviance, tweedie_step
from .signs import as_probabilities, best_choices, combine, learnable_signs
from .sizes import NAMES, SignsAndSizes

# A log loss that is heading for 0 falls for ever, long after the last decision has changed.
_LOG_LOSS_TOLERANCE = 1e-4
_COMMON = 0.1
_NEAR_ZERO = 10  # in halves of epsilon


class _CrossingObjective(SMAPEObjective):
    """For the log sizes of a target that crosses zero, whose noise is far from even."""

    def _target(self) -> Target:
        return LOG._replace(schedule=SIGNED_ROUNDS)


def train(model: SignsAndSizes, trees: Trees, job: Job, smoothing: Any, fallback: float) -> None:
    """Fill in `model` and `trees`. `fallback` is the anchor of rows that have none."""
    job = job._replace(train=job.train.rows(job.train.weight_or_ones > 0))
    rows = job.train
    rarer_share = min(job.team.mean(sign * rows.y > 0, rows.weight_or_ones) for sign in (-1, 1))
    objective = (_CrossingObjective if rarer_share > _COMMON else SMAPEObjective)("log", smoothing)
    training = _Training(model, trees, job, objective, fallback)
    model.signs = learnable_signs(rows.y, rows.weight_or_ones, job.team)
    if len(model.signs) == 3 and trees.library.has_monotone_constraints(job.estimator):
        raise ValueError(
            "estimator has monotone_constraints, which a choice among negative, zero and "
            "positive forecasts cannot keep. Remove that setting."
        )
    model.unit = find_unit(rows.y, job.team) if model.decides else 0.0
    if model.unit:
        model.anchor_unit = find_unit(
            rows.anchor[rows.anchor != fallback], job.team, min_distinct=1
        )
    for sign in filter(None, model.signs):
        training.fit_size(sign)
    if len(model.signs) > 1:
        training.fit_sign()
    if not model.decides:
        training.match_totals()


@dataclass
class _Training:
    model: SignsAndSizes
    trees: Trees
    job: Job
    objective: Objective
    fallback: float

    def fit_size(self, sign: int) -> None:
        job = self.job
        rows = job.train.rows(self._has_size(sign, job.train))
        task = self._typical_size(sign, rows) if self.model.decides else self._mean_size(sign, rows)
        watched = [self._watch_size(sign, data) for data in job.valid]
        job.boost(self.trees, NAMES[sign], task, watched, by_loss=not self.model.decides)

    def _has_size(self, sign: int, data: Data) -> Array:
        """With epsilon, a zero is only a small size, unless the anchor is far above epsilon."""
        is_near_zero = np.abs(data.anchor) < _NEAR_ZERO * self.model.pad
        return (np.sign(data.y) == sign) | ((data.y == 0) & is_near_zero)

    def _typical_size(self, sign: int, rows: Data) -> Task:
        pad = self.model.pad
        logs = np.log(np.abs(rows.y) + pad) - np.log(np.abs(rows.anchor) + pad)
        self.model.starts[NAMES[sign]] = start = self.job.team.median(logs, rows.weight_or_ones)
        # Times the sign, so that outputs rise with y and monotone constraints keep their sense.
        return Task(rows.X, sign * (logs - start), rows.weight, self.objective)

    def _mean_size(self, sign: int, rows: Data) -> Task:
        team, growth = self.job.team, np.abs(rows.y / rows.anchor)
        # With these weights, the deviance of y / anchor is that of y itself.
        root = np.sqrt(np.abs(rows.anchor))
        weight = rows.weight_or_ones * root / team.mean(root, rows.weight_or_ones)
        mean = team.mean(growth, weight)
        self.model.starts[NAMES[sign]] = float(np.log(mean))

        def objective(
            y: Array, p: Array, sample_weight: Array | None = None
        ) -> tuple[Array, Array]:
            gradient, hessian = tweedie_step(y, sign * p, sample_weight)
            return sign * gradient, hessian

        return Task(rows.X, growth / mean, weight, objective)

    def _watch_size(self, sign: int, data: Data) -> Watched | None:
        model, job = self.model, self.job
        is_own = self._has_size(sign, data) & (data.weight_or_ones > 0)
        data = data.rows(is_own)

        def score(output: Array) -> tuple[float, float]:
            size = model.size(sign, output, data.anchor)
            smooth = job.smape(data, sign * size, model.epsilon)
            if not model.decides:
                deviance = tweedie_deviance(np.abs(data.y), size)
                return smooth, job.team.mean(deviance, data.weight_or_ones)
            if not model.unit:
                return smooth, smooth
            whole = model.rounded(size, data.anchor, self.fallback)
            return job.smape(data, sign * whole, model.epsilon), smooth

        return Watched(data.X, score) if job.team.any(is_own) else None

    def fit_sign(self) -> None:
        job, count = self.job, len(self.model.signs)
        _, classes, weight = self._classify(job.train)
        rows = job.team.sum(np.bincount(classes, minlength=count))
        # Zeros come by chance, and a rare sign raises false alarms. A crossing of zero is sharp.
        is_crossing = 0 not in self.model.signs and rows.min() > _COMMON * rows.sum()
        min_l2 = 1.0 if is_crossing else float(np.clip(rows.min() / 10, 1, 20))
        task = Task(job.train.X, classes, weight, classes=count, min_l2=min_l2)
        watched = [self._watch_sign(data) for data in job.valid]
        options = {"by_loss": not self.model.decides, "tolerance": _LOG_LOSS_TOLERANCE}
        job.boost(self.trees, "sign", task, watched, **options)  # type: ignore[arg-type]

    def _classify(self, data: Data) -> tuple[Array, Array, Array]:
        """Return each sign's forecasts, and each row's class and weight."""
        model = self.model
        forecasts = model.by_sign(self.trees, data.X, data.anchor, self.fallback)
        if model.decides:
            classes, stakes = best_choices(data.y, forecasts, model.epsilon)
        else:
            matches = np.sign(data.y)[:, None] == model.signs
            classes, stakes = matches.argmax(axis=1), matches.any(axis=1)
        weight = data.weight_or_ones * stakes
        return forecasts, classes, weight / (self.job.team.mean(weight, np.ones(len(weight))) or 1)

    def _watch_sign(self, data: Data) -> Watched:
        model, job = self.model, self.job
        forecasts, classes, weight = self._classify(data)

        def score(output: Array) -> tuple[float, float]:
            right = as_probabilities(output, len(model.signs))[np.arange(len(classes)), classes]
            log_loss = job.team.mean(-np.log(np.maximum(right, 1e-15)), weight)
            forecast = combine(forecasts, output, model.decides)
            return job.smape(data, forecast, model.epsilon), log_loss

        return Watched(data.X, score)

    def match_totals(self) -> None:
        """Move each size's start until the forecasts add up to the training rows' total."""
        model, rows, team = self.model, self.job.train, self.job.team
        parts = model.by_sign(self.trees, rows.X, rows.anchor, self.fallback)
        if len(model.signs) > 1:
            parts *= as_probabilities(self.trees.output("sign", rows.X), len(model.signs))
        for sign, part in zip(model.signs, parts.T, strict=True):
            if sign:
                actual = rows.y * (np.sign(rows.y) == sign)
                totals = [team.mean(values, rows.weight_or_ones) for values in (actual, part)]
                model.starts[NAMES[sign]] += float(np.log(totals[0] / totals[1]))
