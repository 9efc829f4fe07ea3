"""The regular grid that a panel's times lie on. It is learned at fit and holds for later frames."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from .._support.types import Array, Plain
from .clocks import CLOCKS, DAY, HOUR, Clock, Count, Days, Months, Wall


@dataclass(frozen=True)
class Calendar:
    """Numbers the times that can occur. Each series has its own offset from the grid, in ticks."""

    clock: Clock
    step: int
    open: list[int] | None = None  # the steps of the clock's cycle that occur; None for all
    offset: int = 0  # that of every series, where some steps are closed
    form: str | None = None  # how the frame spelled its times

    @property
    def is_dated(self) -> bool:
        return not isinstance(self.clock, Count)

    @property
    def period(self) -> int:
        """The steps in the clock's cycle, open or closed; 0 where that is no whole number."""
        return 0 if self.clock.cycle % self.step else self.clock.cycle // self.step

    @property
    def folds_hours(self) -> bool:
        """Say whether times go on evenly through a clock change, so that two can share a step."""
        return isinstance(self.clock, Wall) and HOUR % self.step == 0

    @property
    def days_a_step(self) -> float:
        return self.step * {Months: 30.4, Days: 1}.get(type(self.clock), 1 / DAY)

    def steps(self, ticks: Array) -> tuple[Array, Array]:
        """Return each tick's number on the grid, and whether it falls on an open step."""
        if self.open is None:
            return ticks // self.step, np.ones(len(ticks), dtype=bool)
        cycles, slots = np.divmod((ticks - self.clock.origin) // self.step, self.period)
        ranks = np.searchsorted(self.open, slots)
        is_open = np.take(self.open, ranks, mode="clip") == slots
        return cycles * len(self.open) + ranks, is_open & (ticks % self.step == self.offset)

    def ticks(self, steps: Array, offsets: Array) -> Array:
        if self.open is None:
            return steps * self.step + offsets
        cycles, ranks = np.divmod(steps, len(self.open))
        slots = cycles * self.period + np.take(self.open, ranks)
        return self.clock.origin + slots * self.step + offsets

    def cycles(self) -> dict[str, int]:
        """Return the points in a day, a week and a year, where each is a whole number above 1."""
        points = self.period if self.open is None else len(self.open)
        if isinstance(self.clock, Months):
            cycles = {"year": points}
        elif isinstance(self.clock, Days):
            cycles = {
                "week": points,
                "year": 52 * points or (364 % self.step == 0) * 364 // self.step,
            }
        elif self.is_dated and DAY % self.step == 0:
            per_day = DAY // self.step
            counts = np.bincount(np.array(self.open or range(7 * per_day)) // per_day)
            is_even = np.ptp(counts[counts > 0]) == 0
            cycles = {"day": int(counts.max() * is_even), "week": int(counts.sum())}
        else:
            cycles = {}
        return {name: length for name, length in cycles.items() if length > 1}

    def open_points(self, season: int) -> int:
        """Count a season that is a whole day, week or year in the points of it that are open."""
        if self.open is None or season in self.cycles().values():
            return season
        if season == self.period:
            return len(self.open)
        return self.cycles().get("day", season) if season * self.step == DAY else season

    def describe(self) -> str:
        if isinstance(self.clock, Count):
            return f"steps of {self.step}"
        if isinstance(self.clock, Months | Days):
            size = f"{self.step} {type(self.clock).__name__.lower()[:-1]}{'s' * (self.step > 1)}"
        else:
            size = f"{self.step / 6e7:g} minutes"
        return f"steps of {size}" + ("" if self.open is None else ", with some times closed")

    def to_data(self) -> Plain:
        return asdict(self) | {"kind": type(self.clock).__name__}

    @classmethod
    def from_data(cls, data: Plain) -> Self:
        clock = CLOCKS[data["kind"]](**data["clock"])
        return cls(clock, data["step"], data["open"], data["offset"], data["form"])
