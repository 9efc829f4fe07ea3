import numpy as np
import pytest
from helpers import anchored_data, regressor

from smapeboost import smape
from smapeboost._backtest.rivals import LEARNED, Levels, Log1p, Rival, Snapped
from smapeboost._estimators.data import Data
from smapeboost._estimators.workers import Workers

X, Y = anchored_data()


@pytest.mark.parametrize("transform", [Levels(), Log1p(), Snapped(None)])
def test_each_transform_is_undone(transform):
    data = Data(None, np.array([-30.0, 0, 0.2, 5e4]), None, np.array([4.0, 2, -9, 700]))
    assert transform.to_levels(transform.to_labels(data, Workers()), data.anchor) == pytest.approx(
        data.y
    )


@pytest.mark.parametrize("name", LEARNED)
def test_each_method_learns(name):
    model = LEARNED[name](regressor("lightgbm", n_estimators=60), 0.0).candidates[-1]
    assert smape(Y, model.set_params(anchor="last").fit(X, Y).predict(X)) < (
        45 if "level" in name else 12
    )


def test_the_floor_that_validation_picks_carries_over_to_the_last_fit():
    y = Y * (X["c"] > -0.5)
    tuned = Rival(regressor("lightgbm", objective="l1"), Snapped(None), "last", 20).fit(
        X, y, eval_set=[(X, y)]
    )
    assert np.mean((tuned._refit(X, y, y).predict(X) == 0) == (y == 0)) > 0.97
