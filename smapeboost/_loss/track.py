"""The step's only state: what it keeps of one booster's rows from round to round."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from .._support.types import Array
from .reach import Reach, trust_of

if TYPE_CHECKING:
    from .sample import Stratum
    from .step import Step

# Residuals change ever more slowly, so a plan serves until the fit is older by this share.
SHELF_LIFE = 0.25
_VALUES_IN_A_KEY = 256


def fingerprint(values: Array) -> bytes:
    return values[:: len(values) // _VALUES_IN_A_KEY + 1].tobytes()


class _Plan(NamedTuple):
    step: Step
    premises: object
    expiry: float  # in rounds


@dataclass
class Track:
    first_round: int
    round: int
    rare_group: Stratum | None = None
    _reach: Reach | None = None
    _plans: dict[int, _Plan] = field(default_factory=dict)
    _first_rounds: dict[int, int] = field(default_factory=dict)

    def recall(self, turn: int, premises: object) -> Step | None:
        """Return the step that was planned for this kind of round, if it still holds."""
        plan = self._plans.get(turn)
        if plan and self.round < plan.expiry and premises == plan.premises:
            return plan.step
        return None

    def is_first(self, turn: int) -> bool:
        """Say whether this is the first ordinary round of its kind."""
        return self._first_rounds.setdefault(turn, self.round) == self.round

    def remember(self, turn: int, premises: object, step: Step) -> None:
        expiry = self.round + SHELF_LIFE * (self.round - self.first_round)
        self._plans[turn] = _Plan(step, premises, expiry)

    def reach(self, y: Array, p: Array, step: Step, column_share: float) -> Array:
        if self._reach is None:
            trust = trust_of(step.target.is_log, column_share)
            self._reach = Reach(p, self.round, step.pace, trust)
        return self._reach.update(y, p, self.round, step.pace)


class Tracks:
    """One booster's tracks: one for each output, or each part of the rows that it is shown."""

    def __init__(self) -> None:
        self._tracks: dict[tuple[int, int, bytes], Track] = {}

    def of(self, y: Array, output: int, round_: int) -> Track:
        key = output, len(y), fingerprint(y)
        track = self._tracks.get(key)
        if track is None or round_ < track.round:  # new rows, or trees were rolled back
            self._tracks = {k: t for k, t in self._tracks.items() if t.round >= round_ - 1}
            track = self._tracks[key] = Track(round_, round_)
        track.round = round_
        return track
