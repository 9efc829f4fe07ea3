"""A history with its effects taken out, and the way to put them back."""

from typing import NamedTuple

import numpy as np

from ..._panel.history import History, Rows
from ..._support.types import Array
from .backfitting import Effects, Estimate

_BATCH_POINTS = 500_000


class Scaling(NamedTuple):
    """A value is its adjusted value times `factor`, plus `amount`. A factor of 0 is a closure."""

    factor: Array
    amount: Array

    @classmethod
    def none(cls, shape: int | tuple[int, ...]) -> "Scaling":
        return cls(np.broadcast_to(1.0, shape), np.broadcast_to(0.0, shape))

    @classmethod
    def of(cls, estimate: Estimate) -> "Scaling":
        is_additive, total = estimate.is_additive, sum(estimate.parts.values(), np.zeros(1))
        is_open = ~np.any([np.zeros_like(is_additive), *estimate.closed.values()], axis=0)
        return cls(is_open * np.exp(total * ~is_additive), is_open * total * is_additive)

    def take(self, index: Array | tuple[Array, ...]) -> "Scaling":
        return Scaling(self.factor[index], self.amount[index])

    def removed(self, values: Array) -> Array:
        return (values - self.amount) / np.where(self.factor > 0, self.factor, np.nan)

    def restored(self, adjusted: Array) -> Array:
        return adjusted * self.factor + self.amount


def batches(history: History, origins: Rows) -> list[Rows]:
    """Split origins so that the effects of each batch take a fixed amount of memory."""
    return list(history.batches(origins, _BATCH_POINTS, least=100))


def scaling_of(history: History, effects: Effects) -> Scaling:
    """Return it for every place, estimated from nothing past the series' lengths."""
    if not effects.pooled:
        return Scaling.none(len(history.values))
    scaling = Scaling(np.ones(len(history.values)), np.zeros(len(history.values)))
    for origins in batches(history, history.last_origins()):
        room = int((history.spans - history.lengths)[origins.series].max())
        reach = int(origins.origin.max()) + 1
        places, is_stored, _ = history.sources(origins, reach, room)
        part = Scaling.of(effects.estimate(history.tails(origins, reach, room)))
        for whole, values in zip(scaling, part, strict=True):
            whole[places[is_stored]] = values[is_stored]
    return scaling
