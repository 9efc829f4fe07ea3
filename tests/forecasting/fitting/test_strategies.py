"""Which strategies "auto" trains, and what it gives them."""

import numpy as np
import pytest
from helpers import long_frame, quick_forecaster

from smapeboost import SMAPERegressor
from smapeboost._forecasting.members.strategies import Chain

COUNTS = long_frame(np.random.default_rng(0).poisson(5, (100, 300)))


@pytest.mark.parametrize(
    ("horizon", "strategy", "rows"),
    [(4, "auto", [20_000, 29_900]), (4, "direct", [60_000]), (1, "auto", [29_900])],
)
def test_the_rows_of_each_last_fit(horizon, strategy, rows, monkeypatch):
    refit, seen = SMAPERegressor._refit, []
    monkeypatch.setattr(
        SMAPERegressor,
        "_refit",
        lambda self, X, *rest: seen.append(len(X)) or refit(self, X, *rest),
    )
    quick_forecaster(trees=1, horizon=horizon, strategy=strategy).fit(COUNTS)
    assert seen == pytest.approx(rows, rel=0.02)


def test_a_chain_is_told_the_unit_of_the_counts(monkeypatch):
    forecast, units = Chain.forecast, set()
    monkeypatch.setattr(Chain, "forecast", lambda *given: units.add(given[-1]) or forecast(*given))
    quick_forecaster(horizon=2, strategy="chain", max_rows=500).fit(COUNTS.assign(y=6 * COUNTS.y))
    assert units == {6}
