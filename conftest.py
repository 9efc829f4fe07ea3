"""Settings for every test and doctest: one thread, seeded properties, no display."""

import os

from hypothesis import settings

# Set before any booster loads: OpenMP's pools crawl when test processes share cores.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["MPLBACKEND"] = "Agg"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=80)
settings.load_profile("seeded")
