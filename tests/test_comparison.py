import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import each_booster, long_frame, quick_forecaster, regressor, seasonal_panel
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from smapeboost import (
    PanelForecaster,
    RatioTargetRegressor,
    SMAPERegressor,
    compare,
    mase,
    smape,
    wape,
)

PANEL = seasonal_panel()
CLOSING = PANEL.assign(y=np.where(PANEL["ds"] % 4 == 3, 0, PANEL["y"]))


def small(booster="lightgbm", trees=20):
    return regressor(booster, n_estimators=trees, learning_rate=0.3, max_depth=3, random_state=0)


def run(frame=PANEL, **options):
    defaults = {"horizon": 4, "season": 4, "windows": 1, "booster": small(), "progress": False}
    return compare(frame, **defaults | options)


@each_booster
def test_all_methods_on_a_panel_with_zeros(booster):
    result = run(CLOSING, booster=small(booster), windows=3, methods="all")
    table = result.table.set_index("method")
    assert len(table) == 13
    assert table["smape"].is_monotonic_increasing
    verdicts = table["verdict"][["smape_regressor", "ratio_mae_snap", "ratio_mae", "zeros"]]
    assert verdicts.tolist() == ["better", "better", "baseline", "worse"]
    assert table.loc["zeros", ["smape", "wape", "bias"]].tolist() == pytest.approx([150, 100, -100])
    assert (table["low"] <= table["difference"]).all()
    assert (table["difference"] <= table["high"]).all()
    assert result.forecasts.groupby("window")["ds"].min().tolist() == [36, 40, 44]
    assert all(name in str(result) for name in table.index)


def test_figures_agree_with_the_metrics_and_the_forecaster():
    result = run(methods=["smape_regressor", "seasonal_naive", "last_value"], strategy="auto")
    past, rows = PANEL[PANEL["ds"] < 44], result.forecasts
    alone = (
        PanelForecaster(SMAPERegressor(small()), horizon=4, season=4, max_rows=50_000)
        .fit(past)
        .predict()
    )
    assert rows["smape_regressor"].tolist() == alone["forecast"].tolist()
    assert rows["seasonal_naive"].tolist() == past[past["ds"] >= 40]["y"].tolist()
    assert rows["last_value"].tolist() == past[past["ds"] == 43]["y"].repeat(4).tolist()
    y, p = rows["actual"], rows["ratio_mae"]
    scaled = mase(
        y, p, y_train=past["y"], season=4, groups=rows["unique_id"], train_groups=past["unique_id"]
    )
    figures = result.table.set_index("method").loc["ratio_mae", ["smape", "wape", "mase"]]
    assert figures.tolist() == pytest.approx([smape(y, p), wape(y, p), scaled])
    assert result.by_step["ratio_mae"][1] == pytest.approx(smape(y[1::4], p[1::4]))


@settings(max_examples=8)
@given(
    st.lists(st.sampled_from([0.0, -4.0, 1.0, 1e6, np.nan]), min_size=5, max_size=5),
    st.sampled_from(["direct", "chain", "auto"]),
    st.sampled_from(["auto", 1, 24]),
)
def test_nothing_after_a_cutoff_changes_the_forecasts_made_there(values, strategy, season):
    methods = ["last_value", "seasonal_naive", "level_mae", "ratio_mae_snap", "smape_regressor"]
    options = {"methods": methods, "windows": 2, "strategy": strategy, "season": season}
    changed = CLOSING.copy()
    changed.loc[changed["ds"] >= 40, "y"] = np.resize([1.0, *values, 2.0], 12 * 8)
    before, after = (
        run(frame, booster=small(trees=3), max_rows=300, **options)
        .forecasts.query("window == 1")
        .drop(columns="actual")
        .set_index(["unique_id", "ds"])
        for frame in (CLOSING, changed)
    )
    pd.testing.assert_frame_equal(after, before.loc[after.index], check_exact=True)


def test_a_tie_is_called_a_tie_and_the_seed_decides_everything():
    options = {"methods": ["ratio_mae_snap", "smape"], "max_rows": 500}
    first, second, other = (run(seed=s, **options).table.set_index("method") for s in (1, 1, 2))
    pd.testing.assert_frame_equal(*(t.drop(columns="fit_seconds") for t in (first, second)))
    assert first.loc["smape", "smape"] != other.loc["smape", "smape"]
    assert first.loc["ratio_mae_snap", "verdict"] == "tie"


def test_undefined_figures_are_missing():
    frame = pl.from_pandas(PANEL[:96].assign(y=0.0))
    result = run(frame, methods=["zeros"])
    assert result.table.select("wape", "mase", "bias", "low").null_count().row(0) == (2, 2, 2, 1)
    assert result.table["smape"].to_list() == [0, 0]
    assert "nan" not in str(result)
    assert "MASE leaves out 2 series" in str(result)


def test_own_regressors_and_the_plot(tmp_path):
    name = r"_clip $\bad{ $ <b>"
    result = run(methods=["zeros"], regressors={name: RatioTargetRegressor(clip=0.005)})
    last = PANEL[PANEL["ds"] == 43]["y"].repeat(4).to_numpy()
    np.testing.assert_allclose(result.forecasts[name], last, rtol=0.0051)
    figure = result.plot()
    figure.savefig(tmp_path / "plot.png")
    assert name in [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert name in [text.get_text() for text in figure.axes[1].get_legend().get_texts()]
    plt.close(figure)


@pytest.mark.parametrize("progress", [False, True])
def test_progress_bar(progress, capsys):
    run(methods=[], progress=progress)
    assert ("ratio_mae" in capsys.readouterr().err) == progress


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["arima"]}, "methods must be one of"),
        ({"booster": "catboost"}, "booster must be one of"),
        ({"booster": regressor("lightgbm", objective="l1")}, "objective"),
        ({"windows": 0}, "windows"),
        ({"seed": None}, "seed"),
        ({"baseline": "arima"}, "baseline must be one of"),
        ({"cut": "end"}, "cut must be one of"),
        ({"regressors": {"own": PanelForecaster(horizon=9)}}, "has horizon=9, but compare has 4"),
        ({"horizon": 46}, "at least 49 points"),
        ({"regressors": {"smape": SMAPERegressor()}}, "name of its own"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        run(**options)


def test_the_default_methods_and_the_standing_against_the_best_naive_forecast():
    result = run(windows=3, baseline="last_value")
    table = result.table.set_index("method")
    assert len(table) == 6
    assert (result.best_naive, table.loc["last_value", "verdict"]) == ("seasonal_naive", "baseline")
    expected = table["smape"] - table.loc["seasonal_naive", "smape"]
    assert table["naive_difference"].tolist() == pytest.approx(expected.tolist())
    assert table.loc["last_value", "naive_verdict"] == "worse"
    assert "vs seasonal_naive" in str(run(methods=[]))


def test_series_that_end_on_different_days_cannot_show_each_other_the_future():
    rng = np.random.default_rng(0)
    common = np.exp(0.1 * rng.normal(size=60).cumsum())
    frame = long_frame([n * common[: 60 - n % 10] for n in range(1, 41)])
    result = run(frame, methods=["last_value"], windows=2, season=1)
    assert result.forecasts.groupby("window")["ds"].min().tolist() == [52, 56]
    assert result.series_per_window == [32, 16]
    assert "2 windows scoring 32, 16 series" in str(result)
    assert result.table["smape"].min() > 0.6 * result.table["smape"].max()


def test_series_with_no_shared_calendar_must_ask_for_their_own_cuts():
    frame = long_frame([np.arange(1.0, n) for n in range(20, 120, 10)])
    options = {"methods": [], "baseline": "last_value"}
    with pytest.raises(ValueError, match=r"only 1 of 10.*cut='series'"):
        run(frame, **options)
    assert [run(frame, cut=cut, **options).series_per_window for cut in ("series", "time")] == [
        [10],
        [1],
    ]


def test_no_method_gets_a_rule_that_the_others_lack():
    frame = PANEL.assign(y=PANEL["y"].mask((PANEL["unique_id"] == 0) & (PANEL["ds"] > 36), 0))
    for strategy, expected in [("direct", False), ("auto", True)]:
        rows = run(frame, methods=["smape_regressor"], strategy=strategy).forecasts[:4]
        assert ((rows[["smape_regressor", "ratio_mae"]] == 0) == expected).all(axis=None)


def test_a_young_and_a_constant_series_are_left_out_of_mase():
    odd = [
        pd.DataFrame({"unique_id": n, "ds": range(first, 48), "y": 3.0})
        for n, first in [(98, 42), (99, 0)]
    ]
    plain, result = (
        run(f, methods=[], baseline="last_value") for f in (PANEL, pd.concat([PANEL, *odd]))
    )
    assert (result.mase_left_out, result.table["mase"][0]) == (2, plain.table["mase"][0])


def test_a_forecaster_and_plain_regressors_with_a_known_column():
    promo = np.random.default_rng(0).random(len(PANEL)) < 0.4
    frame = PANEL.assign(
        promo=promo, y=PANEL["y"] / PANEL.groupby("unique_id")["y"].transform("mean") * (1 + promo)
    )
    own = quick_forecaster(trees=30, horizon=4)
    regressors = {"own": own, "tweedie": small().set_params(objective="tweedie"), "ridge": Ridge()}
    result = run(
        frame,
        methods=["seasonal_naive"],
        baseline="own",
        regressors=regressors,
        future_cols=["promo"],
    )
    scores = result.table.set_index("method")["smape"]
    assert (scores[list(regressors)] < 0.5 * scores["seasonal_naive"]).all()
    alone = (
        own.set_params(season=4, future_cols=["promo"])
        .fit(frame[frame["ds"] < 44])
        .predict(future=frame)
    )
    np.testing.assert_allclose(result.forecasts["own"], alone["forecast"])


def test_an_objective_that_refuses_the_data_does_not_end_the_comparison():
    result = run(PANEL.assign(y=PANEL["y"] * (PANEL["ds"] % 4 == 0)), methods=["smape"])
    assert result.table["verdict"].tolist() == ["baseline", "refused"]
    assert "smape refused this data" in str(result)
    plt.close(result.plot())


def test_scores_have_the_models_epsilon_or_the_given_one():
    counts = long_frame(np.random.default_rng(0).poisson(2, (10, 40)))
    own = SMAPERegressor(regressor("lightgbm", n_estimators=5), epsilon=2)
    options = {"horizon": 2, "windows": 1, "booster": own.estimator, "progress": False}
    for epsilon, result in [
        (2, PanelForecaster(own, horizon=2, progress=False).backtest(counts, 1)),
        (2, compare(counts, methods=[], regressors={"own": own}, **options)),
        (5, compare(counts, methods=["smape_regressor"], epsilon=5, **options)),
    ]:
        assert f"epsilon={epsilon}" in repr(result)
        for name, shown in result.table.set_index("method")["smape"].items():
            rows = result.forecasts
            assert shown == pytest.approx(smape(rows["actual"], rows[name], epsilon=epsilon))


@pytest.mark.parametrize("has_zero", [False, True])
def test_log_mse_takes_plain_logs_unless_there_are_zeros(has_zero):
    y = np.random.default_rng(0).lognormal(0, 0.3, (10, 40))
    y[:, 5:25:4] *= not has_zero
    booster = regressor("lightgbm", n_estimators=5)
    options = {"horizon": 2, "windows": 1, "booster": booster, "progress": False, "season": 1}
    small, plain = (
        compare(long_frame(y * scale), methods=[], baseline="log_mse", **options).table["smape"][0]
        for scale in (2.0**-20, 1)
    )
    assert (small == pytest.approx(plain, rel=1e-3)) != has_zero
