"""Steps for distributed LightGBM, whose workers cannot ask each other about their rows."""

import numpy as np

from .._support.checks import Array
from .calibration import RESCALE, Step

# Distributed LightGBM never counts a leaf's rows: it goes by the share of curvature, so large
# levels look like too few rows to split. Weighting by a power of the forecast evens that out
# and leaves the best forecast as it is. Rounds take turns to favour small and large levels.
_POWERS = (0.25, 0.75, 1.25)
_REFERENCE_LEVEL = 1e8


def shard_free(
    step: Step, p: Array, weight: Array | None, shift: float | None, call: int
) -> tuple[Step, Array | None]:
    """Return a step and weights whose scale is the same on every shard.

    A scale taken from each shard's own rows would weigh the shards wrongly against each other.
    """
    scale = 0.2 if shift is None else 1 / step.unit**2
    if shift == 0:
        if not 1e-9 < step.unit < 1e11:
            raise ValueError(
                f"Distributed LightGBM cannot learn levels of size {step.unit:.0e}. {RESCALE}"
            )
        power = _POWERS[call % len(_POWERS)]
        scale = (_REFERENCE_LEVEL / step.unit) ** (2 - power)
        emphasis = np.maximum(np.abs(p) / step.unit, 0.5 / step.max_leverage) ** power
        weight = (emphasis if weight is None else emphasis * weight).astype(np.float32)
    return step._replace(scale=scale, min_curvature=step.min_curvature * scale / step.scale), weight
