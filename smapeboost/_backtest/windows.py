"""Cut a history into what was known at each origin, and the series to score from there."""

from typing import Literal, NamedTuple

import numpy as np

from .._panel.history import History, Rows
from .._support.checks import positive_integer, require_option
from .._support.types import Array

Cut = Literal["auto", "time", "series"]
_MIN_POINTS = 3
_FEW = 0.25


class Window(NamedTuple):
    hidden: Array  # the points to hide from the end of each series
    origins: Rows


def cut_windows(history: History, horizon: int, windows: int, cut: Cut) -> list[Window]:
    """Return the windows, oldest first. Those with too little history are left out."""
    positive_integer(windows, "windows")
    require_option(cut, "cut", ("auto", "time", "series"))
    lengths = history.lengths
    if lengths.max() < horizon + _MIN_POINTS:
        raise ValueError(
            f"horizon={horizon} needs a series of at least {horizon + _MIN_POINTS} points to "
            f"backtest, but the longest has {lengths.max()}"
        )
    behind = 0 if cut == "series" else history.ends.max() - history.ends
    cuts = []
    for back in range(min(windows, (lengths + behind).max() // horizon), 0, -1):
        hidden = np.maximum(back * horizon - behind, 0) + 0 * lengths
        series = np.flatnonzero((hidden > 0) & (hidden < lengths))
        if len(series) and (lengths - hidden).max() >= _MIN_POINTS:
            cuts.append(
                Window(hidden, Rows(series, (lengths - hidden - 1)[series], np.ones_like(series)))
            )
    scored = max((len(window.origins.series) for window in cuts), default=0)
    if scored == 0 or (cut == "auto" and scored < _FEW * len(lengths)):
        raise ValueError(
            f"The series end at different times, and a cut at one time would score only {scored} "
            f"of {len(lengths):,}. If they share no calendar, pass cut='series' to cut each from "
            "its own end. To score those few, pass cut='time'."
        )
    return cuts
