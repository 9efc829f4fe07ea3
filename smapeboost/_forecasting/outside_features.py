"""Features from outside a series' values: its dates, holidays, and the user's other columns."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._panel.calendar import Calendar
from .._support.checks import is_real
from .._support.optional import require
from .._support.types import Array
from .feature import Batch, Feature, Features, Units, in_anchors, unitless
from .smoothers import alike_mean, tail_mean

_DAY = np.timedelta64(1, "D")
_HOLIDAY_REACH = 15  # days
_HOLIDAY_YEARS_AHEAD = 30


def _days_into(times: Array, unit: str) -> Array:
    return (times.astype("M8[D]") - times.astype(f"M8[{unit}]")) / _DAY


# Each has the days in which it repeats, and the longest step in days at which it tells anything.
DATE_PARTS: dict[str, tuple[float, float, Callable[[Array], Array]]] = {
    "hour": (1, 0.5, lambda times: 24 * (times - times.astype("M8[D]")) / _DAY),
    "weekday": (7, 6, lambda times: (times.astype("M8[D]").astype(np.int64) + 3) % 7),
    "day_of_month": (31, 7, lambda times: 1 + _days_into(times, "M")),
    "day_of_year": (365, 200, lambda times: 1 + _days_into(times, "Y")),
}


def useful_date_parts(first: np.datetime64, last: np.datetime64, points: int) -> list[str]:
    """Keep the parts that the history repeats; with any other, trees would learn single dates."""
    days = (last - first) / _DAY
    return [
        name
        for name, (cycle, longest_step, _) in DATE_PARTS.items()
        if days >= 2 * cycle and days / max(points - 1, 1) <= longest_step
    ]


def holiday_days(holidays: Any, first: np.datetime64, last: np.datetime64) -> list[int]:
    """Return days since 1970. A country's are listed now, so that a saved model keeps them."""
    years = range(pd.Timestamp(first).year - 1, pd.Timestamp(last).year + _HOLIDAY_YEARS_AHEAD + 1)
    if isinstance(holidays, str):
        country, _, region = holidays.upper().partition("-")
        package = require("holidays", "holidays")
        try:
            holidays = package.country_holidays(country, subdiv=region or None)
        except NotImplementedError as error:
            raise ValueError(
                f"holidays={holidays!r} is not a code such as 'US' or 'DE-BY': {error}"
            ) from None
    if isinstance(holidays, Mapping):
        for year in years:  # a calendar of the holidays package fills in a year when it is asked
            holidays.get(pd.Timestamp(year, 1, 1).date())
    try:
        if not isinstance(holidays, Collection) or any(map(is_real, holidays)):
            raise TypeError(f"it is {holidays!r}")
        dates = pd.DatetimeIndex(
            [pd.to_datetime(day, format="ISO8601").tz_localize(None) for day in holidays]
        )
    except (TypeError, ValueError, AttributeError) as error:
        raise ValueError(
            f"holidays must be a country code, or dates such as '2024-12-25': {error}"
        ) from None
    return np.unique(dates.dropna().to_numpy().astype("M8[D]").astype(np.int64)).tolist()


def dated(
    batch: Batch, calendar: Calendar, parts: Sequence[str], holidays: list[int] | None
) -> Features:
    def wall(steps: Array) -> Array:
        return calendar.clock.wall(calendar.ticks(steps, batch.history.offsets[batch.rows.series]))

    times = wall(batch.grid_steps)
    features = unitless(**{name: DATE_PARTS[name][2](times) for name in parts})
    if holidays is None:
        return features
    day, next_day = (
        t.astype("M8[D]").astype(np.int64) for t in (times, wall(batch.grid_steps + 1))
    )
    days = np.array([-np.inf, *holidays, np.inf])
    coming = days.searchsorted(day)
    return features | unitless(
        holidays=days.searchsorted(np.maximum(next_day, day + 1)) - coming,
        days_to_holiday=np.minimum(days[coming] - day, _HOLIDAY_REACH),
        days_since_holiday=np.minimum(
            day - days[days.searchsorted(day, "right") - 1], _HOLIDAY_REACH
        ),
    )


def static(batch: Batch, columns: Mapping[str, int]) -> Features:
    """`columns` gives each one's number of categories, which is 0 for numbers."""
    values = batch.history.static[batch.rows.series].T
    return {
        f"static.{name}": Feature(column, Units.CATEGORY if count else Units.NONE)
        for (name, count), column in zip(columns.items(), values, strict=True)
    }


def known_in_advance(batch: Batch, columns: Mapping[str, int], season: int) -> Features:
    """Give each column at the target, and set it against its own recent values, as y is."""
    history, rows, which = batch.history, batch.rows, batch.which
    wanted = history.known[history.index(rows)]
    windows = np.array([history.windows(c, batch.origins, batch.width) for c in history.known.T])
    span, back = min(max(4 * season, 28), batch.width), -batch.step % season
    features: Features = {}
    for place, (name, count) in enumerate(columns.items()):
        value, window, key = wanted[:, place], windows[place], f"future.{name}"
        features[key] = Feature(value, Units.CATEGORY if count else Units.NONE)
        references = {
            "origin": window[which, -1],
            "previous": history.known[history.index(rows) - 1, place],
            "season1": window[which, -1 - back],
        }
        if count:
            features |= unitless(
                **{f"{key}.differs_from_{k}": value != v for k, v in references.items()}
            )
            continue
        mean, size = tail_mean(window, span), tail_mean(np.abs(window), span)
        size = np.where(size > 0, size, 1)[which]
        references["mean"] = mean[which]
        features |= unitless(
            **{f"{key}.over_{k}": (value - v) / size for k, v in references.items()}
        )
        centred, level = window[:, -span:] - mean[:, None], tail_mean(batch.x, span)
        slope = tail_mean(centred * (batch.x[:, -span:] - level[:, None]), span) / tail_mean(
            centred**2, span
        )
        features |= in_anchors(
            **{f"{key}.fit": level[which] + slope[which] * (value - mean[which])}
        )
    is_label = np.array([count > 0 for count in columns.values()])
    shared = batch.x, windows, wanted, which
    features |= in_anchors(alike=alike_mean(*shared, 0 * back, 1, is_label))
    if season > 1:
        features |= in_anchors(season_alike=alike_mean(*shared, back, season, is_label))
    return features
