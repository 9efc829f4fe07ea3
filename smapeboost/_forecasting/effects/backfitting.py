"""Estimate what the calendar and the known columns do to each row, and take it out.

The effects of a series that keeps one sign are factors, estimated on the logs of its sizes. Those
of a series that crosses zero are amounts, estimated in units of its own spread. Only what the
panel shares is stored: a series' own effects come from its history, whenever it is forecast.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ..._panel.history import History, choose
from ..._support.types import Array, Plain
from ..features.table import FeatureSet
from .causes import Causes
from .numbers import Number
from .shrinkage import Neighbourhoods, persistence, series_means
from .terms import FORMS, Curve, Levels, Sample

_PASSES = 3
_POOLED_POINTS = 400_000
_CROSSING = 0.1  # the share of a series' total size on its rarer sign, from which it is additive


class Estimate(NamedTuple):
    """Each effect at each place of a history."""

    parts: dict[str, Array]  # logs of factors, or amounts
    closed: dict[str, Array]
    is_additive: Array
    misfit: float = 0.0


@dataclass(frozen=True)
class Effects:
    causes: Causes
    pooled: dict[str, Plain] = field(default_factory=dict)  # by term
    misfit: float = 0.0  # of the panel that they were learned from

    @classmethod
    def learn(cls, history: History, causes: Causes, most_points: int = _POOLED_POINTS) -> Self:
        origins = history.last_origins()
        count = max(most_points * len(origins.step) // max(int(history.lengths.sum()), 1), 1)
        origins, pooled = origins.take(choose(len(origins.step), count, 0)), dict[str, Plain]()
        if len(origins.step) == 0:
            return cls(causes)
        misfit = _backfit(history.tails(origins, most_points, 0), causes, pooled, True).misfit
        return cls(causes, pooled, misfit)

    def estimate(self, history: History) -> Estimate:
        if not self.pooled:
            return Estimate({}, {}, np.zeros(len(history.values), bool))
        return _backfit(history, self.causes, self.pooled, False)

    def to_data(self) -> Plain:
        # Names are listed, not keys: a user may have called a holiday or a column "float".
        causes = self.causes
        return {
            "holidays": list(causes.holidays.items()),
            "numbers": [(name, number._asdict()) for name, number in causes.numbers.items()],
            "longest": causes.longest,
            "week_shift": causes.week_shift,
            "pooled": list(self.pooled.items()),
        }

    @classmethod
    def from_data(cls, data: Plain, features: FeatureSet) -> Self:
        numbers = {name: Number(**fields) for name, fields in data["numbers"]}
        causes = Causes(
            features, dict(data["holidays"]), numbers, data["longest"], data["week_shift"]
        )
        return cls(causes, dict(data["pooled"]))


def _backfit(history: History, causes: Causes, pooled: dict[str, Plain], pools: bool) -> Estimate:
    """Fit the level and each term in turn to what the others leave. `pools` fills in `pooled`."""
    series, count = history.series, len(history.starts)
    y = np.where(history.is_past, history.values, np.nan)
    is_additive, unit = _forms(y, series, count)
    with np.errstate(divide="ignore"):
        z = np.where(is_additive[series], y / unit[series], np.log(np.abs(y)))
    z[np.isinf(z)] = np.nan
    around = Neighbourhoods(history, causes.level_width)
    sample = Sample(series, is_additive.astype(np.intp), y == 0, z == z, around)
    terms = causes.terms(history, sample)
    closed: dict[str, Array] = {}
    for key, term in terms.items():
        if isinstance(term, Levels) and (pools or key in pooled):
            if pools:
                pooled[key] = {"closed": term.closed_levels()}
            places = term.places[term.closed(pooled[key]["closed"])]
            sample.is_zero[places] = False  # a zero is evidence for one closure alone
            if term.may_close:
                closed.setdefault(term.name, np.zeros(len(z), bool))[places] = True
    terms = {key: term for key, term in terms.items() if pools or key in pooled}
    effects = {key: np.zeros(len(term.places)) for key, term in terms.items()}
    adjusted, noise = z, np.ones(count)
    for _ in range(_PASSES if terms else 0):
        level = around.median(adjusted)
        residuals = adjusted - level
        for number, (key, term) in enumerate(terms.items()):
            if number < 3:  # the later terms touch few rows
                noise = (1.25 * series_means(np.abs(residuals), series, count)) ** 2 + 1e-12
                shared_noise = _shared_noise(residuals, history, sample) if pools else noise
            own = (
                noise * persistence(residuals, series, count) if isinstance(term, Curve) else noise
            )
            residuals[term.places] += effects[key]
            if pools:
                pooled[key] = pooled.get(key, {}) | term.pool(residuals, own, shared_noise)
            effects[key] = term.fit(residuals, own, pooled[key])
            residuals[term.places] -= effects[key]
        adjusted = residuals + level
    parts: dict[str, Array] = {}
    for key, term in terms.items():
        if pooled[key].get("is_from_commonest"):
            effects[key] -= _commonest(effects[key], term.places, sample)
        part = parts.setdefault(term.name, np.zeros(len(z)))
        part[term.places] += effects[key] * unit[series[term.places]]
    return Estimate(parts, closed, is_additive[series], float(np.sqrt(noise).mean()))


def _commonest(effect: Array, places: Array, sample: Sample) -> Array:
    """Return, at each place, the effect that most of its series' sizes have."""
    rows = pd.DataFrame({"series": sample.series[places], "effect": effect})
    pairs = rows[sample.has_size[places]].value_counts().reset_index().drop_duplicates("series")
    return rows["series"].map(pairs.set_index("series")["effect"]).fillna(0).to_numpy(float)


def _forms(y: Array, series: Array, count: int) -> tuple[Array, Array]:
    """Return whether each series' effects are amounts, and their unit: 1 for logs."""
    centre, size = (series_means(values, series, count) for values in (y, np.abs(y)))
    is_additive = np.abs(centre) < (1 - 2 * _CROSSING) * size
    spread = series_means(np.abs(y - centre[series]), series, count)
    return is_additive, np.where(is_additive, spread, 1.0)


def _shared_noise(residuals: Array, history: History, sample: Sample) -> Array:
    """Return, for each form, the variance of the panel's mean residual at one time."""
    steps = history.steps[sample.has_size]
    cells = (steps - steps.min(initial=0)) * FORMS + sample.form[sample.series[sample.has_size]]
    cells, index = np.unique(cells, return_inverse=True)
    rows, totals = np.bincount(index), np.bincount(index, residuals[sample.has_size])
    sizes, weights = (np.bincount(cells % FORMS, w, FORMS) for w in (np.abs(totals), rows))
    return (1.25 * sizes / np.maximum(weights, 1)) ** 2
