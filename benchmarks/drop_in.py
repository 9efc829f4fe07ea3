"""Swap built-in MAE for the objective, or for SMAPERegressor, on real tables that packages ship.

Prints CSV of SMAPE in three-fold cross-validation, and then its geometric means over MAE's.
"""

import sys
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.model_selection import KFold, cross_val_predict
from tables import TABLES, Problem
from xgboost import XGBRegressor

from smapeboost import SMAPEObjective, SMAPERegressor, smape

MAE = {"lightgbm": "l1", "xgboost": "reg:absoluteerror"}
SETTINGS: dict[str, dict[str, Any]] = {
    "default": {},
    "slow": {"learning_rate": 0.01, "n_estimators": 150},
    "penalised": {"reg_lambda": 10, "reg_alpha": 1, "min_child_weight": 10},
}


def booster(name: str, **settings: Any) -> Any:
    if name == "lightgbm":
        return LGBMRegressor(n_jobs=1, verbose=-1, **settings)
    return XGBRegressor(n_jobs=1, enable_categorical=True, **settings)


def score(model: Any, problem: Problem) -> float:
    X, y = problem
    return smape(y, cross_val_predict(model, X, y, cv=KFold(3, shuffle=True, random_state=0)))


def main() -> None:
    rows = []
    for table, load in TABLES.items():
        problem = load()
        for name, (setting, settings) in product(MAE, SETTINGS.items()):
            models = {
                "mae": booster(name, objective=MAE[name], **settings),
                "objective": booster(name, objective=SMAPEObjective(), **settings),
                "regressor": SMAPERegressor(booster(name, **settings)),
            }
            scores = {kind: score(model, problem) for kind, model in models.items()}
            rows.append({"table": table, "booster": name, "setting": setting} | scores)
    results = pd.DataFrame(rows).set_index(["table", "booster", "setting"])
    results.to_csv(sys.stdout, float_format="%.4g")
    ratios = np.log(results[["objective", "regressor"]].div(results["mae"], axis=0))
    summary = np.exp(ratios.groupby(["booster", "setting"]).agg(["mean", "max"]))
    print(summary.round(3), file=sys.stderr)


if __name__ == "__main__":
    main()
