"""From a long table of series to forecasts, with one global model."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from ._estimators import archive
from ._estimators.backends import with_loss
from ._forecasting.strategies import DEFAULT_MAX_ROWS, Plan, Tables, default_booster
from ._panel.keys import Keys, build_frame
from ._panel.reading import Panel, read_panel
from ._support.checks import Array
from .ratio import RatioTargetRegressor
from .regressor import SMAPERegressor


@dataclass
class _Forecasts:
    """A frame of forecasts, in parts that can be saved."""

    library: str
    ids: Keys
    times: Keys
    time_index: Array
    values: Array


class PanelForecaster(BaseEstimator):
    """Forecast every series of a long frame with one model.

    Parameters
    ----------
    regressor : SMAPERegressor or RatioTargetRegressor, optional
        The default is a `SMAPERegressor`. Its `anchor` is replaced by each series' last
        non-zero value, and its booster's tree count is a ceiling: the count is picked on the
        latest window, before a last fit on all the history.
    horizon : int
        How many points to forecast after each series' last row.
    season : int
        The points in one cycle: 12 for months, 7 for days, 24 for hours, 1 for none.
    strategy : {"direct", "chain"}
        "direct" scales every step from the last known value. "chain" forecasts one step at a
        time and feeds each forecast into the next.
    id_col, time_col, target_col : str
        The frame's columns. No other column is read.
    max_rows : int
        The most (series, origin, step) rows to train on: a seeded, even draw from recent ones.

    Attributes
    ----------
    regressor_ : regressor
        The fitted model. It is None where the history is too short to hold one training
        row, and the forecast is then the last value.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"unique_id": "a", "ds": [2021, 2022, 2023], "y": 5.0})
    >>> PanelForecaster(horizon=2).fit(frame).predict()
      unique_id    ds  forecast
    0         a  2024       5.0
    1         a  2025       5.0
    """

    def __init__(
        self,
        regressor: SMAPERegressor | RatioTargetRegressor | None = None,
        *,
        horizon: int,
        season: int = 1,
        strategy: Literal["direct", "chain"] = "direct",
        id_col: str = "unique_id",
        time_col: str = "ds",
        target_col: str = "y",
        max_rows: int = DEFAULT_MAX_ROWS,
    ) -> None:
        self.regressor = regressor
        self.horizon = horizon
        self.season = season
        self.strategy = strategy
        self.id_col = id_col
        self.time_col = time_col
        self.target_col = target_col
        self.max_rows = max_rows

    def fit(self, frame: Any) -> Self:
        """Fit on a pandas or polars frame with a row for each series and time, in any order."""
        plan = Plan(self.horizon, self.season, self.strategy, self.max_rows)
        regressor = complete_regressor(
            SMAPERegressor() if self.regressor is None else self.regressor
        )
        panel = self._read(frame)
        tables = Tables(panel.history, plan)
        self.regressor_ = tables.refit(regressor, tables.tune(regressor))
        self._plan = plan.with_zero_steps(panel.history)
        self._forecasts = self._forecast(panel)
        return self

    def predict(self, frame: Any = None) -> Any:
        """Return a frame of `id_col`, `time_col` and "forecast", of the kind that was passed.

        The forecasts follow the fitted history, or else `frame`: newer or other series of the
        same frequency, which are forecast without a new fit.
        """
        check_is_fitted(self)
        forecasts = self._forecasts if frame is None else self._forecast(self._read(frame))
        series = np.arange(len(forecasts.ids.values)).repeat(self._plan.horizon)
        keys = {
            self.id_col: (forecasts.ids, series),
            self.time_col: (forecasts.times, forecasts.time_index),
        }
        return build_frame(forecasts.library, keys, {"forecast": forecasts.values.copy()})

    def save(self, path: archive.PathLike) -> None:
        """Write the model and its forecasts atomically to one file that holds no pickle."""
        check_is_fitted(self)
        forecasts = self._forecasts
        files: dict[str, bytes] = {}
        model = None
        if self.regressor_ is not None:
            model, files = self.regressor_._to_archive()
        state = {
            "forecaster": archive.to_json(self),
            "plan": archive.to_json(asdict(self._plan)),
            "model": model,
            "library": forecasts.library,
            "ids": archive.to_json(asdict(forecasts.ids)),
            "times": archive.to_json(asdict(forecasts.times)),
        }
        files["time_index.i8"] = forecasts.time_index.astype("<i8").tobytes()
        files["forecasts.f8"] = forecasts.values.astype("<f8").tobytes()
        archive.write(path, type(self).__name__, state, files)

    @classmethod
    def load(cls, path: archive.PathLike) -> Self:
        """Read a file that `save` wrote, in this release or an earlier one."""
        state, files = archive.read(path, cls.__name__)
        forecaster = archive.from_json(state["forecaster"])
        forecaster._plan = Plan(**archive.from_json(state["plan"]))
        forecaster.regressor_ = state["model"] and SMAPERegressor._from_archive(
            state["model"], files
        )
        forecaster._forecasts = _Forecasts(
            state["library"],
            Keys(**archive.from_json(state["ids"])),
            Keys(**archive.from_json(state["times"])),
            np.frombuffer(files["time_index.i8"], "<i8"),
            np.frombuffer(files["forecasts.f8"], "<f8"),
        )
        return forecaster

    def _read(self, frame: Any) -> Panel:
        if "forecast" in (self.id_col, self.time_col):
            raise ValueError("id_col and time_col cannot be 'forecast', the result's own column")
        return read_panel(frame, self.id_col, self.time_col, self.target_col)

    def _forecast(self, panel: Panel) -> _Forecasts:
        rows = panel.history.future(self._plan.horizon)
        values = self._plan.forecast(self.regressor_, panel.history)
        times = panel.times(rows.series, rows.origin + rows.step)
        return _Forecasts(panel.library, panel.ids, *times, values)


def complete_regressor(regressor: Any, booster: Any = None) -> Any:
    """Return a copy whose estimator, by default `booster`, can take a panel's features."""
    if not isinstance(regressor, SMAPERegressor | RatioTargetRegressor):
        raise TypeError(
            "regressor must be a SMAPERegressor or a RatioTargetRegressor, which wrap "
            f"estimators such as {type(regressor).__name__}"
        )
    estimator = regressor.estimator
    if estimator is None:
        estimator = default_booster() if booster is None else booster
        estimator = with_loss(estimator, regressor._default_loss)
    elif not get_tags(estimator).input_tags.allow_nan:
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        estimator = make_pipeline(imputer, estimator)
    return clone(regressor).set_params(estimator=estimator)
