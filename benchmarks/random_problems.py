"""Swap the loss in a stock booster, on problems and settings that are drawn at random.

Each seed is a problem with a positive target. On levels the rival is built-in MAE, and on logs it
is the better of MAE and MSE, picked with hindsight. Prints CSV of our test SMAPE over the rival's.
"""

import argparse
import sys
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from habits import LOSSES, booster
from joblib import Parallel, delayed
from scipy.stats import loguniform

from smapeboost import SMAPEObjective, smape

TEST_ROWS = 2_000
NOISES = {
    "normal logs": lambda rng, size, rows: np.exp(size * rng.normal(size=rows)),
    "heavy tails": lambda rng, size, rows: np.exp(size * rng.laplace(size=rows)),
    "skewed": lambda rng, size, rows: rng.weibull(1 / size, rows),
    "outliers": lambda rng, size, rows: np.exp(
        size * rng.normal(size=rows) + rng.choice([-3, 0, 3], rows, p=[0.03, 0.94, 0.03])
    ),
}


def draw_problem(rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray, dict[str, Any]]:
    """Log y is a small random network of the columns, and perhaps of shops and a rare event."""
    rows = int(loguniform.rvs(600, 12_000, random_state=rng)) + TEST_ROWS
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, rng.integers(3, 11)))).add_prefix("x")
    links = rng.normal(size=(X.shape[1], 6)) * (rng.random((X.shape[1], 6)) < 0.4)
    signal = np.tanh(X.to_numpy() @ links + rng.normal(size=6)) @ rng.normal(size=6)
    strength, noise = loguniform.rvs([0.1, 0.04], [1.5, 0.8], random_state=rng)
    logs = rng.uniform(-2, 12) + strength * signal / (signal.std() or 1)
    if has_shops := rng.random() < 0.5:
        shop = rng.integers(count := rng.integers(3, 4 + rows // 400), size=rows)
        X["shop"] = pd.Categorical(shop) if rng.random() < 0.5 else shop
        logs += rng.normal(0, rng.uniform(0.3, 2), count)[shop]
    if has_event := rng.random() < 0.3:
        X["event"] = rng.random(rows) < max(rng.uniform(0, 0.2), 40 / (rows - TEST_ROWS))
        logs += rng.uniform(-4.5, 4.5) * X["event"].to_numpy()
    kind = str(rng.choice(list(NOISES)))
    traits = {"rows": rows - TEST_ROWS, "noise": kind, "shops": has_shops, "event": has_event}
    return X, np.exp(logs) * NOISES[kind](rng, noise, rows), traits


def draw_settings(rng: np.random.Generator, name: str) -> dict[str, Any]:
    """Half of the problems get the defaults, and half what a search might have picked."""
    if rng.random() < 0.5:
        return {}
    rate, depth = float(rng.choice([0.03, 0.05, 0.1, 0.2])), int(rng.integers(3, 8))
    shape = {"num_leaves": 2**depth} if name == "lightgbm" else {"max_depth": depth}
    sampling = {"colsample_bytree": float(rng.choice([0.7, 1])), "reg_lambda": rng.choice([1, 10])}
    return {"learning_rate": rate, "n_estimators": int(10 / rate)} | shape | sampling


def run(seed: int, name: str) -> dict[str, Any]:
    X, y, traits = draw_problem(rng := np.random.default_rng(seed))
    settings, rows = draw_settings(rng, name), traits["rows"]

    def score(objective: Any, on_logs: bool) -> float:
        model = booster(name, objective=objective, **settings)
        forecast = model.fit(X[:rows], np.log(y[:rows]) if on_logs else y[:rows]).predict(X[rows:])
        return smape(y[rows:], np.exp(forecast) if on_logs else forecast)

    level = score(SMAPEObjective(), False) / score(LOSSES[name]["mae"], False)
    log = score(SMAPEObjective("log"), True) / min(score(o, True) for o in LOSSES[name].values())
    return {"seed": seed, "booster": name, **traits, "level": level, "log": log}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    jobs = (delayed(run)(*each) for each in product(range(args.problems), LOSSES))
    pd.DataFrame(Parallel(args.jobs)(jobs)).to_csv(sys.stdout, index=False, float_format="%.4g")


if __name__ == "__main__":
    main()
