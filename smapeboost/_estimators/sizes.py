"""How SMAPERegressor's boosters, one for each sign's size and one for the sign, make a forecast."""

from dataclasses import dataclass, field

import numpy as np

from .._support.types import Array
from .boosting import Trees
from .lattice import is_multiple, round_to_unit
from .signs import combine

NAMES = {-1: "negative", 1: "positive"}


@dataclass
class SignsAndSizes:
    decides: bool
    epsilon: float
    signs: list[int] = field(default_factory=list)
    starts: dict[str, float] = field(default_factory=dict)
    unit: float = 0.0  # of y
    anchor_unit: float = 0.0

    @property
    def pad(self) -> float:
        """Within one sign, SMAPE with epsilon is plain SMAPE of sizes plus this."""
        return self.epsilon / 2 if self.decides else 0.0

    def size(self, sign: int, output: Array, anchor: Array) -> Array:
        growth = np.exp((output if sign > 0 else -output) + self.starts[NAMES[sign]])
        if not self.pad:
            return np.abs(anchor) * growth
        return np.maximum((np.abs(anchor) + self.pad) * growth - self.pad, 0)

    def rounded(self, size: Array, anchor: Array, fallback: float) -> Array:
        if not self.unit:
            return size
        whole = round_to_unit(size, self.unit, self.pad)
        if not self.anchor_unit:
            return whole
        # An anchor off the grid of those seen in training shows that the grid was no law.
        is_usual = is_multiple(np.abs(anchor), self.anchor_unit) | (anchor == fallback)
        return np.where(is_usual, whole, size)

    def by_sign(self, trees: Trees, X: Array, anchor: Array, fallback: float) -> Array:
        """Return a column for each of `signs`: the forecast, were the sign known."""
        forecasts = np.zeros((len(X), len(self.signs)))
        for column, sign in enumerate(self.signs):
            if sign:
                size = self.size(sign, trees.output(NAMES[sign], X), anchor)
                size = self.rounded(size, anchor, fallback)
                forecasts[:, column] = size if sign > 0 else -size
        return forecasts

    def forecast(self, trees: Trees, X: Array, anchor: Array, fallback: float) -> Array:
        forecasts = self.by_sign(trees, X, anchor, fallback)
        if len(self.signs) == 1:
            return forecasts[:, 0]
        return combine(forecasts, trees.output("sign", X), self.decides)
