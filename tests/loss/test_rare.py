"""Sampling a rare far-small group apart from the other rows."""

import numpy as np
import pytest

from smapeboost._loss.fit import Fit, TreeRules
from smapeboost._loss.rare import find_rare_group
from smapeboost._loss.sample import draw_sample

ROWS = 100_000


def labels(small_rows):
    rng = np.random.default_rng(0)
    return rng.uniform(1, 2, ROWS) * np.where(rng.permutation(ROWS) < small_rows, 1e-3, 1)


def sample_of(y, p, weight):
    return draw_sample(y, p, weight, Fit(TreeRules(), 0), 0.0, find_rare_group(y, 0.0))


@pytest.mark.parametrize("small_rows", [300, 1500])
def test_the_sample_shows_the_group_at_its_true_weight(small_rows):
    y = labels(small_rows)
    sample = sample_of(y, 2 * y, np.full(ROWS, 3.0))
    is_small = sample.y < 1
    assert is_small.sum() >= 30
    assert sample.rows[is_small].sum() == pytest.approx(small_rows, rel=0.25)
    assert sample.weight.sum() == pytest.approx(3 * ROWS, rel=0.02)
    np.testing.assert_array_equal(sample.p, 2 * sample.y)


@pytest.mark.parametrize("small_rows", [0, 5, 20_000])
def test_only_a_rare_group_is_sampled_apart(small_rows):
    assert find_rare_group(labels(small_rows), 0.0) is None


def test_rows_without_weight_stay_out():
    y = labels(300)
    assert sample_of(y, y, 1.0 * (y >= 1)).y.min() >= 1


def test_a_bad_prediction_in_the_group_is_refused():
    y = labels(300)
    with pytest.raises(ValueError, match="y_pred contains NaN"):
        sample_of(y, np.where(y < 1, np.nan, y), None)
