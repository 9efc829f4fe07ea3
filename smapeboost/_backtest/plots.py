"""Draw a comparison."""

from typing import Any

import numpy as np

from .._support.checks import Array
from .._support.optional import require
from .methods import BASELINE

COLOURS = {"better": "#0072b2", "worse": "#d55e00"}
_NEUTRAL = "#666666"
_LINES = 5


def plot_comparison(rows: list[dict[str, Any]], by_step: dict[str, Array], title: str) -> Any:
    pyplot = require("matplotlib.pyplot", "plot")
    height = max(3.5, 1.4 + 0.3 * len(rows))
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, height), layout="constrained")
    figure.suptitle(title)
    _draw_differences(left, rows)
    _draw_steps(right, [row["method"] for row in rows], by_step)
    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_differences(axes: Any, rows: list[dict[str, Any]]) -> None:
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
            if row["method"] == BASELINE
            else f"{row['difference']:+.2f} {row['verdict']}"
        )
        axes.text(
            1.01, place, label, color=colour, va="center", transform=axes.get_yaxis_transform()
        )
    axes.axvline(0, color=_NEUTRAL, linewidth=0.8)
    axes.set_yticks(range(len(rows)), [row["method"] for row in rows], parse_math=False)
    axes.set(xlim=(lowest - margin, highest + margin), ylim=(len(rows) - 0.5, -0.5))
    axes.set_xlabel(f"SMAPE less that of {BASELINE}, with 95% interval")


def _draw_steps(axes: Any, ranking: list[str], by_step: dict[str, Array]) -> None:
    names = [name for name in ranking if name != BASELINE][: _LINES - 1]
    style = {"marker": "o", "markersize": 3}
    lines = [axes.plot(by_step["step"], by_step[name], **style)[0] for name in names]
    lines += axes.plot(by_step["step"], by_step[BASELINE], "k--", **style)
    for text in axes.legend(lines, [*names, BASELINE], frameon=False).get_texts():
        text.set_parse_math(False)
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    axes.set(xlabel="Steps ahead", ylabel="SMAPE of the best methods and the baseline")
