"""SMAPE as an eval metric. The boosters expect different return values, so each has a class."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ._boosters.callback import Callback, unpack
from ._boosters.caller import find_caller
from ._loss.fit import alone
from ._loss.scoring import Pairs
from ._loss.targets import TARGETS, TargetName, check_target
from ._support.checks import non_negative


@dataclass(unsafe_hash=True)
class _EvalMetric(Callback):
    target: TargetName = "level"
    smoothing: float = 0.0
    _: KW_ONLY
    epsilon: float = 0.0

    def __post_init__(self) -> None:
        check_target(self.target, self.epsilon)
        non_negative(self.smoothing, "smoothing")

    @property
    def __name__(self) -> str:
        return "smoothed_smape" if self.smoothing else "smape"

    def _evaluate(self, first: Any, second: Any, sample_weight: Any) -> tuple[str, float]:
        y_true, y_pred, weight = unpack(first, second, sample_weight)
        if caller := find_caller():
            caller.check_metric(self.target)
        share = len(y_true) if weight is None else float(np.abs(weight).sum(dtype=np.float64))
        score, mismatch = 0.0, None
        if share != 0:
            pairs = Pairs.of(y_true, y_pred, weight, None)
            score = TARGETS[self.target].score(pairs, self.smoothing, float(self.epsilon))
            mismatch = caller and caller.memory.mismatch_in(pairs, TARGETS[self.target])
        if caller and caller.memory.is_isolated:
            return f"{self.__name__}_of_one_worker", score if share else math.nan
        # XGBoost averages its workers' scores, so each of them has to report the global one.
        parts = (caller.library.gather if caller else alone)((score, share, mismatch))
        if causes := [part[2] for part in parts if part[2]]:
            raise ValueError(
                f"The evaluation set and the model are in different spaces: {causes[0]}. "
                "Transform its labels as the training labels were; TransformedTargetRegressor "
                "leaves them as they are."
            )
        scores, shares = np.transpose([part[:2] for part in parts])
        if not shares.any():
            raise ValueError("The evaluation set is empty, or its sample_weight is all zero")
        return self.__name__, score if len(scores) == 1 else float(np.average(scores, None, shares))


class XGBoostMetric(_EvalMetric):
    """SMAPE in percent, for `custom_metric` in xgb.train and `eval_metric` in XGBRegressor.

    It is reported as "smape", or "smoothed_smape" where `smoothing` is above 0. In distributed
    training it is the exact score over all workers' rows.

    Parameters
    ----------
    target : {"level", "ratio", "log", "log1p"}
        What the labels are, as in `SMAPEObjective`. The score is always that of the levels.
    smoothing : float
        As in `smoothed_smape`.
    epsilon : float
        As in `smape`. It needs the target "level" or "log1p".

    Examples
    --------
    >>> XGBoostMetric(target="ratio")([0.0], [0.5])
    40.0
    """

    def __call__(
        self, first: Any, second: Any, sample_weight: Any = None
    ) -> float | tuple[str, float]:
        """Return the score for (y_true, y_pred), or (name, score) for (y_pred, DMatrix)."""
        name, score = self._evaluate(first, second, sample_weight)
        return (name, score) if hasattr(second, "get_label") else score


class LightGBMMetric(_EvalMetric):
    """SMAPE in percent, for `feval` in lgb.train and `eval_metric` in LGBMRegressor.fit.

    It is reported as "smape", or "smoothed_smape" where `smoothing` is above 0. Distributed
    LightGBM keeps one worker's score alone, so there the name ends in "_of_one_worker".

    Parameters
    ----------
    target : {"level", "ratio", "log", "log1p"}
        What the labels are, as in `SMAPEObjective`. The score is always that of the levels.
    smoothing : float
        As in `smoothed_smape`.
    epsilon : float
        As in `smape`. It needs the target "level" or "log1p".

    Notes
    -----
    To stop early, give LGBMRegressor `metric="None"`; otherwise it would stop on l2 too, and
    the fit is refused.

    Examples
    --------
    >>> LightGBMMetric()([100], [150])
    ('smape', 40.0, False)
    """

    def __call__(
        self, first: Any, second: Any, sample_weight: Any = None
    ) -> tuple[str, float, bool]:
        """Return (name, score, False) for (y_true, y_pred) or (y_pred, Dataset)."""
        return *self._evaluate(first, second, sample_weight), False
