"""The SMAPE objective, for the training APIs of XGBoost and LightGBM."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from ._boosters.fit import Fit, running_fit, unpack
from ._boosters.labels import check_sizes, check_zeros
from ._boosters.starting import start_of_round
from ._loss.calibration import SAMPLE_SIZE, Sample, Step, scale_step, shape_step
from ._loss.choice import choose_round
from ._loss.step_kernels import LARGEST_ERROR, sample_rows, start_step, training_step
from ._loss.targets import Target, TargetName, target_named
from ._support.checks import non_negative, require_finite, require_weights
from ._support.types import Array


@dataclass(frozen=True)
class SMAPEObjective:
    """Train XGBoost or LightGBM to minimise SMAPE.

    Pass it wherever a booster takes a custom objective. It finds its own start value, pickles,
    and can serve several fits at once.

    Parameters
    ----------
    target : {"level", "ratio", "log"}
        What the labels are: the values y, the changes y / last - 1, or log(y) or log(y / last).
        The booster predicts in the labels' own space.
    smoothing : "auto" or float
        The relative error below which the loss is quadratic, as in `smoothed_smape`. 0 is
        plain SMAPE. "auto" follows the model's typical error down as training goes on.
    epsilon : float
        Added to |y| + |p|, as in `smape`; "SMAPE+1" is 2. It is in the target's units, so it
        needs `target="level"`.

    Notes
    -----
    A zero label pulls its forecast towards zero, but only `SMAPERegressor` forecasts an exact
    one. So where zeros hold over half of the weight and `epsilon` is 0, the fit is refused.
    LightGBM turns NaN labels into 0 before any objective sees them: drop those rows first.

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

    target: TargetName = "level"
    smoothing: Literal["auto"] | float = "auto"
    _: KW_ONLY
    epsilon: float = 0.0

    _kernel = staticmethod(training_step)

    def __post_init__(self) -> None:
        target_named(self.target, self.epsilon)
        if not isinstance(self.smoothing, str):
            non_negative(self.smoothing, "smoothing")
        elif self.smoothing != "auto":
            raise ValueError(f"smoothing must be 'auto' or a number, not {self.smoothing!r}")

    # The wrappers read this signature: LightGBM counts its parameters, and XGBoost looks for
    # the name `sample_weight`.
    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> tuple[Array, Array]:
        """Return the training gradient and positive curvature, weighted, as float32.

        Takes (y_true, y_pred, sample_weight) or (y_pred, dataset). For the exact derivatives,
        which do not train, see `smape_derivatives`.
        """
        y_true, y_pred, weight = unpack(first, second, sample_weight)
        fit = running_fit()
        if fit.memory.target is None:
            fit.check(is_metric=False)
        # An empty shard does not know the number of outputs, yet must join in for each.
        outputs = max(fit.gather(y_pred.size // max(len(y_pred), 1)))
        if outputs == 0:
            raise ValueError("y_true is empty")
        shape = y_pred.shape if y_pred.size else (0, outputs)
        gradient, curvature = np.empty((2, outputs, shape[0]), np.float32)
        for output in range(outputs):
            y, p = (array.reshape(-1, outputs)[:, output] for array in (y_true, y_pred))
            g, h = gradient[output], curvature[output]
            self._fill(fit, output, _as_floats(y), _as_floats(p), weight, g, h)
        fit.memory.round += 1
        fit.memory.target = self.target
        return gradient.T.reshape(shape), curvature.T.reshape(shape)

    def _target(self) -> Target:
        return target_named(self.target)

    def _fill(
        self, fit: Fit, output: int, y: Array, p: Array, weight: Array | None, g: Array, h: Array
    ) -> None:
        target, epsilon = self._target(), float(self.epsilon)
        everything = _sample(fit, y, p, weight)
        is_zero = target.is_zero(everything.y)
        # Zeros are soon fitted, and their errors would say nothing of the others'.
        sample = everything if is_zero.all() else everything.take(~is_zero)
        if fit.memory.target is None:
            if not epsilon and is_zero.any():
                check_zeros(fit, y, weight, target)
            check_sizes(fit, sample, target)
        start = start_of_round(fit, output, everything if epsilon else sample, target, epsilon)
        if start is not None:
            is_valid = start_step(y, p, weight, tuple(map(float, start)), g, h)
        else:
            step = self._step(fit, sample, target).as_float32()
            is_valid = self._kernel(y, p, weight, target.zero, step, g, h)
        if not is_valid:
            raise _bad_input(y, p, weight)

    def _step(self, fit: Fit, sample: Sample, target: Target) -> Step:
        memory = fit.memory
        kind = choose_round(
            memory.round, sample, target, memory.rules, is_isolated=memory.is_isolated
        )
        options = target, kind, self.smoothing, float(self.epsilon)
        if fit.library is None or not memory.is_isolated:
            return scale_step(shape_step(sample, *options), sample, target, kind, memory.rules)
        # A scale from each shard's own rows would weigh the shards wrongly against each other.
        if target.has_units:
            memory.shared_size = memory.shared_size or fit.library.shared_size(fit.booster)
        return shape_step(sample, *options, unit=memory.shared_size or 1.0)


def _sample(fit: Fit, y: Array, p: Array, weight: Array | None) -> Sample:
    """Return a sample of all the rows that the fit can reach."""
    columns = np.zeros((4, SAMPLE_SIZE))
    sample_rows(y, p, weight, columns)
    columns = np.concatenate(fit.gather(columns), axis=1)
    if not (np.abs(columns).max() < LARGEST_ERROR and columns[2].min() >= 0):
        raise _bad_input(y, p, weight)
    if not columns[2].any():
        if not fit.memory.is_isolated:
            raise ValueError("sample_weight is all zero: at least one weight must be above zero")
        columns[:, 0] = 1  # this shard adds nothing to the trees, so any step will do
    labels, predictions, row_weight, rows = columns.compress(columns[2] > 0, axis=1)
    return Sample(labels, predictions, row_weight * rows, rows)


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
