"""Any regressor, trained with its own loss on a transform of y and the anchor."""

from abc import ABC, abstractmethod
from functools import partial
from itertools import chain

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags, get_tags

from .._boosters.base import Library, Task
from .._boosters.libraries import library_of
from .._support.types import Array, Estimator, Plain, Table
from .anchor import Anchor
from .base import AnchoredRegressor
from .boosting import Job, Watched
from .data import Data
from .workers import Workers


class Transform(ABC):
    """The way from levels to an estimator's labels, and back."""

    @abstractmethod
    def to_labels(self, data: Data, workers: Workers) -> Array: ...

    @abstractmethod
    def to_levels(self, output: Array, anchor: Array) -> Array: ...

    def score(self, job: Job, data: Data, output: Array) -> tuple[float, float]:
        """Return the SMAPE that early stopping follows, and a smooth loss."""
        score = job.smape(data, self.to_levels(output, data.anchor))
        return score, score

    def suited_to(self, train: Data) -> "Transform":
        """Return the transform to use on these training rows."""
        return self

    def tuned(self, job: Job, valid: Data, output: Array) -> "Transform":
        """Return it with any settings that validation picks."""
        return self


class TransformedRegressor(AnchoredRegressor):
    _default_loss = "mae"

    def _transform(self, learned: Plain) -> Transform:
        raise NotImplementedError

    def _constants(self, job: Job) -> Plain:
        """Return what `_transform` needs to know of the parameters, as they are at fit."""
        return {}

    def _labels(self, transform: Transform, job: Job) -> Array:
        return transform.to_labels(job.train, job.workers)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.estimator is not None:
            own = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan = own.allow_nan
            tags.input_tags.sparse = own.sparse or bool(library_of(self.estimator))
        tags.regressor_tags.poor_score = True  # on data where no column is a last value
        return tags

    def _check_settings(
        self, estimator: Estimator, library: Library | None, *, has_eval_set: bool
    ) -> None:
        if library is not None:
            stops_early = self._patience is not None
            library.refuse_conflicts(estimator, is_ours=False, stops_early=stops_early)
        elif has_eval_set:
            raise ValueError(
                "eval_set and validation_fraction need an LGBMRegressor or XGBRegressor"
            )

    def _fit_anchor(self, positions: list[int], train: Data, workers: Workers) -> Anchor:
        anchor = Anchor.learn(positions, train, workers, allows_negative=True)
        if not workers.any(train.y > 0) and workers.any(train.y < 0):
            anchor.fallback, anchor.at_zero = -anchor.fallback, -anchor.at_zero
        return anchor

    def _fit(self, job: Job) -> Plain:
        learned, train = self._constants(job), job.train
        transform = self._transform(learned)
        labels = self._labels(transform, job)
        self.__dict__.pop("estimator_", None)
        if self._trees is None:
            weighting = {} if train.weight is None else {"sample_weight": train.weight}
            self.estimator_ = clone(job.estimator).fit(train.X, labels, **weighting)
        else:
            watched = [Watched(data.X, partial(transform.score, job, data)) for data in job.valid]
            job.boost(self._trees, "ratio", Task(train.X, labels, train.weight), watched)
        return learned

    def _forecast(self, X: Table, anchor: Array) -> Array:
        output = self._trees.output("ratio", X) if self._trees else self.estimator_.predict(X)
        output = np.asarray(output, dtype=np.float64).reshape(-1)
        return self._transform(self._learned).to_levels(output, anchor)


class Ratios(Transform):
    def to_labels(self, data: Data, workers: Workers) -> Array:
        return data.y / data.anchor - 1

    def to_levels(self, output: Array, anchor: Array) -> Array:
        return anchor * (1 + output)


class LogRatios(Transform):
    def to_labels(self, data: Data, workers: Workers) -> Array:
        growth = data.y / data.anchor
        rows = [(row, data.y[row], data.anchor[row]) for row in np.flatnonzero(growth <= 0)[:1]]
        for row, y, anchor in chain.from_iterable(workers.gather(rows)):
            raise ValueError(
                f"target='log' needs y of its anchor's sign, but row {row} has y = {y:g} "
                f"and anchor {anchor:g}; use target='ratio' or SMAPERegressor"
            )
        return np.log(growth)

    def to_levels(self, output: Array, anchor: Array) -> Array:
        return anchor * np.exp(output)
