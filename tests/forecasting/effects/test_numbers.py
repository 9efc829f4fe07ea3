"""Curves over known numbers."""

import numpy as np
import pytest
from helpers import long_frame
from steady import DAYS, assert_close, fitted, noise, true_and_estimated


def test_a_curve_over_a_number_is_learned_from_one_series():
    heat = np.random.default_rng(1).uniform(0, 30, 200)
    frame = long_frame(noise(1) * (1 + ((heat - 15) / 12) ** 2), DAYS, heat=heat)
    assert_close(frame, future_cols=["heat"])


def test_products_of_any_price_share_the_response_to_a_change_in_it():
    """The last product has sold at one price only, so all that it knows comes from the others."""
    change = np.random.default_rng(1).choice([1, 1, 0.9, 0.8, 1.1], (8, 200))
    series = noise(8)
    series[-1, change[-1] != 1] = np.nan
    true, found = true_and_estimated(series, change**-2, np.c_[3.0 ** np.arange(8)] * change)
    np.testing.assert_allclose(found, true, rtol=0.06)


@pytest.mark.parametrize(
    ("seen", "planned", "response"),
    [
        ([4, 4.5, 5, 5, 5.5], [2.5, 7.5], lambda price: (price / 5) ** -2),
        ([4, 5, 5], [2.5, 4.5], lambda price: (price / 5) ** -2),
        ([0, 0, 0, 20], [5, 11, 40], lambda discount: np.exp(0.025 * discount)),
        ([0, 2, 3, 5, 8, 13], [0, 1, 30], lambda flights: flights),
        ([0, 800, 900, 1500, 2500, 3000], [0, 100], lambda stock: stock > 0),
        (range(3, 26), [0.1, 0, -5], lambda heat: 1 + 0.06 * np.maximum(16 - heat, 0)),
        ([1, 1, 1, 2], [1, 2], lambda status: status == 1),
        ([-10, -5, 0, 5, 10], [-20, 15], lambda heat: np.exp(-0.03 * heat)),
    ],
)
def test_a_number_has_its_true_effect_between_and_beyond_the_values_seen(seen, planned, response):
    column = np.r_[np.random.default_rng(1).choice(seen, 200 - len(planned)), planned]
    frame = long_frame(noise() * response(column), DAYS, x=column)
    model, future = fitted(frame, len(planned), future_cols=["x"])
    forecasts = model.predict(future=future)["forecast"]
    np.testing.assert_allclose(forecasts, 100 * response(future["x"]), rtol=0.15)


def test_a_count_that_was_never_zero_goes_on_falling_there():
    flights = np.r_[np.random.default_rng(1).integers(20, 60, 199), 0]
    model, future = fitted(long_frame(noise() * flights, DAYS, x=flights), 1, future_cols=["x"])
    assert model.predict(future=future)["forecast"].max() < 200  # twenty flights give 2,000
