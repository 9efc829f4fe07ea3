"""What the two regressors share: the scikit-learn interface around an anchor and some boosters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, ClassVar, Never, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import RegressorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from .._boosters.base import Layout, Library, Loss
from .._boosters.libraries import LIBRARIES, library_of, table_booster
from .._support.archive import ReadMember
from .._support.checks import is_real, positive_integer
from .._support.types import Array, Booster, Estimator, Plain, Table
from . import cluster, format1, format2
from .anchor import Anchor, AnchorKey, anchor_positions, require_last_values
from .arguments import ADVICE_FOR_ONE_MODEL, refuse_arguments
from .boosting import Job, OnRound, Trees
from .columns import Columns, as_table
from .data import Data, Given, eval_sets
from .saving import Saved, State
from .sizes import NAMES
from .skill import smape_skill
from .workers import Workers

_UNTUNED_ROUNDS, _FAR_RARER = 100, 10
_PATIENCE = 50
_DENSE_BATCH_VALUES = 4_000_000


class AnchoredRegressor(RegressorMixin, Saved):
    estimator: Estimator | None
    anchor: AnchorKey
    early_stopping_rounds: int | None
    validation_fraction: float | None = None
    _default_loss: ClassVar[Loss | None] = None
    _fitted = ("_learned", "_columns", "_anchor", "_trees")
    _learned: Plain  # a subclass's own constants, as plain data
    _trees: Trees | None  # None around an estimator that is no booster
    _upgrade_file = staticmethod(format1.upgrade_file)
    _upgrade_pickle = staticmethod(format1.upgrade_pickle)
    _upgrade_fitted = staticmethod(format2.upgrade)

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        eval_set: Sequence[tuple[Table, ArrayLike]] | None = None,
        *,
        eval_X: Table | None = None,
        eval_y: ArrayLike | None = None,
        eval_sample_weight: Sequence[ArrayLike | None] | None = None,
        rounds: Mapping[str, int] | None = None,
        on_round: OnRound | None = None,
        **unknown: Never,
    ) -> Self:
        """Fit on y in its own units.

        Parameters
        ----------
        X : array, sparse matrix, or pandas or polars frame
            NaN is allowed. Categorical and text columns are categories. With a
            DaskXGBRegressor, X and the other rows may be Dask arrays or frames.
        y, sample_weight : array-like
            Finite targets, and how many times each row counts.
        eval_set : list of (X, y), optional
            Scored by true SMAPE after each round. Early stopping follows the last.
        eval_X, eval_y : optional
            One evaluation set in two arguments, or tuples of several. A `Pipeline` can
            transform `eval_X` with `transform_input`.
        eval_sample_weight : list of array-like, optional
            Weights for each evaluation set.
        rounds : dict, optional
            Another fit's `rounds_`, to train those tree counts again on more data.
        on_round : callable, optional
            Called with (booster's name, round, SMAPE of the last `eval_set`). It may raise to
            end the fit, as Optuna's pruning does.
        """
        refuse_arguments(type(self).__name__, unknown, ADVICE_FOR_ONE_MODEL)
        self._forget()
        evaluated = eval_sets(eval_set, eval_X, eval_y, eval_sample_weight)
        return self._fit_sets([Given(X, y, sample_weight), *evaluated], rounds or {}, on_round)

    def _fit_sets(
        self,
        sets: Sequence[Given],
        rounds: Mapping[str, int],
        on_round: OnRound | None = None,
        *,
        trusts_anchor: bool = False,
        epsilon: float = 0.0,
        columns: Columns | None = None,
    ) -> Self:
        """Train on the first set, and score any others with our own epsilon or else this one.

        `columns` are those of a larger table that the sets are cut from.
        """
        X, fraction = sets[0].X, self.validation_fraction
        if not (fraction is None or (is_real(fraction) and 0 < fraction < 1)):
            raise ValueError(f"validation_fraction must be between 0 and 1, but is {fraction!r}")
        if self.early_stopping_rounds is not None:
            positive_integer(self.early_stopping_rounds, "early_stopping_rounds")
        has_eval_set = len(sets) > 1 or fraction is not None
        if not has_eval_set and (self.early_stopping_rounds is not None or on_round):
            raise ValueError(
                "early_stopping_rounds and on_round need an eval_set in fit, or validation_fraction"
            )
        given = self._estimator_in_use()
        library = library_of(given)
        estimator = given if library is None or library.owns(given) else library.local_twin(given)
        self._check_settings(estimator, library, has_eval_set=has_eval_set)
        missing = library.missing_value(estimator) if library else None
        if library and estimator is not given and cluster.is_dask(X):
            if on_round:
                raise ValueError("on_round cannot follow a fit on Dask; read evals_result_")
            twin = clone(self).set_params(estimator=estimator)
            data, files = cluster.fit(twin, given, library, sets, missing, rounds)
            return self._import_state(data, files.__getitem__)
        table = as_table(X)
        columns = (columns or Columns.of(table)).read_as(
            missing, absent_is_missing=bool(library and library.absent_is_missing)
        )
        self._prepare(columns, list(getattr(table, "columns", [])), estimator)
        rows = [self._check_rows(given) for given in sets]
        return self._fit_rows(
            estimator, rows, rounds, on_round, trusts_anchor=trusts_anchor, epsilon=epsilon
        )

    def _prepare(self, columns: Columns, labels: list[Any], estimator: Estimator) -> Self:
        """Take the first step of `fit`, which a cluster takes apart: learn X's columns."""
        library = library_of(estimator)
        self._columns = columns
        self._anchor = Anchor(anchor_positions(self.anchor, columns, labels), True)
        self._trees = Trees(library, library.threads(estimator)) if library else None
        return self

    def _check_rows(self, given: Given) -> Data:
        """Take the second step of `fit`: check and encode one set of rows."""
        X, candidates = self._read(given.X)
        return Data(X, *given.target(len(candidates)), candidates)

    def _fit_rows(
        self,
        estimator: Estimator,
        sets: Sequence[Data],
        rounds: Mapping[str, int],
        on_round: OnRound | None = None,
        *,
        trusts_anchor: bool = False,
        epsilon: float = 0.0,
    ) -> Self:
        """Take the last step of `fit`: train on checked rows."""
        workers = Workers(self._trees.library.gather) if self._trees else Workers()
        for number, data in enumerate(sets):
            if not workers.any(data.weight_or_ones):
                name = "eval_sample_weight" if number else "sample_weight"
                raise ValueError(f"{name} is all zero: at least one weight must be above zero")
        if not trusts_anchor:
            require_last_values(sets[0], workers)
        if len(sets) == 1 and self.validation_fraction and not rounds:
            sets = sets[0].split(self.validation_fraction, workers)
        self._anchor = self._fit_anchor(self._anchor.positions, sets[0], workers)
        train, *valid = (data._replace(anchor=self._anchor.choose(data.anchor)) for data in sets)
        # The few training rows whose anchor is 0 still need a size to be set against.
        train = train._replace(anchor=np.where(train.anchor, train.anchor, self._anchor.fallback))
        layout = Layout(self._columns.names, list(self._columns.codes))
        stopping = self._patience, on_round, self._smape_epsilon or epsilon
        self._learned = self._fit(Job(estimator, layout, train, valid, workers, rounds, *stopping))
        return self

    def _refit(
        self, X: Table, y: ArrayLike, earlier: Array, growth: float = 1.0, **changes: Any
    ) -> Self:
        """Return a copy fitted on other rows, with this fit's tree counts times `growth`.

        `earlier` is this fit's y. A sign that was far rarer there had too few rows to be tuned on.
        """
        copy, rounds = (
            clone(self).set_params(early_stopping_rounds=None, **changes),
            self._grown_rounds(growth),
        )
        for sign in (-1, 0, 1):
            if np.mean(np.sign(y) == sign) > _FAR_RARER * np.mean(np.sign(earlier) == sign):
                rounds |= dict.fromkeys(
                    ("sign", NAMES.get(sign, "sign")), min(_UNTUNED_ROUNDS, self._most_rounds)
                )
        return copy._fit_sets([Given(X, y, None)], rounds, trusts_anchor=True)

    @property
    def _most_rounds(self) -> int:
        estimator = self._estimator_in_use()
        return library.max_rounds(estimator) if (library := library_of(estimator)) else 1

    def _grown_rounds(self, growth: float) -> dict[str, int]:
        # A sign that only the new rows have has no count of its own.
        rounds = dict.fromkeys(("negative", "positive", "sign"), _UNTUNED_ROUNDS) | self.rounds_
        most = self._most_rounds
        return {name: min(round(count * max(growth, 1)), most) for name, count in rounds.items()}

    def predict(self, X: Table) -> Array:
        """Forecast in the target's own units. A frame's columns are matched by name.

        For a Dask array or frame, the forecasts are a lazy Dask array or series.
        """
        self._require_fitted()
        if cluster.is_dask(X):
            return cluster.predict(self, X)
        if sparse.issparse(X) and not self._columns.is_sparse:  # it is made dense, so in parts
            X, size = as_table(X), max(_DENSE_BATCH_VALUES // X.shape[1], 1)
            parts = (X[start : start + size].toarray() for start in range(0, X.shape[0], size))
            return np.concatenate([self.predict(part) for part in parts])
        features, candidates = self._read(X)
        return self._forecast(features, self._anchor.choose(candidates))

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of the best constant's SMAPE that the model removes.

        1 is perfect, 0 is as good as that constant, and a worse model is below 0.
        """
        return smape_skill(y, self.predict(X), sample_weight, self._learned.get("epsilon", 0.0))

    def booster_input(self, X: Table) -> Array:
        """Return the numeric matrix that `boosters_` take, for SHAP and the like."""
        self._require_fitted()
        table = self._columns.align(as_table(X), type(self).__name__)
        return self._columns.for_booster(self._columns.encode(table))

    @property
    def _patience(self) -> int | None:
        return self.early_stopping_rounds or (_PATIENCE if self.validation_fraction else None)

    @property
    def _smape_epsilon(self) -> float:
        """The `epsilon` of the SMAPE that the regressor is set to minimise."""
        return 0.0

    @property
    def boosters_(self) -> dict[str, Booster]:
        self._require_fitted()
        return self._trees.boosters if self._trees else {}

    @property
    def rounds_(self) -> dict[str, int]:
        self._require_fitted()
        return self._trees.rounds if self._trees else {}

    @property
    def evals_result_(self) -> dict[str, list[list[float]]]:
        self._require_fitted()
        return self._trees.curves if self._trees else {}

    @property
    def n_features_in_(self) -> int:
        self._require_fitted()
        return len(self._columns.categories)

    @property
    def feature_names_in_(self) -> Array:
        self._require_fitted()
        return self._columns.feature_names()

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of a booster's total gain, averaged over the boosters."""
        importances = np.zeros(self.n_features_in_)
        if self._trees is None:
            return self.estimator_.feature_importances_
        for booster in self.boosters_.values():
            gains = self._trees.library.gains(booster)
            importances += gains / (gains.sum() or 1)
        return importances / (importances.sum() or 1)

    def set_params(self, **params: Any) -> Self:
        """Set parameters; `estimator__*` applies to the default booster where none was given."""
        is_nested = any(name.startswith("estimator__") for name in params)
        if is_nested and params.get("estimator", self.estimator) is None:
            params["estimator"] = self._default_estimator()
        return super().set_params(**params)

    def _around(self, booster: Estimator) -> Estimator:
        """Return the booster with the loss that this regressor gives its default one."""
        library = library_of(booster)
        if library is None or self._default_loss is None:
            return booster
        return library.with_loss(booster, self._default_loss)

    def _export_state(self) -> State:
        trees = self._trees
        data = {
            "library": trees and trees.library.name,
            "library_version": trees and trees.library.module.__version__,
            "columns": asdict(self._columns),
            "anchor": asdict(self._anchor),
            "rounds": self.rounds_,
            "curves": self.evals_result_,
            "learned": self._learned,
        }
        if trees is None:
            return State(data, {})
        library = trees.library
        return State(
            data, {f"{n}.{library.suffix}": library.dump(b) for n, b in trees.boosters.items()}
        )

    def _import_state(self, data: Plain, read: ReadMember) -> Self:
        self._columns, self._anchor = Columns(**data["columns"]), Anchor(**data["anchor"])
        self._trees = None
        if data["library"]:
            library = LIBRARIES[data["library"]]
            threads = library.threads(self.estimator if library_of(self.estimator) else None)
            library.require_reads(data["library_version"])
            boosters = {
                n: library.load(read(f"{n}.{library.suffix}"), threads) for n in data["rounds"]
            }
            self._trees = Trees(library, threads, boosters, data["rounds"], data["curves"])
        self._learned = data["learned"]
        self._forecast_nothing()
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _check_settings(
        self, estimator: Estimator, library: Library | None, *, has_eval_set: bool
    ) -> None:
        raise NotImplementedError

    def _fit_anchor(self, positions: list[int], train: Data, workers: Workers) -> Anchor:
        raise NotImplementedError

    def _fit(self, job: Job) -> Plain:
        """Train the boosters, and return the other constants that `_forecast` needs."""
        raise NotImplementedError

    def _forecast(self, X: Table, anchor: Array) -> Array:
        raise NotImplementedError

    def _forecast_nothing(self) -> None:
        """Walk through a forecast of no rows, so that a state that lacks a part fails now."""
        if self._trees:
            X = np.empty((0, len(self._columns.categories)))
            self._forecast(X, self._anchor.choose(X[:, self._anchor.positions]))

    def _estimator_in_use(self) -> Estimator:
        return self._default_estimator() if self.estimator is None else self.estimator

    def _default_estimator(self) -> Estimator:
        return self._around(table_booster())

    def _require_fitted(self) -> None:
        # scikit-learn's own check takes longer than a booster's forecast of one row.
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")

    def _read(self, X: Table) -> tuple[Table, Array]:
        """Return what the estimator takes, and the columns that may be the anchor."""
        table = self._columns.align(as_table(X), type(self).__name__)
        if self._trees is None:
            native: Table = table
            candidates = self._columns.encode(table, self._anchor.positions)
            return nw.to_native(native, pass_through=True), candidates
        matrix = self._columns.encode(table)
        candidates = matrix[:, self._anchor.positions]
        if sparse.issparse(matrix):
            return matrix, candidates.toarray()  # type: ignore[attr-defined]
        return self._columns.for_booster(matrix), candidates
