"""Backtest SMAPE training against its rivals on a user's own panel."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import pandas as pd

from ._backtest.contestants import Configured, Contestant, Learned, naive_contestants
from ._backtest.naive import NAIVE
from ._backtest.rivals import LEARNED, Method, on_levels
from ._backtest.running import OWN_COLUMNS, run_backtest
from ._backtest.windows import Cut
from ._boosters.base import copy_of
from ._boosters.libraries import LIBRARIES, library_of, panel_booster
from ._estimators.base import AnchoredRegressor
from ._forecasting.fitting.settings import Settings, complete_regressor
from ._support.checks import require_option
from ._support.types import Estimator, Frame
from .forecaster import PanelForecaster, configuration
from .regressor import SMAPERegressor
from .report import Comparison

METHODS = (*NAIVE, *LEARNED)
DEFAULT_METHODS = (
    "last_value",
    "seasonal_naive",
    "ratio_mae",
    "ratio_mae_snap",
    "log_mse",
    "smape_regressor",
)


def compare(
    frame: Frame,
    *,
    horizon: int,
    season: int | Literal["auto"] = "auto",
    booster: str | Estimator | None = None,
    methods: Sequence[str] | Literal["all"] | None = None,
    regressors: Mapping[str, PanelForecaster | Estimator] | None = None,
    baseline: str = "ratio_mae",
    windows: int = 3,
    cut: Cut = "auto",
    strategy: Literal["auto", "direct", "chain"] = "direct",
    id_col: str | Sequence[str] | None = "unique_id",
    time_col: str = "ds",
    target_col: str = "y",
    max_rows: int = 50_000,
    freq: str | int | pd.DateOffset | None = None,
    absent: Literal["auto", "missing", "zero"] = "auto",
    future_cols: Sequence[str] = (),
    static_cols: Sequence[str] = (),
    holidays: str | Collection[Any] | None = None,
    epsilon: float | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Comparison:
    """Run a rolling-origin backtest, and set each method against a baseline and a naive forecast.

    Each window holds out `horizon` more points. The learned methods get the same rows, features
    and booster, and pick their tree counts as `PanelForecaster` does.

    Parameters
    ----------
    frame, horizon, season, id_col, time_col, target_col, max_rows
        As in `PanelForecaster`.
    freq, absent, future_cols, static_cols, holidays
        As in `PanelForecaster`.
    booster : "lightgbm", "xgboost", or an LGBMRegressor or XGBRegressor, optional
        The default is whichever is installed, LightGBM first.
    methods : list of str or "all", optional
        The default is "last_value", "seasonal_naive", "ratio_mae", "ratio_mae_snap", "log_mse"
        and "smape_regressor". The others are "zeros", "level_mse", "level_mae", "log1p_mae",
        "ratio_mse", "smape" and "smoothed_smape".
    regressors : dict, optional
        More methods, by name. A `SMAPERegressor` or `RatioTargetRegressor` with no estimator
        gets `booster`. Any other regressor is trained on y, with features in y's units. A
        `PanelForecaster` keeps its own settings, and takes those it left unset from here.
    baseline : str
        The method, or name in `regressors`, that the others are set against. It always runs.
    windows : int
        How many origins to forecast from. A verdict needs two, and a close one many more.
    cut : {"auto", "time", "series"}
        "time" cuts all series at the same time. "series" cuts each from its own end, which is
        sound only where they share no calendar. "auto" is "time", but refuses where that would
        score under a quarter of the series.
    strategy : {"direct", "chain", "auto"}
        For every learned method alike. "auto" combines each as `PanelForecaster` does.
    epsilon : float, optional
        As in `smape`. Every method is tuned and scored with it. The default is the one that the
        `SMAPERegressor`s in `regressors` share, and otherwise 0.
    seed : int
        Seeds the choice of rows, and the booster.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Comparison
        Print it, or use its `table`, `by_step`, `forecasts` and `plot`.
    """
    columns, extras = (id_col, time_col, target_col), (future_cols, static_cols, holidays)
    shared, own = _as_booster(booster, seed), dict(regressors or {})
    epsilon = _shared_epsilon(own.values()) if epsilon is None else epsilon
    settings = Settings(
        horizon, season, strategy, *columns, max_rows, freq, absent, *extras, seed, epsilon
    )
    require_option(baseline, "baseline", (*METHODS, *own))
    contestants = _built_in(methods, baseline, shared, epsilon)
    for name, regressor in own.items():
        if not isinstance(name, str) or name in (*METHODS, *OWN_COLUMNS):
            raise ValueError(f"regressors needs a text name of its own in place of {name!r}")
        contestants[name] = _own(regressor, name, shared, settings, frame)
    reader, panel = settings.reader().learn(frame, freq)
    return Comparison(
        run_backtest(settings, reader, panel, contestants, windows, cut, progress), baseline
    )


def _shared_epsilon(models: Iterable[Any]) -> float:
    regressors = (
        m.regressor or SMAPERegressor() if isinstance(m, PanelForecaster) else m for m in models
    )
    epsilons = {each._smape_epsilon for each in regressors if isinstance(each, SMAPERegressor)}
    return epsilons.pop() if len(epsilons) == 1 else 0.0


def _as_booster(booster: Any, seed: int) -> Estimator:
    if booster is None or isinstance(booster, str):
        require_option(booster, "booster", (None, *LIBRARIES))
        booster = panel_booster(LIBRARIES.get(booster or ""))
    library = library_of(booster)
    if library is None:
        raise TypeError(f"booster must be a name, an LGBMRegressor or XGBRegressor: {booster!r}")
    library.refuse_conflicts(booster, is_ours=True, stops_early=True)
    own_seed = booster.get_params()["random_state"]
    return copy_of(booster, random_state=seed if own_seed is None else own_seed)


def _built_in(
    methods: Sequence[str] | None, baseline: str, booster: Estimator, epsilon: float
) -> dict[str, Contestant]:
    chosen = DEFAULT_METHODS if methods is None else methods
    if isinstance(chosen, str):
        chosen = METHODS if chosen == "all" else [chosen]
    for name in chosen:
        require_option(name, "methods", METHODS)
    wanted = {*chosen, baseline}
    learned = {
        name: Learned(make(booster, epsilon)) for name, make in LEARNED.items() if name in wanted
    }
    return naive_contestants(*(name for name in NAIVE if name in wanted)) | learned


def _own(
    regressor: Any, name: str, booster: Estimator, settings: Settings, frame: Frame
) -> Contestant:
    if isinstance(regressor, PanelForecaster):
        return _forecaster(regressor, name, settings, frame)
    if isinstance(regressor, AnchoredRegressor):
        return Learned(Method([complete_regressor(regressor, booster)]))
    if not all(hasattr(regressor, method) for method in ("fit", "predict", "get_params")):
        raise TypeError(
            f"regressors[{name!r}] must be a regressor or a PanelForecaster: {regressor!r}"
        )
    method = on_levels(regressor)
    return Learned(method._replace(candidates=[complete_regressor(method.candidates[0])]))


def _forecaster(
    forecaster: PanelForecaster, name: str, shared: Settings, frame: Frame
) -> Contestant:
    own, regressor = configuration(forecaster)
    unset = configuration(PanelForecaster(horizon=1))[0]
    # All methods must see the same series, cut at the same times.
    binding = ("horizon", "id_col", "time_col", "target_col", "freq", "absent")
    inherited = {}
    for setting in (*binding, "season", "future_cols", "static_cols", "holidays"):
        mine, theirs = getattr(own, setting), getattr(shared, setting)
        if setting != "horizon" and repr(mine) == repr(getattr(unset, setting)):
            inherited[setting] = theirs
        elif setting in binding and mine != theirs:
            raise ValueError(
                f"regressors[{name!r}] has {setting}={mine!r}, but compare has {theirs!r}"
            )
    own = replace(own, **inherited)
    reader, panel = own.reader().learn(frame, own.freq)
    return Configured(own, regressor, reader, panel.history)
