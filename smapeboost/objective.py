"""The SMAPE objective, for the training APIs of XGBoost and LightGBM."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from ._boosters.base import Stepper
from ._boosters.callback import Callback, unpack
from ._boosters.caller import find_caller
from ._loss.fit import Fit, TreeRules
from ._loss.sample import draw_sample
from ._loss.start import Gap
from ._loss.step import Loss
from ._loss.targets import TARGETS, TargetName, check_target
from ._loss.training import gradient_and_curvature
from ._support.checks import non_negative
from ._support.types import Array

# A call from outside any booster gets the step of a very late round, which is SMAPE's own.
_OUTSIDE = Fit(TreeRules(), round=6000, is_random=False)


@dataclass(unsafe_hash=True)
class SMAPEObjective(Callback, Stepper):
    """Train XGBoost or LightGBM to minimise SMAPE.

    Pass it wherever a booster takes a custom objective. It finds its own start value, pickles,
    and can serve several fits at once.

    Parameters
    ----------
    target : {"level", "ratio", "log", "log1p"}
        What the labels are: the values y, the changes y / last - 1, log(y) or log(y / last), or
        log(1 + y). The booster predicts in the labels' own space.
    smoothing : "auto" or float
        The relative error below which the loss is quadratic, as in `smoothed_smape`. 0 is
        plain SMAPE. "auto" starts at a few typical errors, and narrows as training goes on.
    epsilon : float
        Added to |y| + |p|, as in `smape`; "SMAPE+1" is 2. It is in the units of y, so it
        needs the target "level" or "log1p".

    Notes
    -----
    A zero label draws its forecast towards zero, but only `SMAPERegressor` forecasts an exact
    one. So where zeros hold over half of the weight and `epsilon` is 0, the fit is refused.
    LightGBM turns NaN labels into 0 before any objective sees them: drop those rows first.

    Examples
    --------
    >>> import numpy as np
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

    def __post_init__(self) -> None:
        check_target(self.target, self.epsilon)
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
        if caller := find_caller():
            return self._step(y_true, y_pred, weight, caller.fit(self.target))
        result = self._step(y_true, y_pred, weight, _OUTSIDE)
        if hasattr(second, "get_label"):
            self._require_started(y_true, y_pred, weight)
        return result

    def _step(self, y: Array, p: Array, weight: Array | None, fit: Fit) -> tuple[Array, Array]:
        return gradient_and_curvature(self._loss(), y, p, weight, fit)

    def _loss(self) -> Loss:
        smoothing = None if isinstance(self.smoothing, str) else float(self.smoothing)
        return Loss(TARGETS[self.target], smoothing, float(self.epsilon))

    def _require_started(self, y: Array, p: Array, weight: Array | None) -> None:
        loss, y, p = self._loss(), y.reshape(len(y), -1)[:, 0], p.reshape(len(p), -1)[:, 0]
        if Gap.of(draw_sample(y, p, weight, _OUTSIDE, loss.target.zero), loss).saves(0.1):
            raise ValueError(
                "The objective is called outside a booster, so it cannot read the round and the "
                "learning rate that its start needs. Pass it to Booster.update as fobj."
            )
