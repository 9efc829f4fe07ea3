"""What the two regressors share: input, the anchor, early stopping and saving."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from .._support.checks import Array, as_finite_column, as_weights, positive_integer, require_length
from ..metrics import smape
from . import archive, format1  # noqa: F401
from .anchor import Anchor
from .backends import BACKENDS, Backend, Task, installed_library, make_booster, with_loss
from .columns import Columns, as_table

OnRound = Callable[[str, int, float], object]


class Data(NamedTuple):
    """Checked rows. `X` is the boosters' matrix, or the user's table for another estimator."""

    X: Any
    y: Array
    weight: Array | None
    anchor: Array

    @property
    def weight_or_ones(self) -> Array:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    def rows(self, keep: Array) -> "Data":
        if keep.all():
            return self
        weight = None if self.weight is None else self.weight[keep]
        return Data(self.X[keep], self.y[keep], weight, self.anchor[keep])

    def smape(self, forecast: Array) -> float:
        return smape(self.y, forecast, sample_weight=self.weight)


class Watched(NamedTuple):
    """A validation set. `score` maps the booster's output to (true SMAPE, a smooth loss)."""

    X: Array
    score: Callable[[Array], tuple[float, float]]


class Job(NamedTuple):
    """What holds for all the boosters of one fit."""

    estimator: Any
    train: Data
    valid: list[Data]
    rounds: Mapping[str, int]
    on_round: OnRound | None


class AnchoredRegressor(RegressorMixin, BaseEstimator):
    estimator: Any
    anchor: Any
    early_stopping_rounds: int | None
    _backend: Backend | None
    _default_loss: ClassVar[str | None] = None
    _learned: ClassVar[tuple[str, ...]] = ()  # a subclass's own fitted attributes, to be saved

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        eval_set: Sequence[tuple[Any, ArrayLike]] | None = None,
        *,
        eval_sample_weight: Sequence[ArrayLike | None] | None = None,
        rounds: Mapping[str, int] | None = None,
        on_round: OnRound | None = None,
    ) -> Self:
        """Fit on y in its own units.

        Parameters
        ----------
        X : array, or pandas or polars frame
            NaN is allowed. Categorical and text columns are categories.
        y, sample_weight : array-like
            Finite targets, and how many times each row counts.
        eval_set : list of (X, y), optional
            Scored by true SMAPE after each round. Early stopping follows the last.
        eval_sample_weight : list of array-like, optional
            Weights for each of `eval_set`.
        rounds : dict, optional
            Another fit's `rounds_`, to train those tree counts again on more data.
        on_round : callable, optional
            Called with (booster's name, round, SMAPE of the last `eval_set`). It may raise to
            end the fit, as Optuna's pruning does.
        """
        self._is_fitted = False  # a fit that fails leaves no half of an older model
        if self.early_stopping_rounds is not None:
            positive_integer(self.early_stopping_rounds, "early_stopping_rounds")
        pairs = _as_eval_pairs(eval_set)
        if not pairs and (self.early_stopping_rounds is not None or on_round):
            raise ValueError("early_stopping_rounds and on_round need an eval_set in fit")
        eval_weights = [None] * len(pairs) if eval_sample_weight is None else eval_sample_weight
        if len(eval_weights) != len(pairs):
            raise ValueError("eval_sample_weight must be a list as long as eval_set")
        estimator = self._default_estimator() if self.estimator is None else self.estimator
        self._backend = self._check_settings(estimator, has_eval_set=bool(pairs))

        table = as_table(X)
        target, weight = _as_target(y, sample_weight, len(table), "y", "sample_weight")
        self._columns = Columns.of(table)
        self._anchor = self._fit_anchor(
            table, target, np.ones(len(table)) if weight is None else weight
        )
        X_train, anchor = self._read(X)
        valid = []
        for (X_valid, y_valid), valid_weight in zip(pairs, eval_weights, strict=True):
            features, valid_anchor = self._read(X_valid)
            names = ("y of eval_set", "eval_sample_weight")
            checked = _as_target(y_valid, valid_weight, len(valid_anchor), *names)
            valid.append(Data(features, *checked, valid_anchor))
        self.boosters_: dict[str, Any] = {}
        self.evals_result_: dict[str, list[list[float]]] = {}
        self.rounds_: dict[str, int] = {}
        self._fit(
            Job(estimator, Data(X_train, target, weight, anchor), valid, rounds or {}, on_round)
        )
        self._is_fitted = True
        return self

    def predict(self, X: Any) -> Array:
        """Forecast in the target's own units. A frame's columns are matched by name."""
        check_is_fitted(self)
        return self._forecast(*self._read(X))

    def booster_input(self, X: Any) -> Array:
        """Return the numeric matrix that `boosters_` take, for SHAP and the like."""
        check_is_fitted(self)
        return self._columns.encode(self._columns.align(as_table(X), type(self).__name__))

    @property
    def n_features_in_(self) -> int:
        check_is_fitted(self)
        return len(self._columns.categories)

    @property
    def feature_names_in_(self) -> Array:
        check_is_fitted(self)
        if self._columns.names is None:
            raise AttributeError("X had no column names at fit")
        return np.array(self._columns.names, dtype=object)

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of a booster's total gain, averaged over the boosters."""
        importances = np.zeros(self.n_features_in_)
        if self._backend is None:
            return self.estimator_.feature_importances_
        for booster in self.boosters_.values():
            gains = self._backend.gains(booster)
            importances += gains / (gains.sum() or 1)
        return importances / (importances.sum() or 1)

    def save(self, path: archive.PathLike) -> None:
        """Write the model atomically to one file that holds no pickle."""
        archive.write(path, type(self).__name__, *self._to_archive())

    @classmethod
    def load(cls, path: archive.PathLike) -> Self:
        """Read a file that `save` wrote, in this release or an earlier one."""
        return cls._from_archive(*archive.read(path, cls.__name__))

    def set_params(self, **params: Any) -> Self:
        """Set parameters; `estimator__*` applies to the default booster where none was given."""
        is_nested = any(name.startswith("estimator__") for name in params)
        if is_nested and params.get("estimator", self.estimator) is None:
            params["estimator"] = self._default_estimator()
        return super().set_params(**params)

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "_is_fitted", False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_settings(self, estimator: Any, *, has_eval_set: bool) -> Backend | None:
        raise NotImplementedError

    def _fit_anchor(self, table: Any, y: Array, weight: Array) -> Anchor:
        raise NotImplementedError

    def _fit(self, job: Job) -> None:
        raise NotImplementedError

    def _forecast(self, X: Any, anchor: Array) -> Array:
        raise NotImplementedError

    def _default_estimator(self) -> Any:
        settings = {"n_estimators": 200, "learning_rate": 0.05}
        return with_loss(make_booster(installed_library(), **settings), self._default_loss)

    def _read(self, X: Any) -> tuple[Any, Array]:
        table = self._columns.align(as_table(X), type(self).__name__)
        anchor = self._anchor.values(table, self._columns)
        if self._backend is None:
            return table if isinstance(table, np.ndarray) else table.to_native(), anchor
        return self._columns.encode(table), anchor

    def _output(self, name: str, X: Array) -> Array:
        assert self._backend is not None
        return self._backend.predict(self.boosters_[name], X).astype(np.float64, copy=False)

    def _boost(self, name: str, job: Job, task: Task, watched: Sequence[Watched | None]) -> None:
        """Train one booster. None stands for an eval set that has no rows for it."""
        backend = self._backend
        assert backend is not None
        curves: list[list[float]] = [[] for _ in watched]
        scored = [(w, curve) for w, curve in zip(watched, curves, strict=True) if w is not None]
        training = backend.boost(job.estimator, task, [w.X for w, _ in scored], self._columns)
        max_rounds = positive_integer(
            job.rounds.get(name, backend.max_rounds(job.estimator)), "rounds"
        )
        best, best_loss, last_progress, kept = (math.inf, math.inf), math.inf, 0, 0
        for number in range(max_rounds):
            booster, count, outputs = next(training)
            for (each, curve), output in zip(scored, outputs, strict=True):
                score, loss = each.score(output.astype(np.float64, copy=False))
                curve.append(score)
            if not watched or watched[-1] is None:
                continue
            if job.on_round:
                job.on_round(name, number, score)
            if self.early_stopping_rounds is None:
                continue
            # Decisions and whole numbers make SMAPE move in steps, so a falling smooth loss
            # also counts as progress. The round that is kept has the lowest SMAPE.
            if (score, loss) < best:
                best, kept, last_progress = (score, loss), count, number
            if loss < best_loss:
                best_loss, last_progress = loss, number
            if number - last_progress >= self.early_stopping_rounds:
                break
        # Reloading frees the training data, and makes this the very model that `load` returns.
        self.boosters_[name] = backend.load(backend.dump(booster, kept))
        self.rounds_[name] = kept or max(count, 1)
        if watched:
            self.evals_result_[name] = curves

    def _to_archive(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        check_is_fitted(self)
        description, backend = archive.to_json(self), self._backend
        assert backend is not None  # to_json refuses any other estimator
        state = {
            "regressor": description,
            "library": backend.library,
            "library_version": backend.module.__version__,
            "backend": asdict(backend),
            "columns": asdict(self._columns),
            "anchor": asdict(self._anchor),
            "rounds": self.rounds_,
            "curves": self.evals_result_,
            "learned": {name.strip("_"): getattr(self, name) for name in self._learned},
        }
        files = {f"{n}.{backend.suffix}": backend.dump(b) for n, b in self.boosters_.items()}
        return state, files

    @staticmethod
    def _from_archive(state: dict[str, Any], files: dict[str, bytes]) -> Any:
        model = archive.from_json(state["regressor"])
        model._backend = backend = BACKENDS[state["library"]](**state["backend"])
        backend.require_reads(state["library_version"])
        model._columns, model._anchor = Columns(**state["columns"]), Anchor(**state["anchor"])
        model.rounds_, model.evals_result_ = state["rounds"], state["curves"]
        model.boosters_ = {n: backend.load(files[f"{n}.{backend.suffix}"]) for n in model.rounds_}
        model._is_fitted = True
        for name in model._learned:
            setattr(model, name, state["learned"][name.strip("_")])
        return model


def _as_eval_pairs(eval_set: Any) -> list[Any]:
    if isinstance(eval_set, tuple) and len(eval_set) == 2 and not isinstance(eval_set[0], tuple):
        eval_set = [eval_set]
    pairs = [] if eval_set is None else list(eval_set)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise ValueError("eval_set must be a list of (X, y) pairs")
    return pairs


def _as_target(
    y: Any, weight: ArrayLike | None, rows: int, name: str, weight_name: str
) -> tuple[Array, Array | None]:
    if y is None:
        raise ValueError("This regressor requires y to be passed, but the target y is None")
    if np.ndim(np.asarray(y)) == 2:
        y = column_or_1d(y, warn=True)
    target = as_finite_column(y, name)
    require_length(target, name, rows)
    return target, as_weights(weight, rows, weight_name)
