"""Run contestants through the windows, and collect each forecast that has an actual."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from .._forecasting.fitting.settings import Settings
from .._loss.scaled import naive_errors
from .._panel.history import History, Rows
from .._panel.keys import build_frame
from .._panel.panel import Panel
from .._panel.reading import Reader
from .._support.types import Array, Frame
from .contestants import Contestant, Entry, Trial, naive_contestants
from .naive import NAIVE
from .windows import Cut, cut_windows

OWN_COLUMNS = ("window", "step", "actual")


class Backtest(NamedTuple):
    """The arrays have one entry for each forecast."""

    series: Array
    window: Array
    step: Array
    actual: Array
    scale: Array  # the series' seasonal-naive error before the origin; NaN if it has none
    forecasts: dict[str, Array]  # every naive one too, asked for or not
    bounds: dict[str, Array]
    seconds: dict[str, float]  # of the contestants that were asked for
    refusals: dict[str, str]
    frame: Frame
    library: str
    epsilon: float


def run_backtest(
    settings: Settings,
    reader: Reader,
    panel: Panel,
    contestants: Mapping[str, Contestant],
    windows: int,
    cut: Cut,
    progress: bool,
) -> Backtest:
    history, schema = panel.history, reader.schema
    if taken := {*schema.id_cols, schema.time_col} & {*OWN_COLUMNS, *contestants}:
        raise ValueError(f"The result has its own column {taken.pop()!r}; rename the frame's")
    cuts = cut_windows(history, settings.horizon, windows, cut)
    everyone = {**contestants, **naive_contestants(*(n for n in NAIVE if n not in contestants))}
    entries: dict[str, list[Entry]] = {name: [] for name in everyone}
    scales = []
    with tqdm(total=len(cuts) * len(everyone), disable=not progress, leave=False) as bar:
        for window in cuts:
            trial = Trial(settings, reader, history, window)
            for name, contestant in everyone.items():
                bar.set_description(name)
                entries[name].append(contestant.enter(trial))
                bar.update()
            scales.append(
                _scales(trial.past, trial.season)[window.origins.series].repeat(settings.horizon)
            )

    futures = [window.origins.ahead(settings.horizon) for window in cuts]
    rows = Rows(*map(np.concatenate, zip(*futures, strict=True)))
    number = np.repeat(np.arange(1, len(cuts) + 1), [len(future.step) for future in futures])
    forecasts = {
        name: np.concatenate([e.forecasts.ravel() for e in each]) for name, each in entries.items()
    }
    is_scored = (rows.origin + rows.step < history.lengths[rows.series]) & ~np.isnan(
        forecasts["last_value"]
    )
    is_scored[is_scored] = ~np.isnan(history.targets(rows.take(is_scored)))
    if not is_scored.any():
        raise ValueError(f"Column {schema.target_col!r} is missing throughout the held-out windows")
    rows, number = rows.take(is_scored), number[is_scored]
    actual, forecasts = history.targets(rows), {name: f[is_scored] for name, f in forecasts.items()}
    bounds = {
        column: np.concatenate([entry.bounds[column] for entry in each])[is_scored]
        for each in entries.values()
        for column in each[0].bounds
    }
    keys = panel.ids.at(rows.series)
    keys[schema.time_col] = panel.times(rows)
    numbers = dict(zip(OWN_COLUMNS, (number, rows.step, actual), strict=True))
    frame = build_frame(
        panel.timeline.library,
        keys,
        numbers | {name: forecasts[name] for name in contestants} | bounds,
    )
    seconds = {
        name: float(np.mean([entry.seconds for entry in entries[name]])) for name in contestants
    }
    refusals = {name: e.refusal for name, each in entries.items() for e in each if e.refusal}
    scale = np.concatenate(scales)[is_scored]
    return Backtest(
        rows.series,
        number,
        rows.step,
        actual,
        scale,
        forecasts,
        bounds,
        seconds,
        refusals,
        frame,
        panel.timeline.library,
        float(settings.epsilon),
    )


def _scales(past: History, season: int) -> Array:
    series = np.where(past.is_past & ~np.isnan(past.values), past.series, -1)
    return naive_errors(past.values, series, len(past.starts), season)
