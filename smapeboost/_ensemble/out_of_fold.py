"""The members' out-of-fold forecasts, and their blend."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from .._estimators.blending import combine_in_units
from .._estimators.lattice import find_unit
from .._estimators.workers import Workers
from .._support.types import Array
from ..blending import SMAPEBlender
from .folds import Fold
from .rehearsals import inside


class OutOfFold(NamedTuple):
    """The folds, followed by their rehearsals."""

    folds: Sequence[Fold]
    forecasts: Sequence[Array]  # of each one's test rows, with a column for each member
    y: Array
    weight: Array
    epsilon: float

    @classmethod
    def of(
        cls,
        folds: Sequence[Fold],
        columns: Sequence[Sequence[Array]],
        y: Array,
        weight: Array,
        epsilon: float,
    ) -> Self:
        """Leave out the rehearsals that some member refused."""
        kept = [k for k, each in enumerate(columns) if all(map(len, each))]
        forecasts = [np.column_stack(columns[k]) for k in kept]
        return cls([folds[k] for k in kept], forecasts, y, weight, epsilon)

    def joined(self, numbers: Sequence[int]) -> tuple[Array, Array]:
        """Return the test rows of these folds in turn, and their forecasts."""
        rows = np.concatenate([self.folds[k].test for k in numbers])
        return rows, np.concatenate([self.forecasts[k] for k in numbers])

    def blender(self, numbers: Sequence[int]) -> SMAPEBlender:
        rows, forecasts = self.joined(numbers)
        return SMAPEBlender(epsilon=self.epsilon).fit(forecasts, self.y[rows], self.weight[rows])

    def blended(self, number: int) -> Array:
        """Blend a fold with weights from the folds inside it, and else with equal ones."""
        fold, forecasts = self.folds[number], self.forecasts[number]
        if numbers := inside(fold, self.folds, self.weight):
            return self.blender(numbers).predict(forecasts)
        members, unit = forecasts.shape[1], find_unit(self.y[fold.train], Workers())
        return combine_in_units(forecasts, np.full(members, 1 / members), unit, self.epsilon)


def by_row(values: Array, rows: Array, length: int) -> Array:
    """Return NaN for a row that no fold tests, and the middle value where several do."""
    middle = pd.Series(values).groupby(rows).quantile(interpolation="lower")
    return middle.reindex(range(length)).to_numpy(copy=True)
