"""All that we know of XGBoost."""

from __future__ import annotations

import inspect
import json
import math
import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from types import FrameType
from typing import Any, ClassVar

import numpy as np

from .._loss.fit import Fit, TreeRules, alone, has_spare_splits
from .._support.archive import Refusal
from .._support.checks import positive_integer
from .._support.types import Array, Booster, Estimator, Plain
from . import base
from .base import Layout, Library, Loss, Objective, Rounds, T, Task
from .memory import FitReader

_ALIASES = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
    "nthread": "n_jobs",
    "seed": "random_state",
}
_LOSSES = {"mae": "reg:absoluteerror", "mse": "reg:squarederror"}

# Under any other, XGBoost would pass our predictions through a link, or refit the leaves.
_INERT_OBJECTIVES = ("reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror")
_LOG_LINKS = ("reg:tweedie", "reg:gamma", "count:poisson")


def _main_names(params: Mapping[str, Any]) -> Plain:
    """XGBoost applies its settings in alphabetical order, so of two spellings the later wins."""
    given = (name for name in sorted(params) if params[name] is not None)
    return {_ALIASES.get(name, name): params[name] for name in given}


def _config(booster: Booster) -> Plain:
    """Return the settings in force, from all the sections in which XGBoost keeps them."""
    settings: Plain = {}
    json.loads(booster.save_config(), object_hook=settings.update)
    return settings


def _release(version: str) -> list[int]:
    return [int(number) for number in version.split(".")[:2]]


def _flat_if_empty(output: Array) -> Array:
    """XGBoost 3.4 gives a worker with no rows an output with no columns either."""
    return output if output.size else output.ravel()


def _drops_trees(settings: Plain) -> bool:
    return float(settings.get("rate_drop", 0)) > 0 or str(settings.get("one_drop")) in ("1", "True")


def _own_objective(booster: Booster) -> str:
    return json.loads(booster.save_config())["learner"]["objective"]["name"]


def _column_share(settings: Plain) -> float:
    parts = "tree", "level", "node"
    return math.prod(float(settings.get(f"colsample_by{part}", 1)) for part in parts)


def _is_free(settings: Plain) -> bool:
    limits = int(settings.get("max_depth", 0)), int(settings.get("max_leaves", 0))
    is_monotone = "1" in settings.get("monotone_constraints", "")
    column_sets = settings.get("interaction_constraints", "").strip("[]")
    bars_columns = _column_share(settings) < 1 or bool(column_sets)
    return has_spare_splits(*limits) and not (is_monotone or bars_columns)


def _tree_rules(booster: Booster, release: list[int]) -> TreeRules:
    settings = _config(booster)
    # Before 3.4, DART shrinks the dropped trees by the rate of one tree, not of the whole round.
    forest = int(settings.get("num_parallel_tree", 1)) if release < [3, 4] else 1
    return TreeRules(
        rate=float(settings["learning_rate"]),
        seed=int(settings["seed"]),
        l1=float(settings["reg_alpha"]),
        l2=float(settings["reg_lambda"]),
        min_gain=float(settings.get("gamma", 0)),
        min_leaf_curvature=float(settings.get("min_child_weight", 1)),
        max_leaf=float(settings.get("max_delta_step", 0)) or math.inf,
        gain_floor=1e-6,
        max_gradient_sum=1e18,  # its square has to fit float32
        shares_trees=settings.get("multi_strategy") == "multi_output_tree",
        is_free=_is_free(settings),
        column_share=_column_share(settings),
        refill=_drops_trees(settings) / forest,
    )


class XGBoost(Library):
    name, regressor, dask_regressor, suffix = "xgboost", "XGBRegressor", "DaskXGBRegressor", "ubj"
    absent_is_missing = True
    panel_shape: ClassVar[Plain] = {"max_depth": 8, "min_child_weight": 100}
    member_shapes: ClassVar[dict[str, Plain]] = {
        "plain": {"max_depth": 5, "min_child_weight": 3, "colsample_bynode": 0.5},
        "deep": {"max_depth": 9},
        "sampled": {"max_depth": 6, "colsample_bytree": 0.7, "subsample": 0.7},
        "small": {"max_depth": 4, "min_child_weight": 5, "colsample_bytree": 0.7},
    }

    def fit_reader(self, booster: Booster, caller: FrameType | None) -> FitReader:
        # Reading the settings takes longer than the whole step on a few thousand rows.
        release, may_change = _release(self.module.__version__), self._may_change_settings(caller)
        fixed = None if may_change else _tree_rules(booster, release)
        gather = self.gather if self.module.collective.is_distributed() else alone
        return lambda booster: Fit(
            fixed or _tree_rules(booster, release), booster.num_boosted_rounds(), gather=gather
        )

    def _may_change_settings(self, caller: FrameType | None) -> bool:
        """Within `train` or `cv`, only a callback can, and XGBoost's two usual ones do not."""
        if caller is None:
            return False
        call = base.enclosing_call(caller, "xgboost.training", "train", "cv")
        usual = self.module.callback.EarlyStopping, self.module.callback.EvaluationMonitor
        return not call or any(type(each) not in usual for each in call.get("callbacks") or [])

    def check_objective(self, booster: Booster, caller: FrameType) -> None:
        call = base.enclosing_call(caller, "xgboost.training", "train", "cv")
        own = _own_objective(booster)
        is_inert = own == _LOSSES["mae"] and _release(self.module.__version__) >= [3, 4]
        if not (is_inert or own in _INERT_OBJECTIVES):
            source, fix = "params", "Remove it from params."
            if call.get("xgb_model") is not None:
                source = "params" if "objective" in dict(call["params"]) else "xgb_model"
                fix = f"Put objective={_LOSSES['mse']!r} in params, which does neither."
            raise ValueError(
                f"{source} has objective={own!r}, which XGBoost still applies beside obj=, to the "
                f"predictions or the leaves. {fix}"
            )
        is_forest = int(_config(booster).get("num_parallel_tree", 1)) > 1
        if is_forest and call.get("num_boost_round") == 1 and not call.get("xgb_model"):
            raise ValueError(
                "A random forest has one round, and SMAPE takes many steps to minimise. Use "
                "XGBRegressor, with num_parallel_tree if you want a forest in each round."
            )

    def check_continued(self, caller: FrameType, target: str) -> None:
        earlier = base.enclosing_call(caller, "xgboost.training", "train").get("xgb_model")
        if earlier is None:
            return
        if not isinstance(earlier, self.module.Booster):
            earlier = self.module.Booster(model_file=earlier)
        if (own := _own_objective(earlier)) in _LOG_LINKS:
            raise ValueError(
                f"xgb_model was trained with {own!r}, so its trees add up to logs, and XGBoost "
                "would misread its start value. Train a new model on log(y) with target='log', "
                "and pass the old one's predict(output_margin=True) as base_margin. "
                + base.LOG_LINK_WITH_ZEROS
            )

    def check_stopping(self, booster: Booster, caller: FrameType) -> None:
        call = base.enclosing_call(caller, "xgboost.training", "train", "cv")
        for stopper in call.get("callbacks") or []:
            follows_ours = (getattr(stopper, "metric_name", None) or "smape").endswith("smape")
            if follows_ours and getattr(stopper, "maximize", False):
                raise ValueError("maximize=True would stop at the highest SMAPE. Remove it.")

    def gather(self, value: T) -> list[T]:
        collective = self.module.collective
        workers = collective.get_world_size()
        if workers == 1:
            return [value]
        # The workers are one fit's own processes, and XGBoost's `broadcast` pickles as well.
        content = np.frombuffer(pickle.dumps(value), dtype=np.uint8)
        sizes = np.zeros(workers, dtype=np.int64)
        sizes[collective.get_rank()] = len(content)
        sizes = collective.allreduce(sizes, collective.Op.SUM)
        slots = np.zeros((workers, sizes.max()), dtype=np.uint8)
        slots[collective.get_rank(), : len(content)] = content
        slots = collective.allreduce(slots, collective.Op.SUM).reshape(slots.shape)
        return [pickle.loads(slot.tobytes()) for slot in slots]

    def local_twin(self, estimator: Estimator) -> Estimator:
        return self.make(**{k: v for k, v in estimator.get_params().items() if k != "coll_cfg"})

    def tracker_starter(self, estimator: Estimator) -> Callable[[int, str], Plain]:
        config = estimator.get_params().get("coll_cfg")
        host, port, timeout = (
            getattr(config, f"tracker_{name}", None) for name in ("host_ip", "port", "timeout")
        )
        options = config.get_comm_config({}) if config else {}

        # It names nothing of this module, so that the scheduler needs no smapeboost.
        def start(workers: int, own_host: str) -> Plain:
            from importlib import import_module
            from threading import Thread

            make = import_module("xgboost.tracker").RabitTracker
            shared = {"sortby": "task", "timeout": timeout or 0}
            # As in xgboost.dask: the user's or a detected address, and then the scheduler's.
            try:
                tracker = make(workers, host, port or 0, **shared)
                tracker.start()
            except import_module("xgboost.core").XGBoostError:
                tracker = make(workers, own_host, **shared)
                tracker.start()
            Thread(target=tracker.wait_for, daemon=True).start()
            return {"arguments": dict(tracker.worker_args()) | options, "config": config}

        return start

    def join_workers(self, invitation: Plain, rank: int) -> AbstractContextManager[object]:
        arguments = invitation["arguments"] | {"dmlc_task_id": f"{rank:06}"}
        if hasattr(invitation["config"], "update_worker_args"):  # from 3.3, for `worker_port`
            arguments = invitation["config"].update_worker_args(arguments)
        return self.module.collective.CommunicatorContext(**arguments)

    def settings(self, estimator: Estimator) -> Plain:
        return _main_names(estimator.get_params())

    def conflicts(self, settings: Plain, *, is_ours: bool, stops_early: bool) -> Mapping[str, str]:
        kind = settings.get("booster")
        linear = "a linear booster keeps no earlier round for early stopping to return to"
        checks = [
            ("early_stopping_rounds", settings.get("early_stopping_rounds"), base.STOPPING),
            ("callbacks", settings.get("callbacks"), base.CALLBACKS),
            ("booster", stops_early and kind == "dart", base.DART),
            ("booster", stops_early and kind == "gblinear", linear),
            *((n, stops_early and settings.get(n), base.DART) for n in ("rate_drop", "one_drop")),
        ]
        if is_ours:
            checks += [
                (
                    "objective",
                    settings.get("objective") not in (None, _LOSSES["mse"]),
                    base.OBJECTIVE,
                ),
                ("eval_metric", "eval_metric" in settings, base.METRIC),
                ("scale_pos_weight", settings.get("scale_pos_weight", 1) != 1, base.SKEW),
                (
                    "base_score",
                    "base_score" in settings,
                    "SMAPERegressor finds the start value itself",
                ),
                ("booster", kind == "gblinear", base.NOT_TREES),
            ]
        return {name: reason for name, applies, reason in checks if applies}

    def missing_value(self, estimator: Estimator) -> float | None:
        value = float(self.settings(estimator).get("missing", math.nan))
        return None if math.isnan(value) else value

    def with_loss(self, estimator: Estimator, loss: Loss | Objective) -> Estimator:
        return base.copy_of(estimator, objective=_LOSSES[loss] if isinstance(loss, str) else loss)

    def threads(self, estimator: Estimator | None) -> int:
        return 0 if estimator is None else max(int(self.settings(estimator).get("n_jobs", 0)), 0)

    def max_rounds(self, estimator: Estimator) -> int:
        return positive_integer(self.settings(estimator).get("n_estimators", 100), "n_estimators")

    def boost(
        self, estimator: Estimator, task: Task, valid: Sequence[Array], layout: Layout
    ) -> Rounds:
        settings = self.settings(estimator)
        params = self._training_params(estimator, task, layout)
        objective = task.objective or settings.get("objective")
        types = list(settings.get("feature_types") or ["q"] * task.X.shape[1])
        for position in layout.categorical:
            types[position] = "c"
        options = {
            "nthread": self.threads(estimator),
            "feature_names": layout.plain_names(),
            "feature_types": types,
            "enable_categorical": True,
        }
        labelled = options | {"label": task.labels, "weight": task.weight}
        labelled["feature_weights"] = settings.get("feature_weights")
        # The booster's `verbosity` would otherwise stay on as the global one.
        with self.module.config_context(verbosity=self.module.get_config()["verbosity"]):
            if params.get("tree_method", "hist") == "hist" and params.get("booster") != "gblinear":
                data = self.module.QuantileDMatrix(
                    task.X, max_bin=params.get("max_bin"), **labelled
                )
            else:
                data = self.module.DMatrix(task.X, **labelled)
            # Some objectives count their outputs from the labels of every matrix.
            watched = [self.module.DMatrix(X, np.zeros(X.shape[0]), **options) for X in valid]
            booster = self.module.Booster(params, [data, *watched])
            custom, rounds = _native_objective(self.told_of_fit(objective, booster)), 0
            while True:
                booster.update(data, rounds, custom)
                rounds += 1
                yield booster, rounds, [_flat_if_empty(booster.predict(m)) for m in watched]

    def _training_params(self, estimator: Estimator, task: Task, layout: Layout) -> Plain:
        params = _main_names(base.copy_of(estimator).get_xgb_params())  # type: ignore[attr-defined]
        params.pop("eval_metric", None)
        params["n_jobs"] = self.threads(estimator)
        if task.classes:
            params |= {
                "objective": "binary:logistic" if task.classes == 2 else "multi:softprob",
                "reg_lambda": max(float(params.get("reg_lambda", 0)), task.min_l2),
                "min_child_weight": base.classifier_leaf_weight(
                    float(params.get("min_child_weight", 1))
                ),
                "max_delta_step": params.get("max_delta_step") or base.MAX_CLASSIFIER_LEAF,
            } | ({"num_class": task.classes} if task.classes > 2 else {})
        elif task.objective:
            params |= {"objective": _LOSSES["mse"], "base_score": 0}
        elif callable(estimator.get_params()["objective"]):
            params["objective"] = _LOSSES["mse"]
        return params | _constraints_by_position(params, layout.names or [])

    def dump(self, booster: Booster, rounds: int = 0) -> bytes:
        is_cut = 0 < rounds < booster.num_boosted_rounds()
        return bytes((booster[:rounds] if is_cut else booster).save_raw("ubj"))

    def load(self, model: bytes, threads: int) -> Booster:
        booster = self.module.Booster({"nthread": threads}, model_file=bytearray(model))
        # Only trees can predict in place, which is several times as fast on one row.
        booster.is_linear = "gblinear" in booster.save_config()
        return booster

    def require_reads(self, version: str) -> None:
        # 2.1, for one, opens a file of 3.2 and silently drops its start value.
        if _release(version) > _release(self.module.__version__):
            raise Refusal(
                f"was saved with xgboost {version}, which the installed "
                f"{self.module.__version__} may misread; upgrade xgboost"
            )

    def predict(self, booster: Booster, X: Array, threads: int) -> Array:
        if booster.is_linear:
            return booster.predict(self.module.DMatrix(X, nthread=threads), validate_features=False)
        return booster.inplace_predict(X, validate_features=False)

    def gains(self, booster: Booster) -> Array:
        names = booster.feature_names or [f"f{i}" for i in range(booster.num_features())]
        gains = booster.get_score(importance_type="weight" if booster.is_linear else "total_gain")
        return np.abs([gains.get(name, 0.0) for name in names])


def _constraints_by_position(params: Plain, names: list[str]) -> Plain:
    """Resolve names here, since the booster is not told those that it would reject."""

    def position(key: str | int) -> int:
        if isinstance(key, str) and key not in names:
            raise ValueError(f"The estimator has a constraint on {key!r}, which is no column of X")
        return names.index(key) if isinstance(key, str) else int(key)

    resolved = {}
    if isinstance(signs := params.get("monotone_constraints"), dict):
        by_position = {position(name): sign for name, sign in signs.items()}
        signs = [by_position.get(index, 0) for index in range(len(names))]
    if signs is not None and not isinstance(signs, str):
        resolved["monotone_constraints"] = f"({','.join(str(int(sign)) for sign in signs)})"
    groups = params.get("interaction_constraints")
    if groups is not None and not isinstance(groups, str):
        resolved["interaction_constraints"] = str([list(map(position, g)) for g in groups])
    return resolved


def _native_objective(objective: Any) -> Callable[[Array, Any], Any] | None:
    """Call an objective as XGBRegressor does: with weights by name, and only if there are some."""
    if not callable(objective):
        return None
    takes_weight = "sample_weight" in inspect.signature(objective).parameters

    def native(predictions: Array, data: Any) -> Any:
        predictions, weight = _flat_if_empty(predictions), data.get_weight()
        if len(weight) == 0:
            return objective(data.get_label(), predictions)
        if not takes_weight:
            raise ValueError("sample_weight is given, but the estimator's objective takes none")
        return objective(data.get_label(), predictions, sample_weight=weight)

    return native
