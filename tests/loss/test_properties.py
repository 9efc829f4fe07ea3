"""What must hold for any input, of the scores, their derivatives and the training step."""

import numpy as np
import pytest
import reference
from helpers import each_target
from hypothesis import assume, given
from hypothesis import strategies as st

from smapeboost import (
    SMAPEObjective,
    XGBoostMetric,
    mae,
    modified_smape,
    rmse,
    smape,
    smape_derivatives,
    smoothed_smape,
)
from smapeboost._loss.calibration import Step
from smapeboost._loss.step_kernels import training_step
from smapeboost._loss.targets import target_named

any_float = st.floats(allow_nan=False, allow_infinity=False)
size = st.floats(1e-3, 1e6)
non_zero = size | size.map(lambda value: -value)
ordinary = st.just(0.0) | non_zero
smoothings = st.just(0.0) | st.floats(1e-3, 10)


def columns(*elements):
    rows = st.lists(st.tuples(*elements), min_size=1, max_size=40)
    return rows.map(lambda rows: [np.array(column) for column in zip(*rows, strict=True)])


@given(columns(any_float, any_float), smoothings)
def test_bounded_symmetric_and_zero_only_at_the_truth(data, smoothing):
    y, p = data
    score = smoothed_smape(y, p, smoothing=smoothing)
    assert 0 <= score <= 200
    assert score == pytest.approx(smoothed_smape(p, y, smoothing=smoothing), rel=1e-14)
    assert (score == 0) == np.array_equal(y, p)
    assert smoothed_smape(y, y, smoothing=smoothing) == 0


@given(columns(ordinary, ordinary), smoothings, st.floats(1e-300, 1e300), st.sampled_from([1, -1]))
def test_scale_invariant(data, smoothing, scale, sign):
    y, p = data
    scaled = smoothed_smape(sign * scale * y, sign * scale * p, smoothing=smoothing)
    assert scaled == pytest.approx(smoothed_smape(y, p, smoothing=smoothing), abs=1e-10)


@given(columns(ordinary, ordinary, size), smoothings, st.just(0.0) | size)
def test_scores_match_the_reference(data, smoothing, epsilon):
    y, p, weight = data
    options = {"smoothing": smoothing, "epsilon": epsilon}
    expected = reference.smape(y, p, weight, **options)
    assert smoothed_smape(y, p, sample_weight=weight, **options) == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize("metric", [smape, modified_smape, mae, rmse])
@given(columns(ordinary, ordinary, st.integers(0, 4)))
def test_weights_equal_repeated_rows(metric, data):
    y, p, weight = data
    assume(weight.any())
    expected = metric(y.repeat(weight), p.repeat(weight))
    assert metric(y, p, sample_weight=weight) == pytest.approx(expected)


@given(columns(ordinary, ordinary), st.floats(0, 0.1))
def test_smoothing_tends_to_smape(data, smoothing):
    gap = smape(*data) - smoothed_smape(*data, smoothing=smoothing)
    assert -1e-12 <= gap <= 100 * smoothing + 1e-12


@given(columns(ordinary, ordinary, size), smoothings)
def test_ratio_identity(data, smoothing):
    y, p, last = data
    score = XGBoostMetric("ratio", smoothing)(y / last - 1, p / last - 1)
    assert score == pytest.approx(smoothed_smape(y, p, smoothing=smoothing), abs=1e-4)


@given(columns(st.floats(-50, 50), st.floats(-50, 50)), smoothings)
def test_log_identity(data, smoothing):
    expected = smoothed_smape(*np.exp(data), smoothing=smoothing)
    assert XGBoostMetric("log", smoothing)(*data) == pytest.approx(expected, abs=1e-10)


def test_error_of_the_vectorised_tanh():
    errors = np.r_[np.geomspace(1e-12, 1, 200), np.linspace(1, 60, 600)]
    scores = [XGBoostMetric("log")(np.zeros(1), np.array([r])) for r in errors]
    np.testing.assert_allclose(scores, 200 * np.tanh(errors / 2), rtol=1e-13)


@given(ordinary, non_zero, st.just(0.0) | st.floats(0.05, 5), st.just(0.0) | size)
def test_derivatives_match_finite_differences(y, p, smoothing, epsilon):
    step = 1e-5 * abs(p)
    assume(smoothing or abs(p - y) > 2 * step)
    options = {"smoothing": smoothing, "epsilon": epsilon}
    actual, forecasts = np.full(3, y), p + step * np.array([-1, 0, 1])
    scores = reference.row_smape(actual, forecasts, **options)
    gradient, hessian = smape_derivatives(actual, forecasts, **options)
    for values, derivative, unit in [(scores, gradient, 1 / abs(p)), (gradient, hessian, p**-2)]:
        difference = (values[2] - values[0]) / (2 * step)
        assert derivative[1] == pytest.approx(difference, rel=1e-4, abs=1e-4 * unit)


def test_derivatives_at_the_kinks():
    gradient, hessian = smape_derivatives([0.0, 0.0, 2.0, 2.0, -2.0], [0.0, 3.0, 2.0, 0.0, 0.0])
    assert gradient.tolist() == [0, 0, 0, -200, 200]
    assert hessian.tolist() == [0, 0, 0, 200, 200]


@each_target
@given(columns(ordinary, ordinary), st.just("auto") | smoothings)
def test_training_step_is_finite_positive_and_points_at_the_truth(target, data, smoothing):
    y, p = data
    assume(np.mean(y == target_named(target).zero) <= 0.5)
    gradient, curvature = SMAPEObjective(target, smoothing)(y, p)
    assert np.isfinite([gradient, curvature]).all()
    assert (curvature > 0).all()
    np.testing.assert_array_equal(np.sign(gradient), np.sign(p - y))


@each_target
@given(columns(non_zero, ordinary, st.integers(0, 4).map(float)))
def test_training_weights_equal_repeated_rows(target, data):
    y, p, weight = data
    assume(weight.any() and not (y == -1).any())
    rows = np.arange(len(y)).repeat(weight.astype(int))
    objective = SMAPEObjective(target)
    for weighted, repeated in zip(
        objective(y, p, weight), objective(y[rows], p[rows]), strict=True
    ):
        np.testing.assert_allclose(weighted, np.bincount(rows, repeated, len(y)), rtol=1e-4)


@each_target
@given(
    columns(st.integers(-4000, 4000), st.integers(-4000, 4000)),
    st.floats(1e-3, 1),
    st.sampled_from([0, 0.4]),
)
def test_training_kernel_matches_the_reference(target, data, delta, pad):
    y, p = (column / 256 for column in data)
    step = Step(
        delta,
        0.1,
        2.0,
        0.02,
        0.6,
        0.2,
        pad,
        floor=0.05,
        label_floor=0.02,
        gradient_scale=3.0,
        curvature_scale=0.7,
    )
    outputs = np.empty((2, len(y)), dtype=np.float32)
    assert training_step(y, p, None, target_named(target).zero, step.as_float32(), *outputs)
    np.testing.assert_allclose(outputs, reference.training_step(y, p, target, step), rtol=2e-4)


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize(("target", "epsilon"), [("level", 0), ("level", 90), ("log", 0)])
def test_training_gradient_is_a_multiple_of_the_exact_one_near_the_truth(
    target, epsilon, smoothing
):
    rng = np.random.default_rng(0)
    y = rng.uniform(50, 500, 200)
    p = y * rng.lognormal(sigma=0.2, size=200)
    exact = smape_derivatives(y, p, smoothing=smoothing, epsilon=epsilon)[0]
    if target == "log":
        y, p, exact = np.log(y), np.log(p), exact * p
    multiples = SMAPEObjective(target, smoothing, epsilon=epsilon)(y, p)[0] / exact
    np.testing.assert_allclose(multiples, multiples[0], rtol=1e-4)
