"""A smooth model of log sizes, for trees to start from. Its state is plain data."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._support.types import Array, Plain
from .additive import Additive
from .kernel import Kernel
from .linear import Linear

_MOST_VALUES = 4_000_000  # of a dense X to fit on; trees learn what more rows would add
_MOST_KERNEL_ROWS = 20_000
_ROUGH_ALPHAS = np.array([2.5])  # telling outliers needs no search
_BATCH_ROWS = 10_000
_ARRAYS = ("coefficients", "scales", "landmarks")


class Smooth(NamedTuple):
    centre: float
    bounds: tuple[float, float]  # of the training targets, which no prediction leaves
    main: Additive | Linear
    kernel: Kernel | None = None

    @classmethod
    def fit(
        cls, X: Any, counts: Mapping[int, int], target: Array, weight: Array, *, has_kernel: bool
    ) -> tuple[Self, Array]:
        """Return the model, and each row's prediction by coefficients fitted without it."""
        weight = weight / weight.mean()
        centre, bounds = (
            float(np.average(target, weights=weight)),
            (float(target.min()), float(target.max())),
        )
        target, order = target - centre, np.random.default_rng(0).permutation(len(target))
        if sparse.issparse(X):
            linear, held_out = Linear.fit(X, target, weight)
            return cls(centre, bounds, linear), (centre + held_out).clip(*bounds)

        rows = order[: _MOST_VALUES // X.shape[1] + 1]
        if has_kernel:  # which would chase outliers, so Huber's weights go first
            own = Additive.fit(X[rows], counts, target[rows], weight[rows], _ROUGH_ALPHAS)[1]
            weight[rows] *= _huber_weights(np.abs(target[rows] - own))
            weight /= weight[rows].mean()
        additive, own = Additive.fit(X[rows], counts, target[rows], weight[rows])
        held_out = _in_batches(additive.predict, X)
        left, kernel = target - held_out, None
        held_out[rows] = own
        if has_kernel:
            rows = order[: min(len(rows), _MOST_KERNEL_ROWS)]
            kernel, own = Kernel.fit(additive, X[rows], left[rows], weight[rows])
            others = order[len(rows) :]
            held_out[rows] += own
            held_out[others] += _in_batches(partial(kernel.predict, additive), X[others])
        return cls(centre, bounds, additive, kernel), (centre + held_out).clip(*bounds)

    def predict(self, X: Any) -> Array:
        return (self.centre + _in_batches(self._predict, X)).clip(*self.bounds)

    def _predict(self, X: Any) -> Array:
        if self.kernel is None or isinstance(self.main, Linear):
            return self.main.predict(X)
        return self.main.predict(X) + self.kernel.predict(self.main, X)

    def as_plain(self) -> Plain:
        main, kernel = (
            part and {k: v.tolist() if k in _ARRAYS else v for k, v in part._asdict().items()}
            for part in (self.main, self.kernel)
        )
        kind = "linear" if isinstance(self.main, Linear) else "additive"
        return {"centre": self.centre, "bounds": self.bounds, kind: main, "kernel": kernel}

    @classmethod
    def from_plain(cls, state: Plain) -> Self:
        def part(kind: Any, fields: Plain) -> Any:
            return kind(**{k: np.array(v) if k in _ARRAYS else v for k, v in fields.items()})

        is_linear = "linear" in state
        main = part(Linear, state["linear"]) if is_linear else part(Additive, state["additive"])
        kernel = state["kernel"] and part(Kernel, state["kernel"])
        return cls(state["centre"], tuple(state["bounds"]), main, kernel)


def _huber_weights(errors: Array) -> Array:
    limit = 2 * np.median(errors) + 1e-6
    return limit / np.maximum(errors, limit)


def _in_batches(predict: Any, X: Any) -> Array:
    starts = range(0, X.shape[0], _BATCH_ROWS)
    return np.concatenate([[], *(predict(X[start : start + _BATCH_ROWS]) for start in starts)])
