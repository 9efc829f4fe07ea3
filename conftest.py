"""Settings for every test and doctest: one thread, seeded properties, no display."""

import os
from pathlib import Path

from hypothesis import settings

# Set before any booster loads: OpenMP's pools crawl when test processes share cores.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["MPLBACKEND"] = "Agg"
# Numba's disk cache has no lock: two processes that compile at once can swap their entries.
if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parent / ".pytest_cache" / f"numba-{worker}")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=80)
settings.load_profile("seeded")
