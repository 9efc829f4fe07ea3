"""The scores of a backtest, and the verdict on each method."""

import math
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from ._backtest.methods import BASELINE
from ._backtest.plots import plot_comparison
from ._loss.kernels import row_scores
from ._support.checks import Array
from .metrics import mae, wape

_RESAMPLES = 2000
_MIN_SERIES = 5  # a bootstrap over fewer says nothing


class Backtest(NamedTuple):
    """One entry for each forecast that has an actual."""

    series: Array
    step: Array
    actual: Array
    scale: Array  # the series' seasonal-naive error before the origin
    forecasts: dict[str, Array]
    seconds: dict[str, float]
    windows: int


class Comparison:
    """What `compare` found. Frames are of the kind that was passed.

    Attributes
    ----------
    table : frame
        A row a method, best first: smape, wape, mase, mae, bias (total error over total |y|,
        in percent) and fit_seconds (a window); then difference, its SMAPE less that of
        "ratio_mae", with low and high, a 95% paired bootstrap interval over series, and the
        verdict: "better", "tie" or "worse". A figure that is undefined on the data is missing.
    by_step : frame
        Each method's SMAPE at each step ahead.
    forecasts : frame
        Every forecast beside its actual, with a column a method. Window 1 is the oldest.
    """

    def __init__(self, backtest: Backtest, forecasts: Any, library: Any, seed: int) -> None:
        actual, step = backtest.actual, backtest.step
        scores = {
            name: 200 * row_scores(actual, forecast, None, 0.0)
            for name, forecast in backtest.forecasts.items()
        }
        series = np.unique(backtest.series, return_inverse=True)[1]
        intervals = _intervals(scores, series, seed)
        self._rows: list[dict[str, Any]] = []
        for name in sorted(scores, key=lambda name: scores[name].mean()):
            low, high = intervals[name]
            self._rows.append(
                {"method": name, "smape": float(scores[name].mean())}
                | _other_metrics(backtest, name)
                | {"difference": float(np.mean(scores[name] - scores[BASELINE]))}
                | {"low": low, "high": high, "verdict": _verdict(name, low, high)}
            )
        steps, counts = np.unique(step, return_counts=True)
        self._by_step = {"step": steps} | {
            name: np.bincount(step, score)[steps] / counts for name, score in scores.items()
        }
        self._title = (
            f"{series.max() + 1:,} series, {len(actual):,} forecasts, "
            f"{backtest.windows} window{'s' * (backtest.windows > 1)}"
        )
        table = nw.from_dict(
            {k: [r[k] for r in self._rows] for k in self._rows[0]}, backend=library
        )
        figures = [nw.col(name) for name in table.columns if name not in ("method", "verdict")]
        known = [nw.when(~figure.is_nan()).then(figure) for figure in figures]
        self.table = table.with_columns(known).to_native()
        self.by_step = nw.from_dict(self._by_step, backend=library).to_native()
        self.forecasts = forecasts

    def __repr__(self) -> str:
        header = ["method", "SMAPE", "WAPE", "MASE", "MAE", "bias%", "fit(s)"]
        lines = [[*header, f"vs {BASELINE}", "95% interval", "verdict"]]
        formats = {"smape": ".3f", "wape": ".2f", "mase": ".3f", "mae": ".4g", "bias": "+.1f"}
        formats |= {"fit_seconds": ".1f", "difference": "+.3f"}
        for row in self._rows:
            cells = ["-" if math.isnan(row[k]) else format(row[k], f) for k, f in formats.items()]
            has_interval = row["method"] != BASELINE and not math.isnan(row["low"])
            interval = f"{row['low']:+.3f} to {row['high']:+.3f}" if has_interval else "-"
            lines.append([row["method"], *cells, interval, row["verdict"]])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = [
            "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])
            for line in lines
        ]
        return "\n".join([self._title, *text])

    def plot(self) -> Any:
        """Return a matplotlib figure of the differences with their intervals, and SMAPE by step."""
        return plot_comparison(self._rows, self._by_step, self._title)


def _other_metrics(backtest: Backtest, name: str) -> dict[str, float]:
    actual, forecast = backtest.actual, backtest.forecasts[name]
    error, size = forecast - actual, np.abs(actual).sum()
    return {
        "wape": wape(actual, forecast) if size else math.nan,
        "mase": float(np.mean(np.abs(error) / backtest.scale))
        if (backtest.scale > 0).all()
        else math.nan,
        "mae": mae(actual, forecast),
        "bias": float(100 * error.sum() / size) if size else math.nan,
        "fit_seconds": backtest.seconds[name],
    }


def _intervals(scores: dict[str, Array], series: Array, seed: int) -> dict[str, list[float]]:
    """Resample whole series, the same ones for every method."""
    counts = np.bincount(series)
    if len(counts) < _MIN_SERIES:
        return {name: [math.nan, math.nan] for name in scores}
    totals = np.array([np.bincount(series, score - scores[BASELINE]) for score in scores.values()])
    rng = np.random.default_rng(seed)
    means = []
    for _ in range(_RESAMPLES):
        times_drawn = np.bincount(
            rng.integers(len(counts), size=len(counts)), minlength=len(counts)
        )
        means.append(totals @ times_drawn / (counts @ times_drawn))
    return dict(zip(scores, np.quantile(means, [0.025, 0.975], axis=0).T.tolist(), strict=True))


def _verdict(name: str, low: float, high: float) -> str:
    if name == BASELINE:
        return "baseline"
    if math.isnan(low):
        return "too few series"
    # Differences at the level of rounding are no evidence, however consistent.
    return "better" if high < -1e-6 else "worse" if low > 1e-6 else "tie"
