"""Settings and input that cannot be served."""

import numpy as np
import pytest
from helpers import long_frame, quick_forecaster, run_python
from sklearn.ensemble import HistGradientBoostingRegressor

from smapeboost import PanelForecaster, RatioTargetRegressor


def test_input_past_a_limit_is_refused_within_little_memory():
    output = run_python("""
import resource
import numpy as np, pandas as pd
from smapeboost import PanelForecaster

resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30, 2 * 2**30))
few = pd.DataFrame({"ds": range(30), "y": 1.0})
ids, times = np.arange(20_000).repeat(2), np.tile([0, 1], 20_000)
wide = pd.concat([pd.DataFrame({"unique_id": ids, "ds": times, "y": 1.0}),
                  pd.DataFrame({"unique_id": -1, "ds": range(30_000), "y": 1.0})])
for frame, settings in [(few, {"horizon": 10**9}), (few, {"horizon": 1, "season": 10**9}),
                        (wide, {"horizon": 9000}), (wide, {"horizon": 1, "absent": "zero"})]:
    try:
        PanelForecaster(**settings).fit(frame)
    except ValueError as error:
        print(error)
""")
    lines = output.splitlines()
    for line, name in zip(lines, ["horizon", "season", "horizon", "absent"], strict=True):
        assert name in line


@pytest.mark.parametrize(
    ("booster", "constraints"), [("xgboost", {"future.x": 1}), ("lightgbm", [1] * 60)]
)
def test_a_monotone_constraint_on_a_known_column_is_refused(booster, constraints):
    model = quick_forecaster(booster, horizon=2, future_cols=["x"])
    model.set_params(regressor__estimator__monotone_constraints=constraints)
    with pytest.raises(ValueError, match=r"monotone constraint on 'future\.x'"):
        model.fit(long_frame([range(200)], x=np.arange(200)))


def test_so_is_such_a_constraint_of_scikit_learns():
    recipe = RatioTargetRegressor(HistGradientBoostingRegressor(monotonic_cst={"future.x": 1}))
    with pytest.raises(ValueError, match="monotone constraint"):
        PanelForecaster(recipe, horizon=2, future_cols=["x"]).fit(
            long_frame([range(200)], x=range(200))
        )
