"""Real autologging, in a process of its own, since it patches the boosters for good."""

from helpers import run_python

CODE = """
import lightgbm, mlflow, numpy as np, xgboost
from smapeboost import LightGBMMetric, SMAPEObjective, SMAPERegressor, XGBoostMetric, smape

X = np.random.default_rng(0).normal(size=(500, 2))
y = 288 + 5 * X[:, 0]

def scores():
    shared = {"objective": SMAPEObjective(), "n_estimators": 20, "reg_lambda": 1, "n_jobs": 1}
    light = lightgbm.LGBMRegressor(metric="None", early_stopping_round=5, verbose=-1, **shared)
    light.fit(X, y, eval_set=[(X + 0, y)], eval_metric=LightGBMMetric())
    extreme = xgboost.XGBRegressor(eval_metric=XGBoostMetric(), **shared)
    extreme.fit(X, y, eval_set=[(X, y)], verbose=False)
    params = {"objective": SMAPEObjective(), "verbose": -1}
    native = lightgbm.train(params, lightgbm.Dataset(X, y), 20)
    ours = SMAPERegressor(xgboost.XGBRegressor(n_estimators=9, n_jobs=1)).fit(X, y)
    return [smape(y, model.predict(X)) for model in (light, extreme, native, ours)]

plain = scores()
mlflow.set_tracking_uri("sqlite:///runs.db")
mlflow.lightgbm.autolog(log_models=False, log_datasets=False)
mlflow.xgboost.autolog(log_models=False, log_datasets=False)
assert scores() == plain and max(plain) < 0.3, plain
print(*sorted(c for c in mlflow.search_runs() if c.startswith("metrics") and "smape" in c))
"""


def test_autologging_changes_no_model_and_records_smape(tmp_path):
    logged = run_python(CODE, tmp_path, MLFLOW_DISABLE_TELEMETRY="true").split()
    assert {"metrics.valid_0-smape", "metrics.validation_0-smape"} <= set(logged)
