"""The lowest SMAPE on a table: unlike models in folds, each stopped early, and their blend."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Never, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from ._ensemble import members
from ._ensemble.folds import as_groups, make_folds, middle, trains_on_all
from ._ensemble.out_of_fold import OutOfFold, by_row
from ._ensemble.rehearsals import make_rehearsals
from ._ensemble.running import Runner, seed_of
from ._ensemble.storage import export_models, import_models
from ._estimators.anchor import AnchorKey
from ._estimators.arguments import ADVICE_FOR_FOLDS, refuse_arguments
from ._estimators.blending import combine_in_units
from ._estimators.cluster import is_dask
from ._estimators.columns import Columns, as_table
from ._estimators.data import Given
from ._estimators.saving import Saved, State
from ._estimators.skill import smape_skill
from ._support.archive import ReadMember
from ._support.checks import largest_weight, non_negative
from ._support.types import Array, Estimator, Plain, Table
from .metrics import smape

_ROWS_WORTH_THREADS = 1000
_LEAST_WEIGHT = 1e-6  # in case the only members that report importances have no weight


class SMAPERegressorCV(RegressorMixin, Saved):
    """Train unlike models in folds, stop each early, and blend them for the lowest SMAPE.

    It takes the same X and y as `SMAPERegressor`, and some forty times its processor time.

    Parameters
    ----------
    estimators : list of regressors or of (name, regressor), or dict, optional
        Replaces the default members. Each is any scikit-learn regressor that forecasts y in
        its own units. `SMAPERegressor` and `RatioTargetRegressor` around a booster are stopped
        early on their fold, and others are fitted as they are.
    anchor : str, int or list of them, optional
        As in `SMAPERegressor`. It applies to each member of those two classes that sets none.
    epsilon : float
        As in `smape`, for the blend, the scores and each `SMAPERegressor` member that sets none.
    cv : int, splitter or list of (train, test) positions
        A count gives shuffled folds, which keep each of the `groups` whole. Where some rows
        are in no fold's training set, as under `TimeSeriesSplit`, each member is fitted once
        more on all rows, and that model forecasts.
    n_jobs : int, optional
        How many fits run side by side, each on one thread. The default is one for each core,
        or `OMP_NUM_THREADS` if that is lower.
    random_state : int, RandomState or None
        Seeds the folds and the members. One seed gives one model for any `n_jobs`.
    progress : bool
        Whether a fit that takes over five seconds shows a progress bar.

    Attributes
    ----------
    oof_prediction_ : array
        Each row's out-of-fold forecast by the blend, or NaN where no fold tests the row.
    oof_score_ : float
        Their SMAPE. A fold's labels pick its stopping round, and nothing else of its forecasts.
    weights_ : array
        Each member's weight. They add up to 1.
    estimators_ : list of lists
        For each member, the fitted models that forecast.
    leaderboard_ : pandas.DataFrame
        A row for each member and for "blend", with out-of-fold "smape", "weight" and "seconds".
    feature_importances_ : array
        From the members that report them. By default those are the two of trees alone.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> model = SMAPERegressorCV().fit(X, 100 * np.exp(X[:, 0]))
    >>> model.oof_score_ < 5
    True
    """

    _fitted = (
        *("estimators_", "weights_", "oof_prediction_", "oof_score_", "leaderboard_"),
        *("_columns", "_unit", "_epsilon"),
    )

    def __init__(
        self,
        estimators: Sequence[Any] | Mapping[str, Estimator] | None = None,
        *,
        anchor: AnchorKey = None,
        epsilon: float = 0.0,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
        progress: bool = True,
    ) -> None:
        self.estimators = estimators
        self.anchor = anchor
        self.epsilon = epsilon
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **unknown: Never,
    ) -> Self:
        """Fit on y in its own units. `groups` gives each row's group, for `cv`."""
        refuse_arguments(type(self).__name__, unknown, ADVICE_FOR_FOLDS)
        self._forget()
        epsilon, seed = non_negative(self.epsilon, "epsilon"), seed_of(self.random_state)
        table = _as_local_table(X)
        named = self._members(table.shape[0])
        columns = members.columns_for(named.values(), table, self.anchor)
        target = Given(X, y, sample_weight).target(table.shape[0])
        data = members.Rows(_native(table), *target, columns)
        weight = np.ones(len(data.y)) if data.weight is None else data.weight
        largest_weight(weight)
        if data.weight is not None:
            members.require_take_weights(named)
        groups = as_groups(groups, len(weight))
        folds = make_folds(self.cv, data.X, data.y, weight, groups, seed)
        rehearsals = make_rehearsals(folds, weight, groups, seed) if len(named) > 1 else []
        needs_refit = not trains_on_all(folds, weight)
        prepared = partial(members.prepared, anchor=self.anchor, epsilon=epsilon)
        tasks = [(members.fit_fold, f) for f in folds] + [(members.rehearse, f) for f in rehearsals]

        with Runner(self.n_jobs, len(named) * (len(tasks) + needs_refit), self.progress) as run:
            fits = run(
                partial(task, name, prepared(member, seed=seed + k), data, fold)
                for name, member in named.items()
                for k, (task, fold) in enumerate(tasks)
            )
            by_member = [fits[k : k + len(tasks)] for k in range(0, len(fits), len(tasks))]
            final = [each[: len(folds)] for each in by_member]
            seconds = np.sum([[fit.seconds for fit in each] for each in by_member], axis=1)
            if needs_refit:
                rows = np.flatnonzero(weight)
                most, largest = max((len(fold.train), k) for k, fold in enumerate(folds))
                refit = partial(members.refit, data=data, rows=rows, growth=len(rows) / most)
                final = [[fit] for fit in run(partial(refit, m[largest].model) for m in final)]
                seconds += [fit.seconds for (fit,) in final]

        by_fold = [[fit.forecasts for fit in each] for each in zip(*by_member, strict=True)]
        oof = OutOfFold.of([*folds, *rehearsals], by_fold, data.y, weight, epsilon)
        numbers = range(len(folds))
        (tested, forecasts), blender = oof.joined(numbers), oof.blender(numbers)
        blended = np.concatenate([oof.blended(number) for number in numbers])
        options: Plain = {"sample_weight": weight[tested], "epsilon": epsilon}
        scores = [smape(data.y[tested], column, **options) for column in (*forecasts.T, blended)]
        self.leaderboard_ = pd.DataFrame(
            {
                "smape": scores,
                "weight": [*blender.weights_, 1],
                "seconds": [*seconds, sum(seconds)],
            },
            pd.Index([*named, "blend"], name="member"),
        )
        self.oof_prediction_, self.oof_score_ = by_row(blended, tested, len(data.y)), scores[-1]
        self.weights_, self._unit = blender.weights_, blender.unit_
        self._columns, self._epsilon = columns, epsilon
        self.estimators_ = [[fit.model for fit in each] for each in final]
        return self

    def predict(self, X: Table) -> Array:
        """Forecast in the target's own units. A frame's columns are matched by name."""
        check_is_fitted(self)
        X = _native(self._columns.align(_as_local_table(X), type(self).__name__))
        named = zip(self.leaderboard_.index, self.estimators_, strict=False)
        used = [pair for pair, weight in zip(named, self.weights_, strict=True) if weight]
        tasks = [partial(members.forecast, name, m, X) for name, models in used for m in models]
        if X.shape[0] < _ROWS_WORTH_THREADS:
            columns = [task() for task in tasks]
        else:
            with Runner(self.n_jobs) as run:
                columns = run(tasks)
        rounding = self._unit, self._epsilon
        forecasts = [middle(part, *rounding) for part in np.split(np.array(columns), len(used))]
        weights = self.weights_[self.weights_ > 0]
        return combine_in_units(np.column_stack(forecasts), weights, *rounding)

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of the best constant's SMAPE that the model removes."""
        return smape_skill(y, self.predict(X), sample_weight, self._epsilon)

    @property
    def n_features_in_(self) -> int:
        check_is_fitted(self)
        return len(self._columns.categories)

    @property
    def feature_names_in_(self) -> Array:
        check_is_fitted(self)
        return self._columns.feature_names()

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share, averaged by weight over the members that report importances."""
        check_is_fitted(self)
        shares = [
            (weight + _LEAST_WEIGHT) * report / (np.sum(report) or 1)
            for models, weight in zip(self.estimators_, self.weights_, strict=True)
            for report in (getattr(model, "feature_importances_", None) for model in models)
            if report is not None and np.shape(report) == (self.n_features_in_,)
        ]
        if not shares:
            raise AttributeError("No member has feature_importances_")
        return np.sum(shares, axis=0) / (np.sum(shares) or 1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        given = {} if self.estimators is None else members.named_members(self.estimators)
        own = [get_tags(m).input_tags for m in given.values() if hasattr(m, "__sklearn_tags__")]
        tags.input_tags.allow_nan = all(each.allow_nan for each in own)
        tags.input_tags.sparse = all(each.sparse for each in own)
        return tags

    def _members(self, rows: int) -> dict[str, Estimator]:
        if self.estimators is None:
            return members.default_members(rows)
        return members.named_members(self.estimators)

    def _export_state(self) -> State:
        models, files = export_models(self.estimators_)
        data = {
            "models": models,
            "leaderboard": self.leaderboard_.to_dict("tight"),
            "weights": self.weights_.tolist(),
            "oof_score": self.oof_score_,
            "columns": asdict(self._columns),
            "unit": self._unit,
            "epsilon": self._epsilon,
        }
        return State(data, files | {"oof_prediction": self.oof_prediction_.astype("<f8").tobytes()})

    def _import_state(self, data: Plain, read: ReadMember) -> Self:
        self.leaderboard_ = pd.DataFrame.from_dict(data["leaderboard"], "tight")
        self.weights_, self.oof_score_ = np.array(data["weights"]), data["oof_score"]
        self.oof_prediction_ = np.frombuffer(read("oof_prediction"), "<f8").astype(np.float64)
        self._columns = Columns(**data["columns"])
        self._unit, self._epsilon = data["unit"], data["epsilon"]
        self.estimators_ = import_models(data["models"], read)
        return self


def _as_local_table(X: Table) -> Any:
    if is_dask(X):
        raise TypeError("X is a Dask collection; compute it first, or use SMAPERegressor")
    return as_table(X)


def _native(table: Any) -> Table:
    return nw.to_native(table, pass_through=True)
