"""Time SMAPERegressor against the bare objective in a stock regressor, on positive data."""

from functools import partial

import numpy as np
from kernels import median_seconds
from lightgbm import LGBMRegressor
from sklearn.base import clone
from training import make_data
from xgboost import XGBRegressor

from smapeboost import SMAPEObjective, SMAPERegressor


def main() -> None:
    X, y = make_data(100_000, "level", seed=0)
    for booster in (LGBMRegressor(n_jobs=1, verbose=-1), XGBRegressor(n_jobs=1)):
        bare = clone(booster).set_params(objective=SMAPEObjective("log"))
        ours = SMAPERegressor(booster, anchor=0)
        fits = [partial(ours.fit, X, y), partial(bare.fit, X, np.log(y / X[:, 0]))]
        seconds = median_seconds([*fits], repeats=5)
        print(f"{type(booster).__name__}: {seconds[0] / seconds[1]:.2f} times the bare objective")


if __name__ == "__main__":
    main()
