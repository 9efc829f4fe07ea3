"""What must hold for any input, of the scores and their derivatives."""

import numpy as np
import pytest
import reference
from hypothesis import assume, given
from hypothesis import strategies as st

from smapeboost import (
    XGBoostMetric,
    mae,
    modified_smape,
    rmse,
    smape,
    smape_derivatives,
    smoothed_smape,
)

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
