"""What the step keeps from round to round: each row's reach, and the plans that still hold."""

import numpy as np
import pytest

from smapeboost._boosters.memory import Training
from smapeboost._loss import training
from smapeboost._loss.fit import Fit, TreeRules
from smapeboost._loss.reach import Reach, Trust, trust_of
from smapeboost._loss.step import Loss
from smapeboost._loss.targets import LOG
from smapeboost._loss.track import Tracks

Y = np.array([10.0, 10.0])
TRUST = Trust(growth=2, decay=0.5)


def test_a_row_that_moved_may_ask_for_more_and_a_reach_decays():
    reach, moved = Reach(np.zeros(2), round_=1, pace=0.1, trust=TRUST), np.array([0.1, 0.0])
    np.testing.assert_allclose(reach.update(Y, moved, 2, 0.1), [2, 0], rtol=1e-6)
    np.testing.assert_allclose(reach.update(Y, moved, 2, 0.1), [2, 0], rtol=1e-6)
    np.testing.assert_allclose(reach.update(Y, moved, 3, 0.1), [1, 0], rtol=1e-6)


def test_a_row_that_was_carried_away_from_its_label_gains_no_reach():
    reach = Reach(np.zeros(2), round_=1, pace=0.1, trust=TRUST)
    grown = reach.update(np.array([10.0, -10.0]), np.full(2, -0.1), 2, 0.1)
    np.testing.assert_allclose(grown, [0, 2], rtol=1e-6)


def test_a_reach_decays_only_as_often_as_trees_have_a_given_column():
    assert trust_of(True, 0.5).decay ** 2 == pytest.approx(trust_of(True, 1.0).decay)


def test_a_row_that_is_very_far_grows_its_reach_faster():
    reach = Reach(np.zeros(2), round_=1, pace=0.1, trust=TRUST)
    grown = reach.update(np.array([10, 1e6]), np.full(2, 0.1), 2, 0.1)
    np.testing.assert_allclose(grown, [2, 3], rtol=1e-6)


def test_each_output_and_each_part_of_the_rows_has_its_own_track():
    tracks = Tracks()
    first = tracks.of(Y, 0, 5)
    assert tracks.of(Y, 1, 5) is not first
    assert tracks.of(Y + 1, 0, 5) is not first
    assert tracks.of(Y.copy(), 0, 6) is first
    assert tracks.of(Y, 0, 4) is not first  # trees were rolled back


def test_a_track_that_falls_out_of_use_is_dropped():
    tracks = Tracks()
    first = tracks.of(Y, 0, 1)
    tracks.of(Y + 1, 0, 3)
    assert tracks.of(Y, 0, 3) is not first


@pytest.mark.parametrize(
    ("change", "is_measured"),
    [({}, False), ({"rate": 0.2}, True), ({"weight": Y}, True), ({"smoothing": 0.1}, True)],
)
def test_a_plan_is_reused_until_it_is_stale_or_its_premises_change(
    monkeypatch, change, is_measured
):
    def call(number, rate=0.1, weight=None, smoothing=None):
        fit = Fit(TreeRules(rate), number, tracks=tracks)
        training.gradient_and_curvature(Loss(LOG, smoothing, 0.0), Y, Y + 1, weight, fit)

    def noting(sample, loss, fit, is_first, plan_step=training.plan_step):
        measured.append(fit.round)
        return plan_step(sample, loss, fit, is_first)

    measured, tracks = [], Tracks()
    monkeypatch.setattr(training, "plan_step", noting)
    for number in range(2, 42, 2):
        call(number)
    assert measured == [2, 4, 6, 8, 10, 12, 16, 20, 26, 32, 40]
    call(42, **change)
    assert (42 in measured) == is_measured


@pytest.mark.parametrize("calls_in_a_round", [1, 3])
def test_a_round_whose_tree_was_dropped_still_counts(calls_in_a_round):
    """Otherwise LightGBM would be given the step that found no split again and again."""
    fit = Training(lambda trees: Fit(TreeRules(needs_split=True), trees)).fit
    trees = np.repeat([0, 1, 2, 2, 2, 3], calls_in_a_round)
    rounds = [fit(each).round for each in trees]
    np.testing.assert_array_equal(rounds, np.repeat(range(6), calls_in_a_round))
