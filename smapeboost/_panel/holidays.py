"""Named holidays, and the days that each step of a calendar covers."""

import datetime
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._support.checks import is_real
from .._support.optional import require
from .._support.types import Array
from .calendar import Calendar
from .clocks import Days, Months

Holidays = dict[str, list[int]]  # each name's days since 1970
_YEARS_AHEAD = 30
_LABELS = {
    "observed_label": "%s (observed)",
    "estimated_label": "%s (estimated)",
    "observed_estimated_label": "%s (observed, estimated)",
}


def read_holidays(
    given: Any, first: np.datetime64, last: np.datetime64, *, has_all_days: bool = True
) -> Holidays:
    """A country's are listed now, so that a saved model keeps them."""
    if isinstance(given, str):
        given = _country(given)
    if hasattr(given, "subdivisions"):  # a calendar of the holidays package fills in when asked
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # some lists end before our last year
            for year in range(pd.Timestamp(first).year - 1, pd.Timestamp(last).year + _YEARS_AHEAD):
                given.get(datetime.date(year, 1, 1))
    holidays: Holidays = defaultdict(list)
    try:
        for name, day in _named_days(given):
            if not pd.isna(day):
                holidays[name].append(int(np.datetime64(day.date()).astype(np.int64)))
    except (TypeError, ValueError, AttributeError) as error:
        raise ValueError(
            "holidays must be a country code, dates such as '2024-12-25', or a mapping of names "
            f"to such dates: {error}"
        ) from None
    # Where the data have both a holiday and its observed day, they show whether the two differ.
    start, end = np.array([first, last]).astype("M8[D]").astype(np.int64)
    seen = [name for name, days in holidays.items() if any(start <= day <= end for day in days)]
    return under_plain_names(holidays, seen if has_all_days else [], given)


def under_plain_names(holidays: Holidays, apart: Collection[str], calendar: Any = None) -> Holidays:
    """Give an estimated or observed day its holiday's name, unless it is observed and `apart`."""
    merged = defaultdict(set)
    for name, days in holidays.items():
        plain = _without_label(name, "estimated_label", calendar)
        if name not in apart:
            plain = _without_label(plain, "observed_label", calendar)
        merged[_without_label(plain, "observed_estimated_label", calendar)].update(days)
    return {name: sorted(days) for name, days in sorted(merged.items())}


def _without_label(name: str, kind: str, calendar: Any) -> str:
    """A calendar of the holidays package has the labels in its own language too."""
    own = getattr(calendar, kind, None)
    for label in (_LABELS[kind], *([calendar.tr(own)] if own else [])):
        before, _, after = label.partition("%s")
        if name.startswith(before) and name.endswith(after):
            name = name.removeprefix(before).removesuffix(after)
    return name


def _country(code: str) -> Any:
    package, (country, _, region) = require("holidays", "holidays"), code.partition("-")
    try:
        regions = package.country_holidays(country.upper()).subdivisions
        region = {each.upper(): each for each in regions}.get(region.upper(), region)
        return package.country_holidays(country.upper(), subdiv=region or None)
    except NotImplementedError as error:
        raise ValueError(
            f"holidays={code!r} is not a code such as 'US' or 'DE-BY': {error}"
        ) from None


def _named_days(given: Any) -> Iterable[tuple[str, pd.Timestamp]]:
    if not isinstance(given, Mapping):
        days = _days(given)
        # A bare date is named by its day of the year, where that comes again.
        names = [str(day)[5:10] for day in days]
        counts = Counter(names)
        return [
            (name if counts[name] > 1 else "", day) for name, day in zip(names, days, strict=True)
        ]
    if all(map(_is_date, given)):  # dates to names, as the holidays package has them
        pairs = zip(_days(given), given.values(), strict=True)
        return [(name, day) for day, joined in pairs for name in str(joined).split("; ")]
    return [
        (str(name), day)
        for name, days in given.items()
        for day in _days([days] if _is_date(days) else days)
    ]


def _is_date(value: Any) -> bool:
    is_text = isinstance(value, str) and value[:4].isdigit() and value[4:5] == "-"
    return is_text or isinstance(value, datetime.date | np.datetime64)


def _days(dates: Any) -> list[pd.Timestamp]:
    if isinstance(dates, str) or not isinstance(dates, Collection) or any(map(is_real, dates)):
        raise TypeError(f"it has {dates!r}")
    return [pd.to_datetime(day, format="ISO8601") for day in dates]


def may_label_ends(calendar: Calendar) -> list[bool]:
    """Return the possible answers, likelier first, to: is a period dated by its last day?"""
    clock = calendar.clock
    if isinstance(clock, Months):
        return [clock.rule.startswith("last")]
    return [False, True] if isinstance(clock, Days) and calendar.step > 1 else [False]


def covered_days(calendar: Calendar, ticks: Array, labels_ends: bool) -> tuple[Array, Array]:
    """Return the first and the last day, since 1970, of the periods at these ticks."""
    clock, step = calendar.clock, calendar.step
    if not isinstance(clock, Months | Days):
        days = clock.wall(ticks).astype("M8[D]").astype(np.int64)
        return days, days
    firsts, unit = (
        ticks - labels_ends * (step - 1),
        "M8[M]" if isinstance(clock, Months) else "M8[D]",
    )
    first, after = (
        t.astype(unit).astype("M8[D]").astype(np.int64) for t in (firsts, firsts + step)
    )
    return first, after - 1
