"""Backtest SMAPE training against its rivals on a user's own panel."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from sklearn.base import clone
from tqdm.auto import tqdm

from ._backtest.methods import BASELINE, LEARNED, METHODS, NAIVE, Trainer
from ._backtest.naive import naive_forecast, seasonal_naive_error
from ._estimators.backends import BACKENDS, backend_for
from ._estimators.conflicts import refuse_conflicts
from ._forecasting.strategies import Plan, Tables, default_booster
from ._panel.history import History, Rows
from ._panel.keys import build_frame
from ._panel.reading import read_panel
from ._support.checks import Array, positive_integer, require_option
from .forecaster import complete_regressor
from .report import Backtest, Comparison


def compare(
    frame: Any,
    *,
    horizon: int,
    season: int = 1,
    booster: Any = None,
    methods: Sequence[str] | None = None,
    regressors: Mapping[str, Any] | None = None,
    windows: int = 3,
    strategy: Literal["direct", "chain"] = "direct",
    id_col: str = "unique_id",
    time_col: str = "ds",
    target_col: str = "y",
    max_rows: int = 50_000,
    seed: int = 0,
    progress: bool = True,
) -> Comparison:
    """Run a rolling-origin backtest, and set each method against ratio target + MAE.

    Each window holds out `horizon` more points from the end of every series. The learned
    methods get the same rows, features and booster, and pick their tree counts as
    `PanelForecaster` does.

    Parameters
    ----------
    frame, horizon, season, strategy, id_col, time_col, target_col, max_rows
        As in `PanelForecaster`.
    booster : "lightgbm", "xgboost", or an LGBMRegressor or XGBRegressor, optional
        The default is whichever is installed, LightGBM first.
    methods : list of str, optional
        Of "last_value", "seasonal_naive", "zeros", "level_mse", "level_mae", "log1p_mae",
        "ratio_mse", "ratio_mae", "ratio_mae_snap", "smape", "smoothed_smape" and
        "smape_regressor". The default is all. "ratio_mae", the baseline, always runs.
    regressors : dict, optional
        More methods: a name for each `SMAPERegressor` or `RatioTargetRegressor`. One with no
        estimator gets `booster`.
    windows : int
        How many origins to forecast from. Those with too little history are left out.
    seed : int
        Seeds the choice of rows, the booster and the bootstrap.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Comparison
        Print it, or use its `table`, `by_step`, `forecasts` and `plot`.
    """
    plan = Plan(horizon, season, strategy, max_rows, seed)
    positive_integer(windows, "windows")
    candidates = _candidates(_as_booster(booster, seed), methods, regressors or {})
    if taken := {id_col, time_col} & {"window", "step", "actual", *candidates}:
        raise ValueError(f"The result has its own column {taken.pop()!r}; rename the frame's")
    panel = read_panel(frame, id_col, time_col, target_col)
    history = panel.history
    pasts = list(_pasts(history, horizon, windows))
    forecasts: dict[str, list[Array]] = {name: [] for name in candidates}
    seconds = dict.fromkeys(candidates, 0.0)
    with tqdm(total=len(pasts) * len(candidates), disable=not progress, leave=False) as bar:
        for past in pasts:
            trainer = Trainer(Tables(past, plan))
            for name, options in candidates.items():
                bar.set_description(name)
                if options:
                    model, cost = trainer.fit(options, snaps=name == "ratio_mae_snap")
                    seconds[name] += cost / len(pasts)
                    forecasts[name].append(plan.with_zero_steps(past).forecast(model, past))
                else:
                    forecasts[name].append(naive_forecast(name, past, horizon, season))
                bar.update()

    futures = [past.future(horizon) for past in pasts]
    rows = Rows(*map(np.concatenate, zip(*futures, strict=True)))
    window = np.repeat(np.arange(1, len(pasts) + 1), [len(future.step) for future in futures])
    scale = np.stack([seasonal_naive_error(past, season) for past in pasts])[
        window - 1, rows.series
    ]
    known = ~np.isnan(history.targets(rows))
    if not known.any():
        raise ValueError(f"Column {target_col!r} is missing throughout the held-out windows")
    rows = rows.take(known)
    actual = history.targets(rows)
    predicted = {name: np.concatenate(parts)[known] for name, parts in forecasts.items()}
    keys = {
        id_col: (panel.ids, rows.series),
        time_col: panel.times(rows.series, rows.origin + rows.step),
    }
    numbers = {"window": window[known], "step": rows.step, "actual": actual} | predicted
    backtest = Backtest(
        rows.series, rows.step, actual, scale[known], predicted, seconds, len(pasts)
    )
    return Comparison(backtest, build_frame(panel.library, keys, numbers), panel.library, seed)


def _pasts(history: History, horizon: int, windows: int) -> Iterator[History]:
    """Yield what was known at each origin, oldest first."""
    usable = min(windows, (history.lengths.max() - 3) // horizon)
    if usable < 1:
        raise ValueError(
            f"horizon={horizon} needs a series of at least {horizon + 3} points to backtest, "
            f"but the longest has {history.lengths.max()}"
        )
    for back in range(usable, 0, -1):
        yield history.without_last(back * horizon)


def _as_booster(booster: Any, seed: int) -> Any:
    if booster is None or isinstance(booster, str):
        require_option(booster, "booster", (None, *BACKENDS))
        # Twice the forecaster's learning rate, since a comparison makes many fits.
        booster = default_booster(booster, learning_rate=0.1, n_estimators=500)
    if backend_for(booster) is None:
        raise TypeError(f"booster must be a name, an LGBMRegressor or XGBRegressor: {booster!r}")
    refuse_conflicts(booster, owns_objective=True, stops_early=True)
    own_seed = booster.get_params()["random_state"]
    return clone(booster).set_params(random_state=seed if own_seed is None else own_seed)


def _candidates(
    booster: Any, methods: Sequence[str] | None, regressors: Mapping[str, Any]
) -> dict[str, list[Any]]:
    """Return the regressors that each method chooses among; a naive method has none."""
    chosen = METHODS if methods is None else [methods] if isinstance(methods, str) else methods
    for name in chosen:
        require_option(name, "methods", METHODS)
    names = [name for name in METHODS if name in chosen or name == BASELINE]
    candidates = {name: [] if name in NAIVE else LEARNED[name](booster) for name in names}
    for name, regressor in regressors.items():
        if not isinstance(name, str) or name in (*METHODS, "window", "step", "actual"):
            raise ValueError(f"regressors needs a text name of its own in place of {name!r}")
        candidates[name] = [complete_regressor(regressor, booster)]
    return candidates
