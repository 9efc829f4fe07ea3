"""Draw a comparison."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._support.optional import require
from .._support.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLOURS = {"better": "#0072b2", "worse": "#d55e00"}
_NEUTRAL = "#666666"
_LINES = 5


def plot_comparison(
    rows: list[dict[str, Any]], by_step: dict[str, Array], title: str, baseline: str
) -> "Figure":
    pyplot = require("matplotlib.pyplot", "plot")
    height = max(3.5, 1.4 + 0.3 * len(rows))
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(12, height), layout="constrained")
    figure.suptitle(title)
    _draw_differences(left, rows, baseline)
    _draw_steps(right, [row["method"] for row in rows], by_step, baseline)
    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_differences(axes: "Axes", rows: list[dict[str, Any]], baseline: str) -> None:
    # One hopeless method would squash the close ones, so those far to the right get an arrow.
    ends = np.array([np.fmax(row["high"], row["difference"]) for row in rows])
    lowest = min(0.0, *(np.fmin(row["low"], row["difference"]) for row in rows))
    highest = max(min(ends.max(), 3 * max(-lowest, np.median(np.abs(ends)))), 0)
    margin = 0.08 * (highest - lowest) or 1
    for place, row in enumerate(rows):
        colour = COLOURS.get(row["verdict"], _NEUTRAL)
        is_far = row["difference"] > highest
        axes.plot(min(row["difference"], highest), place, ">" if is_far else "o", color=colour)
        if not is_far:
            axes.plot([row["low"], row["high"]], [place, place], color=colour)
        label = (
            "baseline"
            if row["method"] == baseline
            else f"{row['difference']:+.2f} {row['verdict']}"
        )
        axes.text(
            1.01, place, label, color=colour, va="center", transform=axes.get_yaxis_transform()
        )
    axes.axvline(0, color=_NEUTRAL, linewidth=0.8)
    axes.set_yticks(range(len(rows)), [row["method"] for row in rows], parse_math=False)
    axes.set(xlim=(lowest - margin, highest + margin), ylim=(len(rows) - 0.5, -0.5))
    axes.set_xlabel(f"SMAPE less that of {baseline}, with 95% interval", parse_math=False)


def _draw_steps(axes: "Axes", ranking: list[str], by_step: dict[str, Array], baseline: str) -> None:
    names = [name for name in ranking if name != baseline][: _LINES - 1]
    style: dict[str, Any] = {"marker": "o", "markersize": 3}
    lines = [axes.plot(by_step["step"], by_step[name], **style)[0] for name in names]
    lines += axes.plot(by_step["step"], by_step[baseline], "k--", **style)
    for text in axes.legend(lines, [*names, baseline], frameon=False).get_texts():
        text.set_parse_math(False)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.set(xlabel="Steps ahead", ylabel="SMAPE")
