"""SMAPE as an eval metric. The boosters expect different return values, so each has a class."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ._boosters.callbacks import gather, lightgbm_fit, unpack, xgboost_workers
from ._loss.scoring import delta_of, mean_score, shift_of
from ._support.checks import as_pairs


@dataclass(frozen=True)
class _EvalMetric:
    target: Literal["level", "ratio", "log"] = "level"
    smoothing: float = 0.0

    def __post_init__(self) -> None:
        shift_of(self.target)
        delta_of(self.smoothing)

    @property
    def __name__(self) -> str:
        return "smoothed_smape" if self.smoothing else "smape"

    def _score(self, y_true: Any, y_pred: Any, sample_weight: Any) -> float:
        columns = as_pairs(y_true, y_pred, sample_weight)
        return mean_score(*columns, shift_of(self.target), delta_of(self.smoothing))


class XGBoostMetric(_EvalMetric):
    """SMAPE in percent, for `custom_metric` in xgb.train and `eval_metric` in XGBRegressor.

    It is reported as "smape", or "smoothed_smape" where `smoothing` is above 0. In distributed
    training it is the exact score over all workers' rows.

    Parameters
    ----------
    target : {"level", "ratio", "log"}
        What the labels are, as in `SMAPEObjective`. The score is always that of the levels.
    smoothing : float
        As in `smoothed_smape`.

    Examples
    --------
    >>> XGBoostMetric(target="ratio")([0.0], [0.5])
    40.0
    """

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> Any:
        """Return the score for (y_true, y_pred), or (name, score) for (y_pred, DMatrix)."""
        columns = unpack(first, second, sample_weight)
        score = self._score(*columns) if xgboost_workers() == 1 else self._global_score(*columns)
        return (self.__name__, score) if hasattr(second, "get_label") else score

    def _global_score(self, y_true: Any, y_pred: Any, weight: Any) -> float:
        # XGBoost averages its workers' scores, so each of them has to report the global one.
        share = len(y_true) if weight is None else weight.sum(dtype=np.float64)
        score = self._score(y_true, y_pred, weight) if share else 0.0
        total, total_share = gather(np.array([score * share, share])).sum(axis=0)
        if total_share == 0:
            raise ValueError("The evaluation set is empty, or its sample_weight is all zero")
        return float(total / total_share)


class LightGBMMetric(_EvalMetric):
    """SMAPE in percent, for `feval` in lgb.train and `eval_metric` in LGBMRegressor.fit.

    It is reported as "smape", or "smoothed_smape" where `smoothing` is above 0. Distributed
    LightGBM keeps one worker's score alone, so there the name ends in "_of_one_worker".

    Parameters
    ----------
    target : {"level", "ratio", "log"}
        What the labels are, as in `SMAPEObjective`. The score is always that of the levels.
    smoothing : float
        As in `smoothed_smape`.

    Notes
    -----
    Give LGBMRegressor `metric="None"`, or it adds l2 and stops early on that too. LightGBM
    turns NaN labels into 0 before any metric sees them: drop those rows first.

    Examples
    --------
    >>> LightGBMMetric()([100], [150])
    ('smape', 40.0, False)
    """

    def __call__(
        self, first: Any, second: Any, sample_weight: Any = None
    ) -> tuple[str, float, bool]:
        """Return (name, score, False) for (y_true, y_pred) or (y_pred, Dataset)."""
        y_true, y_pred, weight = unpack(first, second, sample_weight)
        fit = lightgbm_fit()
        if fit.scores_dart_on_training_set:
            raise ValueError(
                "A custom metric on the training set corrupts LightGBM's DART under a custom "
                "objective. Evaluate on validation sets only."
            )
        if fit.stops_early and fit.watches_l2:
            warnings.warn(
                "LightGBM also stops early on l2, which LGBMRegressor adds by default. "
                "Give it metric='None' to stop on SMAPE alone.",
                stacklevel=2,
            )
        if not fit.distributed:
            return self.__name__, self._score(y_true, y_pred, weight), False
        has_rows = len(y_true) > 0 and (weight is None or weight.any())
        score = self._score(y_true, y_pred, weight) if has_rows else math.nan
        return f"{self.__name__}_of_one_worker", score, False
