"""One round of the training step, from labels, predictions, weights, round and settings."""

import numpy as np
import pytest
import reference
from helpers import TO_LABELS, each_target
from hypothesis import assume, given
from hypothesis import strategies as st

from smapeboost import SMAPEObjective, smape_derivatives
from smapeboost._loss.divide import Divide
from smapeboost._loss.fit import Fit, TreeRules
from smapeboost._loss.residuals import Floors
from smapeboost._loss.sample import draw_sample, quantile
from smapeboost._loss.schedule import round_at
from smapeboost._loss.smoothing import Smoothing
from smapeboost._loss.start import Gap
from smapeboost._loss.step import Loss, plan_step
from smapeboost._loss.step_kernels import Scale, Shape, filling
from smapeboost._loss.targets import LEVEL, LOG, TARGETS
from smapeboost._loss.training import gradient_and_curvature
from smapeboost._support.jit import in_float32

size = st.floats(1e-3, 1e6)
ordinary = st.just(0.0) | size | size.map(lambda value: -value)
rounds = st.integers(2, 500)  # the first two may move to the start
RNG = np.random.default_rng(0)


def columns(*elements):
    rows = st.lists(st.tuples(*elements), min_size=1, max_size=40)
    return rows.map(lambda rows: [np.array(column) for column in zip(*rows, strict=True)])


def step(y, p, weight=None, target="level", number=2, smoothing=None, is_random=True, **rules):
    fit = Fit(TreeRules(**rules), number, is_random=is_random)
    loss = Loss(TARGETS[target], smoothing, 0.0)
    return np.array(gradient_and_curvature(loss, y, p, weight, fit), dtype=float)


def plausible(data, target):
    """Levels are recovered from log1p, so its labels must be small enough to have one."""
    return [np.arcsinh(each) / 3 for each in data] if target == "log1p" else data


def sample_of(y, p):
    y, p = (np.array(each, dtype=float) for each in np.broadcast_arrays(y, p))
    return draw_sample(y, p, None, Fit(TreeRules(), 1), np.nan)


def plan(y, p, target=LOG, smoothing=None, number=2, **rules):
    loss, fit = Loss(target, smoothing, 0.0), Fit(TreeRules(**rules), number)
    return plan_step(sample_of(y, p), loss, fit, is_first=False)


@each_target
@given(
    columns(*[st.floats(-(2.0**80), 2.0**80, width=32)] * 2),
    rounds,
    st.none() | st.floats(0, 10),
)
def test_curvature_is_positive_and_finite_for_any_input(target, data, number, smoothing):
    gradient, curvature = step(
        *plausible(data, target), target=target, number=number, smoothing=smoothing
    )
    assert np.isfinite([gradient, curvature]).all()
    assert (curvature > 0).all()


def test_errors_that_overflow_the_boosters_float32_are_refused():
    with pytest.raises(ValueError, match="float32"):
        step(np.array([1.0, 1.0, 5e14]), np.array([5e37, 5e37, 0.0]))


@each_target
@given(columns(ordinary, ordinary), rounds, st.floats(0, 10))
def test_under_a_fixed_smoothing_the_gradient_points_at_the_truth(target, data, number, smoothing):
    y, p = plausible(data, target)
    gradient, _ = step(y, p, target=target, number=number, smoothing=smoothing)
    np.testing.assert_array_equal(np.sign(gradient), np.sign(p - y))


@given(columns(size, size), rounds, st.integers(-30, 30), st.sampled_from([1, -1]))
def test_scaling_y_scales_the_step(data, number, power, sign):
    y, p = data
    factor = sign * 2.0**power
    scaled, plain = step(factor * y, factor * p, number=number), step(y, p, number=number)
    np.testing.assert_allclose(scaled, plain * [[factor], [1]], rtol=1e-5)


@each_target
@pytest.mark.parametrize("is_free", [False, True])
@given(columns(size, size, st.integers(0, 4).map(float)), st.integers(2, 50), st.floats(0, 1))
def test_weights_equal_repeated_rows_but_for_the_random_factor(
    target, is_free, data, number, smoothing
):
    y, p, weight = data
    assume(weight.any())
    rows = np.arange(len(y)).repeat(weight.astype(int))
    options = {"target": target, "number": number, "smoothing": smoothing, "is_random": False}
    options["is_free"] = is_free
    repeated = [np.bincount(rows, each, len(y)) for each in step(y[rows], p[rows], **options)]
    np.testing.assert_allclose(step(y, p, weight, **options), repeated, rtol=1e-2)


def test_the_random_factor_averages_one_and_is_new_for_each_round_and_seed():
    y, p = RNG.lognormal(size=(2, 20_000))

    def factor(**options):
        gradient, curvature = step(y, p, **options) / step(y, p, is_random=False, **options)
        np.testing.assert_allclose(gradient, curvature, rtol=1e-5)
        return curvature

    factors = np.array([factor(), factor(number=3), factor(seed=1)])
    assert factors.mean(axis=1) == pytest.approx(1, abs=0.01)
    assert 0.29 < factors.min() < factors.max() < 1.71
    np.testing.assert_allclose(np.corrcoef(factors), np.eye(3), atol=0.03)


@each_target
@pytest.mark.parametrize("is_even", [True, False])
@given(
    columns(st.integers(-1500, 1500), st.integers(-1500, 1500), st.integers(0, 500)),
    st.floats(1e-3, 1),
    st.sampled_from([0, 0.4]),
    st.sampled_from(["f4", "f8"]),
)
def test_the_kernel_matches_the_reference(target, is_even, data, delta, pad, dtype):
    y, p, reach = (column / 256 for column in data)
    floors = Floors(TARGETS[target].zero, pad, label=0.02, size=0.05)
    smoothing = Smoothing(delta, curvature_delta=0.3, shift=0.0317, noise=0.05)
    divide = Divide(size=0.7013, sway=0.11, boost=1.5, top_size=2.017, top_boost=1.2)
    shape = Shape(is_even, 0.8, 0.1, 0.2, 0.9, *smoothing, *divide)
    weight, least = np.linspace([0, 1], [2, 0], len(y), dtype="f4").T
    rows = y.astype("f4"), p.astype(dtype), weight, reach.astype("f4"), least
    constants = map(in_float32, (floors, shape, Scale(3, 0.7, jitter=0)))
    outputs = np.empty((2, len(y)), "f4")
    assert filling(TARGETS[target].residual)(*rows, *constants, 0, *outputs)
    expected = reference.training_step(y, p, reach, least, target, floors, shape)
    np.testing.assert_allclose(outputs, weight * expected * [[3], [0.7]], rtol=3e-4, atol=1e-4)


@given(
    columns(st.floats(2.0**-60, 2.0**60, width=32), st.integers(1, 5)), st.sampled_from([0.1, 0.5])
)
def test_the_bisected_quantile_is_the_sorted_one(data, target):
    values, counts = data
    expected = np.quantile(values.repeat(counts), target, method="inverted_cdf")
    shares = (counts / counts.sum()).astype("f4")
    assert quantile(values.astype("f4"), shares, target) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize(
    ("target", "epsilon"), [("level", 0), ("level", 90), ("log", 0), ("log1p", 0), ("log1p", 90)]
)
def test_a_late_gradient_is_a_multiple_of_the_exact_one(target, epsilon, smoothing):
    y = RNG.uniform(50, 500, 200)
    p = y * RNG.lognormal(sigma=0.2, size=200)
    exact = smape_derivatives(y, p, smoothing=smoothing, epsilon=epsilon)[0]
    exact *= {"level": 1, "log": p, "log1p": 1 + p}[target]  # the level's slope in the label
    y, p = TO_LABELS[target](y), TO_LABELS[target](p)
    multiples = SMAPEObjective(target, smoothing, epsilon=epsilon)(y, p)[0] / exact
    np.testing.assert_allclose(multiples, multiples[0], rtol=1e-4)


def test_automatic_smoothing_follows_the_median_residual_and_narrows():
    errors = np.linspace(-0.02, 0.02, 401)
    early, late = (plan(errors, 0, number=number).shape.delta for number in (2, 2000))
    assert early == pytest.approx(round_at(2, 0.1, 401).width * 0.005, rel=0.01)
    assert late < early / 10
    assert plan(errors, 0, smoothing=0.02).shape.delta == pytest.approx(0.01)


def test_a_sharp_peak_among_heavy_tails_narrows_the_smoothing():
    even = np.linspace(-0.02, 0.02, 400)
    tailed = np.where(np.abs(even) > 0.016, 20 * even, even)  # of the same median size
    assert plan(tailed, 0).shape.delta < plan(even, 0).shape.delta / 5


def test_rows_that_are_mostly_exact_leave_a_smoothing_above_zero():
    assert plan([0] * 90 + [0.1] * 10, 0).shape.delta > 1e-5  # float32 labels end at 1e-6


def test_no_row_counts_as_smaller_than_the_errors_of_the_smallest():
    p = np.linspace(-100, 100, 400)
    assert plan(p + 7, p, LEVEL).floors.size == pytest.approx(7, rel=0.01)


@pytest.mark.parametrize("leaf_rows", [20, 100])
def test_in_an_even_round_the_largest_rows_count_as_enough_for_a_leaf(leaf_rows):
    def counted_rows(**rules):
        curvature = step(y, 1.01 * y, number=3, is_random=False, **rules)[1]
        return curvature[y > 100].sum() / curvature.mean()

    y = np.repeat([1.0, 1000], [700, 300]) * RNG.lognormal(0, 0.05, 1000)
    assert counted_rows() < 2
    assert leaf_rows < counted_rows(min_leaf_rows=leaf_rows) < 4 * leaf_rows


SIZES = np.geomspace(1e-3, 1e-2, 500)
SMALL = SIZES, SIZES * RNG.lognormal(0, 0.1, 500)


def test_penalties_bite_no_harder_than_under_a_built_in_loss():
    gradient, curvature = step(*SMALL, is_random=False)
    assert np.mean(1 / curvature) == pytest.approx(1, rel=1e-3)
    assert np.abs(gradient).mean() < 0.1
    assert np.abs(step(*SMALL, is_random=False, l1=1)[0]).mean() == pytest.approx(1, rel=1e-3)
    gradient, curvature = step(*SMALL, is_random=False, min_gain=0.1)
    assert np.mean(gradient**2 / curvature) == pytest.approx(1, rel=1e-3)


def test_the_boosters_ceilings_hold():
    curvature = step(*SMALL, is_random=False, max_curvature_sum=50)[1]
    assert curvature.sum() == pytest.approx(50, rel=1e-3)


def test_steps_shorten_with_time_and_a_high_rate_and_less_so_on_many_rows():
    first, later, fast, bulk = (
        round_at(*each).step_size
        for each in [(1, 0.05, 999), (40, 0.05, 999), (40, 0.3, 999), (40, 0.3, 10**6)]
    )
    assert first > later > 1 > fast < bulk / 2


def test_steps_do_not_shorten_with_time_under_dart():
    early, late = (plan([1, 2], 0, number=number, refill=1).pace for number in (100, 900))
    assert late == pytest.approx(early)


def test_the_gap_is_the_median_residual_and_the_spread_what_is_left():
    loss, y = Loss(LEVEL, None, 0.0), [98, 99, 100, 103, 900]
    gap = Gap.of(sample_of(y, 0), loss)
    assert (gap.offset, gap.spread, gap.score) == (100, 2, 200)
    assert gap.saves(0.1)
    assert not Gap.of(sample_of(y, 100.1), loss).saves(0.02)


def test_a_season_that_matches_the_sampling_stride_does_not_bias_the_sample():
    y = np.tile(np.arange(8.0), 1024)
    sample = sample_of(y, y)
    assert np.bincount(sample.y.astype(int)).min() > 120
    assert sample.weight.sum() == len(y)


@pytest.mark.parametrize(("leaf_rows", "has_reach"), [(20, True), (0, False)])
def test_the_first_reach_is_for_boosters_that_count_rows_by_curvature(leaf_rows, has_reach):
    fit = Fit(TreeRules(min_leaf_rows=leaf_rows), 1)
    plan = plan_step(sample_of(*RNG.normal(size=(2, 100))), Loss(LOG, None, 0.0), fit, True)
    assert (plan.shape.least_reach > 0) == has_reach
