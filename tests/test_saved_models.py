"""Every model that a release has saved or pickled still gives the forecasts that it gave then."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from smapeboost import PanelForecaster, RatioTargetRegressor, SMAPEObjective, SMAPERegressor

# The boosters and scikit-learn warn of any pickle from an older release of theirs.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FOLDER = Path(__file__).parent / "saved" / "v1"
STORED = json.loads(gzip.decompress((FOLDER / "expected.json.gz").read_bytes()))
TABLE = pd.DataFrame(STORED["inputs"]["table"])


def each_file(prefix):
    return pytest.mark.parametrize("file", sorted(path.name for path in FOLDER.glob(f"{prefix}-*")))


def read(file, kind=None):
    """Return the model, and what it forecast when it was written."""
    expected = STORED["expected"][file.partition(".")[0]]
    if file.endswith(".smapeboost"):
        return kind.load(FOLDER / file), expected
    return pickle.loads(gzip.decompress((FOLDER / file).read_bytes())), expected


def and_its_copies(model, tmp_path):
    yield model
    yield pickle.loads(pickle.dumps(model))
    if not hasattr(model, "estimator_"):
        model.save(tmp_path / "again")
        yield type(model).load(tmp_path / "again")


@each_file("table")
def test_regressors(file, tmp_path):
    is_ours = "smape." in file or "undecided" in file
    model, expected = read(file, SMAPERegressor if is_ours else RatioTargetRegressor)
    for copy in and_its_copies(model, tmp_path):
        np.testing.assert_allclose(copy.predict(TABLE), expected, rtol=1e-6)
        assert copy.get_params().keys() >= type(copy)().get_params().keys()


@each_file("stock")
def test_stock_boosters_that_hold_our_objective_and_metrics(file):
    (model, metric), expected = read(file)
    np.testing.assert_allclose(model.predict(TABLE[["last", "a"]]), expected, rtol=1e-6)
    assert model.objective == SMAPEObjective("log", 0.05)
    assert metric == type(metric)("log", 0.1)
    assert metric([1.0], [2.0]) == type(metric)("log", 0.1)([1.0], [2.0])


@each_file("panel")
def test_forecasters(file, tmp_path):
    model, (fitted, newer) = read(file, PanelForecaster)
    frame = pd.DataFrame(STORED["inputs"][file.partition(".")[0]]).astype({"ds": "M8[ns]"})
    frame = pl.from_pandas(frame) if "polars" in file else frame
    for copy in and_its_copies(model, tmp_path):
        assert type(copy.predict()) is type(frame)
        np.testing.assert_allclose(copy.predict()["forecast"], fitted, rtol=1e-12)
        np.testing.assert_allclose(copy.predict(frame)["forecast"], newer, rtol=1e-6)
