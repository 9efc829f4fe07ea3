"""Forecast series that have no history from their peers, those most alike by static columns."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..._panel.history import History, Rows, choose
from ..._support.types import Array
from ..effects.scaling import scaling_of
from ..features.smoothers import known_median
from ..model import Model
from .explaining import BASELINE, explain, usual_values

_FEWEST_BY_NUMBER, _MOST_PEERS, _FEWEST_LAUNCHED = 5, 50, 3
_LATE = 7  # a first sale that comes this many steps after the panel began is a launch


def guess_launches(
    model: Model, history: History, launches: Array, ages: Array, levels: Sequence[float]
) -> dict[str, Array]:
    """Return the forecasts, bounds and factors. Like `ages`, each has a row of steps a launch."""
    horizon, peers = ages.shape[1], list(_peers(model, history, launches))
    used, last = np.unique(np.concatenate([launches, *peers])), history.ends.max() - 1
    # All are forecast from the panel's end, and the peers without their own promotions.
    origins = Rows(used, last - history.first_steps[used], np.ones_like(used))
    plain, usual = history.up_to(origins, horizon), usual_values(history, model.features)
    plain.known[~plain.is_past] = usual[used].repeat(horizon, axis=0)
    today, scaling, _ = model.predict(plain, plain.last_origins(), horizon)
    adjusted = scaling_of(plain, model.effects).removed(plain.values)
    recent = scaling.restored(plain.windows(adjusted, plain.last_origins(), horizon))
    young = _first_values(plain, adjusted, np.quantile(history.first_steps, 0.1), horizon)

    guesses = np.full((1 + 2 * len(levels), *ages.shape), np.nan)
    for row, others in enumerate(map(used.searchsorted, peers)):
        if len(others):
            then = scaling.take(others).restored(young[others][:, ages[row]])
            is_seen = (then == then).sum(axis=0) >= min(_FEWEST_LAUNCHED, len(others))
            guess = known_median(np.where(is_seen, then, today[others]).T)
            guesses[:, row] = (
                guess,
                *_bounds(guess, np.where(is_seen, then, recent[others]), levels),
            )

    factors = explain(model, history, origins.take(used.searchsorted(launches)), horizon)
    factors[BASELINE] = guesses[0].copy()
    for name, factor in list(factors.items())[1:]:
        if name in model.features.future_cols:
            guesses *= factor
        else:  # the peers' sales have the calendar in them already
            guesses *= factor != 0
            factors[BASELINE] /= np.where(factor == 0, 1, factor)
    names = ["forecast", *(f"{side}_{level:g}" for level in levels for side in ("lo", "hi"))]
    return dict(zip(names, guesses, strict=True)) | factors


def _first_values(history: History, values: Array, beginning: float, count: int) -> Array:
    """Return each series' values from its launch on, or NaN where the history does not show it."""
    firsts = np.bincount(history.series, history.is_past & ~(np.abs(history.anchors) > 0))
    positions = firsts.astype(np.int64)[:, None] + np.arange(count)
    is_late = history.first_steps + firsts >= beginning + _LATE
    is_shown = is_late[:, None] & (positions < history.lengths[:, None])
    return history.at(values, np.arange(len(firsts)), np.where(is_shown, positions, -1))


def _bounds(guess: Array, sales: Array, levels: Sequence[float]) -> Iterator[Array]:
    """Spread the guess as the peers' sales spread around their median."""
    middle, usual = known_median(sales.T), np.nanmean(np.r_[np.abs(sales).ravel(), 1e-300])
    errors = (sales - middle) / np.where(middle == 0, usual, np.abs(middle))
    # One more peer that is off by up to a factor of three stands for those not yet seen.
    errors = np.r_[errors.ravel(), np.geomspace(1 / 3, 3, max(len(guess), 3)) - 1]
    size, floor = np.where(guess == 0, usual, np.abs(guess)), -np.inf if (sales < 0).any() else 0
    for level in levels:
        low, high = np.nanquantile(errors, [0.5 - level / 200, 0.5 + level / 200])
        yield from (np.maximum(guess + min(low, 0) * size, floor), guess + max(high, 0) * size)


def _peers(model: Model, history: History, launches: Array) -> Iterator[Array]:
    is_label = np.array(list(model.features.static_cols.values())) > 0
    has_values = ~np.isnan(history.anchors_at(history.last_origins()))
    has_ended = history.ends < history.ends.max()
    # Ranks put numbers of any unit and skew on one scale, from 0 to 1.
    static = np.where(is_label, history.static, pd.DataFrame(history.static).rank(pct=True))
    for series in launches:
        gaps = np.abs(static - static[series])
        gaps = np.where(is_label & (gaps > 0), 1, np.nan_to_num(gaps, nan=1))
        # A series with nothing in common is no peer, and one that has ended is a poorer one.
        candidates = np.flatnonzero(has_values & (gaps < 1).any(axis=1))
        distance = (gaps.sum(axis=1) + 0.5 * has_ended)[candidates]
        nearest = np.sort(distance)[:_FEWEST_BY_NUMBER]
        chosen = candidates[distance <= nearest[nearest < nearest[:1] + 0.25].max(initial=0)]
        yield chosen[choose(len(chosen), _MOST_PEERS, 0)]
