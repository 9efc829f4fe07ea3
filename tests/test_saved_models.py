"""Every model that a release has saved or pickled still gives the forecasts that it gave then."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from smapeboost import (
    PanelForecaster,
    RatioTargetRegressor,
    SMAPEBlender,
    SMAPEObjective,
    SMAPERegressor,
)

# The boosters and scikit-learn warn of any pickle from an older release of theirs.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FOLDER = Path(__file__).parent / "saved"
STORED = {
    version: json.loads(gzip.decompress((FOLDER / version / "expected.json.gz").read_bytes()))
    for version in ("v1", "v2", "v3")
}


def files(pattern):
    found = sorted(path.relative_to(FOLDER).as_posix() for path in FOLDER.glob(pattern))
    assert found
    return found


def each_file(pattern):
    return pytest.mark.parametrize("file", files(pattern))


def read(file, kind=None):
    """Return the model, its input, and what it forecast when it was written."""
    version, name = file.partition(".")[0].split("/")
    inputs, expected = STORED[version]["inputs"], STORED[version]["expected"][name]
    frame = pd.DataFrame(inputs.get(name, inputs["table"]))
    if file.endswith(".smapeboost"):
        return kind.load(FOLDER / file), frame, expected
    return pickle.loads(gzip.decompress((FOLDER / file).read_bytes())), frame, expected


def and_its_copies(model, tmp_path):
    yield model
    yield pickle.loads(pickle.dumps(model))
    if not hasattr(model, "estimator_"):
        model.save(tmp_path / "again")
        yield type(model).load(tmp_path / "again")


@each_file("v?/table-*")
def test_regressors(file, tmp_path):
    is_ours = any(word in file for word in ("smape.", "undecided", "epsilon"))
    model, table, expected = read(file, SMAPERegressor if is_ours else RatioTargetRegressor)
    for copy in and_its_copies(model, tmp_path):
        np.testing.assert_allclose(copy.predict(table), expected, rtol=1e-6)
        assert copy.get_params().keys() >= type(copy)().get_params().keys()


@each_file("v?/sparse-*")
def test_regressors_that_were_fitted_on_sparse_rows(file, tmp_path):
    model, table, expected = read(
        file, SMAPERegressor if "smape." in file else RatioTargetRegressor
    )
    for copy in and_its_copies(model, tmp_path):
        np.testing.assert_allclose(copy.predict(sparse.csr_matrix(table)), expected, rtol=1e-6)


@each_file("v?/blender-*")
def test_blenders(file, tmp_path):
    model, forecasts, expected = read(file, SMAPEBlender)
    for copy in and_its_copies(model, tmp_path):
        np.testing.assert_allclose(copy.predict(forecasts), expected, rtol=1e-12)


@each_file("v2/dask-*")
def test_a_regressor_that_was_fitted_on_dask(file, tmp_path):
    model, table, expected = read(file, SMAPERegressor)
    for copy in and_its_copies(model, tmp_path):
        np.testing.assert_allclose(copy.predict(table[["last", "a"]].values), expected, rtol=1e-6)


@each_file("v?/stock-*")
def test_stock_boosters_that_hold_our_objective_and_metrics(file):
    (model, metric), table, expected = read(file)
    np.testing.assert_allclose(model.predict(table[["last", "a"]]), expected, rtol=1e-6)
    assert model.objective == SMAPEObjective("log", 0.05)
    assert metric == type(metric)("log", 0.1)
    assert metric([1.0], [2.0]) == type(metric)("log", 0.1)([1.0], [2.0])


@each_file("v1/panel-*")
def test_forecasters_of_format_1(file, tmp_path):
    model, frame, (fitted, newer) = read(file, PanelForecaster)
    frame = frame.astype({"ds": "M8[ns]"})
    frame = pl.from_pandas(frame) if "polars" in file else frame
    for copy in and_its_copies(model, tmp_path):
        assert type(copy.predict()) is type(frame)
        np.testing.assert_allclose(copy.predict()["forecast"], fitted, rtol=1e-12)
        np.testing.assert_allclose(copy.predict(frame)["forecast"], newer, rtol=1e-6)


@pytest.mark.parametrize(
    ("file", "unseen_times"),
    [(file, 3) for file in files("v2/panel-*")] + [(file, 4) for file in files("v3/panel-*")],
)
def test_forecasters_of_later_formats(file, unseen_times, tmp_path):
    model, frame, expected = read(file, PanelForecaster)
    frame = frame.astype({"ds": "M8[ns]"})
    newer = frame[frame["ds"] < frame["ds"].unique()[-unseen_times]]
    newer = pl.from_pandas(newer) if "polars" in file else newer
    options = {"level": 80, "future": frame.drop(columns="y") if model.future_cols else None}
    for copy in and_its_copies(model, tmp_path):
        assert copy.weights_ == expected["weights"]
        results = copy.predict(**options), copy.predict(newer, **options)
        for result, columns in zip(results, expected["forecasts"], strict=True):
            assert type(result) is type(newer)
            for name, values in columns.items():
                np.testing.assert_allclose(result[name], values, rtol=1e-6)
