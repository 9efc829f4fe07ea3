"""The boosting loop, which stops early on true SMAPE."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._boosters.base import Layout, Library, Stepper, Task
from .._loss.fit import Fit
from .._loss.scoring import row_smape
from .._support.checks import positive_integer
from .._support.types import Array, Booster, Estimator
from .data import Data
from .workers import Workers

OnRound = Callable[[str, int, float], object]


class Watched(NamedTuple):
    """A validation set. `score` maps the booster's output to (true SMAPE, a smooth loss)."""

    X: Array
    score: Callable[[Array], tuple[float, float]]


@dataclass
class Trees:
    """A model's native boosters."""

    library: Library
    threads: int
    boosters: dict[str, Booster] = field(default_factory=dict)
    rounds: dict[str, int] = field(default_factory=dict)
    curves: dict[str, list[list[float]]] = field(default_factory=dict)

    def output(self, name: str, X: Array) -> Array:
        if X.shape[0] == 0:
            return np.empty(0)
        output = self.library.predict(self.boosters[name], X, self.threads)
        return output.astype(np.float64, copy=False)


@dataclass
class _Progress:
    """Decisions and whole numbers make SMAPE move in steps, so a falling loss also counts."""

    tolerance: float  # of the loss
    best: tuple[float, float] = (math.inf, math.inf)
    loss: float = math.inf
    idle_rounds: int = 0
    kept: int = 0

    def record(self, score: float, loss: float, count: int) -> None:
        has_fallen = loss < self.loss - self.tolerance
        self.idle_rounds = 0 if has_fallen or score < self.best[0] else self.idle_rounds + 1
        if has_fallen:
            self.loss = loss
        if (score, loss) < self.best:
            self.best, self.kept = (score, loss), count


@dataclass
class _Recorder(Stepper):
    """Keeps the predictions that the booster shows its objective, which saves predicting them."""

    objective: Any
    output: Array

    def __call__(self, *arguments: Any) -> tuple[Array, Array]:
        return self.objective(*arguments)

    def _step(self, y: Array, p: Array, weight: Array | None, fit: Fit) -> tuple[Array, Array]:
        self.output = p.astype(np.float32)
        return self.objective._step(y, p, weight, fit)


class Job(NamedTuple):
    """What holds for all the boosters of one fit."""

    estimator: Estimator
    layout: Layout
    train: Data
    valid: list[Data]
    workers: Workers
    rounds: Mapping[str, int]
    patience: int | None
    on_round: OnRound | None
    epsilon: float

    def smape(self, data: Data, forecast: Array) -> float:
        return self.workers.mean(row_smape(data.y, forecast, self.epsilon), data.weight_or_ones)

    def boost(
        self,
        trees: Trees,
        name: str,
        task: Task,
        watched: Sequence[Watched | None],
        *,
        by_loss: bool = False,
        tolerance: float = 0.0,
    ) -> Array:
        """Add one booster to `trees`. None stands for an eval set that has no rows for it.

        The round that is kept has the lowest SMAPE, or with `by_loss` the lowest smooth loss.
        Under an objective of ours, returns the training rows' output before that round's tree.
        """
        library, progress = trees.library, _Progress(tolerance)
        curves: list[list[float]] = [[] for _ in watched]
        scored = [(w, curve) for w, curve in zip(watched, curves, strict=True) if w is not None]
        updates = wanted = library.max_rounds(self.estimator)
        if name in self.rounds:
            # A round that finds no split may leave no tree, so a count can take more updates.
            wanted = positive_integer(self.rounds[name], "rounds")
            updates += 4 * wanted
        recorder = _Recorder(task.objective, np.zeros(len(task.labels)))
        if isinstance(task.objective, Stepper):
            task = task._replace(objective=recorder)
        kept_output = recorder.output
        training = library.boost(self.estimator, task, [w.X for w, _ in scored], self.layout)
        with closing(training):
            for number in range(updates):
                booster, count, outputs = next(training)
                for (each, curve), output in zip(scored, outputs, strict=True):
                    score, loss = each.score(output.astype(np.float64, copy=False))
                    curve.append(score)
                if watched and watched[-1] is not None:
                    if self.on_round:
                        self.on_round(name, number, score)
                    if self.patience:
                        progress.record(loss if by_loss else score, loss, count)
                if progress.kept in (0, count):
                    kept_output = recorder.output
                if count >= wanted or progress.idle_rounds == self.patience:
                    break
            # Reloading frees the training data, and makes this the very model that is saved.
            trees.boosters[name] = library.load(library.dump(booster, progress.kept), trees.threads)
        trees.rounds[name] = progress.kept or max(count, 1)
        if watched:
            trees.curves[name] = curves
        return kept_output.astype(np.float64, copy=False)
