"""Forecast series that have no history from those most like them by their static columns."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._panel.history import History, Rows, choose
from ..._support.types import Array
from ..features.smoothers import known_median, tail_mean
from ..model import Model
from .explaining import BASELINE

_FEWEST_BY_NUMBER, _MOST_PEERS, _TRIALS = 5, 50, 200


class Guesses(NamedTuple):
    """A row of steps for each launch, with NaN where it has no peer."""

    values: Array
    factors: dict[str, Array]
    sizes: Array  # for each launch: the unit of `errors`
    errors: Array  # of such guesses for series that do have a history
    is_signed: bool

    def bounds(self, level: float) -> tuple[Array, Array]:
        low, high = np.quantile(self.errors, [0.5 - level / 200, 0.5 + level / 200])
        sizes = np.where(self.values == 0, 1, 0) * self.sizes[:, None] + np.abs(self.values)
        lows, highs = self.values + min(low, 0) * sizes, self.values + max(high, 0) * sizes
        return lows if self.is_signed else np.maximum(lows, 0), highs


def guess_launches(model: Model, history: History, launches: Array, horizon: int) -> Guesses:
    """Take the peers' median, with each launch's own known columns in place of theirs."""
    origins = history.last_origins()
    has_values = ~np.isnan(history.anchors_at(origins))
    finder = _PeerFinder(history, has_values, list(model.features.static_cols.values()))
    peers = [finder.peers_of(series) for series in launches]
    used = np.unique(np.concatenate([launches, *peers]))
    # All are forecast from the panel's end, so that their steps are the same times.
    rows = Rows(used, history.ends.max() - history.first_steps[used] - 1, np.ones_like(used))
    factors = model.predict(history, rows, horizon, explains=True).factors
    is_own = {name: name in model.features.future_cols for name in factors}
    result = {name: np.full((len(launches), horizon), np.nan) for name in factors}
    shared = np.prod([f for name, f in factors.items() if not is_own[name]], axis=0)
    for row, (series, others) in enumerate(zip(launches, peers, strict=True)):
        if len(others):
            places = used.searchsorted(others)
            for name, values in factors.items():
                result[name][row] = (
                    values[used.searchsorted(series)]
                    if is_own[name]
                    else np.median(values[places], axis=0)
                )
            rest = np.prod(
                [
                    np.ones(horizon),
                    *(f[row] for n, f in result.items() if n != BASELINE and not is_own[n]),
                ],
                axis=0,
            )
            np.divide(
                np.median(shared[places], axis=0), rest, result[BASELINE][row], where=rest != 0
            )
    values = np.prod(list(result.values()), axis=0)
    recent = history.windows(history.values, origins, horizon)
    sizes = np.array([np.nanmean(np.r_[np.abs(recent[each]).ravel(), 0]) for each in peers])
    return Guesses(values, result, sizes, _trial_errors(finder, recent), bool((recent < 0).any()))


def _trial_errors(finder: "_PeerFinder", recent: Array) -> Array:
    """Guess the latest values of known series from their peers', as if they had no history."""
    errors, known = [], np.flatnonzero(finder.has_values)
    for series in known[choose(len(known), _TRIALS, 0)]:
        if len(peers := finder.peers_of(series)):
            guess = known_median(recent[peers].T)
            usual = tail_mean(np.abs(recent[peers]).reshape(1, -1), recent[peers].size)
            sizes = np.where(guess == 0, usual, np.abs(guess))
            errors.append((recent[series] - guess) / np.where(sizes > 0, sizes, np.nan))
    # One more series that is off by up to a factor of three stands for those not yet seen.
    pooled = np.concatenate([*errors, np.geomspace(1 / 3, 3, max(recent.shape[1], 3)) - 1])
    return pooled[~np.isnan(pooled)]


class _PeerFinder:
    def __init__(self, history: History, has_values: Array, categories: list[int]) -> None:
        self.has_values, self._is_label = has_values, np.array(categories) > 0
        self._is_current = history.ends == history.ends.max()
        # Ranks put numbers of any unit and skew on one scale, from 0 to 1.
        ranks = pd.DataFrame(history.static).rank(pct=True).to_numpy()
        self._static = np.where(self._is_label, history.static, ranks)

    def peers_of(self, series: int) -> Array:
        gaps = np.abs(self._static - self._static[series])
        gaps = np.where(self._is_label & (gaps > 0), 1, np.nan_to_num(gaps, nan=1))
        # A series with nothing in common is no peer, and one that has ended is a poorer one.
        is_peer = self.has_values & (gaps < 1).any(axis=1)
        is_peer[series] = False
        candidates = np.flatnonzero(is_peer)
        if len(candidates) == 0:
            return candidates
        distance = (gaps.sum(axis=1) + 0.5 * ~self._is_current)[candidates]
        order = distance.argsort(kind="stable")
        ranked = distance[order]
        nearest = ranked[: min(_FEWEST_BY_NUMBER, len(ranked))]
        limit = nearest[nearest < ranked[0] + 0.25][-1]
        chosen = candidates[order[ranked <= limit]]
        return chosen[choose(len(chosen), _MOST_PEERS, 0)]
