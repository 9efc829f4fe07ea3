"""Set the objective and SMAPERegressor against the best built-in loss, on real tables.

The four habits are MSE and MAE, on y and on its logs. Prints CSV of SMAPE in three-fold
cross-validation, and then its ratios to the best habit's, which is picked with hindsight.
"""

import argparse
import sys
from collections.abc import Callable
from itertools import product
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from lightgbm import LGBMRegressor
from sklearn.model_selection import KFold, cross_val_predict
from tables import FAR_GROUPS, TABLES, Problem
from xgboost import XGBRegressor

from smapeboost import SMAPEObjective, SMAPERegressor, smape
from smapeboost._loss import counts, divide, reach, schedule, small_group, track

LOSSES = {
    "lightgbm": {"mse": "l2", "mae": "l1"},
    "xgboost": {"mse": "reg:squarederror", "mae": "reg:absoluteerror"},
}
SETTINGS: dict[str, dict[str, Any]] = {
    "default": {},
    "slow": {"learning_rate": 0.03, "n_estimators": 300},
}
RELATIVE, EVEN = schedule.KINDS
NARROW_KINDS = tuple(kind._replace(width=kind.width / 10) for kind in schedule.KINDS)
# Each is the module that it changes, and the new values.
ABLATIONS: dict[str, tuple[Any, dict[str, Any]]] = {
    "relative rounds alone": (schedule, {"KINDS": (RELATIVE,)}),
    "even rounds alone": (schedule, {"KINDS": (EVEN,)}),
    "a tenth of the smoothing": (schedule, {"KINDS": NARROW_KINDS}),
    "no random weights": (schedule, {"JITTER": 0.0}),
    "no slowing": (schedule, {"SLOWING_TIME": np.inf, "DAMPING": 0.0}),
    "no reach": (reach.Reach, {"update": lambda *_: None}),
    "no first reach": (schedule, {"FIRST_REACH": 0.0}),
    "no least curvature": (counts, {"SPARE_ROWS": 0.0}),
    "no sway or boost": (divide.Divide, {"measure": lambda *_: divide.NO_DIVIDE}),
    "no second start": (small_group, {"find_divides": lambda _: []}),
    "measuring in every round": (track, {"SHELF_LIFE": 0.0}),
}


def booster(name: str, **settings: Any) -> Any:
    if name == "lightgbm":
        return LGBMRegressor(n_jobs=1, verbose=-1, **settings)
    return XGBRegressor(n_jobs=1, enable_categorical=True, **settings)


def score(model: Any, problem: Problem, *, on_logs: bool = False) -> float:
    """Logs are those of 1 + y where y has zeros, and there are none where it has both signs."""
    (X, y), folds = problem, KFold(3, shuffle=True, random_state=0)
    if not on_logs:
        return smape(y, cross_val_predict(model, X, y, cv=folds))
    if y.min() < 0:
        return np.nan
    shift = float(y.min() == 0)
    logs = cross_val_predict(model, X, np.log(y + shift), cv=folds).astype(float)
    return smape(y, np.exp(logs) - shift)


def objective_scores(make: Callable[..., Any], problem: Problem) -> dict[str, float]:
    scores = {"level": score(make(objective=SMAPEObjective()), problem), "log": np.nan}
    if problem[1].min() > 0:
        scores["log"] = score(make(objective=SMAPEObjective("log")), problem, on_logs=True)
    return scores


def against_habits(table: str, name: str, setting: str) -> list[dict[str, Any]]:
    def make(**options: Any) -> Any:
        return booster(name, **SETTINGS[setting], **options)

    problem = TABLES[table]()
    habits = {
        f"{'log_' * on_logs}{loss}": score(make(objective=spelling), problem, on_logs=on_logs)
        for on_logs, (loss, spelling) in product((False, True), LOSSES[name].items())
    }
    ours = objective_scores(make, problem) | {"regressor": score(SMAPERegressor(make()), problem)}
    best = np.nanmin(list(habits.values()))
    return [{"table": table, "booster": name, "setting": setting, "best": best} | habits | ours]


def against_ablations(table: str, name: str) -> list[dict[str, Any]]:
    def make(**options: Any) -> Any:
        return booster(name, **options)

    problem, rows = (TABLES | FAR_GROUPS)[table](), []
    whole = objective_scores(make, problem)
    for label, (module, changes) in ABLATIONS.items():
        with mock.patch.multiple(module, **changes):
            scores = objective_scores(make, problem)
        ratios = {target: scores[target] / whole[target] for target in whole}
        rows.append({"table": table, "booster": name, "setting": label, "best": 1.0} | ratios)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--ablate", action="store_true", help="switch off parts of the step")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    if args.ablate:
        jobs = [
            delayed(against_ablations)(*each)
            for each in product([*args.tables, *FAR_GROUPS], LOSSES)
        ]
    else:
        jobs = [delayed(against_habits)(*each) for each in product(args.tables, LOSSES, SETTINGS)]
    rows = [row for part in Parallel(args.jobs)(jobs) for row in part]
    results = pd.DataFrame(rows).set_index(["table", "booster", "setting"])
    results.to_csv(sys.stdout, float_format="%.4g")
    if args.ablate and len(active := results.query("level != 1").index.unique("setting")) < len(
        ABLATIONS
    ):
        raise SystemExit(f"These ablations switched nothing off: {set(ABLATIONS) - set(active)}")
    ratios = results.filter(["level", "log", "regressor"]).div(results["best"], axis=0)
    summary = np.exp(np.log(ratios).groupby(["booster", "setting"]).agg(["mean", "max"]))
    print(summary.round(3).to_string(), file=sys.stderr)


if __name__ == "__main__":
    main()
