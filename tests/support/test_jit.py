"""Compilation: lazy, cached, and safe under threads, fork and a read-only disk."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import run_python
from numba.core.errors import TypingError

from smapeboost import SMAPEObjective
from smapeboost._support.jit import kernel

KERNEL = """
from smapeboost._support.jit import Kernel
from helper import scaled
def total(x: object):
    return scaled(x[0])
def call(x, **options):
    compiled = Kernel(total, **options)
    result = compiled(x)
    (dispatcher,) = compiled.compiled.values()
    assert dispatcher.targetoptions["nogil"]
    print(result, sum(dispatcher.stats.cache_hits.values()))
"""
HELPER = """
from smapeboost._support.jit import formula
FACTOR = {}
@formula
def scaled(value):
    return FACTOR * value
"""


@pytest.fixture
def run(tmp_path):
    """Run code beside a kernel whose helper is in another file; return results and cache hits."""
    (tmp_path / "own.py").write_text(KERNEL)
    (tmp_path / "helper.py").write_text(HELPER.format(2))

    def run(code, **environment):
        environment = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | environment
        code = f"import numpy as np\nfrom own import call\n{code}"
        return run_python(code, tmp_path, **environment).splitlines()

    return run


def test_import_loads_no_booster():
    code = """
import sys, smapeboost
print([name for name in ("xgboost", "lightgbm", "sklearn", "pandas") if name in sys.modules])
"""
    assert run_python(code) == "[]\n"


def test_the_cache_serves_only_the_same_types_options_and_helpers(run, tmp_path):
    both = "call(np.ones(1)); call(np.ones(1, int))"
    assert run(both) == ["2.0 0", "2 0"]
    # Racing writers can swap only entries that share an index, and none do.
    assert sorted(path.suffixes[-2:] for path in tmp_path.rglob("*.nbc")) == [[".1", ".nbc"]] * 2
    assert run(f"{both}; call(np.ones(1), boundscheck=True)") == ["2.0 1", "2 1", "2.0 0"]
    (tmp_path / "helper.py").write_text(HELPER.format(30))
    assert run(both) == ["30.0 0", "30 0"]


@pytest.mark.parametrize("factor", ["helper.FACTOR", "outer.helper.FACTOR", "in_closure(1)"])
def test_the_cache_notices_a_constant_however_it_is_reached(factor, run, tmp_path):
    (tmp_path / "outer.py").write_text("import helper")
    (tmp_path / "other.py").write_text(f"""
import helper, outer
from smapeboost._support.jit import kernel
def make(in_closure):
    def total(x: object):
        return {factor} * x[0]
    return kernel(total)
""")
    code = "import helper, other; print(other.make(helper.scaled)(np.ones(1)))"
    assert run(code) == ["2.0"]
    (tmp_path / "helper.py").write_text(HELPER.format(30))
    assert run(code) == ["30.0"]


def test_a_full_or_damaged_cache_costs_only_time(run, tmp_path):
    limit = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (4096, r.RLIM_INFINITY))"
    lifted = limit.replace("4096", "r.RLIM_INFINITY")
    damage = "import pathlib; [p.write_bytes(b'x') for p in pathlib.Path().rglob('*.nbc')]"
    code = "\ncall(np.ones(1))\n".join([limit, lifted, damage, ""])
    assert run(code) == ["2.0 0"] * 3


@pytest.mark.parametrize("pattern", ["*.nbc", "*.nbi"])
def test_an_empty_cache_file_is_replaced(pattern, run, tmp_path):
    run("call(np.ones(1))")
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(b"")
    assert run("call(np.ones(1)); call(np.ones(1))") == ["2.0 0", "2.0 1"]


def test_works_where_nothing_is_writable(run, tmp_path):
    blocker = tmp_path / "__pycache__"
    blocker.touch()  # a file in a folder's place blocks writing, even for root
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocker / "x"))
    assert run("call(np.ones(1)); call(np.ones(1))", **blocked) == ["2.0 0"] * 2


def test_a_kernel_cannot_write_to_its_input():
    @kernel
    def clear(values: np.ndarray):
        values[0] = 0

    with pytest.raises(TypingError):
        clear(np.ones(1))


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


def test_threads_share_one_objective():
    objective = SMAPEObjective()
    y = np.linspace(1, 9, 300_000)
    forecasts = [np.full(len(y), float(value)) for value in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda p: objective(y, p), forecasts))
    for p, result in zip(forecasts, results, strict=True):
        np.testing.assert_array_equal(result, objective(y, p))
