"""The two rounds that take a far-small group to its labels."""

import numpy as np
import pytest

from smapeboost._loss.fit import Fit, TreeRules
from smapeboost._loss.sample import draw_sample
from smapeboost._loss.small_group import follow_up, probe

COUNTING = TreeRules(min_leaf_rows=20)


def sample_of(small_rows, label, p):
    y = np.where(np.arange(1000) < small_rows, label, 10.0)
    return draw_sample(y, np.broadcast_to(p, 1000).copy(), None, Fit(TreeRules(), 0), 0.0)


def test_a_group_that_followed_the_probe_goes_the_rest_of_the_way():
    asked = probe(sample_of(50, 0.01, 0.0), 0.0, 10.0, COUNTING)
    assert -0.5 < asked.move < 0
    assert asked.holds(np.array([0.01, -0.01, 0, 10])).tolist() == [True, True, False, False]
    p = 10 + asked.move * (np.arange(1000) < 50)
    assert p[0] + follow_up(sample_of(50, 0.01, p), 0.0, COUNTING).move == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("moved_rows", "share_granted"),
    [(0, 1), (30, 1), (50, 0.2), (50, 10)],
    ids=["outliers", "overfitted outliers", "outvoted", "moved by a margin"],
)
def test_rows_that_did_not_move_as_asked_are_left(moved_rows, share_granted):
    asked = probe(sample_of(50, 0.01, 0.0), 0.0, 10.0, COUNTING)
    p = 10 + share_granted * asked.move * (np.arange(1000) < moved_rows)
    assert follow_up(sample_of(50, 0.01, p), 0.0, COUNTING) is None


def test_a_large_and_near_group_is_left_where_curvature_counts_the_rows():
    assert probe(sample_of(200, 0.5, 0.0), 0.0, 10.0, COUNTING) is None
    assert probe(sample_of(200, 0.5, 0.0), 0.0, 10.0, TreeRules())
    assert probe(sample_of(200, 0.001, 0.0), 0.0, 10.0, COUNTING)
    assert probe(sample_of(50, 0.5, 0.0), 0.0, 10.0, COUNTING)
