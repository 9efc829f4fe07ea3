import pytest
from catboost import CatBoostRegressor
from helpers import positive_data

from smapeboost import SMAPEObjective


def test_catboost_is_told_what_to_use():
    model = CatBoostRegressor(
        loss_function=SMAPEObjective(), eval_metric="MAE", allow_writing_files=False
    )
    with pytest.raises(ValueError, match="not in CatBoost"):
        model.fit(*positive_data(99))
