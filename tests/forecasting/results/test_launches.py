"""Series that the plan has, and the history lacks."""

import numpy as np
import pandas as pd
import pytest
from helpers import long_frame
from shops import DAYS, WEEK, fit


@pytest.fixture
def model():
    return fit()


def test_a_launch_is_forecast_like_its_peers_with_wider_ranges(model):
    launch = WEEK[WEEK["unique_id"] == 4].assign(unique_id=7)
    result = model.predict(future=pd.concat([WEEK, launch]), level=80).set_index("unique_id")
    np.testing.assert_allclose(result.loc[7, "forecast"], launch["y"], rtol=0.25)
    widths = (result["hi_80"] - result["lo_80"]).groupby("unique_id").mean()
    assert widths[7] > widths[4]


def test_a_launch_sells_what_its_peers_did_at_its_age_with_its_own_promotion():
    rng, curve = np.random.default_rng(0), 1000 * (0.05 + np.exp(-np.arange(91) / 4))
    series = [np.r_[[np.nan] * start, curve[: 91 - start]] for start in range(0, 60, 5)]
    promo = rng.random(91) < 0.2
    frame = long_frame(series * rng.lognormal(0, 0.1, (12, 91)) * (1 + promo), DAYS, promo=promo)
    model = fit(frame[frame["ds"] < DAYS[84]].dropna().assign(kind="clip"))
    promo = np.arange(5) == 1
    plan = pd.DataFrame({"unique_id": 99, "ds": DAYS[86:], "promo": promo, "kind": "clip"})
    result, actual = model.predict(future=plan, level=95), curve[:5] * (1 + promo)
    np.testing.assert_allclose(result["forecast"], actual, rtol=0.15)
    assert ((result["lo_95"] < actual) & (actual < result["hi_95"])).all()
    parts = model.explain(future=plan)
    np.testing.assert_allclose(parts.iloc[:, 3:].prod(axis=1), result["forecast"])
    np.testing.assert_allclose(parts["promo"], 1 + promo, rtol=0.1)


def test_a_launch_with_nothing_to_go_on_is_nan_and_named():
    launch = WEEK[WEEK["unique_id"] == 4].assign(unique_id=77)
    with pytest.warns(UserWarning, match="NaN: 77"):
        result = fit(static_cols=[]).predict(future=pd.concat([WEEK, launch]))
    assert (result["forecast"].isna() == (result["unique_id"] == 77)).all()
