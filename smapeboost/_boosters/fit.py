"""The fit that is calling our objective or metric.

A booster hands a callback nothing but arrays. Yet one of its own methods makes the call, so the
booster is on the call stack, where its public settings can be read. What we remember of a fit
belongs to that booster, so folds, threads and copies of one objective never share it.
"""

import inspect
import sys
from dataclasses import dataclass, field
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

from .._loss.calibration import TreeRules
from .._support.checks import as_numbers, require_length
from .._support.types import Array, Booster
from .base import Library, T
from .libraries import LIBRARIES


@dataclass
class Memory:
    """What lasts from one round of a fit to the next."""

    rules: TreeRules
    round: int
    is_isolated: bool = False
    is_starting: bool = False
    target: str | None = None  # the objective's, once it has run
    shared_size: float = 0.0
    start_offsets: dict[int, list[float]] = field(default_factory=dict)  # by output


_MEMORIES: WeakKeyDictionary[Booster, Memory] = WeakKeyDictionary()
# A call from outside any booster gets the step of a late round, which follows SMAPE exactly.
_LATE_ROUND = 6000


@dataclass
class Fit:
    memory: Memory
    library: Library | None = None
    booster: Booster = None
    _caller: FrameType | None = None

    def gather(self, value: T) -> list[T]:
        return self.library.gather(value) if self.library else [value]

    def check(self, *, is_metric: bool) -> None:
        if self.library and self._caller:
            self.library.check_callback(self.booster, self._caller, is_metric=is_metric)


def running_fit() -> Fit:
    frame = inspect.currentframe()
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in LIBRARIES and frame.f_code.co_varnames[:1] == ("self",):
            booster, library = frame.f_locals.get("self"), LIBRARIES[package]
            if isinstance(booster, sys.modules[package].Booster):
                if booster not in _MEMORIES:
                    done = library.rounds_done(booster)
                    rules, is_isolated = library.tree_rules(booster), library.is_isolated(booster)
                    _MEMORIES[booster] = Memory(rules, done, is_isolated, is_starting=done == 0)
                return Fit(_MEMORIES[booster], library, booster, frame)
        frame = frame.f_back
    return Fit(Memory(TreeRules(), _LATE_ROUND))


def unpack(first: Any, second: Any, sample_weight: Any) -> tuple[Array, Array, Array | None]:
    """Return labels, predictions and weights from the arguments of any API.

    The native APIs pass (predictions, dataset); the scikit-learn ones (labels, predictions).
    Labels and predictions come back in one shape, (n,) or (n, k).
    """
    if hasattr(second, "get_label"):
        first, second, sample_weight = second.get_label(), first, second.get_weight()
    y_true, y_pred = as_numbers(first, "y_true"), as_numbers(second, "y_pred")
    require_length(y_pred.reshape(-1), "y_pred", y_true.size)
    y_true = y_true.reshape(y_pred.shape)  # some releases flatten the labels of several outputs
    if sample_weight is None or len(sample_weight) == 0:
        return y_true, y_pred, None
    weight = as_numbers(sample_weight, "sample_weight").reshape(-1)
    require_length(weight, "sample_weight", len(y_pred))
    return y_true, y_pred, weight
