"""The SMAPE objective, for every training API of XGBoost and LightGBM."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

import numpy as np

from ._boosters.callbacks import gather, lightgbm_fit, unpack, xgboost_workers
from ._loss.calibration import SAMPLE_SIZE, calibrate
from ._loss.kernels import LARGEST_ERROR, sample_rows, training_step
from ._loss.outputs import OutputPool
from ._loss.scoring import delta_of, shift_of
from ._loss.shards import shard_free
from ._support.checks import Array, largest_weight, require_finite, require_weights


@dataclass(frozen=True)
class SMAPEObjective:
    """Train XGBoost or LightGBM to minimise SMAPE.

    Pass it wherever a booster takes a custom objective. It needs no start value, pickles,
    and can serve several fits at once.

    Parameters
    ----------
    target : {"level", "ratio", "log"}
        What the labels are: the values y, the changes y / last - 1, or log(y) or log(y / last).
        The booster predicts in the labels' own space.
    smoothing : "auto" or float
        The relative error below which the loss is quadratic, as in `smoothed_smape`. 0 is
        plain SMAPE. "auto" follows the model's median error down as training goes on.

    Notes
    -----
    A zero actual costs 200 for any forecast but exactly 0, so it has no gradient here; use
    `SMAPERegressor` to forecast zeros. LightGBM turns NaN labels into 0 before any objective
    sees them: drop those rows first.

    Examples
    --------
    >>> from lightgbm import LGBMRegressor
    >>> from smapeboost import smape
    >>> X = np.arange(200.0).reshape(-1, 1)
    >>> y = 1000 + 10 * X[:, 0]
    >>> model = LGBMRegressor(objective=SMAPEObjective(), n_jobs=1, verbose=-1).fit(X, y)
    >>> smape(y, model.predict(X)) < 2
    True
    """

    target: Literal["level", "ratio", "log"] = "level"
    smoothing: Literal["auto"] | float = "auto"
    _outputs: OutputPool = field(default_factory=OutputPool, init=False, repr=False, compare=False)
    # Counted in distributed LightGBM only, where each fit on each worker has a fresh copy.
    _calls: Iterator[int] = field(default_factory=count, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        shift_of(self.target)
        self._delta()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.target, self.smoothing)

    def _delta(self) -> float | None:
        if not isinstance(self.smoothing, str):
            return delta_of(self.smoothing) or 0.0
        if self.smoothing != "auto":
            raise ValueError(f"smoothing must be 'auto' or a number, not {self.smoothing!r}")
        return None

    # The wrappers read this signature: LightGBM counts its parameters, and XGBoost looks for
    # the name `sample_weight`.
    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> tuple[Array, Array]:
        """Return the training gradient and positive curvature, weighted, as float32.

        Takes (y_true, y_pred, sample_weight) or (y_pred, dataset). For the exact derivatives,
        which do not train, see `smape_derivatives`.
        """
        y_true, y_pred, weight = unpack(first, second, sample_weight)
        if y_true.size == 0 and xgboost_workers() == 1:
            raise ValueError("y_true is empty")
        # An empty shard does not know the number of outputs, yet must join in for each.
        outputs = int(gather(np.array([y_pred.size // max(len(y_pred), 1)])).max())
        shape = y_pred.shape if y_pred.size else (0, outputs)
        gradient, curvature = self._outputs.take(shape), self._outputs.take(shape)
        for output in range(outputs):
            y, p, g, h = (
                array.reshape(-1, outputs)[:, output]
                for array in (y_true, y_pred, gradient, curvature)
            )
            self._fill(_as_floats(y), _as_floats(p), weight, g, h)
        return gradient, curvature

    def _fill(
        self, y: Array, p: Array, weight: Array | None, gradient: Array, curvature: Array
    ) -> None:
        shift = shift_of(self.target)
        isolated = lightgbm_fit().distributed
        call = next(self._calls) if isolated else 0
        sample = np.zeros((4, SAMPLE_SIZE))
        sample_rows(y, p, weight, shift, sample)
        if not (np.abs(sample).max() < LARGEST_ERROR and sample[2].min() >= 0):
            raise _bad_input(y, p, weight)
        sample = np.concatenate(gather(sample), axis=1)
        sample = sample.compress(sample[2] > 0, axis=1)
        if sample.size == 0:
            # Every label is zero and SMAPE is flat, but there is no doubt which way to go.
            require_finite(y_true=y, y_pred=p)
            if weight is not None and xgboost_workers() == 1 and not isolated:
                largest_weight(weight)
            curvature[:] = 1 if weight is None else weight
            gradient[:] = curvature * (p - y)
            return
        is_xgboost = p.dtype == np.float32  # LightGBM predicts in float64
        step = calibrate(sample, shift, self._delta(), xgboost=is_xgboost)
        if isolated:
            step, weight = shard_free(step, p, weight, shift, call)
        if not training_step(y, p, weight, shift, step.as_float32(), gradient, curvature):
            raise _bad_input(y, p, weight)


def _as_floats(values: Array) -> Array:
    return values if values.dtype.kind == "f" else values.astype(np.float64)


def _bad_input(y_true: Array, y_pred: Array, weight: Array | None) -> ValueError:
    """Find out why a kernel gave up."""
    require_finite(y_true=y_true, y_pred=y_pred)
    if weight is not None:
        require_weights(weight)
    return ValueError(
        "y_true, y_pred or sample_weight is too large for the booster's float32 (LightGBM "
        "stores an infinite label as 1e38). Drop infinite labels, and rescale the rest or "
        "use SMAPERegressor."
    )
