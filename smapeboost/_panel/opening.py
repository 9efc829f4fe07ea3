"""Find the days of the week, hours of the day or months of the year that a history never has."""

import numpy as np

from .._support.types import Array

_SATURDAY, _SUNDAY = 5, 6
_FALSE_ALARMS = 0.1


def open_slots(steps: Array, period: int, *, is_week: bool) -> list[int] | None:
    """Return the steps of a period that can occur, or None if all can.

    `steps` are the distinct steps that do occur, counted from the start of some period.
    """
    seen, spanned = _tally(steps, period)
    is_open = np.ones(period, dtype=bool)
    if is_week:
        # A whole weekday, or one hour of every day, shows as closed sooner than one slot does.
        per_day = period // 7
        days_seen, days_spanned = _tally(np.unique(steps // per_day), 7)
        is_day_open = ~_never(days_seen, days_spanned)
        if days_spanned[_SUNDAY] and not days_seen[_SUNDAY] and _is_dense(days_seen, days_spanned):
            is_day_open[_SATURDAY:] = days_seen[_SATURDAY:] > 0
        by_hour = (each.reshape(7, per_day)[is_day_open].sum(axis=0) for each in (seen, spanned))
        is_open = np.outer(is_day_open, ~_never(*by_hour)).ravel()
    is_open[is_open] = ~_never(seen[is_open], spanned[is_open])
    return None if is_open.all() else np.flatnonzero(is_open).tolist()


def _tally(steps: Array, period: int) -> tuple[Array, Array]:
    """Return how often each slot occurs, and how often it could have."""
    slots = np.arange(period)
    spanned = (steps.max() - slots) // period - (steps.min() - 1 - slots) // period
    return np.bincount(steps % period, minlength=period), spanned


def _is_dense(seen: Array, spanned: Array) -> bool:
    return bool(seen.sum() >= 0.7 * spanned[:_SATURDAY].sum())


def _never(seen: Array, spanned: Array) -> Array:
    """Mark the slots whose absence chance cannot explain, given how full the others are."""
    occurs = seen > 0
    fill = (seen[occurs] - 1).sum() / ((spanned[occurs] - 1).sum() + 1)
    return ~occurs & (spanned > 1) & ((1 - fill) ** spanned < _FALSE_ALARMS / len(seen))
