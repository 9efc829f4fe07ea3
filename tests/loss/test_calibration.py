import numpy as np
import pytest

from smapeboost._loss import rounds
from smapeboost._loss.calibration import Sample, TreeRules, scale_step, shape_step
from smapeboost._loss.choice import choose_round
from smapeboost._loss.rounds import LEVEL_ROUNDS, Round
from smapeboost._loss.start import Gap
from smapeboost._loss.step_kernels import sample_rows, training_step
from smapeboost._loss.targets import LEVEL, LOG


def sample_of(y, p):
    y, p = np.broadcast_arrays(np.asarray(y, dtype=float), np.asarray(p, dtype=float))
    return Sample(y.copy(), p.copy(), np.ones(len(y)), np.ones(len(y)))


def scaled(sample, **rules):
    step = shape_step(sample, LEVEL, Round(), "auto", 0.0)
    step = scale_step(step, sample, LEVEL, Round(unit_quantile=0.01), TreeRules(**rules))
    outputs = np.empty((2, len(sample.y)), dtype=np.float32)
    training_step(sample.y, sample.p, None, 0.0, step.as_float32(), *outputs)
    return outputs.astype(float)


SIZES = np.geomspace(1e-3, 1e-2, 500)
SMALL = sample_of(SIZES, SIZES * np.random.default_rng(0).lognormal(0, 0.1, 500))


def test_the_typical_miss_is_a_quantile_and_smoothing_follows_it():
    sample = sample_of(np.arange(1, 101) / 100, 0)
    step = shape_step(sample, LOG, Round(quantile=0.3, smoothing=0.5, reach=4), "auto", 0.0)
    assert (step.near, 2 * step.delta, step.far) == pytest.approx((0.3, 0.15, 4 * 0.505))
    assert shape_step(sample, LOG, Round(), 0.02, 0.0).delta == 0.01


def test_rows_that_are_mostly_exact_leave_a_miss_above_zero():
    step = shape_step(sample_of([0] * 90 + [1] * 10, 0), LOG, Round(), "auto", 0.0)
    assert step.near == pytest.approx(0.01)


def test_no_row_counts_as_smaller_than_the_errors_of_the_smallest():
    p = np.linspace(-100, 100, 400)
    step = shape_step(sample_of(p + 7, p), LEVEL, Round(floor=3), "auto", 0.0)
    assert step.floor / step.per_unit == pytest.approx(21)


def test_nearly_every_row_weighs_one_or_more():
    _, curvature = scaled(SMALL)
    assert np.quantile(curvature, 0.01) == pytest.approx(1, rel=0.1)


def test_penalties_in_the_labels_units_bite_no_harder_than_under_mae():
    assert np.abs(scaled(SMALL)[0]).mean() < 0.1
    assert np.abs(scaled(SMALL, l1=1)[0]).mean() == pytest.approx(1, rel=1e-3)
    gradient, curvature = scaled(SMALL, min_gain=0.1)
    assert np.mean(gradient**2 / curvature) == pytest.approx(1, rel=1e-3)


def test_the_boosters_ceilings_hold():
    assert scaled(SMALL, max_curvature_sum=50)[1].sum() == pytest.approx(50, rel=1e-3)


def test_the_gap_is_the_median_residual_and_the_spread_what_is_left():
    gap = Gap.of(sample_of([98, 99, 100, 103, 900], 0), LEVEL, 0.0)
    assert (gap.offset, gap.spread, gap.score) == (100, 2, 200)
    assert gap.saves(0.1)
    assert not Gap.of(sample_of([98, 99, 100, 103, 900], 100.1), LEVEL, 0.0).saves(0.02)


def test_rounds_take_turns_and_long_strides_fade_and_give_way_to_a_high_learning_rate():
    early = [LEVEL_ROUNDS.at(number, 0.01) for number in (0, 1, 2, 200)]
    assert [kind.relative for kind in early] == [0, 1, 0, 0]
    assert [early[0].stride, early[3].stride] == [2, 1]
    strides = [early[0].at_rate(rate).stride for rate in (0.01, 0.2, 1.0)]
    assert strides == pytest.approx([2, 1.5, 1])
    assert LEVEL_ROUNDS.at(999, 0.01) in LEVEL_ROUNDS.late


def chosen(sample, target=LEVEL, **rules):
    return choose_round(999, sample, target, TreeRules(**rules), is_isolated=False)


def test_a_group_left_behind_gets_a_catch_up_round_but_scattered_outliers_do_not():
    p = np.linspace(1, 2, 1000)
    group, outliers = (
        sample_of(p * np.where(m, 50, 1), p) for m in (p > 1.9, np.arange(1000) % 5 == 0)
    )
    assert chosen(group) == rounds.CATCH_UP
    assert chosen(group, counts_categories=True) == rounds.CATEGORY_CATCH_UP
    assert chosen(outliers) in LEVEL_ROUNDS.late
    assert chosen(outliers, counts_categories=True) in rounds.COUNTED_ROUNDS.late


def test_signs_and_the_number_of_rows_choose_the_schedule():
    y = np.linspace(-1, 1, 1000)
    assert chosen(sample_of(y, y)) in rounds.SIGNED_ROUNDS.late
    assert chosen(sample_of(y, y), LOG) in rounds.LOG_ROUNDS.late
    assert chosen(sample_of(y, y)._replace(rows=np.full(1000, 300)), LOG) in rounds.BULK_ROUNDS.late


def test_a_season_that_matches_the_sampling_stride_does_not_bias_the_sample():
    y, sample = np.tile(np.arange(8.0), 1024), np.zeros((4, 1024))
    sample_rows(y, y, None, sample)
    assert np.bincount(sample[0].astype(int)).min() > 120
    assert sample[3].sum() == len(y)
