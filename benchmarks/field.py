"""Set PanelForecaster's defaults against simple, statistical, boosted and pretrained rivals.

Each rival's forecasts are rounded, and its small ones snapped to zero, where that scored best on
the window before. Prints CSV: SMAPE, the processor seconds for a window, and the coverage and
pinball loss of 80% ranges. The loss is in percent of each series' mean size.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd
import panels
import rivals
from joblib import Parallel, delayed
from rivals import KEYS
from statsforecast.models import AutoETS, AutoTheta, Naive, SeasonalNaive

from smapeboost import PanelForecaster, RatioTargetRegressor, pinball, smape

Method = Callable[[pd.DataFrame, int, int], pd.DataFrame]
# The share of a series' mean size under which a forecast becomes 0, and whether to round.
TIDYINGS = list(product((0, 0.1, 0.3, 0.6, 1.0), (False, True)))


def forecaster(past: pd.DataFrame, horizon: int, season: int, **settings: Any) -> pd.DataFrame:
    model = PanelForecaster(horizon=horizon, season=season, progress=False, **settings)
    return model.fit(past).predict(level=[80])


METHODS: dict[str, Method] = {
    "forecaster": forecaster,
    "recipe": partial(forecaster, regressor=RatioTargetRegressor(clip=1.0)),
    "ets": partial(rivals.local, model=AutoETS),
    "theta": partial(rivals.local, model=AutoTheta),
    "mlforecast": rivals.recursive_lightgbm,
    "last_value": partial(rivals.local, model=lambda season: Naive()),
    "seasonal_naive": partial(rivals.local, model=SeasonalNaive),
    "seasonal_median": rivals.seasonal_median,
    "zeros": rivals.zeros,
}
OPTIONAL: dict[str, Method] = {
    "chronos2": rivals.chronos,
    "chronos2_joint": partial(rivals.chronos, is_joint=True),
}


def forecast_window(dataset: panels.Dataset, method: Method, window: int) -> pd.DataFrame:
    """Forecast the horizon that has `window` others after it, and add its actuals and sizes."""
    frame, horizon, season = dataset
    frame = frame.sort_values(KEYS)[[*KEYS, "y"]]
    age = frame.groupby("unique_id").cumcount(ascending=False) // horizon
    is_long = frame["unique_id"].isin(frame.loc[age > window + 1, "unique_id"].unique())
    past, future = frame[is_long & (age > window)], frame[is_long & (age == window)]
    if future.empty:
        return future
    start = time.process_time()
    result = method(past, horizon, season)
    seconds = result.attrs.pop("seconds", time.process_time() - start)
    size = future["unique_id"].map(rivals.mean_sizes(past))
    return result.assign(y=future["y"].to_numpy(), size=size.to_numpy(), seconds=seconds)


def tidied(rows: pd.DataFrame, share: float, rounds: bool) -> pd.Series:
    snapped = rows["forecast"].mask(rows["forecast"].abs() < share * rows["size"], 0)
    return snapped.round() if rounds else snapped


def tidied_as_suits(rows: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    best = min(TIDYINGS, key=lambda each: smape(earlier["y"], tidied(earlier, *each)))
    return rows.assign(forecast=tidied(rows, *best))


def run(panel: str, dataset: panels.Dataset, name: str, windows: int) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    method, is_rival = (METHODS | OPTIONAL)[name], name != "forecaster"
    if name in OPTIONAL:
        rivals.load_chronos()  # outside the timing
    parts = [forecast_window(dataset, method, window) for window in range(windows + is_rival)]
    if parts[-1].empty:  # no room for a whole earlier window, so validate on a shorter one
        frame = dataset.frame.sort_values(KEYS)
        age = frame.groupby("unique_id").cumcount(ascending=False) // dataset.horizon
        earlier = panels.Dataset(frame[age >= windows], dataset.horizon // 4, dataset.season)
        parts[-1] = forecast_window(earlier, method, 0)
    if is_rival:
        parts = [tidied_as_suits(*pair) for pair in pairwise(parts)]
    rows = pd.concat(parts)
    figures = {"panel": panel, "method": name, "smape": smape(rows["y"], rows["forecast"])}
    figures["seconds"] = np.median([part["seconds"].iloc[0] for part in parts])
    if "lo_80" in rows and rows["lo_80"].notna().all():
        y, low, high = (100 * rows[column] / rows["size"] for column in ("y", "lo_80", "hi_80"))
        figures["coverage"] = 100 * y.between(low, high).mean()
        figures["pinball"] = (pinball(y, low, quantile=0.1) + pinball(y, high, quantile=0.9)) / 2
    by_window = (smape(part["y"], part["forecast"]) for part in parts)
    return figures | {f"window_{windows - n}": score for n, score in enumerate(by_window)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    panels.add_arguments(parser, default=panels.PACKAGED[:5])
    parser.add_argument("--windows", type=int, default=3)
    parser.add_argument("--series", type=int, default=60, help="the most to take from a panel")
    parser.add_argument("--methods", nargs="+", choices=METHODS | OPTIONAL, default=list(METHODS))
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    jobs = [
        delayed(run)(panel, dataset.thinned(args.series), method, args.windows)
        for panel, dataset in panels.from_arguments(args).items()
        for method in args.methods
    ]
    pd.DataFrame(Parallel(args.jobs)(jobs)).to_csv(sys.stdout, index=False, float_format="%.5g")


if __name__ == "__main__":
    main()
