"""Features from outside a series' values: its dates, holidays, and the user's other columns."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..._panel.calendar import Calendar
from ..._panel.holidays import covered_days
from ..._support.types import Array
from .batch import Batch, Features, unitless
from .smoothers import tail_mean

_DAY = np.timedelta64(1, "D")
_HOLIDAY_REACH = 15  # days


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


def _ticks(batch: Batch, calendar: Calendar, ahead: int = 0) -> Array:
    return calendar.ticks(batch.grid_steps + ahead, batch.history.offsets[batch.rows.series])


def dated(batch: Batch, calendar: Calendar, parts: Sequence[str]) -> Features:
    times = calendar.clock.wall(_ticks(batch, calendar))
    return unitless(**{name: DATE_PARTS[name][2](times) for name in parts})


def near_holidays(
    batch: Batch, calendar: Calendar, holidays: list[int], labels_ends: bool
) -> Features:
    if labels_ends:
        day, last = covered_days(calendar, _ticks(batch, calendar), labels_ends)
        next_day = last + 1
    else:
        day, next_day = (
            calendar.clock.wall(_ticks(batch, calendar, ahead)).astype("M8[D]").astype(np.int64)
            for ahead in (0, 1)
        )
    days = np.array([-np.inf, *holidays, np.inf])
    coming = days.searchsorted(day)
    return unitless(
        holidays=days.searchsorted(np.maximum(next_day, day + 1)) - coming,
        days_to_holiday=np.minimum(days[coming] - day, _HOLIDAY_REACH),
        days_since_holiday=np.minimum(
            day - days[days.searchsorted(day, "right") - 1], _HOLIDAY_REACH
        ),
    )


def recent_span(season: int) -> int:
    return max(4 * season, 28)


def known_in_advance(batch: Batch, columns: Mapping[str, int], season: int) -> Features:
    """Give each column at the target, and set it against its own recent values, as y is."""
    history, rows, which = batch.history, batch.rows, batch.which
    index, span, back = history.index(rows), recent_span(season), -batch.step % season
    features: Features = {}
    for (name, count), column in zip(columns.items(), history.known.T, strict=True):
        value, key = column[index], f"future.{name}"
        window = history.windows(column, batch.origins, span)
        features |= unitless(**{key: value})
        references = {
            "origin": window[which, -1],
            "previous": column[index - 1],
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
    return features
