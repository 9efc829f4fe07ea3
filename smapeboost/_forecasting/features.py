"""Features of a forecast, from the window that ends at its origin and from nothing later.

All but the anchor are free of scale. Trees cannot multiply, so many are small forecasts of
their own, in units of the anchor, for the booster to weigh and correct.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .._panel.history import History, Rows
from .._support.checks import Array
from .smoothers import holt, known_median, linear_fit, seasonal_indices, tail_mean

ANCHOR = "anchor"
_ALPHAS = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1.0])
_CYCLES = 8
_WEEKS = 3
_BATCH_VALUES = 2_000_000
# The features that are not multiples of the anchor.
_PURE_NUMBERS = {
    *(ANCHOR, "step", "phase", "known_points", "since_non_zero", "zero_share", "recent_zero_share"),
    *("blend_growth", "seasonal_index", "seasonal_trust", "alpha", "noise", "holt_advantage"),
    *("correlation", "recent_correlation", "drift_to_noise", "surprise", "season_zero_share"),
    "week_advantage",
}


def window_width(season: int) -> int:
    cycles = _WEEKS * 7 + 1 if _has_weeks(season) else _CYCLES + 2
    return season * max(cycles, -(-72 // season))


def _has_weeks(season: int) -> bool:
    """Say whether a season may be a day, counted in hours or their parts."""
    return season % 24 == 0


def batches(rows: Rows, season: int) -> Iterator[Rows]:
    """Split rows so that the windows of a batch take a fixed amount of memory."""
    size = max(_BATCH_VALUES // window_width(season), 1)
    for start in range(0, len(rows.step), size):
        yield rows.take(slice(start, start + size))


def features(history: History, rows: Rows, season: int) -> pd.DataFrame:
    """Return a row of features for each of `rows`. Rows that share an origin should adjoin."""
    frames = []
    for batch in batches(rows, season):
        is_new = (np.diff(batch.series, prepend=-1) != 0) | (np.diff(batch.origin, prepend=-1) != 0)
        origins = batch.take(is_new)
        windows = history.windows(origins.series, origins.origin, window_width(season))
        phase = (history.first_steps[batch.series] + batch.origin + batch.step) % season
        anchors, which = history.anchors_at(origins), is_new.cumsum() - 1
        frames.append(from_windows(windows, anchors, which, batch.step, phase, season))
    return pd.concat(frames, ignore_index=True)


def from_windows(
    windows: Array, anchors: Array, which: Array, step: Array, phase: Array, season: int
) -> pd.DataFrame:
    """Return features for rows that look `step` ahead of the windows at index `which`."""
    with np.errstate(all="ignore"):  # short or all-zero windows give NaN, which boosters accept
        x = windows / np.abs(anchors)[:, None]
        columns = {ANCHOR: anchors[which], "step": step, "phase": phase}
        columns |= {name: values[which] for name, values in _recent(x, season).items()}
        columns |= _smoothed(x[:, -season * max(_CYCLES + 2, 72 // season) :], which, step, season)
        if season > 1:
            columns |= _same_phase(x, which, step, season)
        if _has_weeks(season):
            columns |= _same_time_of_week(x, which, step, season)
        matrix = np.array(list(columns.values()), dtype=np.float64)
        # Rounding to float32 drops the last-digit noise that depends on the series' scale.
        matrix[1:] = matrix[1:].astype(np.float32)
    matrix[np.isinf(matrix)] = np.nan
    return pd.DataFrame(matrix.T, columns=list(columns), copy=False)


def in_own_units(X: pd.DataFrame) -> pd.DataFrame:
    """Undo the division by the anchor."""
    return X.assign(**{name: X[name] * X[ANCHOR].abs() for name in X if name not in _PURE_NUMBERS})


def _recent(x: Array, season: int) -> dict[str, Array]:
    cycle, width = max(season, 4), x.shape[1]
    is_zero = np.where(np.isnan(x), np.nan, x == 0)
    non_zero = np.where(x == 0, np.nan, x)
    changes = np.diff(x, axis=1)
    return {f"lag{lag}": x[:, -lag] for lag in (1, 2, 3, 4)} | {
        "known_points": (~np.isnan(x)).sum(axis=1),
        "since_non_zero": np.argmax(np.abs(x[:, ::-1]) > 0, axis=1),
        "zero_share": tail_mean(is_zero, width),
        "recent_zero_share": tail_mean(is_zero, 2 * cycle),
        "mean": tail_mean(x, width),
        "recent_mean": tail_mean(x, cycle),
        "non_zero_median": known_median(non_zero[:, -min(3 * cycle, 36) :]),
        "median_change": known_median(changes[:, -12:]),
        "recent_roughness": tail_mean(np.abs(changes), cycle),
    }


def _smoothed(x: Array, which: Array, step: Array, season: int) -> dict[str, Array]:
    """Forecast the seasonally adjusted window in several ways, and put the season back."""
    cycle, width = max(season, 4), x.shape[1]
    indices, trust = seasonal_indices(x, season)
    adjusted = x / np.tile(np.where(indices > 0.1, indices, np.nan), width // season)
    index = indices[which, (step - 1) % season]
    level, _, alpha, error = holt(adjusted, _ALPHAS, 0.0, 0.0)[:, which]
    holt_level, holt_trend, _, holt_error = holt(adjusted, _ALPHAS, 0.1, 0.98)[:, which]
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
    blend = (forecasts["theta"] + forecasts["holt"] + forecasts["drift"]) / 3
    return {name: forecast * index for name, forecast in forecasts.items()} | {
        "blend": blend * index,
        "blend_growth": blend / level,
        "seasonal_index": index,
        "seasonal_trust": trust[which],
        "alpha": alpha,
        "noise": error / np.abs(level),
        "holt_advantage": holt_error / error,
        "correlation": correlation,
        "recent_correlation": recent_correlation,
        "drift_to_noise": drift / error,
        "surprise": (adjusted[which, -1] - level) / error,
    }


def _same_phase(x: Array, which: Array, step: Array, season: int) -> dict[str, Array]:
    """Describe earlier values at the target's point in the season, the latest first."""
    back = -step % season
    values = x[which[:, None], -1 - back[:, None] - season * np.arange(_CYCLES)]
    cycles_ahead = (step + back) // season
    # The same move, from origin to target, in each earlier cycle.
    earlier_origin = -1 - season * (cycles_ahead[:, None] + np.arange(_CYCLES))
    moves = values / x[which[:, None], np.maximum(earlier_origin, -x.shape[1])]
    moves[np.isinf(moves) | (earlier_origin < -x.shape[1])] = np.nan
    cycle_change = x[:, -2 * season :] - x[:, -3 * season : -season]
    return {
        "season1": values[:, 0],
        "season2": values[:, 1],
        "season_median3": known_median(values[:, :3]),
        "season_median": known_median(values),
        "season_zero_share": tail_mean(np.where(np.isnan(values), np.nan, values == 0), _CYCLES),
        "season_drift": values[:, 0] + cycles_ahead * tail_mean(cycle_change, season)[which],
        "season_noise": tail_mean(np.abs(cycle_change), 2 * season)[which],
        "move1": moves[:, 0],
        "move_median": known_median(moves),
    }


def _same_time_of_week(x: Array, which: Array, step: Array, day: int) -> dict[str, Array]:
    """Describe the values whole weeks before the target, as they were and at today's level."""
    week = 7 * day
    ago = week * np.arange(1, _WEEKS + 1)
    values = x[which[:, None], (step[:, None] - 1) % week - ago]
    levels = np.column_stack([tail_mean(x[:, -lag - day : -lag], day) for lag in ago])
    rescaled = values * (tail_mean(x, day)[:, None] / levels)[which]
    weekly, daily = (
        tail_mean(np.abs(x[:, -4 * day :] - x[:, -4 * day - lag : -lag]), 4 * day)
        for lag in (week, day)
    )
    return {
        "week1": values[:, 0],
        "week_median": known_median(values),
        "rescaled_week1": rescaled[:, 0],
        "rescaled_week_median": known_median(rescaled),
        "rescaled_week_mean": tail_mean(rescaled, _WEEKS),
        "week_move": known_median(values / x[which[:, None], -1 - ago]),
        "week_advantage": (weekly / daily)[which],
    }
