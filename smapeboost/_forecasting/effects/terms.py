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
from .shrinkage import Means, Neighbourhoods, series_means, shrunk_curves

FORMS = 2  # of a series' effects: factors, or amounts added. Each is pooled apart.
_SURPRISE = 9.0  # in nats: zeros that are less likely than this by chance are a closure
_MOST_BEYOND = 3.0  # that a curve adds past its knots: a factor of 20, or three spreads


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
        # A cell is a series at one level. Only those that occur take memory.
        self._cells, keys = pd.factorize(self._series * self.count + self.codes)
        self._owners, self._levels = np.divmod(keys, self.count)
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
        return {
            "effects": pooled.shrunk(
                np.arange(FORMS).repeat(self.count), self.count, is_enough
            ).tolist()
        }

    @cached_property
    def _visits(self) -> tuple[Array, Array]:
        """Number each pair of a level and an occasion."""
        size = FORMS * self.count
        visit, keys = pd.factorize((self.occasions * size + self._shared)[self._used])
        return visit, keys % size

    def fit(self, residuals: Array, noise: Array, pooled: Plain) -> Array:
        used, owners = self._used, self._owners
        effects = np.reshape(pooled["effects"], (FORMS, -1))[self.sample.form[owners], self._levels]
        values = residuals[self.places[used]] - effects[self._cells[used]]
        own = Means.of(
            self._cells[used], values, noise[self._series[used]], len(owners), self.repeats
        )
        effects += own.shrunk(owners, self.count, own.rows >= self.least_rows)
        if self.is_centred:
            effects -= series_means(effects, owners, len(noise), own.rows)[owners]
        return effects[self._cells]

    def closed_levels(self) -> list[int]:
        """Return the levels at which the whole panel is closed."""
        zeros, sizes, surprise, expected = (
            np.bincount(self._levels, each, self.count) for each in self._closure_evidence
        )
        is_zero = self.sample.is_zero[self.places]
        visits = np.unique((self.occasions * self.count + self.codes)[is_zero]) % self.count
        occasions = np.bincount(visits, minlength=self.count)
        is_closed = (zeros > 0) & (sizes <= 0.05 * expected) & (surprise > _SURPRISE)
        return np.flatnonzero(is_closed & (occasions >= self.least_occasions)).tolist()

    def closed(self, levels: list[int]) -> Array:
        """Mark the places that are closed. A series that has sold at a level is open there."""
        zeros, sizes, surprise, expected = self._closure_evidence
        is_closed = (sizes <= 0.05 * expected) & (surprise > _SURPRISE) & (zeros >= self.least_rows)
        return (is_closed | (np.isin(self._levels, levels) & (sizes <= zeros / 4)))[self._cells]

    @cached_property
    def _closure_evidence(self) -> tuple[Array, Array, Array, Array]:
        """For each cell: its zeros and sizes, set against the series' other rows."""
        sample = self.sample
        kinds = sample.is_zero, sample.has_size & ~sample.is_zero
        zeros, sizes = (np.bincount(self._cells, flags[self.places]) for flags in kinds)
        all_zeros, all_sizes = (np.bincount(sample.series, flags)[self._owners] for flags in kinds)
        chance = (all_zeros - zeros + 0.5) / (all_zeros - zeros + all_sizes - sizes + 1)
        shut, sold = zeros / self.repeats, sizes / self.repeats
        return shut, sold, -shut * np.log(chance), (shut + sold) * (1 - chance)


@dataclass
class Curve:
    """Piecewise linear between `knots`. Beyond them it goes on as its outer half runs."""

    sample: Sample
    name: str
    values: Array  # NaN where the column is missing
    knots: Array

    def __post_init__(self) -> None:
        sample, knots, last = self.sample, self.knots, len(self.knots) - 1
        self.places = np.flatnonzero(self.values == self.values)
        x, self._series = self.values[self.places], sample.series[self.places]
        above = knots.searchsorted(x)
        self._left = np.where(above > last, last // 2, np.maximum(above - 1, 0))
        self._right = np.where(above == 0, last - last // 2, np.minimum(above, last))
        self._share = (x - knots[self._left]) / (knots[self._right] - knots[self._left])
        self._is_used = sample.has_size[self.places]
        # The level is taken out of y, so it is taken out of each basis function too.
        self._basis = np.empty((len(knots), len(x)))
        for knot, row in enumerate(self._basis):
            basis = np.full(len(self.values), np.nan)
            own = (self._left == knot) * (1 - self._share) + (self._right == knot) * self._share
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
        return {
            "effects": shrunk_curves(self.knots, gram, moments, np.median(noise) * crowd).tolist()
        }

    def fit(self, residuals: Array, noise: Array, pooled: Plain) -> Array:
        curves, series = np.reshape(pooled["effects"], (FORMS, -1))[self.sample.form], self._series
        moments = self._moments(residuals) - np.einsum("sij,sj->si", self._gram, curves)
        curves += shrunk_curves(self.knots, self._gram, moments, noise)
        left, right = curves[series, self._left], curves[series, self._right]
        lowest, highest = curves.min(axis=1) - _MOST_BEYOND, curves.max(axis=1) + _MOST_BEYOND
        effect = np.clip(left + self._share * (right - left), lowest[series], highest[series])
        return effect - series_means(effect, series, len(curves), self._is_used)[series]


Term = Levels | Curve
