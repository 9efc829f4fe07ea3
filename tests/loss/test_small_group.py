"""The two rounds that take far-small groups to their labels."""

import numpy as np
import pytest

from smapeboost._loss.fit import Fit, TreeRules
from smapeboost._loss.sample import draw_sample
from smapeboost._loss.small_group import follow_up, probe

COUNTING = TreeRules(min_leaf_rows=20)
ROW = np.arange(1000)


def labels(small_rows, label):
    return np.where(small_rows > ROW, label, 10.0)


def sample_of(y, moves=0.0):
    return draw_sample(y, np.full(1000, 10.0) + moves, None, Fit(TreeRules(), 0), 0.0)


def test_the_probe_asks_small_rows_for_a_little_of_the_way():
    asked = probe(sample_of(labels(50, 0.01)), 0.0, COUNTING)
    small, negative, zero, large = asked.moves_of(np.array([0.01, -0.01, 0, 10]))
    assert -0.5 < small == negative < 0
    assert zero == large == 0


def test_each_group_that_followed_the_probe_goes_the_rest_of_the_way():
    y = np.select([ROW < 50, ROW < 100, ROW < 150], [1e-5, 1e-3, 0.1], 10.0)
    moves = probe(sample_of(y), 0.0, COUNTING).moves_of(y) * (y != 1e-3)
    rest = follow_up(sample_of(y, moves), 0.0, COUNTING).moves_of(y)
    np.testing.assert_allclose(10 + moves + rest, np.where(y == 1e-3, 10, y))


@pytest.mark.parametrize(
    ("moved_rows", "share_granted"),
    [(0, 1), (30, 1), (50, 0.2), (50, 10)],
    ids=["outliers", "overfitted outliers", "outvoted", "moved by a margin"],
)
def test_rows_that_did_not_move_as_asked_are_left(moved_rows, share_granted):
    y = labels(50, 0.01)
    moves = probe(sample_of(y), 0.0, COUNTING).moves_of(y) * share_granted * (moved_rows > ROW)
    assert follow_up(sample_of(y, moves), 0.0, COUNTING) is None


def test_a_large_and_near_group_is_left_where_curvature_counts_the_rows():
    assert probe(sample_of(labels(200, 0.5)), 0.0, COUNTING) is None
    assert probe(sample_of(labels(200, 0.5)), 0.0, TreeRules())
    assert probe(sample_of(labels(200, 0.001)), 0.0, COUNTING)
    assert probe(sample_of(labels(50, 0.5)), 0.0, COUNTING)


def test_a_few_rows_of_a_small_table_get_no_second_start():
    y = np.r_[np.full(8, 0.01), np.full(52, 10.0)]
    sample = draw_sample(y, np.full(60, 10.0), None, Fit(TreeRules(), 0), 0.0)
    assert probe(sample, 0.0, TreeRules()) is None
