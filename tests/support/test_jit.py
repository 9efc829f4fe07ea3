"""Compilation: lazy, cached, and safe under threads, fork and a read-only disk."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from helpers import run_python
from numba.core.dispatcher import Dispatcher

import smapeboost
from smapeboost import SMAPEObjective
from smapeboost._loss import kernels, step_kernels


def test_import_compiles_nothing_and_loads_no_booster():
    code = """
import sys, smapeboost
print([name for name in ("xgboost", "lightgbm", "sklearn", "pandas") if name in sys.modules])
print([k for k, v in vars(smapeboost._loss.kernels).items() if getattr(v, "signatures", None)])
"""
    assert run_python(code).split() == ["[]", "[]"]


def test_a_second_process_loads_from_the_cache(tmp_path):
    code = """
import smapeboost
smapeboost.smape([1.0], [3.0])
print(sum(smapeboost._loss.kernels.score_sums.stats.cache_hits.values()))
"""
    assert [run_python(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)] == ["0\n", "1\n"]


def test_works_where_nothing_is_writable(tmp_path):
    # A file in a folder's place blocks writing, even for root.
    package = tmp_path / "smapeboost"
    source = Path(smapeboost.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    blocker = package / "_loss" / "__pycache__"
    blocker.touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocker / "x"))
    code = "import smapeboost as s; print(s.smape([1.], [3.]), s._loss.kernels.score_sums.stats[0])"
    assert run_python(code, cwd=tmp_path, **blocked) == "100.0 None\n"


def test_a_forked_child_gets_the_same_result():
    code = """
import multiprocessing, numpy as np, smapeboost
def total(_):
    return smapeboost.SMAPEObjective()(np.arange(1e6), np.ones(10**6))[0].sum()
parent = total(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(total, range(2)) == [parent] * 2)
"""
    assert run_python(code) == "True\n"


def test_kernels_release_the_gil_and_share_one_objective_between_threads():
    members = (vars(kernels) | vars(step_kernels)).values()
    assert {each.targetoptions["nogil"] for each in members if isinstance(each, Dispatcher)} == {
        True
    }
    objective = SMAPEObjective()
    y = np.linspace(1, 9, 300_000)
    forecasts = [np.full(len(y), float(value)) for value in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda p: objective(y, p), forecasts))
    for p, result in zip(forecasts, results, strict=True):
        np.testing.assert_array_equal(result, objective(y, p))
