"""All that we know of LightGBM."""

from __future__ import annotations

import inspect
import math
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from types import FrameType
from typing import Any, ClassVar

import numpy as np

from .._loss.fit import Fit, TreeRules, has_spare_splits
from .._support.checks import positive_integer
from .._support.types import Array, Booster, Estimator, Plain
from . import base
from .base import Layout, Library, Loss, Objective, Rounds, Task
from .memory import FitReader

# From LightGBM's table of parameters, for those that we read or set. Where several spellings
# are given, it takes the main name, and then the shortest.
_ALIASES = {
    "objective": "app loss application objective_type",
    "boosting": "boost boosting_type",
    "num_iterations": "n_iter nrounds max_iter num_tree num_round num_trees num_rounds "
    "num_iteration num_boost_round n_estimators",
    "learning_rate": "eta shrinkage_rate",
    "num_leaves": "max_leaf num_leaf max_leaves max_leaf_nodes",
    "num_threads": "nthread nthreads num_thread n_jobs",
    "seed": "random_seed random_state",
    "feature_fraction": "sub_feature colsample_bytree",
    "feature_fraction_bynode": "colsample_bynode sub_feature_bynode",
    "min_data_in_leaf": "min_data min_samples_leaf min_child_samples min_data_per_leaf",
    "min_sum_hessian_in_leaf": "min_hessian min_sum_hessian min_child_weight "
    "min_sum_hessian_per_leaf",
    "bagging_fraction": "bagging sub_row subsample",
    "pos_bagging_fraction": "pos_bagging pos_sub_row pos_subsample",
    "neg_bagging_fraction": "neg_bagging neg_sub_row neg_subsample",
    "early_stopping_round": "early_stopping n_iter_no_change early_stopping_rounds",
    "max_delta_step": "max_leaf_output max_tree_output",
    "lambda_l1": "reg_alpha l1_regularization",
    "lambda_l2": "lambda reg_lambda l2_regularization",
    "min_gain_to_split": "min_split_gain",
    "monotone_constraints": "mc monotonic_cst monotone_constraint",
    "linear_tree": "linear_trees",
    "categorical_feature": "cat_column cat_feature categorical_column categorical_features",
    "num_class": "num_classes",
    "is_unbalance": "unbalance unbalanced_sets",
    "metric": "metrics metric_types",
    "num_machines": "num_machine",
    "machines": "nodes workers",
    "machine_list_filename": "mlist machine_list machine_list_file",
}
_COLUMN_SHARES = ("feature_fraction", "feature_fraction_bynode")
_RULE_NAMES = (
    *("learning_rate", "lambda_l1", "lambda_l2", "min_gain_to_split", "min_sum_hessian_in_leaf"),
    *("max_delta_step", "boosting", "xgboost_dart_mode", "seed"),
    *("min_data_in_leaf", "min_data_per_group", "cat_l2", "num_machines"),
)
_RULE_SPELLINGS = [each for name in _RULE_NAMES for each in (name, *_ALIASES.get(name, "").split())]
_LOG_LINKS = ("tweedie", "gamma", "poisson")
_NO_CHANCE = 1e-6
_BY_COLUMN: Plain = {"force_col_wise": True}  # or LightGBM would choose its way by the clock
_NO_METRIC = {"none", "null", "custom", "na"}


def main_names(params: Mapping[str, Any]) -> Plain:
    """Return the settings that are not None, with aliases resolved as LightGBM would."""
    settings = {name: value for name, value in params.items() if value is not None}
    for main, aliases in _ALIASES.items():
        given = [settings.pop(name) for name in (main, *aliases.split()) if name in settings]
        if given:
            settings[main] = given[0]
    return settings


def _wrapper_settings(params: Plain) -> Plain:
    # The wrapper lets any alias override its own `objective` argument.
    return main_names(params) | main_names({k: v for k, v in params.items() if k != "objective"})


def _word(settings: Plain, name: str) -> str:
    return str(settings.get(name, "")).strip().lower()


def _is_on(settings: Plain, name: str) -> bool:
    return _word(settings, name) in ("true", "+", "1")


def _words(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple | set) else [value]
    return [word.strip().lower() for item in items for word in str(item).split(",") if word]


def _column_share(settings: Plain) -> float:
    return math.prod(float(settings.get(name, 1)) for name in _COLUMN_SHARES)


def _is_free(settings: Plain) -> bool:
    limits = int(settings.get("max_depth", 0)), int(settings.get("num_leaves", 31))
    is_monotone = "1" in _word(settings, "monotone_constraints")
    column_sets = _word(settings, "interaction_constraints").strip("[]")
    bars_columns = _column_share(settings) < 1 or bool(column_sets)
    is_inexact = _is_on(settings, "linear_tree") or _is_on(settings, "use_quantized_grad")
    return has_spare_splits(*limits) and not (is_monotone or is_inexact or bars_columns)


def _tree_rules(settings: Plain, has_categories: bool) -> TreeRules:
    rate = float(settings.get("learning_rate", 0.1))
    refill = 1.0 if _is_on(settings, "xgboost_dart_mode") else 1 / rate
    group_rows = has_categories * float(settings.get("min_data_per_group", 100))
    leaf_rows = max(float(settings.get("min_data_in_leaf", 20)), group_rows)
    return TreeRules(
        rate=rate,
        seed=int(settings.get("seed", 0)),
        l1=float(settings.get("lambda_l1", 0)),
        l2=float(settings.get("lambda_l2", 0)),
        category_l2=has_categories * float(settings.get("cat_l2", 10)),
        min_gain=float(settings.get("min_gain_to_split", 0)),
        # Each worker counts its own rows alone, and gives a leaf its share.
        min_leaf_rows=leaf_rows / int(settings.get("num_machines", 1)),
        min_leaf_curvature=float(settings.get("min_sum_hessian_in_leaf", 1e-3)),
        max_leaf=max(float(settings.get("max_delta_step", 0)), 0) or math.inf,
        # LightGBM finds one histogram by subtracting two others. Above this sum, the rounding
        # error can pass for rows, and training aborts.
        max_curvature_sum=1e11,
        needs_split=True,
        refill=refill if _word(settings, "boosting") == "dart" else 0.0,
    )


@lru_cache(maxsize=64)
def _spelled_rules(values: tuple[Any, ...], has_categories: bool) -> TreeRules | None:
    """Return None where a setting has two spellings: either may have been the last one set."""
    given = {
        n: value for n, value in zip(_RULE_SPELLINGS, values, strict=True) if value is not None
    }
    settings = main_names(given)
    return _tree_rules(settings, has_categories) if len(settings) == len(given) else None


def _settings_in_force(booster: Booster) -> Plain:
    listed = booster.model_to_string(num_iteration=1).partition("\nparameters:")[2]
    return dict(re.findall(r"^\[(\w+): (.*)\]$", listed, re.MULTILINE))


def _are_categorical(booster: Booster) -> list[bool]:
    """Say it of each usable column. `dump_model` would fail on a backslash in a column's name."""
    model = booster.model_to_string(num_iteration=1)
    columns = model.partition("\nfeature_infos=")[2].partition("\n")[0].split()
    return [not column.startswith("[") for column in columns if column != "none"]


def _before_any_tree(fit: Fit, is_categorical: list[bool]) -> Fit:
    """The tree that carries the start value must split, whichever columns it is given."""
    may_retry = fit.rules.column_share < 1 and any(is_categorical) and not all(is_categorical)
    l2 = fit.rules.l2 + all(is_categorical) * fit.rules.category_l2
    rules, is_blank = fit.rules._replace(l2=l2), fit.round > 0
    return replace(fit, rules=rules, is_blank=is_blank, is_stuck=is_blank and not may_retry)


class LightGBM(Library):
    name, regressor, dask_regressor, suffix = (
        "lightgbm",
        "LGBMRegressor",
        "DaskLGBMRegressor",
        "txt",
    )
    panel_shape: ClassVar[Plain] = {
        "num_leaves": 63,
        "min_child_samples": 50,
        "subsample_for_bin": 5_000,
    }
    member_shapes: ClassVar[dict[str, Plain]] = {
        "plain": _BY_COLUMN | {"num_leaves": 20, "min_child_samples": 3, "colsample_bynode": 0.5},
        "deep": _BY_COLUMN | {"num_leaves": 96, "min_child_samples": 1},
        "sampled": _BY_COLUMN
        | {"num_leaves": 40, "min_child_samples": 3, "colsample_bytree": 0.7}
        | {"subsample": 0.7, "subsample_freq": 1},
        "small": _BY_COLUMN | {"num_leaves": 16, "min_child_samples": 5, "colsample_bytree": 0.7},
    }
    quiet: ClassVar[Plain] = {"verbose": -1}

    def fit_reader(self, booster: Booster, caller: FrameType | None) -> FitReader:
        is_isolated, is_categorical = self.is_isolated(booster), _are_categorical(booster)
        has_categories, given = any(is_categorical), main_names(booster.params)
        is_free, column_share = _is_free(given), _column_share(given)

        def read_fit(booster: Booster) -> Fit:
            values = tuple(map(booster.params.get, _RULE_SPELLINGS))
            rules = _spelled_rules(values, has_categories)
            rules = rules or _tree_rules(_settings_in_force(booster), has_categories)
            rules = rules._replace(is_free=is_free, column_share=column_share)
            fit = Fit(rules, booster.current_iteration())
            # A first tree that has no split is kept, and later ones are dropped.
            if is_isolated or fit.round < 2:
                size = max(abs(booster.lower_bound()), abs(booster.upper_bound()))
                fit.isolated_size = size if is_isolated else None
                return fit if size else _before_any_tree(fit, is_categorical)
            return fit

        return read_fit

    def is_isolated(self, booster: Booster) -> bool:
        settings = main_names(booster.params)
        return int(settings.get("num_machines", len(_words(settings.get("machines", []))))) > 1

    def check_objective(self, booster: Booster, caller: FrameType) -> None:
        call, metrics, _ = self._early_stopping(booster, caller)
        if set(metrics) == {"l2"} and not call.get("feval"):
            warnings.warn(
                "LightGBM will stop early on l2, not on SMAPE. Pass metric='None' to the "
                "regressor, and eval_metric=LightGBMMetric() to fit.",
                stacklevel=2,
            )

    def check_continued(self, caller: FrameType, target: str) -> None:
        earlier = base.enclosing_call(caller, "lightgbm.engine", "train", "cv").get("init_model")
        if earlier is None or target == "log":
            return
        if not isinstance(earlier, self.module.Booster):
            earlier = self.module.Booster(model_file=earlier)
        if (own := _settings_in_force(earlier).get("objective")) in _LOG_LINKS:
            raise ValueError(
                f"init_model was trained with {own!r}, so its trees add up to logs. Continue it on "
                f"log(y) with target='log'. {base.LOG_LINK_WITH_ZEROS}"
            )

    def check_metric(self, booster: Booster, caller: FrameType) -> None:
        settings = main_names(booster.params)
        is_custom = _word(settings, "objective") in _NO_METRIC
        may_corrupt = is_custom and _word(settings, "boosting") == "dart"
        if may_corrupt and base.enclosing_call(caller, "lightgbm.basic", "eval_train"):
            raise ValueError(
                "A custom metric on the training set corrupts LightGBM's DART under a custom "
                "objective. Evaluate on validation sets only."
            )

    def check_stopping(self, booster: Booster, caller: FrameType) -> None:
        _, metrics, is_first_only = self._early_stopping(booster, caller)
        # Someone who puts a metric first and stops on it alone only wants SMAPE reported.
        if metrics and not (is_first_only and metrics[0] != "l2"):
            raise ValueError(
                f"LightGBM would also stop early on its own metric {metrics[0]!r}, and so miss "
                "the round with the lowest SMAPE. Pass metric='None' to the regressor or in params."
            )

    def _early_stopping(self, booster: Booster, caller: FrameType) -> tuple[Plain, list[str], bool]:
        """Return the call to `train`, the built-in metrics that stop it, and if only the first."""
        settings = main_names(booster.params)
        call = base.enclosing_call(caller, "lightgbm.engine", "train", "cv")
        stoppers = [c for c in call.get("callbacks") or [] if hasattr(c, "stopping_rounds")]
        is_set = float(settings.get("early_stopping_round", 0)) > 0
        if not call or _word(settings, "boosting") == "dart" or not (stoppers or is_set):
            return call, [], False
        if self.is_isolated(booster):
            raise ValueError(
                "Early stopping can hang distributed LightGBM, because each worker decides from "
                "its own shard. Remove it and choose n_estimators from the SMAPE of predict."
            )
        first_only = [getattr(stopper, "first_metric_only", False) for stopper in stoppers]
        first_only.append(not is_set or _is_on(settings, "first_metric_only"))
        # Only LightGBM knows which names it ignores, such as the "smape" that Optuna's tuner needs.
        return call, [result[1] for result in booster.eval_valid()], all(first_only)

    def local_twin(self, estimator: Estimator) -> Estimator:
        raise TypeError(
            "estimator cannot be a DaskLGBMRegressor: LightGBM's workers cannot pool a score, so "
            "they could not agree on signs or on when to stop, and it bins each feature from one "
            "worker's rows. Use xgboost.dask.DaskXGBRegressor."
        )

    def settings(self, estimator: Estimator) -> Plain:
        return _wrapper_settings(estimator.get_params())

    def conflicts(self, settings: Plain, *, is_ours: bool, stops_early: bool) -> Mapping[str, str]:
        def differs(name: str, default: float) -> bool:
            return float(settings.get(name, default)) != default

        kind = _word(settings, "boosting")
        checks = [
            (
                "early_stopping_round",
                float(settings.get("early_stopping_round", 0)) > 0,
                base.STOPPING,
            ),
            ("callbacks", "callbacks" in settings, base.CALLBACKS),
            ("class_weight", "class_weight" in settings, "pass sample_weight to fit instead"),
            ("boosting", stops_early and kind == "dart", base.DART),
        ]
        if is_ours:
            shares = ("scale_pos_weight", "pos_bagging_fraction", "neg_bagging_fraction")
            has_metric = not set(_words(settings.get("metric", []))) <= _NO_METRIC
            coarse = "a few curvature levels cannot hold SMAPE's range, and accuracy falls"
            checks += [
                ("objective", "objective" in settings, base.OBJECTIVE),
                ("metric", has_metric, base.METRIC),
                ("is_unbalance", _is_on(settings, "is_unbalance"), base.SKEW),
                *((name, differs(name, 1), base.SKEW) for name in shares),
                ("use_quantized_grad", _is_on(settings, "use_quantized_grad"), coarse),
                ("boosting", kind in ("rf", "random_forest"), base.NOT_TREES),
            ]
        return {name: reason for name, applies, reason in checks if applies}

    def with_loss(self, estimator: Estimator, loss: Loss | Objective) -> Estimator:
        return base.copy_of(estimator, objective=loss)

    def threads(self, estimator: Estimator | None) -> int:
        from joblib import cpu_count

        jobs = None if estimator is None else self.settings(estimator).get("num_threads")
        if jobs is None:
            return 0 if "OMP_NUM_THREADS" in os.environ else cpu_count(only_physical_cores=True)
        return int(jobs) if int(jobs) >= 0 else max(cpu_count() + 1 + int(jobs), 1)

    def max_rounds(self, estimator: Estimator) -> int:
        return positive_integer(self.settings(estimator).get("num_iterations", 100), "n_estimators")

    def boost(
        self, estimator: Estimator, task: Task, valid: Sequence[Array], layout: Layout
    ) -> Rounds:
        params = self._training_params(estimator, task)
        objective = task.objective or params.get("objective")
        if callable(objective):
            params["objective"] = "none"
        categorical = {
            *layout.categorical,
            *_positions(params.pop("categorical_feature", []), layout),
        }
        data = self.module.Dataset(
            task.X,
            task.labels,
            weight=task.weight,
            params=params,
            feature_name=layout.plain_names() or "auto",
            categorical_feature=sorted(categorical) or "auto",
        ).construct()
        if callable(objective) and not any(map(data.feature_num_bin, range(data.num_feature()))):
            # A custom objective aborts where every column is constant. Ours start at 0.
            params["objective"] = objective = "l1"
            if task.objective:
                data.set_label(np.zeros(len(task.labels)))
        booster = self.module.Booster(params, data)
        custom = _native_objective(self.told_of_fit(objective, booster))
        if custom and int(params.get("max_depth", -1)) > 0:
            custom = _without_depth_warning(booster, params, custom)
        for number, X in enumerate(valid):
            booster.add_valid(
                data.create_valid(X, np.zeros(X.shape[0]), params=params), str(number)
            )
        predictions: list[Array] = []

        def collect(prediction: Array, _: object) -> tuple[str, float, bool]:
            predictions.append(prediction)
            return "none", 0.0, False

        while True:
            booster.update(fobj=custom)
            predictions.clear()
            booster.eval_valid(collect)
            yield booster, booster.current_iteration(), predictions

    def _training_params(self, estimator: Estimator, task: Task) -> Plain:
        given = base.copy_of(estimator).get_params()
        if task.is_ours:
            # Any spelling that the user chose then beats one that the wrapper filled in.
            defaults = self.module.LGBMRegressor().get_params()
            given = {k: v for k, v in given.items() if k not in defaults or v != defaults[k]}
        params = _wrapper_settings(given)
        for name in ("importance_type", "num_iterations"):
            params.pop(name, None)
        if "seed" in params:
            params["seed"] = base.as_seed(params["seed"])
        if task.is_ours:
            # These count rows by their share of the curvature. At their defaults, a category
            # that is far from its start looks too small to split off, and is never learned.
            params = {"min_data_per_group": 1, "cat_smooth": 1, "num_leaves": 31} | params
            params.pop("sigmoid", None)
        if (1 - float(params.get("bagging_fraction", 1))) ** len(task.labels) > _NO_CHANCE:
            params["bagging_fraction"] = 1  # an empty bag aborts, and a rare sign has few rows
        if task.classes:
            params |= {
                "objective": "binary" if task.classes == 2 else "multiclass",
                "num_class": 1 if task.classes == 2 else task.classes,
                "lambda_l2": max(float(params.get("lambda_l2", 0)), task.min_l2),
                "min_sum_hessian_in_leaf": base.classifier_leaf_weight(
                    float(params.get("min_sum_hessian_in_leaf", 1e-3))
                ),
                "max_delta_step": params.get("max_delta_step") or base.MAX_CLASSIFIER_LEAF,
            }
        # With the filter, a custom objective fails on data too small to split.
        fixed = {"metric": "None", "feature_pre_filter": False}
        return params | fixed | {"num_threads": self.threads(estimator)}

    def dump(self, booster: Booster, rounds: int = 0) -> bytes:
        return booster.model_to_string(num_iteration=rounds).encode()

    def load(self, model: bytes, threads: int) -> Booster:
        return self.module.Booster(model_str=model.decode())

    def predict(self, booster: Booster, X: Array, threads: int) -> Array:
        return booster.predict(X, num_threads=threads)

    def gains(self, booster: Booster) -> Array:
        return booster.feature_importance("gain")


def _positions(columns: Any, layout: Layout) -> list[int]:
    """Read a list of columns, by name or position, in any of LightGBM's spellings."""
    if isinstance(columns, str):
        is_named = columns.startswith("name:")
        words = [] if columns in ("", "auto") else columns.removeprefix("name:").split(",")
        columns = words if is_named else map(int, words)
    names = layout.names or []
    try:
        return [names.index(key) if isinstance(key, str) else int(key) for key in columns]
    except ValueError as error:
        raise ValueError(f"categorical_feature must name columns of X: {error}") from None


def _without_depth_warning(booster: Booster, params: Plain, objective: Objective) -> Objective:
    """A first custom update resets the parameters, and then warns that `num_leaves` was not set.

    It does so only under a limit on depth, so that limit is lifted until the objective is called.
    """
    pending = {name: params[name] for name in ("max_depth", "num_leaves") if name in params}
    booster.reset_parameter({"max_depth": -1})

    def restoring(*arguments: Any) -> tuple[Array, Array]:
        if pending:
            booster.reset_parameter(dict(pending))
            pending.clear()
        return objective(*arguments)

    return restoring


def _native_objective(objective: Any) -> Callable[[Array, Any], Any] | None:
    """Call an objective as LGBMRegressor does: with as many arguments as it has parameters."""
    if not callable(objective):
        return None
    count = len(inspect.signature(objective).parameters)
    if count not in (2, 3, 4):
        raise TypeError(f"The estimator's objective must take 2, 3 or 4 arguments, not {count}")

    def native(predictions: Array, data: Any) -> Any:
        weight = data.get_weight()
        if weight is not None and count == 2:
            raise ValueError("sample_weight is given, but the estimator's objective takes none")
        return objective(*(data.get_label(), predictions, weight, None)[:count])

    return native
