"""Train SMAPERegressor's boosters: the sizes first, and then the choice among their signs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._boosters.base import Objective, Task
from .._boosters.libraries import monotone_features
from .._support.types import Array
from ..objective import SMAPEObjective
from .anchor import Anchor
from .boosting import Job, Trees, Watched
from .data import Data
from .lattice import find_unit
from .means import tweedie_deviance, tweedie_step
from .signs import as_probabilities, best_choices, learnable_signs, settle
from .sizes import NAMES, SignsAndSizes

# A log loss that is heading for 0 falls for ever, long after the last decision has changed.
_LOG_LOSS_TOLERANCE = 1e-4
_COMMON = 0.1
# Beside a rare sign, more rows of the commonest one would add time and teach little.
_MOST_ROWS_FOR_EACH_OTHER, _CHEAP_ROWS = 10, 10_000
_NEAR_ZERO = 10  # in halves of epsilon


def train(model: SignsAndSizes, trees: Trees, job: Job, smoothing: Any, rule: Anchor) -> None:
    """Fill in `model` and `trees`."""
    job = job._replace(train=job.train.rows(job.train.weight_or_ones > 0))
    rows = job.train
    objective = SMAPEObjective("log", smoothing)
    training = _Training(model, trees, job, objective, rule)
    model.signs = learnable_signs(rows.y, rows.weight_or_ones, job.workers)
    if len(model.signs) == 3 and monotone_features(job.estimator):
        raise ValueError(
            "estimator has monotone_constraints, which a choice among negative, zero and "
            "positive forecasts cannot keep. Remove that setting."
        )
    model.unit = find_unit(rows.y, job.workers) if model.decides else 0.0
    if model.unit:
        model.anchor_unit = find_unit(
            rows.anchor[~rule.is_stand_in(rows.anchor)], job.workers, min_distinct=1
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
    rule: Anchor
    # By sign: each training row's output, or NaN where the row did not train that booster.
    outputs: dict[int, Array] = field(default_factory=dict)

    def fit_size(self, sign: int) -> None:
        job = self.job
        is_own = self._has_size(sign, job.train)
        rows = job.train.rows(is_own)
        task = self._typical_size(sign, rows) if self.model.decides else self._mean_size(sign, rows)
        watched = [self._watch_size(sign, data) for data in job.valid]
        output = job.boost(self.trees, NAMES[sign], task, watched, by_loss=not self.model.decides)
        self.outputs[sign] = np.full(len(is_own), np.nan)
        self.outputs[sign][is_own] = output

    def _has_size(self, sign: int, data: Data) -> Array:
        """With epsilon, a zero is only a small size, unless the anchor is far above epsilon."""
        is_near_zero = np.abs(data.anchor) < _NEAR_ZERO * self.model.pad
        return (np.sign(data.y) == sign) | ((data.y == 0) & is_near_zero)

    def _typical_size(self, sign: int, rows: Data) -> Task:
        pad = self.model.pad
        logs = np.log(np.abs(rows.y) + pad) - np.log(np.abs(rows.anchor) + pad)
        # Of two middle values, the objective takes the lower label. It must find nothing to shift.
        start = sign * self.job.workers.median(sign * logs, rows.weight_or_ones)
        self.model.starts[NAMES[sign]] = start
        # Times the sign, so that outputs rise with y and monotone constraints keep their sense.
        return Task(rows.X, sign * (logs - start), rows.weight, self.objective)

    def _mean_size(self, sign: int, rows: Data) -> Task:
        workers, growth = self.job.workers, np.abs(rows.y / rows.anchor)
        # With these weights, the deviance of y / anchor is that of y itself.
        root = np.sqrt(np.abs(rows.anchor))
        weight = rows.weight_or_ones * root / workers.mean(root, rows.weight_or_ones)
        mean = workers.mean(growth, weight)
        self.model.starts[NAMES[sign]] = float(np.log(mean))

        def objective(
            y: Array, p: Array, sample_weight: Array | None = None
        ) -> tuple[Array, Array]:
            gradient, hessian = tweedie_step(y, sign * p, sample_weight)
            return sign * gradient, hessian

        return Task(rows.X, growth / mean, weight, objective)

    def _watch_size(self, sign: int, data: Data) -> Watched | None:
        model, job = self.model, self.job
        is_own = self._has_size(sign, data) & (data.weight_or_ones > 0) & (data.anchor != 0)
        data = data.rows(is_own)

        def score(output: Array) -> tuple[float, float]:
            size = model.size(sign, output, data.anchor)
            smooth = job.smape(data, sign * size)
            if not model.decides:
                deviance = tweedie_deviance(np.abs(data.y), size)
                return smooth, job.workers.mean(deviance, data.weight_or_ones)
            if not model.unit:
                return smooth, smooth
            whole = model.rounded(size, data.anchor, self.rule)
            return job.smape(data, sign * whole), smooth

        return Watched(data.X, score) if job.workers.any(is_own) else None

    def fit_sign(self) -> None:
        job, count = self.job, len(self.model.signs)
        classes, weight = self._classify(job.train, self._training_forecasts())
        rows = job.workers.sum(np.bincount(classes, minlength=count))
        most = max(_MOST_ROWS_FOR_EACH_OTHER * (rows.sum() - rows.max()), _CHEAP_ROWS)
        chance = np.where(classes == rows.argmax(), min(most / rows.max(), 1), 1)
        is_kept = np.random.default_rng(0).random(len(chance)) < chance
        # Zeros come by chance, and a rare sign raises false alarms. A crossing of zero is sharp.
        is_crossing = 0 not in self.model.signs and rows.min() > _COMMON * rows.sum()
        min_l2 = 1.0 if is_crossing else float(np.clip(rows.min() / 10, 1, 20))
        kept = job.train.rows(is_kept).X, classes[is_kept], (weight / chance)[is_kept]
        task = Task(*kept, classes=count, min_l2=min_l2)
        watched = [self._watch_sign(data) for data in job.valid]
        options = {"by_loss": not self.model.decides, "tolerance": _LOG_LOSS_TOLERANCE}
        job.boost(self.trees, "sign", task, watched, **options)  # type: ignore[arg-type]

    def _training_forecasts(self) -> Array:
        """Return each sign's forecasts, predicting only the rows on which their size matters."""
        model, rows = self.model, self.job.train
        for sign, output in self.outputs.items():
            is_new = np.isnan(output)
            # With no epsilon, a wrong sign costs 200 at any size.
            output[is_new] = self.trees.output(NAMES[sign], rows.X[is_new]) if model.pad else 0
        return model.from_outputs(self.outputs, rows.anchor, self.rule)

    def _classify(self, data: Data, forecasts: Array) -> tuple[Array, Array]:
        """Return each row's class and weight."""
        model = self.model
        if model.decides:
            classes, stakes = best_choices(data.y, forecasts, model.epsilon)
        else:
            matches = np.sign(data.y)[:, None] == model.signs
            classes, stakes = matches.argmax(axis=1), matches.any(axis=1)
        weight = data.weight_or_ones * stakes
        return classes, weight / (self.job.workers.mean(weight, np.ones(len(weight))) or 1)

    def _watch_sign(self, data: Data) -> Watched:
        model, job = self.model, self.job
        forecasts = model.by_sign(self.trees, data.X, data.anchor, self.rule)
        classes, weight = self._classify(data, forecasts)

        def score(output: Array) -> tuple[float, float]:
            right = as_probabilities(output, len(model.signs))[np.arange(len(classes)), classes]
            log_loss = job.workers.mean(-np.log(np.maximum(right, 1e-15)), weight)
            forecast = settle(forecasts, output, model.decides)
            return job.smape(data, forecast), log_loss

        return Watched(data.X, score)

    def match_totals(self) -> None:
        """Move each size's start until the forecasts add up to the training rows' total."""
        model, rows, workers = self.model, self.job.train, self.job.workers
        parts = model.by_sign(self.trees, rows.X, rows.anchor, self.rule)
        if len(model.signs) > 1:
            parts *= as_probabilities(self.trees.output("sign", rows.X), len(model.signs))
        for sign, part in zip(model.signs, parts.T, strict=True):
            if sign:
                actual = rows.y * (np.sign(rows.y) == sign)
                totals = [workers.mean(values, rows.weight_or_ones) for values in (actual, part)]
                model.starts[NAMES[sign]] += float(np.log(totals[0] / totals[1]))
