"""The training step: from labels, predictions and weights to a gradient and a curvature."""

import math
from typing import NamedTuple

import numpy as np

from .._support.types import Array
from . import schedule
from .fit import Fit, alone
from .labels import check_labels
from .rare import find_rare_group
from .sample import Sample, draw_sample, refuse_input
from .start import Start, may_start, plan_second_start, plan_start
from .step import Loss, Step, plan_step
from .track import Track, fingerprint


def gradient_and_curvature(
    loss: Loss, y: Array, p: Array, weight: Array | None, fit: Fit
) -> tuple[Array, Array]:
    """Take labels and predictions of one shape, (n,) or (n, k), and return float32 of it."""
    # An empty shard does not know the number of outputs, yet must join in for each.
    outputs = max(fit.gather(p.size // max(len(p), 1)))
    if outputs == 0:
        raise ValueError("y_true is empty")
    if p.ndim == 1 and outputs == 1:  # the usual case, in which small fits feel every line
        rows = _Rows(y, p, weight, _track(y, 0, fit))
        return _derivatives(_plan(loss, rows, fit), rows, fit)
    y, p = y.reshape(-1, outputs).T, p.reshape(-1, outputs).T
    columns = [_Rows(y[k], p[k], weight, _track(y[k], k, fit)) for k in range(outputs)]
    plans = [_plan(loss, rows, fit) for rows in columns]
    if fit.rules.shares_trees:  # a split's gain is a sum over outputs, whatever their units
        gain = max(plan.gain if isinstance(plan, Step) else 0.0 for plan in plans)
        plans = [p.with_gain(gain) if gain and isinstance(p, Step) else p for p in plans]
    results = [_derivatives(plan, rows, fit) for plan, rows in zip(plans, columns, strict=True)]
    return np.column_stack([g for g, _ in results]), np.column_stack([h for _, h in results])


class _Rows(NamedTuple):
    """One output."""

    y: Array
    p: Array
    weight: Array | None
    track: Track | None


def _track(y: Array, output: int, fit: Fit) -> Track | None:
    return fit.tracks.of(y, output, fit.round) if fit.tracks else None


def _plan(loss: Loss, rows: _Rows, fit: Fit) -> Start | Step:
    y, _, weight, track = rows
    turn, is_start_open = fit.round % len(schedule.KINDS), may_start(fit)
    premises = loss, fit.rules, None if weight is None else fingerprint(weight)
    # Workers sample together, so none of them may skip it.
    may_recall = fit.gather is alone and not is_start_open
    if track and may_recall and (step := track.recall(turn, premises)):
        return step
    if track and track.round == track.first_round and loss.target.has_sizes and fit.may_part_rows:
        track.rare_group = find_rare_group(y, loss.target.zero)
    sample = _sample(loss, rows, fit)
    if fit.is_first:
        check_labels(y, weight, sample, loss, fit)
    if is_start_open and (start := plan_start(sample, loss, fit)):
        return start
    if start := plan_second_start(sample, loss, fit):
        return start
    is_first = track.is_first(turn) if track else fit.round <= len(schedule.KINDS)
    step = plan_step(sample, loss, fit, is_first)
    if track and not step.shape.sway:  # each sway undoes the last, so it is measured anew
        track.remember(turn, premises, step)
    return step


def _sample(loss: Loss, rows: _Rows, fit: Fit) -> Sample:
    """Leave zeros out, unless an epsilon makes them the typical row.

    Their errors say nothing of the others', and a start near zero would trap rows there.
    """
    y, p, weight, track = rows
    rare = track.rare_group if track else None
    if loss.epsilon:
        whole = draw_sample(y, p, weight, fit, math.nan, rare)
        if whole.mean(whole.y == loss.target.zero) > 0.5:
            return whole
    return draw_sample(y, p, weight, fit, loss.target.zero, rare)


def _derivatives(plan: Start | Step, rows: _Rows, fit: Fit) -> tuple[Array, Array]:
    y, p, weight, track = rows
    gradient, curvature = np.empty(len(p), np.float32), np.empty(len(p), np.float32)
    if isinstance(plan, Start):
        is_valid = plan.fill(y, p, weight, gradient, curvature)
    else:
        reach = track.reach(y, p, plan, fit.rules.column_share) if track else None
        seed = (fit.round * 0x632BE5AB + fit.rules.seed * 0x2545F491) % 2**32
        is_valid = plan.fill(y, p, weight, reach, seed, gradient, curvature)
    if not is_valid:
        refuse_input(y, p, weight)
    return gradient, curvature
