"""Ranges around forecasts, from the sizes of the model's own held-out errors.

Errors are measured on square roots, so that a range widens with the level and is lopsided as
sales are, and in units of each series' own recent noise. A series that has negative values is
measured as it is.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ..._panel.history import History, Rows
from ..._support.checks import is_real
from ..._support.types import Array
from ..effects.scaling import Scaling
from ..features.smoothers import sizes_of, tail_mean

_SHARES = np.r_[np.linspace(0, 0.98, 50), 0.99, 0.995, 0.999, 1.0]
_MIN_ERRORS = 30
_SMALL_SAMPLE = 0.6


class Noise(NamedTuple):
    """For each origin: whether its series is signed, its recent size, and its noise over that."""

    is_signed: Array
    size: Array
    relative: Array

    @classmethod
    def of(cls, history: History, origins: Rows, season: int) -> "Noise":
        width = max(4 * season, 36)
        x = history.windows(history.inputs, origins, width)
        anchors = history.anchors_at(origins)
        is_signed = (x < 0).any(axis=1) | (anchors < 0)
        x = _roots(x, is_signed[:, None])
        size = tail_mean(np.abs(sizes_of(x)), width)
        size = np.where(size > 0, size, np.abs(_roots(anchors, is_signed)))
        changes = (tail_mean(np.abs(x[:, lag:] - x[:, :-lag]), width) for lag in (1, season))
        return cls(is_signed, size, np.fmin(*changes) / np.where(size > 0, size, np.nan))

    def scale(self, typical: float) -> Array:
        """A few quiet points prove little, so every series gets some of the panel's noise."""
        return self.size * (np.where(np.isnan(self.relative), typical, self.relative) + typical / 4)


@dataclass(frozen=True)
class Ranges:
    typical_noise: float
    by_step: list[float]
    quantiles: list[float]  # of the scaled errors, at `_SHARES`
    zero_quantiles: list[float]  # the same where the forecast is zero, or none if that was rare
    factor_power: float = 0.0  # counts are relatively noisier where effects make them small

    @classmethod
    def learn(
        cls, noise: Noise, forecasts: Array, actual: Array, scaling: Scaling, independent: float
    ) -> Self:
        """Take a row of steps for each origin, with NaN where there is no actual."""
        is_zero = forecasts == 0
        forecasts, actual = scaling.removed(forecasts), scaling.removed(actual)
        known = noise.relative[noise.relative > 0]
        typical = float(np.median(known)) if len(known) else 1e-9
        signed, scale = noise.is_signed[:, None], noise.scale(typical)[:, None]
        errors = np.abs(_roots(actual, signed) - _roots(forecasts, signed))
        errors /= np.where(scale > 0, scale, np.nan)
        factor = np.where(scaling.factor > 0, scaling.factor, 1)
        power = _factor_power(np.where(is_zero, np.nan, errors), factor)
        errors /= factor**power
        by_step = _growth(np.where(is_zero, np.nan, errors), independent)
        errors, is_known = errors / by_step, ~np.isnan(errors)
        # With nothing held out, take the errors of a random walk with exponential moves.
        pooled = errors[is_known] if is_known.any() else -np.log(np.linspace(1e-3, 1, 999))
        widening = 1 + _SMALL_SAMPLE / np.sqrt(max(independent, 1))
        groups = [errors[is_known & mask] for mask in (~is_zero, is_zero)]
        quantiles = (np.quantile(g if len(g) >= _MIN_ERRORS else pooled, _SHARES) for g in groups)
        usual, at_zero = ((widening * each).tolist() for each in quantiles)
        return cls(
            typical,
            by_step.tolist(),
            usual,
            at_zero if len(groups[1]) >= _MIN_ERRORS else [],
            power,
        )

    def columns(
        self, noise: Noise, rows: Rows, forecasts: Array, scaling: Scaling, levels: list[float]
    ) -> dict[str, Array]:
        """Return lo_<level> and hi_<level> for each level. `rows.series` index `noise`."""
        is_signed, is_zero, is_open = (
            noise.is_signed[rows.series],
            forecasts == 0,
            scaling.factor > 0,
        )
        unit = noise.scale(self.typical_noise)[rows.series] * np.take(
            self.by_step, rows.step - 1, mode="clip"
        )
        unit *= np.where(is_open, scaling.factor, 1) ** self.factor_power
        centre = _roots(np.where(is_open, scaling.removed(forecasts), 0), is_signed)
        # Until zeros have been forecast and proved right, a sale at the usual size may come.
        is_untried = is_zero & ~is_signed & (not self.zero_quantiles)
        columns, highest = {}, centre + is_untried * noise.size[rows.series]
        for level in levels:
            sizes = (
                np.interp(level / 100, _SHARES, q)
                for q in (self.zero_quantiles or self.quantiles, self.quantiles)
            )
            half = unit * np.where(is_zero, *sizes)
            for side, end, outer in (
                ("lo", centre - half, np.minimum),
                ("hi", highest + half, np.maximum),
            ):
                bound = scaling.restored(np.where(is_signed, end, np.maximum(end, 0) ** 2))
                columns[f"{side}_{level:g}"] = outer(bound, forecasts)
        return columns


def as_levels(level: Any) -> list[float]:
    levels = [] if level is None else list(level) if np.ndim(level) else [level]
    if not all(is_real(each) and 1 <= each < 100 for each in levels):
        raise ValueError(
            f"level must be percentages from 1 to under 100, such as [80, 95], not {level!r}"
        )
    return sorted(set(map(float, levels)))


def _roots(values: Array, is_signed: Array) -> Array:
    return np.where(is_signed, values, np.sign(values) * np.sqrt(np.abs(values)))


def _factor_power(errors: Array, factor: Array) -> float:
    """Return the power of the effects' factor with which the adjusted errors have grown."""
    is_known = errors == errors
    errors, logs = errors[is_known], np.log(factor[is_known])
    if not (errors.any() and np.ptp(logs)):
        return 0.0
    errors, logs = np.minimum(errors, np.quantile(errors, 0.99) + 1e-300), logs - logs.mean()
    powers = np.linspace(-1, 0.5, 31)
    # The likelihood of Laplace errors, against a prior that ranges simply scale with the factor.
    costs = [len(errors) * np.log(np.mean(errors * np.exp(-p * logs))) + 20 * p * p for p in powers]
    return float(powers[np.argmin(costs)])


def _growth(errors: Array, independent: float) -> Array:
    """Return each step's typical error: a power of the step, and its own where errors are many."""
    steps, counts = np.arange(1, errors.shape[1] + 1), (~np.isnan(errors)).sum(axis=0)
    limit = np.nanquantile(errors, 0.95) if counts.any() else 0
    means = np.nansum(np.minimum(errors, limit), axis=0) / np.maximum(counts, 1)
    seen = means > 0
    if seen.sum() < 2:
        return np.sqrt(steps)
    fitted = np.polyfit(np.log(steps[seen]), np.log(means[seen]), 1, w=np.sqrt(counts[seen]))[0]
    trust = independent / (independent + 10)
    curve = steps ** (trust * np.clip(fitted, 0, 1) + (1 - trust) * 0.3)
    own = np.where(
        seen, means / curve / np.average(means[seen] / curve[seen], weights=counts[seen]), 1
    )
    return curve * own ** (independent / (independent + 1000))
