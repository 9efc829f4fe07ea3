"""Checks of a fit's labels, made once, before its first tree."""

import warnings

import numpy as np

from .._support.types import Array
from .fit import Fit
from .sample import Sample
from .spaces import find_mismatch
from .step import RESCALE, Loss

_AS_RATIOS = "For y / last - 1, pass target='ratio'."


def check_labels(y: Array, weight: Array | None, sample: Sample, loss: Loss, fit: Fit) -> None:
    if not loss.epsilon:
        _check_zeros(y == loss.target.zero, weight, fit)
    if fit.isolated_size is not None:  # a worker that left alone would hang the others
        return
    if loss.target.has_units:
        _check_sizes(sample)
    if cause := find_mismatch(sample.y, sample.p, loss.target, may_shift=True):
        raise ValueError(
            f"The labels and the booster are in different spaces: {cause}. Transform the labels "
            "as `target` says, and as they were for any model or start score that you continue."
        )


def _check_zeros(is_zero: Array, weight: Array | None, fit: Fit) -> None:
    own = [
        np.count_nonzero(rows) if weight is None else np.sum(weight, where=rows, dtype=np.float64)
        for rows in (is_zero, ~is_zero)
    ]
    zeros, others = np.sum(fit.gather(own), axis=0)
    if not zeros > others > 0:
        return
    cause = (
        f"{zeros / (zeros + others):.0%} of the labels' weight is on levels of zero. A plain "
        "booster never forecasts an exact 0, so it would score worse than forecasting all "
        "zeros. Use SMAPERegressor, which decides zeros, or give the objective an epsilon."
    )
    # One shard says little of the rest, and a worker that left alone would hang the others.
    if fit.isolated_size is not None:
        warnings.warn(f"On this worker, {cause}", stacklevel=2)
    else:
        raise ValueError(cause)


def _check_sizes(sample: Sample) -> None:
    """Refuse labels that float32 cannot hold, and levels that are plainly ratios."""
    y, size = sample.y, sample.quantile(np.abs(sample.y), 0.9)
    if 0 < size < 1e-14:
        raise ValueError(f"Labels of size {size:.0e} are too small for the booster. {RESCALE}")
    if y.min() < -1 or min(sample.mean(y < 0), sample.mean(y > 0)) < 0.1 or size < 5e-3:
        return
    # A fall to zero is a ratio of exactly -1, and nothing lies below it.
    has_fractions = sample.mean(y != np.round(y)) > 0.25
    if np.sum(y == -1) >= 3 and y.max() > 1 and has_fractions:
        raise ValueError(
            f"The labels are ratios, not levels: they stop at exactly -1. {_AS_RATIOS} If they "
            "are levels after all, multiply them by 10."
        )
    if has_fractions and len(y) >= 50:
        warnings.warn(
            f"The labels look like ratios: both signs occur, and none is below -1. {_AS_RATIOS}",
            stacklevel=2,
        )
