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


def moves_of(groups, y):
    return groups.moves_and_weights(y, np.full(len(y), 10.0))[0]


def test_the_probe_asks_small_rows_for_a_little_of_the_way():
    asked = probe(sample_of(labels(50, 0.01)), 0.0, COUNTING)
    small, negative, zero, large = moves_of(asked, np.array([0.01, -0.01, 0, 10]))
    assert -0.5 < small == negative < 0
    assert zero == large == 0


def test_each_group_that_followed_the_probe_goes_the_rest_of_the_way():
    y = np.select([ROW < 50, ROW < 100, ROW < 150], [1e-5, 1e-3, 0.1], 10.0)
    moves = moves_of(probe(sample_of(y), 0.0, COUNTING), y) * (y != 1e-3)
    rest = moves_of(follow_up(sample_of(y, moves), 0.0, COUNTING), y)
    np.testing.assert_allclose(10 + moves + rest, np.where(y == 1e-3, 10, y))


@pytest.mark.parametrize(
    ("moved_rows", "share_granted"),
    [(0, 1), (30, 1), (50, 0.2), (50, 10)],
    ids=["outliers", "overfitted outliers", "outvoted", "moved by a margin"],
)
def test_rows_that_did_not_move_as_asked_are_left(moved_rows, share_granted):
    y = labels(50, 0.01)
    moves = moves_of(probe(sample_of(y), 0.0, COUNTING), y) * share_granted * (moved_rows > ROW)
    assert follow_up(sample_of(y, moves), 0.0, COUNTING) is None


def test_rows_that_the_probe_outvoted_have_no_say_in_the_move():
    y = labels(200, 0.01)
    # It took ten large rows along, and left ten small ones behind.
    is_moved = (ROW >= 10) & (ROW < 210)
    moves = moves_of(probe(sample_of(y), 0.0, COUNTING), y)[0] * is_moved
    rest = follow_up(sample_of(y, moves), 0.0, COUNTING)
    weights = rest.moves_and_weights(y, 10 + moves)[1]
    assert not weights[is_moved != (y < 1)].any()
    assert (weights[y < 1].sum(), weights[y > 1].sum()) == pytest.approx((200, 800))


def test_the_move_is_shown_only_those_large_rows_that_the_probe_was_not():
    y = labels(200, 0.01)
    moves, in_probe = probe(sample_of(y), 0.0, COUNTING).moves_and_weights(y, np.full(1000, 10.0))
    in_move = follow_up(sample_of(y, moves), 0.0, COUNTING).moves_and_weights(y, 10 + moves)[1]
    np.testing.assert_array_equal(in_move > 0, (y < 1) | (in_probe == 0))


def test_a_group_travels_with_other_far_rows_where_curvature_counts_the_rows():
    y = labels(200, 0.1)
    beside_far_rows = np.where(ROW >= 900, 300, y)
    assert probe(sample_of(y), 0.0, COUNTING)
    assert probe(sample_of(beside_far_rows), 0.0, COUNTING) is None
    assert probe(sample_of(beside_far_rows), 0.0, TreeRules())
    assert probe(sample_of(np.where(y < 1, 1e-6, beside_far_rows)), 0.0, COUNTING)


def test_a_rare_group_gets_its_second_start_even_beside_other_far_rows():
    assert probe(sample_of(np.where(ROW >= 900, 300, labels(50, 0.1))), 0.0, COUNTING)


def test_a_few_rows_of_a_small_table_get_no_second_start():
    y = np.r_[np.full(8, 0.01), np.full(52, 10.0)]
    sample = draw_sample(y, np.full(60, 10.0), None, Fit(TreeRules(), 0), 0.0)
    assert probe(sample, 0.0, TreeRules()) is None
