"""Score PanelForecaster's defaults on the last windows of real panels, or time it as they grow."""

import argparse
import time

import numpy as np
import pandas as pd
import panels
from processes import in_new_process, peak_bytes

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


def synthetic(series: int) -> tuple[float, int]:
    rng = np.random.default_rng(0)
    logs = rng.normal(scale=0.05, size=(series, 100)).cumsum(axis=1) + rng.normal(3, 2, (series, 1))
    logs += 0.2 * np.sin(np.pi * (np.arange(100) / 6 + rng.random((series, 1))))
    ids = np.char.add("series ", np.arange(series).astype(str)).astype(object).repeat(100)
    months = np.tile(pd.date_range("2015-01-01", periods=100, freq="MS"), series)
    frame = pd.DataFrame({"unique_id": ids, "ds": months, "y": np.exp(logs.ravel())})
    start = time.perf_counter()
    PanelForecaster(horizon=12, season=12, progress=False).fit(frame).predict()
    return time.perf_counter() - start, peak_bytes()


def long_series() -> float:
    """Return the seconds for ten weeks of five-minute readings."""
    rng, time_of_day = np.random.default_rng(0), np.arange(20_000) / 288
    y = (3 + np.sin(2 * np.pi * time_of_day)) * np.where(time_of_day % 7 < 5, 1, 0.7)
    times = pd.date_range("2024-01-01", periods=len(y), freq="5min")
    frame = pd.DataFrame({"ds": times, "y": y * rng.lognormal(0, 0.05, len(y))})
    start = time.perf_counter()
    PanelForecaster(horizon=288, season=288, progress=False).fit(frame).predict()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    panels.add_arguments(parser, default=panels.PACKAGED[:4])
    parser.add_argument("--windows", type=int, default=1)
    parser.add_argument("--series", nargs="+", type=int, help="time synthetic panels instead")
    args = parser.parse_args()
    if args.series:
        print(f"One series of 20,000 points, season and horizon 288: {long_series():.0f} s")
    for series in args.series or []:
        seconds, peak = in_new_process(synthetic, series)
        print(f"{series:,} series of 100 points: {seconds:.0f} s, peak {peak / 1e9:.2f} GB")
    for name, dataset in ({} if args.series else panels.from_arguments(args)).items():
        results = [backtest(dataset, window + 1) for window in range(args.windows)]
        ours, last, seconds = np.mean(results, axis=0)
        print(f"{name}: SMAPE {ours:.3f}, last value {last:.3f}, {seconds:.0f} s a window")


if __name__ == "__main__":
    main()
