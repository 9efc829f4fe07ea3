"""What our callbacks remember of one booster's fit. Folds never share it, as each has a booster."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from .._loss.fit import Fit
from .._loss.scoring import Pairs
from .._loss.spaces import find_mismatch
from .._loss.targets import Target
from .._loss.track import Tracks, fingerprint
from .._support.types import Booster

_ROUNDS_OF_PROOF = 3

# Returns the round and the settings, as they are now. It must not keep the booster alive.
FitReader = Callable[[Booster], Fit]


@dataclass
class Training:
    """Follows a fit from one call of the objective to the next."""

    read_fit: FitReader
    tracks: Tracks = field(default_factory=Tracks)
    _trees: int | None = None  # the rounds that the booster held at the last call
    _calls: int = 0  # since then
    _calls_in_a_round: int = 0  # a user's loss may call ours several times
    _dropped: int = 0

    def fit(self, booster: Booster) -> Fit:
        fit, is_first = self.read_fit(booster), self._trees is None
        if fit.round != self._trees:
            self._calls_in_a_round = min(self._calls_in_a_round or self._calls, self._calls)
            self._trees, self._calls = fit.round, 0
        elif (
            fit.rules.needs_split and fit.round and not self._calls % (self._calls_in_a_round or 1)
        ):
            # The last tree found no split and was dropped. The same step would fail again.
            self._dropped += 1
        self._calls += 1
        fit.round, fit.is_first, fit.tracks = fit.round + self._dropped, is_first, self.tracks
        return fit


@dataclass
class Memory:
    is_isolated: bool
    target: str | None = None  # the objective's, once it has run
    training: Training | None = None
    has_checked_stopping: bool = False
    _looks: Counter[bytes] = field(default_factory=Counter)  # at each eval set, by its labels
    _cleared: set[bytes] = field(default_factory=set)

    def mismatch_in(self, pairs: Pairs, target: Target) -> str | None:
        """Return a mismatch that an eval set has shown from its first round on.

        One round is no proof: predictions that climb from zero pass through the labels' logs.
        """
        key = fingerprint(pairs.y_true)
        if key in self._cleared:
            return None
        cause = find_mismatch(pairs.y_true, pairs.y_pred, target, may_shift=False)
        if cause is None:
            self._cleared.add(key)
        self._looks[key] += 1
        return cause if self._looks[key] >= _ROUNDS_OF_PROOF else None
