"""Finding a gap in the rows' sizes, and what a round does about it."""

import math

import numpy as np
import pytest

from smapeboost._loss.divide import NO_DIVIDE, Divide, find_divide, ranked
from smapeboost._loss.sample import Sample


def two_groups(small_rows, ratio, large_rows=900):
    return np.r_[np.linspace(1, 1.5, small_rows) * ratio, np.linspace(1, 1.5, large_rows)]


def sample_of(sizes, weight=1.0):
    return Sample(sizes, sizes, weight * np.ones(len(sizes)), np.ones(len(sizes)), None)


def measured(sizes, is_even, shared=0.3):
    u = np.where(sizes < 0.5, 0.01, 0.04) * (-1) ** np.arange(len(sizes)) + shared
    share = np.full(len(sizes), 1 / len(sizes))
    return Divide.measure(sample_of(sizes), *np.array([u, sizes, share], "f4"), is_even)


@pytest.mark.parametrize("strays", [[], [0.1, 0.3]])
def test_the_divide_lies_between_the_groups(strays):
    assert 0.015 < find_divide(np.sort(np.r_[two_groups(30, 0.01), strays])) < 1


@pytest.mark.parametrize(
    "sizes",
    [
        np.geomspace(1e-6, 1e6, 1000),
        two_groups(5, 0.01),
        two_groups(900, 0.01, large_rows=5),
        two_groups(100, 0.2),
        np.ones(100),
        np.array([1, 1e6]),
        np.array([]),
    ],
    ids=["no gap", "few small", "few large", "near", "constant", "two rows", "empty"],
)
def test_what_is_no_divide(sizes):
    assert find_divide(np.sort(sizes)) == math.inf


@pytest.mark.parametrize(("rows", "weight", "is_found"), [(3, 100.0, True), (300, 0.01, False)])
def test_a_group_counts_by_its_weight(rows, weight, is_found):
    sizes = two_groups(rows, 0.01)
    sample = sample_of(sizes, np.where(sizes < 0.5, weight, 1))
    assert (find_divide(ranked(sizes, sample)) < 1) == is_found


def test_large_rows_sway_by_the_spread_of_their_own_errors():
    assert measured(two_groups(1000, 0.01), is_even=False).sway == pytest.approx(0.08, rel=0.01)
    assert measured(two_groups(100, 0.5), is_even=True) == NO_DIVIDE


@pytest.mark.parametrize("shared", [-0.02, 0.02])
def test_the_sway_adds_to_the_error_that_the_large_rows_share(shared):
    assert measured(two_groups(100, 0.01), is_even=True, shared=shared).sway * shared > 0


def test_an_even_round_gives_each_large_row_a_tenth_of_a_small_one_s_curvature():
    assert measured(two_groups(100, 1e-3), is_even=True).top_boost == pytest.approx(100, rel=0.01)
    assert measured(two_groups(20, 0.11), is_even=True).top_boost == 1
    assert measured(two_groups(900, 1e-3, large_rows=50), is_even=True) == NO_DIVIDE


def test_an_even_round_gives_each_row_of_a_middle_group_half():
    divide = measured(np.r_[two_groups(100, 1e-4, 0), two_groups(100, 1e-2)], is_even=True)
    assert 1.5e-4 < divide.size < 1e-2 < divide.top_size < 1
    assert (divide.boost, divide.top_boost) == pytest.approx((50, 1000), rel=0.01)


def test_a_side_is_judged_by_the_rows_that_hold_its_curvature():
    sizes = np.r_[two_groups(100, 1e-3, 450), np.geomspace(1.5, 1e4, 450)]
    assert measured(sizes, is_even=True).top_boost == pytest.approx(100, rel=0.1)


def test_the_sway_grows_as_the_large_rows_outweigh_the_small():
    # The large rows then hold a half and three quarters of the curvature.
    few, fewer = (measured(two_groups(n, 1e-3), is_even=True).sway for n in (90, 30))
    assert fewer / few == pytest.approx(math.sqrt(2), rel=0.02)


def test_a_relative_round_leaves_the_curvature_alone():
    assert measured(two_groups(100, 1e-3), is_even=False).top_boost == 1
