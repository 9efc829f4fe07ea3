"""Draw chosen series with their forecasts and ranges."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._support.optional import require
from .._support.types import Array
from .outlook import Outlook

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN = 6
_FORECAST = "#0072b2"


def plot_forecasts(outlook: Outlook, bounds: dict[str, Array], ids: Any, y_label: str) -> "Figure":
    pyplot, tails, calendar = require("matplotlib.pyplot", "plot"), outlook.tails, outlook.calendar
    if tails is None or calendar is None or outlook.values is None:
        raise ValueError("A model from 0.1.0 holds no history to draw; pass it as frame")
    names, chosen = _choose(outlook, ids)
    columns = 1 + (len(chosen) > 3)
    rows = -(-len(chosen) // columns)
    figure = pyplot.figure(figsize=(5 + 3.5 * columns, 0.7 + 2.3 * rows), layout="constrained")
    horizon = int(outlook.steps.max())
    for place, series in enumerate(chosen):
        axes, own = figure.add_subplot(rows, columns, place + 1), outlook.series == series
        length = tails.lengths[series]
        past = np.arange(max(length - max(3 * horizon, 36), 0), length)
        steps = tails.first_steps[series] + np.r_[past, length - 1 + outlook.steps[own]]
        ticks = calendar.ticks(steps, tails.offsets[series])
        before, after = np.split(
            calendar.clock.wall(ticks) if calendar.is_dated else ticks, [len(past)]
        )
        dots = {"marker": ".", "markersize": 4 if len(ticks) < 100 else 0, "linewidth": 1.2}
        axes.plot(
            before,
            tails.values[tails.starts[series] + past],
            color="#333333",
            label="history",
            **dots,
        )
        axes.plot(after, outlook.values[own], color=_FORECAST, label="forecast", **dots)
        levels = [name[3:] for name in bounds if name.startswith("lo_")]
        for depth, level in enumerate(reversed(levels)):
            low, high = bounds[f"lo_{level}"][own], bounds[f"hi_{level}"][own]
            shade = {
                "color": _FORECAST,
                "alpha": 0.12 + 0.1 * min(depth, 3),
                "label": f"{level}% range",
            }
            if len(after) > 1:
                axes.fill_between(after, low, high, linewidth=0, **shade)
            else:
                axes.vlines(after, low, high, linewidth=8, **shade)
        axes.set_title(names[series], loc="left", fontsize=10, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
        if calendar.is_dated:
            dates = require("matplotlib.dates", "plot")
            axes.xaxis.set_major_formatter(
                dates.ConciseDateFormatter(axes.xaxis.get_major_locator())
            )
    figure.supylabel(y_label, fontsize=10, parse_math=False)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
    )
    return figure


def _choose(outlook: Outlook, ids: Any) -> tuple[list[str], Array]:
    if outlook.ids is None:
        return [""], np.zeros(1, dtype=int)
    labels = outlook.ids.labels()
    wanted = labels[:_SHOWN] if ids is None else list(ids) if np.ndim(ids) else [ids]
    chosen = labels.get_indexer(wanted)
    if len(chosen) == 0 or (chosen < 0).any():
        raise ValueError(
            f"ids must name series of the frame, such as {labels[0]!r}, but is {ids!r}"
        )
    return [str(label) for label in labels], chosen
