import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import regressor, run_python
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from smapeboost import SMAPEBlender, SMAPERegressor, blend, smape

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "convert", [list, np.array, pd.DataFrame, lambda t: pl.DataFrame(np.array(t))]
)
def test_the_sign_is_voted_on_and_its_sizes_averaged(convert):
    table = convert([[0, 10.5, 21.0], [0, 0, 20.5], [-6.5, -3.5, 9.5], [0, 0.5, -0.5]])
    assert blend(table, [2, 1, 2]) == pytest.approx([17.5, 0, -5.5, 0])


@pytest.mark.parametrize("unit", [1, 5, 0.25])
def test_whole_units_stay_whole(unit):
    counts = RNG.poisson(6, (200, 3))
    np.testing.assert_allclose(blend(unit * counts), unit * blend(counts))
    assert (blend(counts) % 1 == 0).all()
    assert blend([[10, 20], [1, 2.5]]).tolist() == [15, 1.75]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1.0, 2.0],), "a column for each model"),
        (([[1.0, np.nan]],), "forecasts contains NaN"),
        (([[1.0, 2.0]], [1]), "weights has length 1"),
        (([[1.0, 2.0]], [1, -1]), "weights is negative"),
        (([[1.0, 2.0]], [0, 0]), "weights is all zero"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        blend(*arguments)


def noisy(rows, *spreads):
    y = RNG.lognormal(3, 1, rows)
    return y[:, None] * RNG.lognormal(0, spreads, (rows, len(spreads))), y


def test_weights_leave_equality_as_far_as_the_evidence_goes():
    assert SMAPEBlender().fit(*noisy(5000, 0.1, 0.3)).weights_[0] == pytest.approx(0.9, abs=0.06)
    assert SMAPEBlender().fit(*noisy(8, 0.1, 0.3)).weights_[0] == pytest.approx(0.5, abs=0.1)


def test_sample_weights_and_epsilon_decide_which_rows_count():
    y = np.resize([0.01, 0.01, 0.01, 100.0], 2000) * RNG.lognormal(0, 0.1, 2000)
    X = np.c_[np.where(y < 1, y, 3 * y), np.where(y < 1, 3 * y, y)]
    assert SMAPEBlender().fit(X, y).weights_[0] > 0.9
    assert SMAPEBlender(epsilon=2).fit(X, y).weights_[1] > 0.9
    assert SMAPEBlender().fit(X, y, sample_weight=y > 1).weights_[1] > 0.9


def test_a_stack_keeps_the_zeros_and_counts_beside_any_member():
    X = RNG.normal(size=(40_000, 3))
    y = RNG.poisson(np.exp(0.6 * X[:, 0]))
    members = [
        (
            f"seed{n}",
            SMAPERegressor(
                regressor(
                    "lightgbm", n_estimators=30, random_state=n, subsample=0.5, subsample_freq=1
                )
            ),
        )
        for n in range(3)
    ]
    stack = StackingRegressor([*members, ("linear", PoissonRegressor())], SMAPEBlender(), cv=2)
    forecast = stack.fit(X[:2000], y[:2000]).predict(X[2000:])
    scores = [smape(y[2000:], each.predict(X[2000:])) for each in stack.estimators_[:3]]
    assert smape(y[2000:], forecast) < np.mean(scores)
    assert (forecast % 1 == 0).all()


def test_saved_and_pickled_blenders_are_whole(tmp_path):
    X, y = noisy(500, 0.1, 0.3)
    frame = pd.DataFrame(X, columns=["good", "poor"])
    model = SMAPEBlender(epsilon=1).fit(frame, y)
    model.save(tmp_path / "model")
    for copy in (SMAPEBlender.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(frame[["poor", "good"]]), model.predict(X))
        assert (copy.epsilon, copy.score(X, y)) == (1, model.score(X, y))


@parametrize_with_checks([SMAPEBlender()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_one_lucky_member_among_equals_is_not_handed_the_vote_on_zeros():
    rng = np.random.default_rng(0)
    for _ in range(10):
        y, members = rng.random(2000) < 0.5, rng.random((2000, 5)) < 0.5
        assert SMAPEBlender().fit(1.0 * members, 1.0 * y).weights_.max() < 0.5


def test_blends_work_with_the_compiler_switched_off():
    code = "from smapeboost import blend; print(blend([[0, 0], [3.5, 4.5]]).tolist())"
    assert run_python(code, NUMBA_DISABLE_JIT="1") == "[0.0, 4.0]\n"
