"""The two shapes that an effect can have: a value for each level, or a curve over a number.

Both are a part that the panel shares, plus each series' own departure from it. A term takes the
residuals with its own effect put back, and returns its new effect.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._support.types import Array, Plain
from .shrinkage import Means, Neighbourhoods, shrunk_curves

FORMS = 2  # of a series' effects: factors, or amounts added. Each is pooled apart.
_SURPRISE = 9.0  # in nats: zeros that are less likely than this by chance are a closure


class Sample(NamedTuple):
    """Some series, end to end."""

    series: Array  # for each place
    form: Array  # for each series
    is_zero: Array
    has_size: Array  # the places that effects are estimated from
    around: Neighbourhoods


@dataclass
class Levels:
    sample: Sample
    name: str  # of the effect that it is part of
    places: Array
    codes: Array  # the level at each of `places`
    count: int
    occasions: Array  # series that share one of these share their luck
    repeats: float = 1.0  # a series' rows in one occasion
    least_occasions: int = 1
    least_rows: int = 2
    may_close: bool = True
    is_centred: bool = False

    def __post_init__(self) -> None:
        self._series = self.sample.series[self.places]
        self._cells = self._series * self.count + self.codes
        self._shared = self.sample.form[self._series] * self.count + self.codes
        self._used = np.flatnonzero(self.sample.has_size[self.places])

    def pool(self, residuals: Array, noise: Array, shared_noise: Array) -> Plain:
        used, series = self._used, self._series[self._used]
        visit, shared = self._visits
        weight = 1 / (noise + np.median(noise))[series]
        weights = np.bincount(visit, weight)
        means = np.bincount(visit, weight * residuals[self.places[used]]) / weights
        own_noise = np.bincount(visit, weight**2 * noise[series]) / weights**2 * self.repeats
        noises = np.maximum(own_noise, shared_noise[shared // self.count])
        pooled = Means.of(shared, means, noises, FORMS * self.count, 1)
        rows = np.bincount(self._shared[used], minlength=FORMS * self.count) / self.repeats
        is_enough = (pooled.rows >= self.least_occasions) & (
            rows >= (self.least_rows if self.least_occasions > 1 else 0)
        )
        return {"effects": pooled.shrunk(self.count, is_enough).ravel().tolist()}

    @cached_property
    def _visits(self) -> tuple[Array, Array]:
        """Number each pair of a level and an occasion."""
        size = FORMS * self.count
        visit, keys = pd.factorize((self.occasions * size + self._shared)[self._used])
        return visit, keys % size

    def fit(self, residuals: Array, noise: Array, pooled: Plain) -> Array:
        used, count = self._used, self.count
        effects = np.reshape(pooled["effects"], (FORMS, count))[self.sample.form]
        cells, values = self._cells[used], residuals[self.places[used]]
        values = values - effects.ravel()[cells]
        own = Means.of(cells, values, noise[self._series[used]], effects.size, self.repeats)
        effects = effects + own.shrunk(count, own.rows >= self.least_rows)
        if self.is_centred:
            rows = own.rows.reshape(-1, count)
            usual = np.take_along_axis(effects, rows.argmax(axis=1)[:, None], axis=1)
            mean = (effects * rows).sum(axis=1) / np.maximum(rows.sum(axis=1), 1e-9)
            effects = effects - (usual if self.may_close else mean[:, None])
        return effects.ravel()[self._cells]

    def closed_levels(self) -> list[int]:
        """Return the levels at which the whole panel is closed."""
        zeros, sizes, surprise, expected = (each.sum(axis=0) for each in self._closure_evidence)
        is_zero = self.sample.is_zero[self.places]
        visits = np.unique((self.occasions * self.count + self.codes)[is_zero]) % self.count
        occasions = np.bincount(visits, minlength=self.count)
        is_closed = (zeros > 0) & (sizes <= 0.05 * expected) & (surprise > _SURPRISE)
        return np.flatnonzero(is_closed & (occasions >= self.least_occasions)).tolist()

    def closed(self, levels: list[int]) -> Array:
        """Mark the places that are closed. A series that has sold at a level is open there."""
        zeros, sizes, surprise, expected = self._closure_evidence
        is_closed = (sizes <= 0.05 * expected) & (surprise > _SURPRISE) & (zeros >= self.least_rows)
        is_closed[:, levels] |= (sizes <= zeros / 4)[:, levels]
        return is_closed.ravel()[self._cells]

    @cached_property
    def _closure_evidence(self) -> tuple[Array, Array, Array, Array]:
        """For each series and level: its zeros and sizes, set against the series' other rows."""
        sample, shape = self.sample, (len(self.sample.form), self.count)
        zeros, sizes = (
            np.bincount(self._cells[flags[self.places]], minlength=shape[0] * shape[1]).reshape(
                shape
            )
            for flags in (sample.is_zero, sample.has_size & ~sample.is_zero)
        )
        other_zeros, other_sizes = (
            np.bincount(sample.series[flags], minlength=shape[0])[:, None] - own
            for flags, own in ((sample.is_zero, zeros), (sample.has_size & ~sample.is_zero, sizes))
        )
        chance = (other_zeros + 0.5) / (other_zeros + other_sizes + 1)
        shut, sold = zeros / self.repeats, sizes / self.repeats
        return shut, sold, -shut * np.log(chance), (shut + sold) * (1 - chance)


@dataclass
class Curve:
    """Piecewise linear between `knots`, and straight for one more interval beyond them."""

    sample: Sample
    name: str
    values: Array  # NaN where the column is missing
    knots: Array

    def __post_init__(self) -> None:
        sample, count = self.sample, len(self.knots)
        self.places = np.flatnonzero(self.values == self.values)
        x, self._series = self.values[self.places], sample.series[self.places]
        self._left = np.clip(self.knots.searchsorted(x) - 1, 0, count - 2)
        self._share = np.clip((x - self.knots[self._left]) / np.diff(self.knots)[self._left], -1, 2)
        self._is_used = sample.has_size[self.places]
        # The level is taken out of y, so it is taken out of each basis function too.
        self._basis = np.empty((count, len(x)))
        for knot, row in enumerate(self._basis):
            basis = np.full(len(self.values), np.nan)
            own = (self._left == knot) * (1 - self._share) + (self._left == knot - 1) * self._share
            basis[self.places] = np.where(self._is_used, own, np.nan)
            row[:] = np.nan_to_num(basis - sample.around.mean(basis))[self.places]
        self._gram = np.stack([self._by_series(row) for row in self._basis], axis=1)

    def _by_series(self, values: Array) -> Array:
        count = len(self.sample.form)
        return np.column_stack(
            [np.bincount(self._series, row * values, count) for row in self._basis]
        )

    def _moments(self, residuals: Array) -> Array:
        detrended = residuals - self.sample.around.mean(residuals)
        return self._by_series(np.nan_to_num(detrended[self.places]))

    def pool(self, residuals: Array, noise: Array, shared_noise: Array) -> Plain:
        weight = np.median(noise) * 2 / (noise + np.median(noise))
        weights = weight * (self.sample.form == np.arange(FORMS)[:, None])
        gram, moments = np.tensordot(weights, self._gram, 1), weights @ self._moments(residuals)
        crowd = np.sqrt(np.maximum(weights.sum(axis=1), 1))  # series share their luck in part
        return {"effects": shrunk_curves(gram, moments, np.median(noise) * crowd).tolist()}

    def fit(self, residuals: Array, noise: Array, pooled: Plain) -> Array:
        curves = np.array(pooled["effects"])[self.sample.form]
        moments = self._moments(residuals) - np.einsum("sij,sj->si", self._gram, curves)
        curves, series = curves + shrunk_curves(self._gram, moments, noise), self._series
        left, right = curves[series, self._left], curves[series, self._left + 1]
        effect = left + self._share * (right - left)
        totals, rows = (np.bincount(series, w * self._is_used, len(curves)) for w in (effect, 1.0))
        return effect - (totals / np.maximum(rows, 1))[series]


Term = Levels | Curve
