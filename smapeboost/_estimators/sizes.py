"""How SMAPERegressor's boosters, one for each sign's size and one for the sign, make a forecast."""

from dataclasses import dataclass, field

import numpy as np

from .._support.types import Array
from .anchor import Anchor
from .boosting import Trees
from .lattice import is_multiple, round_to_unit
from .signs import settle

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

    def rounded(self, size: Array, anchor: Array, rule: Anchor) -> Array:
        if not self.unit:
            return size
        whole = round_to_unit(size, self.unit, self.pad)
        if not self.anchor_unit:
            return whole
        # An anchor off the grid of those seen in training shows that the grid was no law.
        is_usual = is_multiple(np.abs(anchor), self.anchor_unit) | rule.is_stand_in(anchor)
        return np.where(is_usual, whole, size)

    def by_sign(self, trees: Trees, X: Array, anchor: Array, rule: Anchor) -> Array:
        """Return a column for each of `signs`: the forecast, were the sign known."""
        outputs = {sign: trees.output(NAMES[sign], X) for sign in self.signs if sign}
        return self.from_outputs(outputs, anchor, rule)

    def from_outputs(self, outputs: dict[int, Array], anchor: Array, rule: Anchor) -> Array:
        forecasts = np.zeros((len(anchor), len(self.signs)))
        for column, sign in enumerate(self.signs):
            if sign:
                size = self.size(sign, outputs[sign], anchor)
                size = self.rounded(size, anchor, rule)
                forecasts[:, column] = size if sign > 0 else -size
        return forecasts

    def forecast(self, trees: Trees, X: Array, anchor: Array, rule: Anchor) -> Array:
        forecasts = self.by_sign(trees, X, anchor, rule)
        if len(self.signs) == 1:
            return forecasts[:, 0]
        return settle(forecasts, trees.output("sign", X), self.decides)
