"""How often does `compare` call a method better or worse than its own twin?

The two differ only in their seed, so every such verdict is false.
"""

import argparse

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor

from smapeboost import RatioTargetRegressor, compare


def twin_verdict(seed: int, shared: float, windows: int) -> str:
    """Take 40 random walks whose moves are a `shared` part common to all, and a part their own."""
    rng = np.random.default_rng(seed)
    moves = shared * rng.normal(size=40) + (1 - shared) * rng.normal(size=(40, 40))
    y = np.exp(0.02 * moves.cumsum(axis=1) + rng.normal(size=(40, 1)))
    frame = pd.DataFrame(
        {"unique_id": np.repeat(range(40), 40), "ds": np.tile(range(40), 40), "y": y.ravel()}
    )
    settings = {"objective": "l1", "n_estimators": 8, "learning_rate": 0.3, "num_leaves": 8}
    settings |= {"colsample_bytree": 0.4, "n_jobs": 1, "verbose": -1}
    twins = {
        name: RatioTargetRegressor(LGBMRegressor(random_state=2 * seed + number, **settings))  # type: ignore[arg-type]
        for number, name in enumerate(["first", "second"])
    }
    result = compare(
        frame,
        horizon=2,
        season=1,
        methods=[],
        regressors=twins,
        baseline="first",
        windows=windows,
        max_rows=600,
        progress=False,
    )
    return result.table.set_index("method")["verdict"]["second"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    args = parser.parse_args()
    print("shared,windows,false_share")
    for shared in (0.0, 0.7):
        for windows in (3, 6):
            verdicts = [twin_verdict(seed, shared, windows) for seed in range(args.runs)]
            print(shared, windows, np.isin(verdicts, ["better", "worse"]).mean(), sep=",")


if __name__ == "__main__":
    main()
