"""Find the stock booster that is calling our objective or metric.

A booster hands a callback nothing but arrays. Yet one of its own methods makes the call, so the
booster is on the call stack, where its round and its public settings can be read.
"""

import inspect
import sys
from types import FrameType
from typing import NamedTuple
from weakref import WeakKeyDictionary

from .._loss.fit import Fit
from .._support.types import Booster
from .base import Library
from .libraries import LIBRARIES
from .memory import Memory, Training

_MEMORIES: WeakKeyDictionary[Booster, Memory] = WeakKeyDictionary()


class Caller(NamedTuple):
    library: Library
    booster: Booster
    frame: FrameType
    memory: Memory

    def fit(self, target: str) -> Fit:
        """Return the fit as it stands, for an objective with this target."""
        library, booster, frame, memory = self
        if memory.training is None:
            library.check_continued(frame, target)
            library.check_objective(booster, frame)
            memory.target, memory.training = target, Training(library.fit_reader(booster, frame))
        return memory.training.fit(booster)

    def check_metric(self, target: str) -> None:
        self.library.check_metric(self.booster, self.frame)
        if not self.memory.has_checked_stopping:
            self.library.check_stopping(self.booster, self.frame)
            self.memory.has_checked_stopping = True
        if self.memory.target not in (None, target):
            raise ValueError(
                f"The objective has target={self.memory.target!r}, but the metric has "
                f"target={target!r}. Both read the same labels, so give both the same target."
            )


def find_caller() -> Caller | None:
    frame = inspect.currentframe()
    frame = frame and frame.f_back  # a frame that names itself is freed only by the collector
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in LIBRARIES and frame.f_code.co_varnames[:1] == ("self",):
            booster, library = frame.f_locals.get("self"), LIBRARIES[package]
            if isinstance(booster, sys.modules[package].Booster):
                if (memory := _MEMORIES.get(booster)) is None:
                    memory = _MEMORIES[booster] = Memory(library.is_isolated(booster))
                return Caller(library, booster, frame, memory)
        frame = frame.f_back
    return None
