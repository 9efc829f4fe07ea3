"""Time SMAPERegressor's forecast of one row against its own boosters and the stock wrapper."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from calls import median_seconds
from habits import LOSSES, booster

from smapeboost import SMAPERegressor

REPEATS = 500


def native(model: SMAPERegressor, row: np.ndarray) -> list[Any]:
    """Use the fastest call that each library has."""
    boosters = model.boosters_.values()
    return [
        b.inplace_predict(row) if hasattr(b, "inplace_predict") else b.predict(row, num_threads=1)
        for b in boosters
    ]


def main() -> None:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(3000, 20))).add_prefix("x")
    size = 5 * X["x0"] * X["x1"] ** 0.3
    targets = {"positive": size, "counts with zeros": np.round(size) * (X["x2"] > 0.5)}
    mixed = X.assign(shop=pd.Categorical(rng.choice(list("abcdef"), len(X))), is_open=X["x3"] > 1)
    print("booster,target,array_us,native_us,frame_us,stock_us,category_us,stock_category_us")
    for name in LOSSES:
        for title, y in targets.items():
            ours, ours_mixed = (
                SMAPERegressor(booster(name), anchor="x0").fit(f, y) for f in (X, mixed)
            )
            stock, stock_mixed = (booster(name).fit(f, y) for f in (X, mixed))
            row = X[:1].to_numpy()
            pairs: list[list[Any]] = [
                [partial(ours.predict, row), partial(native, ours, row)],
                [partial(model.predict, X[:1]) for model in (ours, stock)],
                [partial(model.predict, mixed[:1]) for model in (ours_mixed, stock_mixed)],
            ]
            times = [median_seconds(pair, REPEATS) for pair in pairs]
            print(name, title, *np.round(1e6 * np.ravel(times)), sep=",", flush=True)


if __name__ == "__main__":
    main()
