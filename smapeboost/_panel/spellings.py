"""Read a column's times however they are spelled, and spell later ones in the same way."""

import datetime
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from .._support.types import Array

_ISO = re.compile(
    r"(\d{4}(?:-\d\d(?:-\d\d(?:[T ]\d\d(?::\d\d(?::\d\d(?:\.\d+)?)?)?)?)?)?)(Z|[+-]\d\d:?\d\d)?"
)
_QUARTER = re.compile(r"(\d{4})([- ]?Q)([1-4])")
_WEEK, _YEAR_AND_QUARTER, PLAIN = "%G%V", "%Y%q", "plain"
_DIGIT_FORMS = {
    5: [_YEAR_AND_QUARTER],
    6: ["%Y%m", _WEEK],
    7: ["%Y%j"],
    8: ["%Y%m%d"],
    10: ["%Y%m%d%H"],
    12: ["%Y%m%d%H%M"],
    14: ["%Y%m%d%H%M%S"],
}
# Spellings that pandas reads, but does not guess.
_UNGUESSED = [
    *(f"%{a}{s}%{b}{s}%y{t}" for a, b in ("dm", "md") for s in "/.-" for t in ("", " %H:%M")),
    *(f"{day}%b{s}%{year}" for s in "- " for day in ("", f"%d{s}") for year in "yY"),
    *("%B %Y", "%m/%Y", "%m.%Y", "%Y/%m", "%YM%m", "%G-W%V"),
]

# Raises an error that shows the first row whose time has this index among the distinct times.
Refuse = Callable[[int, str], NoReturn]


class Times(NamedTuple):
    """A column's distinct times, as whole numbers or as datetimes."""

    index: pd.Index
    write: Callable[[pd.Index], pd.Index] = lambda index: index
    form: str | None = None  # the spelling, where a later frame may need to be told it
    local: Array | None = None  # the wall clock, where it is not that of `index`

    @property
    def is_dated(self) -> bool:
        return isinstance(self.index, pd.DatetimeIndex)

    @property
    def wall(self) -> Array:
        wall = self.index.tz_localize(None).to_numpy() if self.local is None else self.local
        return wall.astype("M8[us]")

    @property
    def instants(self) -> Array:
        return self.index.as_unit("us").asi8


def read_times(times: pd.Index, refuse: Refuse, form: str | None = None) -> Times:
    """`form` is the spelling that an earlier frame had. `PLAIN` reads no date into a number."""
    if isinstance(times, pd.PeriodIndex):
        if form == PLAIN:
            return Times(
                pd.Index(times.asi8), partial(pd.PeriodIndex.from_ordinals, freq=times.freq)
            )
        return Times(times.to_timestamp(), lambda index: index.to_period(times.freq))
    if isinstance(times, pd.DatetimeIndex):
        return Times(times, lambda index: index.as_unit(times.unit))
    if times.dtype.kind in "iuf":
        numbers = times.to_numpy()
        if not (is_whole := np.isfinite(numbers) & (numbers == np.floor(numbers))).all():
            refuse(int(np.argmin(is_whole)), "is not a whole number")
        return _from_numbers(numbers.astype(np.int64), refuse, form)
    if times.inferred_type == "string":
        return _from_text(pd.Index([text.strip() for text in times], dtype=object), refuse, form)
    if times.inferred_type == "date" and not any(isinstance(t, datetime.datetime) for t in times):
        days = pd.DatetimeIndex(np.array(list(times), dtype="M8[D]"))
        return Times(days, lambda index: pd.Index(index.date))
    refuse(0, "must hold one of integers, dates, datetimes, periods or dates as text")


def _from_numbers(numbers: Array, refuse: Refuse, form: str | None) -> Times:
    """Read 202312 as a month, so that 202401 follows it."""
    digits = len(str(numbers.max()))
    years = numbers // 10 ** max(digits - 4, 0)
    if form == PLAIN or years.min() < 1900 or years.max() > 2100:
        return Times(pd.Index(numbers), form=PLAIN)
    texts, forms = pd.Index(numbers.astype(str), dtype=object), _DIGIT_FORMS.get(digits, [])
    for each in [form] if form in forms else forms:
        dates = _parse(texts, str(each))
        if not dates.hasnans and (_spell(dates, str(each)) == texts).all():
            return Times(dates, lambda index, f=each: _spell(index, f).astype(np.int64), each)  # type: ignore[misc]
    crosses_years = np.ptp(years) > 0 and (numbers % 10 ** (digits - 4)).max() < 0.54 * 10 ** (
        digits - 4
    )
    if form in forms or (digits in (6, 8) and crosses_years):
        refuse(
            int(np.argmax(_parse(texts, form if form in forms else forms[0]).isna())),
            "looks like dates in digits, but one is no real date; mend it, or pass freq=1 to count",
        )
    return Times(pd.Index(numbers), form=PLAIN)


def _from_text(texts: pd.Index, refuse: Refuse, form: str | None) -> Times:
    if all(map(_ISO.fullmatch, texts)):
        return _from_iso(texts, refuse)
    if all(text.isascii() and text.isdigit() for text in texts):
        times = _from_numbers(texts.astype(np.int64).to_numpy(), refuse, form)
        return times._replace(write=lambda index: times.write(index).astype(str))
    if len(quarters := list(filter(None, map(_QUARTER.fullmatch, texts)))) == len(texts):
        digits = pd.Index([match[1] + match[3] for match in quarters], dtype=object)
        spelling = f"%Y{quarters[0][2]}%q"
        return Times(_parse(digits, _YEAR_AND_QUARTER), lambda index: _spell(index, spelling))
    readings = {each: _parse(texts, each) for each in _likely_forms(texts, form)}
    whole = {each: dates for each, dates in readings.items() if not dates.hasnans}
    if not whole:
        nearest = min(readings.values(), key=lambda dates: dates.isna().sum())
        refuse(
            int(np.argmax(nearest.isna())), "is not a real date, or is spelled unlike the others"
        )
    form = form if form in whole else _only_reading(whole, refuse)
    dates, spelling = whole[form], str(form)
    written = _spell(dates, spelling)
    is_unpadded = (written != texts).any() and (_unpad(written) == texts).all()
    return Times(
        dates, lambda i: _unpad(_spell(i, spelling)) if is_unpadded else _spell(i, spelling), form
    )


def _likely_forms(texts: pd.Index, known: str | None) -> list[str]:
    examples = texts[np.linspace(0, len(texts) - 1, 8).astype(int)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # of a day that comes first
        guesses = [guess_datetime_format(t, dayfirst=d) for t in examples for d in (False, True)]
    # Nobody writes the year and then the day.
    forms = [
        f for f in (known, *guesses, *_UNGUESSED) if f and "%" in f and not re.match(r"%Y\W?%d", f)
    ]
    return list(dict.fromkeys(forms))


def _only_reading(readings: dict[str, pd.DatetimeIndex], refuse: Refuse) -> str:
    (form, dates), *others = readings.items()
    for _, other in others:
        if (differs := dates != other).any():
            index = int(np.argmax(differs))
            refuse(index, f"is ambiguous: {dates[index]:%F} or {other[index]:%F}? Parse it first")
    return form


def _parse(texts: pd.Index, form: str) -> pd.DatetimeIndex:
    if form == _YEAR_AND_QUARTER:
        texts, form = pd.Index([f"{t[:4]}-{3 * int(t[4]) - 2}" for t in texts]), "%Y-%m"
    elif "%V" in form:
        texts, form = texts + " 1", form + " %u"
    return pd.to_datetime(texts, format=form, errors="coerce", utc="%z" in form)


def _spell(dates: pd.DatetimeIndex, form: str) -> pd.Index:
    return pd.Index((dates.to_period("Q") if "%q" in form else dates).strftime(form), dtype=object)


def _unpad(texts: pd.Index) -> pd.Index:
    return texts.str.replace(r"(?<![\d:])0(?=\d)", "", regex=True)


def _from_iso(texts: pd.Index, refuse: Refuse) -> Times:
    """Later times are written in the same form, with the latest offset."""
    walls, offsets = zip(*(_ISO.fullmatch(text).groups("") for text in texts), strict=True)  # type: ignore[union-attr]
    if any(offsets) and not all(offsets):
        refuse(offsets.index(""), "has a UTC offset in some rows but not in others")
    wall = pd.to_datetime(pd.Index(walls), format="ISO8601", errors="coerce")
    if wall.hasnans:
        refuse(int(np.argmax(wall.isna())), "is not a real date")
    instants, offset, template = wall, "", max(walls, key=len)
    if any(offsets):
        instants = pd.to_datetime(texts, format="ISO8601", utc=True)
        offset = offsets[instants.argmax()]
        instants = instants.tz_convert(pd.Timestamp(f"2000-01-01T00:00{offset}").tz)

    def write(future: pd.Index) -> pd.Index:
        spelled = np.datetime_as_string(future.tz_localize(None).to_numpy(), unit="us")
        separator = template[10:11] or "T"
        padded = (
            text.replace("T", separator).ljust(len(template), "0") for text in spelled.tolist()
        )
        return pd.Index([text[: len(template)] + offset for text in padded], dtype=object)

    return Times(instants, write, local=wall.to_numpy())
