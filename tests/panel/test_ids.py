"""Ids of several columns."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import quick_forecaster
from shops import PAST, fit

from smapeboost import PanelForecaster, compare


@pytest.mark.parametrize("as_frame", [pd.DataFrame, pl.from_pandas])
def test_keys_of_several_columns_work_throughout(as_frame, tmp_path):
    shop, item = np.divmod(PAST["unique_id"], 3)
    frame = as_frame(PAST[["ds", "y"]].assign(shop=shop.map({0: "a", 1: "b"}), item=item))
    settings = {"horizon": 7, "id_col": ["shop", "item"], "max_rows": 1500}
    quick_forecaster(**settings).fit(frame).save(tmp_path / "model")
    model = PanelForecaster.load(tmp_path / "model")
    result, single = model.predict(), fit(future_cols=[], static_cols=[]).predict()
    assert list(result.columns) == ["shop", "item", "ds", "forecast"]
    np.testing.assert_allclose(result["forecast"], single["forecast"])
    assert len(model.plot([("a", 1), ("b", 2)]).axes) == 2
    options = {"methods": [], "baseline": "last_value", "progress": False}
    for each in (model.backtest(frame, 1), compare(frame, **settings | options)):
        assert list(each.forecasts.columns[:3]) == ["shop", "item", "ds"]
