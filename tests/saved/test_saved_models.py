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
    smape,
)

# The boosters and scikit-learn warn of any pickle from an older release of theirs.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FOLDER = Path(__file__).parent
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


def later_forecaster(file):
    """Return the model, its stored results, a plan, newer rows, and the rows that follow those."""
    model, frame, expected = read(file, PanelForecaster)
    frame = frame.astype({"ds": "M8[ns]"})
    is_newer = frame["ds"] < frame["ds"].unique()[-3 if file.startswith("v2") else -4]
    newer = pl.from_pandas(frame[is_newer]) if "polars" in file else frame[is_newer]
    plan = frame.drop(columns="y") if model.future_cols else None
    return model, expected, plan, newer, frame[~is_newer]


@each_file("v[23]/panel-*")
def test_forecasters_of_later_formats_keep_their_stored_forecasts(file, tmp_path):
    model, expected, plan, *_ = later_forecaster(file)
    for copy in and_its_copies(model, tmp_path):
        assert sum(copy.weights_.values()) == pytest.approx(1)
        for name in copy.weights_.keys() & expected["weights"].keys():
            assert copy.weights_[name] >= expected["weights"][name]
        result = copy.predict(future=plan, level=80)
        for name, values in expected["forecasts"][0].items():
            if plan is None:
                np.testing.assert_allclose(result[name], values, rtol=1e-6)
            else:  # these were never stored, since they needed a plan
                assert smape(values, result[name]) < 8


@each_file("v[23]/panel-*")
def test_forecasters_of_later_formats_forecast_new_rows_much_as_they_did(file, tmp_path):
    model, expected, plan, newer, _ = later_forecaster(file)
    then = expected["forecasts"][1]["forecast"]
    # With neither smoothing nor a curve, nothing has changed between the rows and the trees.
    is_exact = len(expected["weights"]) == 1 and "smoothing" not in model.weights_ and plan is None
    for copy in and_its_copies(model, tmp_path):
        result = copy.predict(newer, future=plan)
        assert type(result) is type(newer)
        assert smape(then, result["forecast"]) < (1e-4 if is_exact else 5)


@pytest.mark.parametrize("version", ["v2", "v3"])
def test_forecasters_of_later_formats_do_no_worse_from_new_rows(version):
    """One model's few forecasts are too noisy to tell, so those of a format are pooled."""
    parts = []
    for file in files(f"{version}/panel-*.smapeboost"):
        model, expected, plan, newer, later = later_forecaster(file)
        result = model.predict(newer, future=plan)
        rows = pd.DataFrame({name: np.array(result[name]) for name in result.columns})
        parts.append(rows.assign(then=expected["forecasts"][1]["forecast"]).merge(later))
    rows = pd.concat(parts)
    assert smape(rows["y"], rows["forecast"]) < 1.02 * smape(rows["y"], rows["then"])


def test_old_trees_still_get_their_anchors_at_a_flag_s_commonest_value(tmp_path):
    for model in and_its_copies(later_forecaster("v3/panel-effects.smapeboost")[0], tmp_path):
        history = model._panel.history
        effect = model._model.effects.estimate(history).parts["display"][history.is_past]
        assert np.median(effect) == 0
        assert np.ptp(effect) > 0.1


def test_an_old_forecaster_explains_the_forecasts_that_it_stored():
    model = later_forecaster("v3/panel-named.smapeboost")[0]
    parts = model.explain()
    np.testing.assert_array_equal(parts["forecast"], model.predict()["forecast"])
    np.testing.assert_allclose(parts.loc[:, "baseline":].prod(axis=1), parts["forecast"])


def test_a_stock_out_no_longer_lowers_the_level_of_an_old_forecaster():
    model, _, _, newer, _ = later_forecaster("v3/panel-named.smapeboost")
    is_out = newer["ds"] >= newer["ds"].unique()[-2]
    usual, after = (model.predict(newer.assign(y=y)) for y in (newer["y"], newer["y"] * ~is_out))
    assert smape(usual["forecast"], after["forecast"]) < 10
