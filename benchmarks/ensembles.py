"""Set SMAPERegressorCV against one regressor, CatBoost and AutoGluon, on real tables.

Each trains with its defaults on two thirds of a table's rows, on one thread, and is scored on
the rest. Prints CSV of SMAPE and processor seconds, and then each method's ratios to ours.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from joblib import Parallel, delayed
from lightgbm import LGBMRegressor
from sklearn.model_selection import train_test_split
from tables import TABLES

from smapeboost import SMAPERegressor, SMAPERegressorCV, smape

# Takes the training rows and new X, and returns forecasts and any out-of-fold SMAPE.
Method = Callable[[pd.DataFrame, np.ndarray, pd.DataFrame], tuple[np.ndarray, float]]


def regressor(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> tuple[np.ndarray, float]:
    default = LGBMRegressor(n_estimators=200, learning_rate=0.05, n_jobs=1, verbose=-1)
    return SMAPERegressor(default).fit(X, y).predict(new), np.nan


def regressor_cv(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> tuple[np.ndarray, float]:
    model = SMAPERegressorCV(n_jobs=1, progress=False).fit(X, y)
    return model.predict(new), model.oof_score_


def catboost(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> tuple[np.ndarray, float]:
    names = list(X.select_dtypes("category"))
    X, new = (t.assign(**{name: t[name].cat.codes for name in names}) for t in (X, new))
    options = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
    model = CatBoostRegressor(cat_features=names, **options).fit(X, np.log(y))
    return np.exp(model.predict(new)), np.nan


def autogluon(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> tuple[np.ndarray, float]:
    """Its default preset, trained on logs, with its models and their weights picked by SMAPE."""
    scorer = import_module("autogluon.core.metrics").make_scorer(
        "smape", smape_of_logs, optimum=0, greater_is_better=False
    )
    with tempfile.TemporaryDirectory() as folder:
        model = import_module("autogluon.tabular").TabularPredictor(
            "_label", problem_type="regression", eval_metric=scorer, path=folder, verbosity=0
        )
        model.fit(X.assign(_label=np.log(y)), num_cpus=1, time_limit=AUTOGLUON_SECONDS)
        return np.exp(model.predict(new).to_numpy(float)), np.nan


def smape_of_logs(actual: Any, forecast: Any) -> float:
    return float(200 * np.mean(np.abs(np.tanh((np.asarray(actual) - np.asarray(forecast)) / 2))))


AUTOGLUON_SECONDS = 120
METHODS: dict[str, Method] = {
    each.__name__: each for each in (regressor_cv, regressor, catboost, autogluon)
}
ON_LOGS = ("catboost", "autogluon")


def run(table: str, method: str) -> list[dict[str, Any]]:
    X, y = TABLES[table]()
    if method in ON_LOGS and y.min() <= 0:
        return []
    X, new, y, actual = train_test_split(X, y, test_size=1 / 3, random_state=0)
    regressor(X[:200], y[:200], new)  # loads the kernels
    start = time.process_time()
    forecasts, out_of_fold = METHODS[method](X, y, new)
    figures = {"smape": smape(actual, forecasts), "seconds": time.process_time() - start}
    return [{"table": table, "method": method, **figures, "out_of_fold": out_of_fold}]


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """Return geometric means and extremes over the tables that have every method."""
    wide = results.pivot(index="table", columns="method", values=["smape", "seconds"]).dropna()
    ratios, times = (wide[c].rdiv(wide[c, "regressor_cv"], axis=0) for c in ("smape", "seconds"))
    mean, time_mean = (np.exp(np.log(each).mean()) for each in (ratios, times))
    return pd.DataFrame(
        {"mean": mean, "best": ratios.min(), "worst": ratios.max(), "time": time_mean}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS)[:-1])
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    jobs = (delayed(run)(*each) for each in product(args.tables, args.methods))
    results = pd.DataFrame([row for part in Parallel(args.jobs)(jobs) for row in part])
    results.to_csv(sys.stdout, index=False, float_format="%.4g")
    if "regressor_cv" in args.methods:
        print(summary(results).round(3).to_string(), file=sys.stderr)


if __name__ == "__main__":
    main()
