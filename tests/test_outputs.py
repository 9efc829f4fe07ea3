import pickle

import numpy as np

from smapeboost import SMAPEObjective
from smapeboost._loss.outputs import OutputPool

SHAPE = (2_000_000, 2)


def test_memory_is_reused_only_after_its_last_view_is_gone():
    pool = OutputPool()
    view = pool.take(SHAPE)[:3, 0]
    address = view.ctypes.data
    other = pool.take(SHAPE)
    assert not np.shares_memory(view, other)
    view[:] = 7
    del view
    reused = pool.take(SHAPE)
    assert (reused.ctypes.data, reused[0, 0]) == (address, 7)


def test_spare_memory_is_not_pickled():
    objective = SMAPEObjective()
    objective(np.full(4_000_000, 2.0), np.ones(4_000_000))
    assert len(pickle.dumps(objective)) < 200
