"""Recycle the memory of large outputs once nobody holds them."""

import math
import weakref
from collections import deque

import numpy as np

from .._support.checks import Array

# Malloc may return blocks this large to the system, and the page faults of getting them back
# can cost more than the kernel.
_MIN_VALUES = 250_000


class OutputPool:
    """Hands out float32 arrays, and keeps at most two that were let go for the next call."""

    def __init__(self) -> None:
        self._spare: deque[Array] = deque(maxlen=2)

    def take(self, shape: tuple[int, ...]) -> Array:
        size = math.prod(shape)
        if size < _MIN_VALUES:
            return np.empty(shape, dtype=np.float32)
        try:
            block = self._spare.pop()  # atomic, so no two threads get one block
        except IndexError:
            block = np.empty(0, dtype=np.float32)
        if block.size < size:
            block = np.empty(size, dtype=np.float32)
        # Every view of `lease` keeps it alive, so the block returns only after the last one.
        lease = np.frombuffer(block.data, dtype=np.float32, count=size)
        weakref.finalize(lease, self._spare.append, block)
        return lease.reshape(shape)
