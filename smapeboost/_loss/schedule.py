"""How the training step changes from round to round. docs/maths.md explains each quantity."""

import math
from typing import NamedTuple


class Kind(NamedTuple):
    """A kind of round. The two take turns."""

    is_even: bool
    width: float  # of the smoothing at first, in typical residuals
    size_floor: float  # in typical errors of the smallest rows
    min_slope: float  # SMAPE is flat for far errors, wrong signs and zeros; this keeps a way back


# A relative round weighs rows as SMAPE does, which leaves far and large rows too little curvature
# to be split off. An even round gives them enough.
RELATIVE = Kind(is_even=False, width=3.0, size_floor=1.0, min_slope=0.1)
EVEN = Kind(is_even=True, width=5.0, size_floor=4.0, min_slope=0.4)
KINDS = (RELATIVE, EVEN)

JITTER = 0.7  # each row's random weight is uniform within this distance of 1
# Times are in rounds times the learning rate.
SHIFTING_TIME, NARROWING_TIME, SLOWING_TIME = 3.0, 12.0, 20.0
STEP, DAMPING = 1.7, 1.8
# A fit at a small learning rate starts with longer steps. At a high one they would overshoot.
EARLY_STEP, EARLY_TIME, EARLY_LAG = 6.0, 0.7, 12
# For the round that has no earlier move to go by: the less of these, in sizes and typical errors.
FIRST_REACH, FIRST_REACH_RESIDUALS = 2.0, 7.0
MAX_PULL = 0.3  # under column sampling: in sizes, at a rate of 1 and with one row to a leaf
MAX_PACE = 0.7  # of the step size times the learning rate
MANY_ROWS = 300_000


class Round(NamedTuple):
    kind: Kind
    width: float
    label_floor: float  # as a share of the floor of sizes
    step_size: float  # multiplies the learning rate
    shift_share: float


def round_at(number: int, rate: float, rows: float, drops_trees: bool = False) -> Round:
    """The smoothing and the labels' floor tend to zero, so that training ends on SMAPE itself."""
    kind, time = KINDS[number % len(KINDS)], number * rate
    # Long steps pay while leaves hold signal, and overfit once they hold noise.
    noise = 1 / (1 + (rows / MANY_ROWS) ** 2)
    step_size = STEP + (EARLY_STEP - STEP) * math.exp(-(time + EARLY_LAG * rate) / EARLY_TIME)
    step_size = min(step_size / (1 + noise * DAMPING * rate * step_size), MAX_PACE / (rate or 1))
    if not drops_trees:  # DART's trees fade, so there is always signal left to fit
        step_size /= 1 + noise * (time / SLOWING_TIME) ** 2
    return Round(
        kind,
        width=kind.width / (1 + time / NARROWING_TIME),
        label_floor=math.exp(-time / NARROWING_TIME),
        step_size=step_size,
        # Early on, residuals are skewed by signal, which a shift would keep the trees from.
        shift_share=1.0 if kind.is_even else min(time / SHIFTING_TIME, 1.0),
    )
