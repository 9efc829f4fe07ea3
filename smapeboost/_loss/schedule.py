"""How the training step changes from round to round. docs/maths.md explains each quantity."""

import math
from typing import NamedTuple


class Kind(NamedTuple):
    """A kind of round. The two take turns."""

    is_relative: bool  # whether rows count by 1 / size, as in SMAPE, or large ones count more
    smoothing: float  # at first, in median residuals
    size_floor: float  # in median errors of the smallest forecasts
    min_slope: float  # SMAPE is flat for far errors, wrong signs and zeros; this keeps a way back
    rms_share: float = 0.0  # the typical residual is at least this share of the root mean square
    light_share: float = 0.0  # of rows that may count for under 1, where leaves need a least weight


# A tree spends its leaves on the rows that count most, so small and large rows each get their
# rounds. Wide smoothing lets a tree see how large a residual is, and not only its sign.
KINDS = (
    Kind(is_relative=True, smoothing=3.0, size_floor=1.0, min_slope=0.1),
    Kind(
        is_relative=False,
        smoothing=7.0,
        size_floor=4.0,
        min_slope=0.25,
        rms_share=0.2,
        light_share=0.02,
    ),
)
JITTER = 0.7  # each row's random weight is uniform within this distance of 1
# Times are in rounds times the learning rate.
NARROWING_TIME, EARLY_TIME, SLOWING_TIME = 12.0, 0.6, 30.0
EARLY_STEP, STEP, MIN_STEP, DAMPING = 3.5, 2.3, 0.5, 2.8
MAX_PACE = 0.7  # of the step size times the learning rate
MANY_ROWS = 300_000
TAIL_POWER, TAIL_ROWS = 8.0, 50_000


class Round(NamedTuple):
    kind: Kind
    smoothing: float
    label_floor: float
    tail_power: float  # how strongly heavy-tailed residuals narrow the smoothing
    step_size: float  # multiplies the learning rate


def round_at(number: int, rate: float, rows: float) -> Round:
    """All smoothing tends to zero, so that training ends on SMAPE itself."""
    kind, time = KINDS[number % len(KINDS)], number * rate
    # Long steps pay while leaves hold signal, and overfit once they hold noise.
    size = STEP + (EARLY_STEP - STEP) * math.exp(-time / EARLY_TIME)
    noise = 1 / (1 + (rows / MANY_ROWS) ** 2)
    size = max(size / (1 + noise * DAMPING * rate * size), MIN_STEP)
    return Round(
        kind,
        kind.smoothing / (1 + time / NARROWING_TIME),
        kind.size_floor * math.exp(-time / NARROWING_TIME),
        # Smoothing trades variance for bias, and with more rows the bias counts for more.
        TAIL_POWER * rows / (rows + TAIL_ROWS),
        min(size, MAX_PACE / (rate or 1)) / (1 + noise * (time / SLOWING_TIME) ** 2),
    )
