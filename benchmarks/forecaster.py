"""Score PanelForecaster's defaults on the last windows of real panels. Prints CSV."""

import argparse
import time

import numpy as np
import panels

from smapeboost import PanelForecaster, smape


def backtest(dataset: panels.Dataset, window: int) -> tuple[float, float, float]:
    """Return our SMAPE, the last value's, and the seconds to fit and predict."""
    frame, horizon, season = dataset
    frame = frame.sort_values(["unique_id", "ds"])
    past = frame[frame.groupby("unique_id").cumcount(ascending=False) >= window * horizon]
    start = time.perf_counter()
    forecasts = PanelForecaster(horizon=horizon, season=season, progress=False).fit(past).predict()
    seconds = time.perf_counter() - start
    rows = forecasts.merge(frame)
    last = rows["unique_id"].map(past.groupby("unique_id")["y"].last())
    return smape(rows["y"], rows["forecast"]), smape(rows["y"], last), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    panels.add_arguments(parser, default=panels.PACKAGED[:4])
    parser.add_argument("--windows", type=int, default=1)
    args = parser.parse_args()
    print("panel,smape,last_value,seconds")
    for name, dataset in panels.from_arguments(args).items():
        results = [backtest(dataset, window + 1) for window in range(args.windows)]
        print(name, *np.mean(results, axis=0).round(3), sep=",", flush=True)


if __name__ == "__main__":
    main()
