"""Features of a series' own past. Saved models rely on each name's meaning: add, never change.

Trees cannot multiply, so many are small forecasts of their own, for the booster to weigh.
"""

import numpy as np

from ..._support.types import Array
from .batch import Batch, Features, in_anchors, unitless
from .holt_winters import Judging, holt_winters
from .smoothers import known_median, linear_fit, seasonal_indices, tail_mean

_ALPHAS = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1.0])
CYCLES = 8
LONG_CYCLES = 3


def recent(batch: Batch, season: int) -> Features:
    x, raw = batch.x, batch.raw
    cycle, width = max(season, 4), x.shape[1]
    is_known = ~np.isnan(raw)
    is_zero = np.where(is_known, raw == 0, np.nan)
    latest = x[:, -min(3 * cycle, 36) :]
    changes = np.diff(x[:, -1 - max(cycle, 12) :], axis=1)
    features = in_anchors(
        **{f"lag{lag}": raw[:, -lag] for lag in (1, 2, 3, 4)},
        mean=tail_mean(x, width),
        recent_mean=tail_mean(x, cycle),
        non_zero_median=known_median(np.where(latest == 0, np.nan, latest)),
        median_change=known_median(changes[:, -12:]),
        recent_roughness=tail_mean(np.abs(changes), cycle),
    ) | unitless(
        known_points=is_known.sum(axis=1),
        known_share=is_known.sum(axis=1) / (width - is_known.argmax(axis=1)),
        since_non_zero=np.argmax(np.abs(x[:, ::-1]) > 0, axis=1),
        zero_share=tail_mean(is_zero, width),
        recent_zero_share=tail_mean(is_zero, 2 * cycle),
    )
    return {name: f._replace(values=f.values[batch.which]) for name, f in features.items()}


def smoothed(batch: Batch, season: int) -> Features:
    """Forecast the seasonally adjusted window in several ways, and put the season back."""
    x, which, step = batch.x[:, -season * max(CYCLES + 2, 72 // season) :], batch.which, batch.step
    cycle, width = max(season, 4), x.shape[1]
    indices, trust = seasonal_indices(x, season)
    adjusted = x / np.tile(np.where(indices > 0.1, indices, np.nan), width // season)
    index = indices[which, (step - 1) % season]
    level, _, alpha, error = _holt(adjusted, 0.0, 0.0)[:, which]
    holt_level, holt_trend, _, holt_error = _holt(adjusted, 0.1, 0.98)[:, which]
    _, slope, correlation = linear_fit(adjusted, width)[:, which]
    line, recent_slope, recent_correlation = linear_fit(adjusted, 3 * cycle)[:, which]
    drift = tail_mean(np.diff(adjusted, axis=1), width)[which]
    damped_steps = (1 - 0.95**step) / 0.05
    forecasts = {
        "naive": adjusted[which, -1],
        "smoothed": level,
        "theta": level + slope / 2 * (step - 1 + 1 / alpha),
        "drift": level + drift * step,
        "holt": holt_level + holt_trend * damped_steps,
        "recent_line": line + recent_slope * damped_steps / 2,
        "last_cycle": tail_mean(adjusted, cycle)[which],
    }
    forecasts["blend"] = (forecasts["theta"] + forecasts["holt"] + forecasts["drift"]) / 3
    return in_anchors(
        **{name: forecast * index for name, forecast in forecasts.items()}
    ) | unitless(
        blend_growth=forecasts["blend"] / level,
        seasonal_index=index,
        seasonal_trust=trust[which],
        alpha=alpha,
        noise=error / np.abs(level),
        holt_advantage=holt_error / error,
        correlation=correlation,
        recent_correlation=recent_correlation,
        drift_to_noise=drift / error,
        surprise=(adjusted[which, -1] - level) / error,
    )


def _holt(windows: Array, beta: float, damping: float) -> Array:
    """Return the level, trend, alpha and error. With no damping there is no trend."""
    grid, flat = (
        np.array([(a, beta, damping, 0, 0) for a in _ALPHAS]).T.copy(),
        np.zeros(len(windows)),
    )
    return np.array(holt_winters(windows, grid, Judging(1.0, 30.0), flat[:, None], flat, 0)[:4])


def same_phase(batch: Batch, season: int) -> Features:
    """Describe earlier values at the target's point in the season, the latest first."""
    x, which, step = batch.x, batch.which, batch.step
    back = -step % season
    raw = batch.raw[which[:, None], -1 - back[:, None] - season * np.arange(CYCLES)]
    values = batch.sizes(raw)
    cycles_ahead = (step + back) // season
    # The same move, from origin to target, in each earlier cycle.
    earlier_origin = -1 - season * (cycles_ahead[:, None] + np.arange(CYCLES))
    moves = values / x[which[:, None], np.maximum(earlier_origin, -x.shape[1])]
    moves[np.isinf(moves) | (earlier_origin < -x.shape[1])] = np.nan
    cycle_change = x[:, -2 * season :] - x[:, -3 * season : -season]
    is_zero = np.where(np.isnan(raw), np.nan, raw == 0)
    return in_anchors(
        season1=raw[:, 0],
        season2=raw[:, 1],
        season_median3=known_median(values[:, :3]),
        season_median=known_median(values),
        season_drift=values[:, 0] + cycles_ahead * tail_mean(cycle_change, season)[which],
        season_noise=tail_mean(np.abs(cycle_change), 2 * season)[which],
        move1=moves[:, 0],
        move_median=known_median(moves),
    ) | unitless(season_zero_share=tail_mean(is_zero, CYCLES))


def other_cycle(batch: Batch, season: int, name: str, length: int, blend: Array) -> Features:
    """Describe the values whole cycles before the target, as they were and at today's level."""
    # The mean of `short` points is the level at some time of the cycle.
    x, which, short = batch.x, batch.which, min(season if season > 1 else 3, length)
    ago = length * np.arange(1, LONG_CYCLES + 1)
    back = ago - 1 - (batch.step[:, None] - 1) % length
    values = batch.before_origin(back)
    levels = np.column_stack([tail_mean(batch.earlier(int(n), short), short) for n in ago])
    rescaled = values * (tail_mean(x, short)[:, None] / levels)[which]
    long_error, short_error = (
        tail_mean(np.abs(x[:, -4 * short :] - batch.earlier(lag, 4 * short)), 4 * short)
        for lag in (length, short)
    )
    # The level around the target's point in each earlier cycle, from at most a dozen values.
    around = np.unique(np.linspace(0, short - 1, min(short, 12)).astype(int)) - short // 2
    nearby = [
        tail_mean(batch.sizes(batch.before_origin(np.maximum(b[:, None] + around, 0))), 12)
        for b in back.T
    ]
    swing = known_median(np.column_stack(nearby) / levels[which])
    return in_anchors(
        **{
            f"{name}1": values[:, 0],
            f"{name}_median": known_median(values),
            f"rescaled_{name}1": rescaled[:, 0],
            f"rescaled_{name}_median": known_median(rescaled),
            f"rescaled_{name}_mean": tail_mean(rescaled, LONG_CYCLES),
            f"{name}_move": known_median(values / batch.before_origin(ago)),
            f"{name}_blend": blend * swing,
        }
    ) | unitless(**{f"{name}_advantage": (long_error / short_error)[which], f"{name}_swing": swing})
