"""The scores of a backtest, and the verdict on each method."""

from __future__ import annotations

import html
import math
import textwrap
from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from ._backtest.naive import NAIVE
from ._backtest.plots import plot_comparison
from ._backtest.running import Backtest
from ._backtest.verdicts import Verdict, judge
from ._loss.scoring import row_smape
from ._support.types import Array, Frame, Plain
from .metrics import bias, mae, wape

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = {
    "smape": ".3f",
    "wape": ".2f",
    "mase": ".3f",
    "mae": ".4g",
    "bias": "+.1f",
    "fit_seconds": ".1f",
}


class Comparison:
    """What `compare` or `PanelForecaster.backtest` found. Frames are of the kind that was passed.

    Attributes
    ----------
    table : frame
        A row a method, best first: smape, wape, mase, mae, bias and fit_seconds (a window).
        Then difference, its SMAPE less the baseline's,
        with low and high, a 95% interval, and the verdict: "better", "worse", "tie", or "too
        few windows". The same four follow with the prefix "naive_", against `best_naive`. A
        figure that is undefined on the data is missing.
    by_step : frame
        Each method's SMAPE at each step ahead.
    forecasts : frame
        Every forecast beside its actual, with a column a method. Window 1 is the oldest.
    epsilon : float
        That of the SMAPE in every figure and verdict.
    baseline, best_naive : str
        The method that the others are set against, and the best of "last_value",
        "seasonal_naive" and "zeros", whether or not it was asked for.
    series_per_window : list of int
        How many series each window scored.
    mase_left_out : int
        How many series are left out of MASE in some window, being too young or constant.
    coverage : dict
        For a backtest, the percentage of actuals within the range of each level.
    """

    def __init__(self, backtest: Backtest, baseline: str | None) -> None:
        actual = backtest.actual
        scores = {
            name: row_smape(actual, f, backtest.epsilon) for name, f in backtest.forecasts.items()
        }
        self.best_naive = min(NAIVE, key=lambda name: scores[name].mean())
        self.baseline = baseline or self.best_naive
        self.series_per_window = [
            len(np.unique(backtest.series[backtest.window == number]))
            for number in np.unique(backtest.window)
        ]
        self.mase_left_out = len(np.unique(backtest.series[~(backtest.scale > 0)]))
        self.epsilon = backtest.epsilon
        self.coverage = _coverage(backtest)
        names = sorted(
            backtest.seconds, key=lambda name: (name in backtest.refusals, np.nansum(scores[name]))
        )
        self._rows: list[Plain] = [
            {"method": name}
            | _figures(backtest, name, scores[name])
            | _standing(backtest, scores, name, self.baseline, "baseline")._asdict()
            | {
                f"naive_{k}": v
                for k, v in _standing(backtest, scores, name, self.best_naive, "best naive")
                ._asdict()
                .items()
            }
            for name in names
        ]
        steps, counts = np.unique(backtest.step, return_counts=True)
        self._by_step = {
            name: np.bincount(backtest.step, s)[steps] / counts for name, s in scores.items()
        }
        self._by_step["step"] = steps
        self._title = _title(backtest, self.series_per_window)
        self._notes = self._write_notes(backtest, float(scores[self.best_naive].mean()))
        library: Any = backtest.library
        table = nw.from_dict(
            {k: [row[k] for row in self._rows] for k in self._rows[0]}, backend=library
        )
        figures = [nw.col(name) for name, dtype in table.schema.items() if dtype.is_float()]
        self.table: Frame = table.with_columns(
            [nw.when(~f.is_nan()).then(f) for f in figures]
        ).to_native()
        by_step = {name: self._by_step[name] for name in ("step", *backtest.seconds)}
        self.by_step: Frame = nw.from_dict(by_step, backend=library).to_native()
        self.forecasts: Frame = backtest.frame

    def __repr__(self) -> str:
        lines = self._lines()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = [
            "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])
            for line in lines
        ]
        return "\n".join([self._title, *text, *(textwrap.fill(note, 100) for note in self._notes)])

    def _repr_html_(self) -> str:
        header, *rows = self._lines()
        table = pd.DataFrame(rows, columns=header).to_html(index=False, border=0)
        title, *notes = (f"<p>{html.escape(text)}</p>" for text in (self._title, *self._notes))
        return "\n".join([title, table, *notes])

    def _lines(self) -> list[list[str]]:
        """Return the printed table's cells, the header first."""
        prefixes = {"": self.baseline} | (
            {"naive_": self.best_naive} if self.best_naive != self.baseline else {}
        )
        header = ["method", "SMAPE", "WAPE", "MASE", "MAE", "bias%", "fit(s)"]
        lines = [
            header + [cell for name in prefixes.values() for cell in (f"vs {name}", "verdict")]
        ]
        for row in self._rows:
            cells = ["-" if math.isnan(row[k]) else format(row[k], f) for k, f in _FORMATS.items()]
            lines.append(
                [row["method"], *cells, *(cell for p in prefixes for cell in _cells(row, p))]
            )
        return lines

    def plot(self) -> Figure:
        """Return a matplotlib figure of the differences with their intervals, and SMAPE by step."""
        rows = [row for row in self._rows if row["verdict"] != "refused"]
        return plot_comparison(rows, self._by_step, self._title, self.baseline)

    def _write_notes(self, backtest: Backtest, naive_score: float) -> list[str]:
        notes = [
            f"The best naive forecast is {self.best_naive}, at {naive_score:.3f}. "
            "Each ± gives a 95% interval."
        ]
        if any("too few windows" in (row["verdict"], row["naive_verdict"]) for row in self._rows):
            notes.append(
                "Some differences may be the luck of these windows; raise `windows` to tell."
            )
        if self.mase_left_out:
            notes.append(
                f"MASE leaves out {self.mase_left_out:,} series that were too young or constant."
            )
        notes += [
            f"The {level:g}% ranges held {share:.1f}% of the actuals."
            for level, share in self.coverage.items()
        ]
        return notes + [
            f"{name} refused this data: {reason}" for name, reason in backtest.refusals.items()
        ]


def _title(backtest: Backtest, counts: list[int]) -> str:
    each = f"{counts[0]:,}" if len(set(counts)) == 1 else ", ".join(f"{n:,}" for n in counts)
    windows = f"{len(counts)} window{'s' * (len(counts) > 1)}"
    variant = f", epsilon={backtest.epsilon:g}" if backtest.epsilon else ""
    return f"{windows} scoring {each} series, {len(backtest.actual):,} forecasts{variant}"


def _figures(backtest: Backtest, name: str, scores: Array) -> dict[str, float]:
    figures = dict.fromkeys(_FORMATS, math.nan)
    if name in backtest.refusals:
        return figures
    actual, forecast, has_scale = backtest.actual, backtest.forecasts[name], backtest.scale > 0
    figures |= {
        "smape": float(scores.mean()),
        "mae": mae(actual, forecast),
        "fit_seconds": backtest.seconds[name],
    }
    if actual.any():
        figures["wape"] = wape(actual, forecast)
    if actual.sum():
        figures["bias"] = bias(actual, forecast)
    if has_scale.any():
        figures["mase"] = mae(
            *(values[has_scale] / backtest.scale[has_scale] for values in (actual, forecast))
        )
    return figures


def _standing(
    backtest: Backtest, scores: dict[str, Array], name: str, other: str, role: str
) -> Verdict:
    if name in backtest.refusals:
        return Verdict(math.nan, math.nan, math.nan, "refused")
    if name == other:
        return Verdict(0.0, 0.0, 0.0, role)
    if other in backtest.refusals:
        raise ValueError(f"baseline={other!r} refused this data: {backtest.refusals[other]}")
    return judge(scores[name] - scores[other], backtest.series, backtest.window)


def _cells(row: Plain, prefix: str) -> tuple[str, str]:
    difference, _, high, verdict = (row[prefix + name] for name in Verdict._fields)
    if verdict in ("baseline", "best naive", "refused"):
        return "-", verdict
    return f"{difference:+.3f}" + (
        "" if math.isnan(high) else f" ± {high - difference:.3f}"
    ), verdict


def _coverage(backtest: Backtest) -> dict[float, float]:
    bounds, actual = backtest.bounds, backtest.actual
    return {
        float(name[3:]): 100
        * float(np.mean((low <= actual) & (actual <= bounds[f"hi_{name[3:]}"])))
        for name, low in bounds.items()
        if name.startswith("lo_")
    }
