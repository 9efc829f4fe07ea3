import numpy as np
import pytest
from helpers import regressor

from smapeboost import SMAPERegressor


@pytest.mark.parametrize(("negatives", "rounds"), [(12, 100), (300, 1)])
def test_a_sign_that_was_far_rarer_in_tuning_gets_no_count_from_it(negatives, rounds):
    X = np.random.default_rng(0).normal(size=(2000, 2))
    earlier, later = np.where(np.arange(2000) < negatives, -1.0, 1), np.sign(1 - X[:, 0])
    tuned = SMAPERegressor(regressor("lightgbm")).fit(X, earlier, rounds={"sign": 1})
    assert tuned._refit(X, later, earlier).rounds_["sign"] == rounds


def test_so_does_one_that_tuning_never_saw():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    earlier, later = 1.0 * (X[:, 1] > 0), np.sign(X[:, 0].round())
    tuned = SMAPERegressor(regressor("lightgbm")).fit(X, earlier, rounds={"sign": 1})
    assert tuned._refit(X, later, earlier).rounds_["sign"] > 1
