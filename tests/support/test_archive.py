import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import anchored_data, each_booster, quick_forecaster, regressor, seasonal_panel
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

from smapeboost import PanelForecaster, RatioTargetRegressor, SMAPERegressor

SAVED = Path(__file__).parent.parent / "saved"
X, Y = anchored_data(400)
X = X.assign(shop=pd.Categorical(np.where(X["b"] > 0, "nörd", '"south"')))
Y = np.ceil(Y / 100) * np.sign(X["c"].round())


@pytest.fixture(scope="module")
def fitted():
    return SMAPERegressor(regressor("lightgbm", n_estimators=3)).fit(X, Y)


@each_booster
@pytest.mark.parametrize("kind", [SMAPERegressor, RatioTargetRegressor])
def test_a_reloaded_model_is_whole(booster, kind, tmp_path):
    estimator = regressor(booster, n_estimators=np.int64(30), learning_rate=0.5, random_state=1)
    model = kind(estimator, anchor=("last", 1), early_stopping_rounds=2)
    model.fit(X[:300], Y[:300], eval_set=[(X[300:], Y[300:])]).save(tmp_path / "model")
    for copy in (kind.load(str(tmp_path / "model")), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))
        np.testing.assert_array_equal(copy.feature_importances_, model.feature_importances_)
        assert (copy.evals_result_, copy.rounds_) == (model.evals_result_, model.rounds_)
        refitted = clone(copy).fit(X[:300], Y[:300], eval_set=[(X[300:], Y[300:])])
        np.testing.assert_array_equal(refitted.predict(X), model.predict(X))
    assert os.listdir(tmp_path) == ["model"]
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert {Path(name).suffix for name in archive.namelist()} < {".json", ".txt", ".ubj"}


@each_booster
def test_version_1_files_still_open(booster):
    """These files are never written again: they stand for models that users have saved."""
    expected = json.loads((SAVED / "v1-expected.json").read_text())
    model = SMAPERegressor.load(SAVED / f"v1-{booster}-regressor.smapeboost")
    np.testing.assert_allclose(model.predict(pd.DataFrame(expected["X"])), expected[booster], 1e-6)
    assert (model.anchor, model.signs_, model.estimator.max_depth) == ("last", [-1, 0, 1], 2)
    forecaster = PanelForecaster.load(SAVED / f"v1-{booster}-forecaster.smapeboost")
    forecasts = forecaster.predict()
    assert forecasts["ds"].dt.strftime("%F").tolist() == ["2022-01-01", "2022-02-01"] * 2
    history = pd.DataFrame(expected["panel"]).astype({"ds": forecasts["ds"].dtype})
    # The features are part of the format: the saved trees must still mean the same.
    pd.testing.assert_frame_equal(forecaster.predict(history), forecasts, check_dtype=False)


def test_a_failed_save_leaves_the_old_file(fitted, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    (tmp_path / "model").write_text("older")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        fitted.save(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-5],
        lambda data: data[:900] + bytes(50) + data[950:],
        lambda data: pickle.dumps({}),
        lambda data: data.replace(b"manifest.json", b"somebody.else"),
    ],
)
def test_damaged_and_foreign_files(fitted, tmp_path, damage):
    path = tmp_path / "model"
    fitted.save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match="not a smapeboost model file, or is truncated"):
        SMAPERegressor.load(path)


def test_newer_files_and_other_kinds(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    with pytest.raises(ValueError, match="holds a SMAPERegressor, not a PanelForecaster"):
        PanelForecaster.load(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("manifest.json", '{"format": "smapeboost", "version": 99}')
    with pytest.raises(ValueError, match=r"format version 99.*upgrade smapeboost"):
        SMAPERegressor.load(tmp_path / "newer")


def test_a_model_from_a_newer_xgboost_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("xgboost.__version__", "99.0.0")
        SMAPERegressor(regressor("xgboost", n_estimators=1)).fit(X, Y).save(tmp_path / "model")
    with pytest.raises(ValueError, match="upgrade xgboost"):
        SMAPERegressor.load(tmp_path / "model")


def test_what_cannot_be_saved_says_so(tmp_path):
    with pytest.raises(NotFittedError):
        SMAPERegressor().save(tmp_path / "model")
    with pytest.raises(ValueError, match="use pickle instead"):
        RatioTargetRegressor(Ridge(), anchor=0).fit([[1], [2]], [1, 2]).save(tmp_path / "model")


def rewritten(fitted, tmp_path, change):
    fitted.save(tmp_path / "whole")
    with zipfile.ZipFile(tmp_path / "whole") as whole:
        members = {name: whole.read(name) for name in whole.namelist()}
    with zipfile.ZipFile(tmp_path / "model", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in change(members).items():
            archive.writestr(name, content)
    return tmp_path / "model"


@pytest.mark.parametrize(
    "change",
    [
        lambda members: {"manifest.json": members["manifest.json"]},
        lambda members: members | {"sign.txt": b"no model"},
        lambda members: members | {"manifest.json": b"[]"},
        lambda members: {n: c.replace(b'"starts"', b'"other"') for n, c in members.items()},
        lambda members: {
            n: c.replace(b'"SMAPERegressor": {', b'"eval": {') for n, c in members.items()
        },
    ],
)
def test_a_sound_zip_with_damaged_members_names_the_path(fitted, tmp_path, change):
    with pytest.raises(ValueError, match=f"{tmp_path}/model is not a smapeboost model file"):
        SMAPERegressor.load(rewritten(fitted, tmp_path, change))


def test_only_the_needed_members_are_read_and_only_within_the_limit(fitted, tmp_path):
    path = rewritten(fitted, tmp_path, lambda members: members | {"notes": bytes(10**7)})
    assert SMAPERegressor.load(path, max_bytes=10**6).rounds_ == fitted.rounds_
    with pytest.raises(ValueError, match="model unpacks to over max_bytes=5,000"):
        SMAPERegressor.load(path, max_bytes=5000)


def test_the_manifest_is_strict_json(tmp_path):
    model = RatioTargetRegressor(regressor("xgboost", n_estimators=1), anchor=0, clip=(-np.inf, 1))
    model.fit(X, Y).save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        json.loads(archive.read("manifest.json"), parse_constant=pytest.fail)
    assert RatioTargetRegressor.load(tmp_path / "model").clip == (-np.inf, 1)


def test_a_failed_save_names_the_users_path(fitted, tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere/mine"):
        fitted.save(tmp_path / "nowhere" / "mine")


def test_pickles_name_no_private_module_and_refuse_a_newer_format(fitted, monkeypatch):
    forecaster = quick_forecaster(horizon=2).fit(seasonal_panel())
    assert b"smapeboost._" not in pickle.dumps([fitted, forecaster])
    assert b"lightgbm.sklearn" not in pickle.dumps([fitted, forecaster])
    with monkeypatch.context() as patch:
        patch.setattr("smapeboost._support.archive.FORMAT_VERSION", 99)
        newer = pickle.dumps(fitted)
    with pytest.raises(ValueError, match="format version 99"):
        pickle.loads(newer)
