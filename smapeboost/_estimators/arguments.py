"""Say what to do in place of the arguments that the boosters' own `fit` takes."""

from collections.abc import Iterable

_CONTINUING = (
    "these regressors always train from the start. To continue a booster, train it on log(y) "
    "with objective=SMAPEObjective('log'). To build on a model, give its forecasts as `anchor`"
)
_START = "put the start values, in the units of y, in a column of X, and name it as `anchor`"
_ADVICE = {
    "init_model": _CONTINUING,
    "xgb_model": _CONTINUING,
    "categorical_feature": "pass a frame in which those columns are text or have dtype 'category'",
    "feature_name": "pass a frame with those column names",
    "feature_weights": "set it on the XGBRegressor",
    "init_score": _START,
    "base_margin": _START,
}
ADVICE_FOR_ONE_MODEL = {
    "callbacks": "set early_stopping_rounds on the regressor, or pass on_round",
    "early_stopping_rounds": "set it on the regressor",
    "eval_metric": "the regressor always evaluates SMAPE; read evals_result_",
    "eval_names": "evals_result_ lists the sets in their order",
    "verbose": "nothing is printed; pass on_round to follow the fit",
    "eval_init_score": _START,
    "base_margin_eval_set": _START,
    "sample_weight_eval_set": "pass eval_sample_weight",
}
ADVICE_FOR_FOLDS = {"verbose": "set progress"} | dict.fromkeys(
    ("eval_set", "eval_X", "eval_y", "eval_metric", "callbacks", "early_stopping_rounds"),
    "each member stops early on the SMAPE of the folds of `cv`, so put all rows in X",
)


def refuse_arguments(owner: str, names: Iterable[str], own_advice: dict[str, str]) -> None:
    for name in names:
        advice = (_ADVICE | own_advice).get(name)
        raise TypeError(
            f"{owner}.fit() takes no argument {name!r}" + (f": {advice}." if advice else "")
        )
