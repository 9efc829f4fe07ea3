import numpy as np
import pytest
from helpers import long_frame, read

from smapeboost._forecasting.fitting.combination import choose_weights
from smapeboost._forecasting.fitting.validation import HeldOut, hold_out
from smapeboost._panel.history import Rows


def weight_of_last_value(lead, series, periods):
    """Smoothing has the prior, and errors that are larger than the last value's by `lead`."""
    index, actual = np.arange(len(lead)), np.full((len(lead), 1), 100.0)
    history = read(long_frame(np.ones((series, len(lead) + 1))))[1]
    origins = Rows(index % series, index, 0 * index + 1)
    held = HeldOut(history, origins, actual, index[:, None] % periods)
    members = {"smoothing": 150 + lead[:, None], "last_value": 1.5 * actual}
    return choose_weights(members, [], held, len(lead), 0.0).get("last_value", 0)


def test_weights_leave_the_prior_only_as_far_as_the_evidence_goes():
    lead = np.random.default_rng(0).exponential(5, 3000)
    assert weight_of_last_value(lead, 100, 7) > 0.95
    assert weight_of_last_value(lead, 1, 1) < 0.5
    assert weight_of_last_value(lead[:12], 4, 3) < 0.2
    # The whole difference comes from one of three periods, however many series saw it.
    assert weight_of_last_value(lead * (np.arange(3000) % 3 == 0), 100, 3) < 0.5


def test_series_on_one_calendar_are_held_out_from_the_same_time():
    history = read(long_frame([np.ones(n) for n in (60, 60, 58, 30)]))[1]
    held = hold_out(history, horizon=4, share=1 / 3, max_rows=1000, seed=0)
    assert held.past.lengths.tolist() == [48, 48, 48, 30]
    assert held.origins.origin.min() == 47
    assert held.period.max() == 2


@pytest.mark.parametrize(("skill", "stays"), [(0.0, True), (0.8, False)])
def test_trees_that_barely_beat_the_last_value_give_way_to_it(skill, stays):
    walks = np.exp(np.random.default_rng(0).normal(0, 0.05, (30, 60)).cumsum(axis=1))
    history = read(long_frame(walks))[1]
    held = hold_out(history, 3, 1 / 3, 5000, 0)
    last = history.anchors_at(held.origins)[:, None].repeat(3, axis=1)
    trees = last + skill * np.nan_to_num(held.actual - last)
    members = {"direct": trees, "last_value": last, "smoothing": 1.05 * last}
    weights = choose_weights(members, ["direct"], held, 1800, 0.0)
    assert (weights.get("last_value", 0) > 0.5) == stays
