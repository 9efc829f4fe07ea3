"""Train and run either booster through its native API, from a user's scikit-learn regressor.

The native APIs have kept their shape across releases, where the wrappers' `fit` has not.
"""

import inspect
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone

from .._support.checks import Array, positive_integer
from .._support.optional import is_installed, require
from ..objective import SMAPEObjective
from .columns import Columns

LIGHTGBM_ROUNDS = (
    *("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round"),
    *("num_rounds", "nrounds", "num_boost_round", "max_iter", "n_estimators"),
)


class Task(NamedTuple):
    """One booster's job. With neither `objective` nor `classes`, the user's objective holds."""

    X: Array
    labels: Array
    weight: Array | None
    objective: SMAPEObjective | None = None
    classes: int = 0
    min_l2: float = 0.0  # for a classifier


# After each round: the booster, its number of rounds, and its predictions for each valid set.
Rounds = Iterator[tuple[Any, int, list[Array]]]


@dataclass
class Backend(ABC):
    """What prediction needs beside a booster."""

    threads: int = 0  # 0 is the library's default
    missing: float = np.nan
    library: ClassVar[str]
    regressor: ClassVar[str]
    suffix: ClassVar[str]

    @property
    def module(self) -> Any:
        return require(self.library, self.library)

    def require_reads(self, version: str) -> None:  # noqa: B027
        """Refuse a model saved by a release of the library that this one cannot read."""

    @abstractmethod
    def max_rounds(self, estimator: Any) -> int: ...

    @abstractmethod
    def boost(self, estimator: Any, task: Task, valid: list[Array], columns: Columns) -> Rounds:
        """Train one more round for each item that is taken."""

    @abstractmethod
    def dump(self, booster: Any, rounds: int = 0) -> bytes:
        """Return the first rounds (0 for all) in the library's own format."""

    @abstractmethod
    def load(self, model: bytes) -> Any: ...

    @abstractmethod
    def predict(self, booster: Any, X: Array) -> Array: ...

    @abstractmethod
    def gains(self, booster: Any) -> Array: ...


class LightGBM(Backend):
    library, regressor, suffix = "lightgbm", "LGBMRegressor", "txt"

    def max_rounds(self, estimator: Any) -> int:
        params = estimator.get_params()
        name = next(name for name in LIGHTGBM_ROUNDS if name in params)
        return positive_integer(params[name], name)

    def boost(self, estimator: Any, task: Task, valid: list[Array], columns: Columns) -> Rounds:
        params = {k: v for k, v in clone(estimator).get_params().items() if v is not None}
        for name in ("importance_type", "n_jobs", *LIGHTGBM_ROUNDS):
            params.pop(name, None)
        if "random_state" in params:
            params["random_state"] = as_seed(params["random_state"])
        custom = _native_objective(task.objective or params.get("objective"))
        if task.classes:
            params["objective"] = "binary" if task.classes == 2 else "multiclass"
            params["num_class"] = 1 if task.classes == 2 else task.classes
            params |= _steady_classifier(params, task)
        elif custom:
            params["objective"] = "none"
        # With the filter, a custom objective fails on data too small or constant to split.
        params |= {"metric": "None", "num_threads": self.threads, "feature_pre_filter": False}
        data = self.module.Dataset(
            task.X,
            task.labels,
            weight=task.weight,
            params=params,
            feature_name=_plain_names(columns) or "auto",
            categorical_feature=columns.categorical or "auto",
        )
        booster = self.module.Booster(params, data)
        for number, X in enumerate(valid):
            booster.add_valid(data.create_valid(X, np.zeros(len(X)), params=params), str(number))
        predictions: list[Array] = []

        def collect(prediction: Array, _: Any) -> tuple[str, float, bool]:
            predictions.append(prediction)
            return "none", 0.0, False

        while True:
            booster.update(fobj=custom)
            predictions.clear()
            booster.eval_valid(collect)
            yield booster, booster.current_iteration(), predictions

    def dump(self, booster: Any, rounds: int = 0) -> bytes:
        return booster.model_to_string(num_iteration=rounds).encode()

    def load(self, model: bytes) -> Any:
        return self.module.Booster(model_str=model.decode())

    def predict(self, booster: Any, X: Array) -> Array:
        return booster.predict(X, num_threads=self.threads)

    def gains(self, booster: Any) -> Array:
        return booster.feature_importance("gain")


class XGBoost(Backend):
    library, regressor, suffix = "xgboost", "XGBRegressor", "ubj"

    def max_rounds(self, estimator: Any) -> int:
        return positive_integer(estimator.get_num_boosting_rounds(), "n_estimators")

    def boost(self, estimator: Any, task: Task, valid: list[Array], columns: Columns) -> Rounds:
        params = {k: v for k, v in clone(estimator).get_xgb_params().items() if v is not None}
        params.pop("eval_metric", None)
        custom = _native_objective(task.objective or estimator.objective)
        if task.classes:
            params |= {"objective": "binary:logistic"} | _steady_classifier(params, task)
            if task.classes > 2:
                params |= {"objective": "multi:softprob", "num_class": task.classes}
        elif custom:
            params |= {"objective": "reg:squarederror"} | (
                {"base_score": 0} if task.objective else {}
            )
        types = ["q" if categories is None else "c" for categories in columns.categories]
        options = {
            "missing": self.missing,
            "nthread": self.threads,
            "feature_names": _plain_names(columns),
            "feature_types": types if columns.categorical else estimator.feature_types,
            "enable_categorical": True,
        }
        labelled = options | {"label": task.labels, "weight": task.weight}
        labelled["feature_weights"] = getattr(estimator, "feature_weights", None)
        if params.get("tree_method", "hist") == "hist" and params.get("booster") != "gblinear":
            data = self.module.QuantileDMatrix(task.X, max_bin=params.get("max_bin"), **labelled)
        else:
            data = self.module.DMatrix(task.X, **labelled)
        watched = [self.module.DMatrix(X, **options) for X in valid]
        booster = self.module.Booster(params, [data, *watched])
        rounds = 0
        while True:
            booster.update(data, rounds, custom)
            rounds += 1
            yield booster, rounds, [booster.predict(matrix) for matrix in watched]

    def dump(self, booster: Any, rounds: int = 0) -> bytes:
        is_cut = 0 < rounds < booster.num_boosted_rounds()
        return bytes((booster[:rounds] if is_cut else booster).save_raw("ubj"))

    def load(self, model: bytes) -> Any:
        return self.module.Booster({"nthread": self.threads}, model_file=bytearray(model))

    def require_reads(self, version: str) -> None:
        # 2.1, for one, opens a file of 3.2 and silently drops its start value.
        saved, installed = (
            [int(n) for n in v.split(".")[:2]] for v in (version, self.module.__version__)
        )
        if saved > installed:
            raise ValueError(
                f"The model was saved with xgboost {version}, which the installed "
                f"{self.module.__version__} may misread; upgrade xgboost"
            )

    def predict(self, booster: Any, X: Array) -> Array:
        data = self.module.DMatrix(X, missing=self.missing, nthread=self.threads)
        return booster.predict(data, validate_features=False)

    def gains(self, booster: Any) -> Array:
        names = booster.feature_names or [f"f{i}" for i in range(booster.num_features())]
        gains = booster.get_score(importance_type="total_gain")
        return np.array([gains.get(name, 0.0) for name in names])


BACKENDS: dict[str, Any] = {kind.library: kind for kind in (LightGBM, XGBoost)}


def backend_for(estimator: Any) -> Backend | None:
    """Return the backend for an LGBMRegressor or XGBRegressor, and None for anything else."""
    for library, kind in BACKENDS.items():
        # Not subclasses: their own `fit` would be bypassed.
        if type(estimator) is getattr(sys.modules.get(library), kind.regressor, None):
            params = estimator.get_params()
            jobs = params.get("num_threads") or params.get("nthread") or params["n_jobs"]
            return kind(effective_n_jobs(jobs) if jobs else 0, params.get("missing", np.nan))
    return None


def installed_library() -> str:
    for library in BACKENDS:
        if is_installed(library):
            return library
    raise ImportError(
        "No booster is installed: run `pip install lightgbm` or `pip install xgboost`"
    )


def make_booster(library: str, **settings: Any) -> Any:
    if library == "lightgbm":
        settings["verbose"] = -1
    return getattr(require(library, library), BACKENDS[library].regressor)(**settings)


def with_loss(booster: Any, loss: str | SMAPEObjective | None) -> Any:
    """Return a copy that trains on "mae", "mse" or an objective; None changes nothing."""
    if loss is None:
        return booster
    settings: dict[str, Any] = {"objective": loss}
    if isinstance(backend_for(booster), XGBoost):
        # Its built-in losses estimate a start value, where a custom one would get 0.5.
        names = {"mae": "reg:absoluteerror", "mse": "reg:squarederror"}
        settings |= {"objective": names[loss]} if isinstance(loss, str) else {"base_score": 0}
    return clone(booster).set_params(**settings)


def as_seed(random_state: Any) -> Any:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    return random_state


def _steady_classifier(params: dict[str, Any], task: Task) -> dict[str, float]:
    """Limit the leaves. A rare class has almost no hessian, so its Newton steps are huge."""
    return {
        "reg_lambda": max(params.get("reg_lambda", 0), task.min_l2),
        "max_delta_step": params.get("max_delta_step") or 5.0,
    }


def _plain_names(columns: Columns) -> list[str] | None:
    """Return the column names, unless a booster would reject or alter one."""
    names = columns.names
    return names if names and all(re.fullmatch(r"[\w.-]+", name) for name in names) else None


def _native_objective(objective: Any) -> Callable[[Array, Any], Any] | None:
    """Adapt an objective of the scikit-learn signature."""
    if not callable(objective):
        return None
    takes_weight = len(inspect.signature(objective).parameters) > 2

    def native(predictions: Array, data: Any) -> Any:
        weight = data.get_weight()
        weight = weight if weight is not None and len(weight) else None
        if weight is not None and not takes_weight:
            raise ValueError("sample_weight is given, but the estimator's objective takes none")
        return objective(data.get_label(), predictions, *[weight][:takes_weight])

    return native
