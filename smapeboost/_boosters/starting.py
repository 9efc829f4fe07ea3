"""Decide, round by round, whether a fit still has to move to its start value."""

from .._loss.calibration import Sample
from .._loss.start import Gap, Start, plan_start
from .._loss.targets import Target
from .fit import Fit

_MAX_ROUNDS = 25
_MAX_FAILURES = 3
# Workers that cannot compare notes must still weigh their rows alike.
_ISOLATED_SCALE = 2.0**40


def start_of_round(
    fit: Fit, output: int, sample: Sample, target: Target, epsilon: float
) -> Start | None:
    """Return the step to the start value, or None where an ordinary round is due."""
    memory, rules = fit.memory, fit.memory.rules
    offsets = memory.start_offsets.setdefault(output, [])
    is_starting = memory.is_starting and len(offsets) == memory.round < _MAX_ROUNDS
    if not (is_starting or rules.refill):
        return None
    if rules.rate <= 0:
        raise ValueError("learning_rate is 0, so the booster can never leave its start")
    gap, weight = Gap.of(sample, target, epsilon), float(sample.weight.sum())
    if memory.is_isolated and is_starting:
        return _isolated_start(fit, gap, offsets)
    if not gap.saves(0.02 if memory.round == 0 else 0.1):
        return None
    if not is_starting:  # DART has dropped the tree that held the start value
        return plan_start(gap, gap.offset * rules.refill, weight, rules, insist=False)
    failures = sum(abs(gap.offset) > 0.999 * abs(earlier) for earlier in offsets)
    if failures >= _MAX_FAILURES:
        raise _stalled(gap)
    is_refill = rules.refill and offsets and not failures
    push = gap.offset * rules.refill if is_refill else gap.offset / rules.rate
    # Leaves that are all cut to the limit would make no split worth anything.
    limit = 0.8 * rules.max_leaf
    if abs(push) > (_MAX_ROUNDS - memory.round) * limit and gap.saves(0.1):
        raise ValueError(
            f"max_delta_step={rules.max_leaf:g} keeps the booster from labels that are "
            f"{abs(gap.offset):.3g} away from its start. Remove it, or use SMAPERegressor."
        )
    offsets.append(gap.offset)
    return plan_start(gap, min(max(push, -limit), limit), weight, rules, insist=failures > 0)


def _isolated_start(fit: Fit, gap: Gap, offsets: list[float]) -> Start | None:
    """Each decision rests on the model alone, so that all workers make the same one."""
    assert fit.library is not None
    rules = fit.memory.rules
    if offsets and fit.library.shared_size(fit.booster):
        return None
    if len(offsets) >= _MAX_FAILURES:
        raise _stalled(gap)
    offsets.append(gap.offset)
    start = plan_start(gap, gap.offset / rules.rate, 1.0, rules, insist=True)
    return start._replace(scale=_ISOLATED_SCALE)


def _stalled(gap: Gap) -> ValueError:
    return ValueError(
        f"The booster cannot leave its start for labels that are {abs(gap.offset):.3g} away, "
        "because no tree finds a split. Lower min_child_samples (min_data_in_leaf), "
        "min_data_per_group or min_child_weight, or use SMAPERegressor."
    )
