"""Draw chosen series with their forecasts and ranges."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._panel.ids import Ids
from ..._panel.panel import Panel
from ..._support.optional import require
from ..._support.types import Array
from .forecasts import Forecasts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN = 6
_FORECAST = "#0072b2"


def plot_forecasts(
    panel: Panel, forecasts: Forecasts, bounds: dict[str, Array], ids: Any, y_label: str
) -> "Figure":
    pyplot, history = require("matplotlib.pyplot", "plot"), panel.history
    calendar, (names, chosen) = panel.timeline.calendar, _choose(forecasts.ids, ids)
    places, times = panel.ids.find(forecasts.ids), panel.timeline.read(forecasts.times)
    columns = 1 + (len(chosen) > 3)
    rows = -(-len(chosen) // columns)
    figure = pyplot.figure(figsize=(5 + 3.5 * columns, 0.7 + 2.3 * rows), layout="constrained")
    shown = max(3 * int(forecasts.steps.max()), 36)
    for place, series in enumerate(chosen):
        axes, own = figure.add_subplot(rows, columns, place + 1), forecasts.series == series
        known = places[series]  # -1 for a launch, which has no history
        past = np.arange(history.lengths[known] * (known >= 0))[-shown:]
        ticks = calendar.ticks(history.first_steps[known] + past, history.offsets[known])
        before = calendar.clock.wall(ticks) if calendar.is_dated else ticks
        after = (times.wall if calendar.is_dated else times.index.to_numpy())[
            forecasts.time_index[own]
        ]
        dots = {"marker": ".", "markersize": 4 * (len(past) + len(after) < 100), "linewidth": 1.2}
        values = history.values[history.starts[known] + past]
        axes.plot(before, values, color="#333333", label="history", **dots)
        axes.plot(after, forecasts.values[own], color=_FORECAST, label="forecast", **dots)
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


def _choose(known: Ids, ids: Any) -> tuple[list[str], Array]:
    if not known.columns:
        return [""], np.zeros(1, dtype=int)
    labels = known.labels()
    is_one = isinstance(ids, tuple) if labels.nlevels > 1 else not np.ndim(ids)
    wanted = labels[:_SHOWN] if ids is None else [ids] if is_one or np.isscalar(ids) else list(ids)
    chosen = labels.get_indexer(wanted)
    if len(chosen) == 0 or (chosen < 0).any():
        raise ValueError(
            f"ids must name series of the frame, such as {labels[0]!r}, but is {ids!r}"
        )
    return [
        ", ".join(map(str, label)) if labels.nlevels > 1 else str(label) for label in labels
    ], chosen
