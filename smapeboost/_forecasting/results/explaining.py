"""Split each forecast into a baseline and a factor for each cause.

A factor is the forecast over what it would be without that cause, so it includes what the trees
and the chance of a sale add to the effect.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ..._panel.history import History, Rows
from ..._support.types import Array
from ..effects.causes import HOLIDAY, SEASON
from ..effects.scaling import Scaling, batches
from ..features.smoothers import seasonal_indices, tail_mean
from ..features.table import FeatureSet
from ..model import Model

BASELINE = "baseline"
_SMALLEST_INDEX = 0.05


def explain(model: Model, whole: History, origins: Rows, horizon: int) -> dict[str, Array]:
    """Return the baseline and each factor, with a row of steps for each origin."""
    usual = usual_values(whole, model.features)
    parts = [
        _explain(model, whole.up_to(rows, horizon), usual[rows.series], horizon)
        for rows in batches(whole, origins)
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _explain(model: Model, history: History, usual: Array, horizon: int) -> dict[str, Array]:
    features, ahead = model.features, history.ahead(horizon)
    estimate, is_past = model.effects.estimate(history), history.is_past
    values = model.from_ends(history, estimate, horizon).values
    adjusted = model.adjusted(history, Scaling.of(estimate))
    windows = adjusted.windows(adjusted.inputs, adjusted.last_origins(), features.width)

    def without(names: Collection[str]) -> tuple[Array, Scaling]:
        is_reset = ~is_past[:, None] & np.isin(list(features.future_cols), list(names))
        other = replace(history, known=np.where(is_reset, usual[history.series], history.known))
        effects = model.effects.estimate(other) if is_reset.any() else estimate
        for_dates = set(names) - set(features.future_cols)
        parts, closed = (
            {name: each * is_past if name in for_dates else each for name, each in kind.items()}
            for kind in (effects.parts, effects.closed)
        )
        blind = replace(model, features=replace(features, holidays=[]))
        effects = effects._replace(parts=parts, closed=closed)
        return (blind if HOLIDAY in for_dates else model).from_ends(other, effects, horizon)[:2]

    factors, scaling = {}, Scaling.of(estimate).take(ahead)
    for name in model.effects.causes.names:
        other, other_scaling = without([name])
        # No factor leads from 0 to a sale, so the recent mean stands in for a forecast of 0.
        mean = other_scaling.restored(tail_mean(windows, features.width)[:, None])
        other = np.where((other == 0) & (values != 0), mean, other)
        with np.errstate(all="ignore"):
            options = values / other, scaling.factor / other_scaling.factor
        is_closed = estimate.closed[name][ahead] if name in estimate.closed else False
        factors[name] = np.select([is_closed, *map(np.isfinite, options)], [0, *options], 1)
    if SEASON in factors:  # the members forecast whatever season the effects left in
        left = seasonal_indices(windows, features.season)[0][
            :, np.arange(horizon) % features.season
        ]
        left = np.where(left < _SMALLEST_INDEX, _SMALLEST_INDEX * (values != 0), left)
        factors[SEASON] *= np.where(estimate.is_additive[ahead], 1, left)
    product = np.prod([np.ones(values.shape), *factors.values()], axis=0)
    baseline = values if product.all() else without(factors)[0]
    baseline = np.where(
        baseline == 0, np.nan_to_num(tail_mean(windows, features.width))[:, None], baseline
    )
    return {BASELINE: np.divide(values, product, baseline, where=product != 0)} | factors


def usual_values(history: History, features: FeatureSet) -> Array:
    """Return what each known column is without its cause: a row for each series.

    That is the commonest category, or 0 if the series has sold at no less, or else the median.
    For a column that is mostly missing, it is missing.
    """
    is_recent = history.positions >= history.lengths[history.series] - features.width
    has_sold = history.is_past & is_recent & (np.abs(history.values) > 0)

    def usual(values: Array, owners: Array, categories: int) -> pd.Series:
        groups = pd.Series(values).groupby(owners)
        if categories:
            each = groups.value_counts().reset_index(level=1).iloc[:, 0].groupby(level=0).first()
        else:
            each = groups.quantile(interpolation="lower").where(groups.min() != 0, 0)
        return each.reindex(groups.size().index).where(groups.count() > groups.size() / 2)

    result = np.empty((len(history.starts), history.known.shape[1]))
    for place, categories in enumerate(features.future_cols.values()):
        values, series = history.known[has_sold, place], history.series[has_sold]
        own, shared = (usual(values, owners, categories) for owners in (series, 0 * series))
        result[:, place] = own.reindex(range(len(result)), fill_value=shared.get(0, np.nan))
    return result
