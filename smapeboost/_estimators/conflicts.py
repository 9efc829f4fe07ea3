"""Refuse the settings of a user's booster that we would override or that corrupt training."""

from typing import Any

_STOPPING = "give early_stopping_rounds to the smapeboost regressor, which stops on true SMAPE"
_ALWAYS = {
    "early_stopping_rounds": _STOPPING,
    "early_stopping_round": _STOPPING,
    "early_stopping": _STOPPING,
    "n_iter_no_change": _STOPPING,
    "callbacks": "they would not run; pass on_round to fit instead",
    "class_weight": "pass sample_weight to fit instead",
}
_OBJECTIVE = "SMAPERegressor sets the objective itself"
_METRIC = "SMAPERegressor always evaluates true SMAPE"
_SKEW = "it would skew the decision among signs"
_WITH_SMAPE = {
    **dict.fromkeys(("objective", "objective_type", "app", "application", "loss"), _OBJECTIVE),
    **dict.fromkeys(("metric", "metrics", "metric_types", "eval_metric"), _METRIC),
    **dict.fromkeys(("scale_pos_weight", "is_unbalance"), _SKEW),
    "base_score": "SMAPERegressor finds the start value itself",
    "use_quantized_grad": "a few curvature levels cannot hold SMAPE's range, and accuracy falls",
}
_HARMLESS = (None, False, "None", "reg:squarederror")


def refuse_conflicts(estimator: Any, *, owns_objective: bool, stops_early: bool) -> None:
    params = estimator.get_params()
    for name, reason in (_ALWAYS | (_WITH_SMAPE if owns_objective else {})).items():
        value = params.get(name)
        if not any(type(value) is type(other) and value == other for other in _HARMLESS):
            raise ValueError(f"estimator has {name}={value!r}: {reason}. Remove that setting.")
    kinds = {params.get(name) for name in ("boosting_type", "boosting", "boost", "booster")}
    if owns_objective and (unfit := kinds & {"rf", "random_forest", "gblinear"}):
        raise ValueError(f"estimator is of kind {unfit.pop()!r}, but SMAPE needs boosted trees")
    if stops_early and ("dart" in kinds or params.get("rate_drop") or params.get("one_drop")):
        raise ValueError(
            "estimator uses 'dart', which rescales earlier trees, so early stopping cannot "
            "return to the best round. Remove early_stopping_rounds."
        )


def has_monotone_constraints(estimator: Any) -> bool:
    names = ("monotone_constraints", "monotone_constraint", "monotonic_cst", "mc")
    return any(estimator.get_params().get(name) is not None for name in names)
