"""Read a column's times however they are spelled, and spell later ones in the same way.

pandas does the parsing. This file chooses the format, and keeps the wall clock beside an offset.
"""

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

PLAIN, _ISO = "plain", "ISO8601"
_OFFSET = r"^(.*?\d(?:T\d\d|:\d\d)[\d.]*)(\s?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))$"
_DIGIT_FORMS = {4: ["%y%m"], 5: ["%Y%q"], 6: ["%Y%m", "%G%V", "%y%m%d"], 7: ["%Y%j"]} | {
    digits: ["%Y%m%d%H%M%S"[: digits - 2]] for digits in (8, 10, 12, 14)
}
# Spellings that pandas reads, but does not guess.
_UNGUESSED = [
    *(f"%{a}{s}%{b}{s}%y{t}" for a, b in ("dm", "md") for s in "/.-" for t in ("", " %H:%M")),
    *(f"{day}%b{s}%{year}" for s in "- " for day in ("", f"%d{s}") for year in "yY"),
    *("%B %Y", "%m/%Y", "%m.%Y", "%Y/%m", "%YM%m", "%G-W%V", "%YQ%q", "%Y-Q%q", "%Y Q%q"),
    *(f"Q%q{s}%Y" for s in " -/"),
]

# Raises an error that shows the first row whose time has this index among the distinct times.
Refuse = Callable[[int, str], NoReturn]
# How well a reading of the times fills a regular grid, from 0 to 1.
Regularity = Callable[[pd.DatetimeIndex], float]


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

    def in_zone_of(self, other: "Times") -> "Times":
        """Move zoned times to the other's wall clock, if that has a zone with rules."""
        has_zones = all(each.is_dated and each.index.tz for each in (self, other))
        if not has_zones or other.local is not None:
            return self
        return self._replace(index=self.index.tz_convert(other.index.tz), local=None)


def read_times(
    times: pd.Index, refuse: Refuse, form: str | None, regularity: Regularity = lambda _: 1.0
) -> Times:
    """`form` is the spelling that an earlier frame had. `PLAIN` reads no date into a number."""
    if isinstance(times, pd.PeriodIndex):
        if form == PLAIN:
            write = partial(pd.PeriodIndex.from_ordinals, freq=times.freq)
            return Times(pd.Index(times.asi8), write, PLAIN)
        return Times(times.to_timestamp(), lambda index: index.to_period(times.freq))
    if isinstance(times, pd.DatetimeIndex):
        return Times(times, lambda index: index.as_unit(times.unit))
    if times.dtype.kind in "iuf":
        numbers = times.to_numpy()
        if not (is_whole := np.isfinite(numbers) & (numbers == np.floor(numbers))).all():
            refuse(int(np.argmin(is_whole)), "is not a whole number")
        return _from_numbers(numbers.astype(np.int64), refuse, form, regularity)
    if times.inferred_type == "string":
        return _from_text(times.astype(object).str.strip(), refuse, form, regularity)
    if times.inferred_type == "date" and not any(isinstance(t, datetime.datetime) for t in times):
        days = pd.DatetimeIndex(np.array(list(times), dtype="M8[D]"))
        return Times(days, lambda index: pd.Index(index.date))
    refuse(0, "must hold one of integers, dates, datetimes, periods or dates as text")


def _from_numbers(
    numbers: Array, refuse: Refuse, form: str | None, regularity: Regularity
) -> Times:
    """Read 202312 as a month, so that 202401 follows it."""
    digits = len(str(numbers.max()))
    years, rest = np.divmod(numbers, scale := 10 ** max(digits - 4, 0))
    has_years = years.min() >= 1900 and years.max() <= 2100
    forms = [f for f in _DIGIT_FORMS.get(digits, []) if has_years or "%y" in f]
    if form in forms:
        forms = [str(form)]
    elif form == PLAIN or (digits == 4 and (has_years or np.ptp(numbers) < 89)):
        forms = []  # four digits are years or a count, until they jump as 2312 does to 2401
    texts = pd.Index(numbers.astype(str), dtype=object) if forms else pd.Index([])
    readings = {each: _parse(texts, each) for each in forms}
    whole = [f for f, d in readings.items() if not d.hasnans and (_spell(d, f) == texts).all()]
    if whole:
        best = max(whole, key=lambda each: regularity(readings[each]))
        return Times(readings[best], lambda index: _spell(index, best).astype(np.int64), best)
    is_like_dates = has_years and digits in (6, 8) and np.ptp(years) and rest.max() < 0.54 * scale
    if forms and (form in forms or is_like_dates):
        cause = "looks like dates in digits, but one is no real date; mend it, or pass freq=1"
        refuse(int(np.argmax(readings[forms[0]].isna())), cause)
    return Times(pd.Index(numbers), form=PLAIN)


def _from_text(texts: pd.Index, refuse: Refuse, form: str | None, regularity: Regularity) -> Times:
    """Later times are written in the same form, with the latest UTC offset."""
    if texts.str.fullmatch("[0-9]+").all():
        times = _from_numbers(texts.astype(np.int64).to_numpy(), refuse, form, regularity)
        return times._replace(write=lambda index: times.write(index).astype(str))
    bare, offsets = (pd.Index(c, dtype=object) for _, c in texts.str.extract(_OFFSET).items())
    if offsets.hasnans and offsets.notna().any():
        refuse(int(np.argmax(offsets.isna())), "has a UTC offset in some rows but not in others")
    texts = texts if offsets.hasnans else bare
    form, wall = _choose_form(texts, refuse, form, regularity)
    instants, offset = wall, ""
    if not offsets.hasnans:
        zones = {each: pd.Timestamp(f"2000-01-01 00:00{each}") for each in offsets.unique()}
        instants = wall - pd.to_timedelta([zones[each].utcoffset() for each in offsets])
        offset = offsets[instants.argmax()]
        instants = instants.tz_localize("UTC").tz_convert(zones[offset].tz)
    longest, spell = max(texts, key=len), partial(_spell, form=form)
    if form == _ISO:
        padded = partial(_spell, form=f"%Y-%m-%d{longest[10:11]}%H:%M:%S.%f000")
        spell = lambda dates: padded(dates).str[: len(longest)]  # type: ignore[assignment]  # noqa: E731
    elif (spell(wall) != texts).any() and (_spell(wall, form, is_padded=False) == texts).all():
        spell = partial(spell, is_padded=False)
    return Times(instants, lambda index: spell(index) + offset, form, wall.to_numpy())


def _choose_form(
    texts: pd.Index, refuse: Refuse, known: str | None, regularity: Regularity
) -> tuple[str, pd.DatetimeIndex]:
    forms = [_ISO]
    if not texts.str.fullmatch(r"\d{4}(-\d\d){1,2}([T ][\d:.]+)?").all():
        examples = texts[np.linspace(0, len(texts) - 1, 8).astype(int)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # of a day that comes first
            guesses = [
                guess_datetime_format(t, dayfirst=d) for t in examples for d in (False, True)
            ]
        forms = [f for f in (known, *guesses, *_UNGUESSED) if f and "%" in f]
    # Nobody writes the year and then the day.
    readings = {f: _parse(texts, f) for f in dict.fromkeys(forms) if not re.match(r"%Y\W?%d", f)}
    whole = {form: dates for form, dates in readings.items() if not dates.hasnans}
    if not whole:
        is_odd = min((dates.isna() for dates in readings.values()), key=sum)
        others = "" if is_odd.all() else f", such as {texts[np.argmin(is_odd)]}"
        refuse(
            int(np.argmax(is_odd)), f"is not a real date, or is spelled unlike the others{others}"
        )
    if known in whole:
        return str(known), whole[str(known)]
    scores = {form: regularity(dates) if len(whole) > 1 else 1 for form, dates in whole.items()}
    best = max(scores, key=scores.__getitem__)
    for form, dates in whole.items():
        if (differs := dates != whole[best]).any() and 2 * scores[form] >= scores[best]:
            index = int(np.argmax(differs))
            refuse(
                index,
                f"is ambiguous: {whole[best][index]:%F} or {dates[index]:%F}? Pass freq, or parse "
                f"it with pd.to_datetime and format={best!r} or {form!r}",
            )
    return best, whole[best]


def _parse(texts: pd.Index, form: str) -> pd.DatetimeIndex:
    if "%q" in form:  # read as a month, which is then tripled
        months = _parse(texts, form.replace("%q", "%m"))
        months = months.where(months.month <= 4)
        digits = (months.year * 100 + 3 * months.month - 2).fillna(0).astype(np.int64)
        return _parse(digits.astype(str), "%Y%m")
    if "%V" in form:
        texts, form = texts + " 1", form + " %u"
    return pd.to_datetime(texts, format=form, errors="coerce", utc="%z" in form.lower())


def _spell(dates: pd.DatetimeIndex, form: str, *, is_padded: bool = True) -> pd.Index:
    texts = pd.Index((dates.to_period("Q") if "%q" in form else dates).strftime(form), dtype=object)
    return texts if is_padded else texts.str.replace(r"(?<![\d:])0(?=\d)", "", regex=True)
