"""Either booster alone is enough, and a missing package says what to install."""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

import pytest
from helpers import each_booster, run_python, seasonal_panel

from smapeboost import SMAPERegressor, compare


@each_booster
def test_one_booster_is_enough(booster):
    other = {"lightgbm": "xgboost", "xgboost": "lightgbm"}[booster]
    code = f"""
import sys
sys.modules["{other}"] = None
import smapeboost
model = smapeboost.SMAPERegressor().fit([[1.0], [2.0]], [3.0, 3.0])
print(type(model.boosters_["positive"]).__module__, model.predict([[1.0]]).round())
"""
    module, forecast = run_python(code).split()
    assert (module.partition(".")[0], forecast) == (booster, "[3.]")


@pytest.mark.parametrize("has_namesake_folder", [False, True])
def test_missing_packages_say_what_to_install(monkeypatch, tmp_path, has_namesake_folder):
    result = compare(seasonal_panel(2, 12), horizon=1, methods=[], windows=1, progress=False)
    for package in ("lightgbm", "xgboost", "matplotlib"):
        (tmp_path / package).mkdir()
        folder = module_from_spec(PathFinder.find_spec(package, [str(tmp_path)]))
        monkeypatch.setitem(sys.modules, package, folder if has_namesake_folder else None)
    with pytest.raises(ImportError, match=r"pip install lightgbm.*pip install xgboost"):
        SMAPERegressor().fit([[1.0]], [1.0])
    with pytest.raises(ImportError, match=r"smapeboost\[xgboost\]"):
        compare(seasonal_panel(), horizon=1, booster="xgboost")
    with pytest.raises(ImportError, match=r"smapeboost\[plot\]"):
        result.plot()
