"""From a long table of series to forecasts, with one global model."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from ._backtest.contestants import Configured, naive_contestants
from ._backtest.running import run_backtest
from ._backtest.windows import Cut
from ._estimators.base import AnchoredRegressor
from ._estimators.format1 import Record
from ._estimators.saving import Saved, State
from ._forecasting import format1
from ._forecasting.model import Model
from ._forecasting.outlook import Outlook
from ._forecasting.plots import plot_forecasts
from ._forecasting.ranges import as_levels
from ._forecasting.settings import DEFAULT_MAX_ROWS, Settings, complete_regressor
from ._panel.reading import Reader
from ._support.archive import ReadMember
from ._support.types import Frame, Plain
from .ratio import RatioTargetRegressor
from .regressor import SMAPERegressor
from .report import Comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Forecasts = Record  # named by the pickles of format 1
_QUIET_SECONDS = 5


class PanelForecaster(Saved):
    """Forecast every series of a long frame with one model.

    Parameters
    ----------
    regressor : SMAPERegressor or RatioTargetRegressor, optional
        The default is a `SMAPERegressor`. Its `anchor` is replaced by each series' last
        non-zero value, and its booster's tree count is a ceiling: the count is picked on the
        latest windows, before a last fit on all the history.
    horizon : int
        How many points to forecast after each series' last row.
    season : int or "auto"
        The points in one cycle: 12 for months, 7 for days, 24 for hours, 1 for none. "auto"
        takes it from the calendar and the data. Other cycles are found either way.
    strategy : {"auto", "direct", "chain"}
        "direct" scales every step from the last known value. "chain" forecasts one step at a
        time and feeds each forecast into the next. "auto" combines both with statistical
        forecasts; for a `RatioTargetRegressor`, or with `decide=False`, it is "direct".
    id_col, time_col, target_col : str
        The frame's columns. One series needs no id column.
    max_rows : int
        The most (series, origin, step) rows to train on: a seeded, even draw from recent ones.
    freq : str, pandas offset or int, optional
        The spacing of the times, such as "D", "B" or "MS", or a step for whole numbers. The
        default is to learn it from the frame.
    absent : {"auto", "missing", "zero"}
        What a time with no row means. "zero" fills in 0 from each series' first row to the
        panel's end. "auto" is "missing", but refuses a frame that looks like transactions.
    future_cols : list of str
        Numeric, boolean or categorical columns that are known in advance, such as prices.
    static_cols : list of str
        Columns that have one value for each series.
    holidays : str or list of dates, optional
        A country code such as "US" or "DE-BY", which needs the extra "holidays", or dates.
    progress : bool
        Whether a fit that takes over five seconds shows a progress bar.

    Attributes
    ----------
    regressor_ : regressor or None
        The fitted model, which under "auto" is the direct one. It is None where the history is
        too short for trees.
    weights_ : dict
        The share of each strategy and statistical forecast in the result.
    season_ : int
        The season in use.
    cycles_ : list of int
        All cycles in use, shortest first.
    feature_importances_ : pandas.Series
        Each feature's share of the trees' gain, largest first; empty where there are no trees.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"unique_id": "a", "ds": [2021, 2022, 2023], "y": 5.0})
    >>> PanelForecaster(horizon=2).fit(frame).predict()
      unique_id    ds  forecast
    0         a  2024       5.0
    1         a  2025       5.0
    """

    _fitted = ("_outlook", "_model", "_reader", "_horizon")
    _upgrade_file = staticmethod(format1.upgrade_file)
    _upgrade_pickle = staticmethod(format1.upgrade_pickle)

    def __init__(
        self,
        regressor: SMAPERegressor | RatioTargetRegressor | None = None,
        *,
        horizon: int,
        season: int | Literal["auto"] = "auto",
        strategy: Literal["auto", "direct", "chain"] = "auto",
        id_col: str | None = "unique_id",
        time_col: str = "ds",
        target_col: str = "y",
        max_rows: int = DEFAULT_MAX_ROWS,
        freq: str | int | pd.DateOffset | None = None,
        absent: Literal["auto", "missing", "zero"] = "auto",
        future_cols: Sequence[str] = (),
        static_cols: Sequence[str] = (),
        holidays: str | Collection[Any] | None = None,
        progress: bool = True,
    ) -> None:
        self.regressor = regressor
        self.horizon = horizon
        self.season = season
        self.strategy = strategy
        self.id_col = id_col
        self.time_col = time_col
        self.target_col = target_col
        self.max_rows = max_rows
        self.freq = freq
        self.absent = absent
        self.future_cols = future_cols
        self.static_cols = static_cols
        self.holidays = holidays
        self.progress = progress

    def fit(self, frame: Frame) -> Self:
        """Fit on a pandas or polars frame with a row for each series and time, in any order.

        Times at the end on which no series has a value are the future, and may carry
        `future_cols`. A fit that fails or is interrupted leaves any earlier model whole.
        """
        settings, regressor = configuration(self)
        if "forecast" in (self.id_col, self.time_col):
            raise ValueError("id_col and time_col cannot be 'forecast', the result's own column")
        reader, panel = settings.reader().learn(frame, self.freq)
        shown = {"disable": not self.progress, "delay": _QUIET_SECONDS, "leave": False}
        with tqdm(total=settings.stages, unit="stage", mininterval=0, **shown) as bar:

            def on_stage(name: str) -> None:
                bar.set_description(name, refresh=False)
                bar.update()

            model = settings.fit(regressor, reader, panel.history, on_stage)
            on_stage("forecasting")
            outlook = Outlook.of(panel, model, int(self.horizon))
        self.__dict__.update(
            _outlook=outlook, _model=model, _reader=reader, _horizon=int(self.horizon)
        )
        return self

    def predict(
        self,
        frame: Frame | None = None,
        *,
        future: Frame | None = None,
        level: float | Sequence[float] | None = None,
    ) -> Frame:
        """Return a frame of `id_col`, `time_col` and "forecast", of the kind that was passed.

        Parameters
        ----------
        frame : frame, optional
            Newer or other series on the fitted calendar, to forecast without a new fit. The
            default is the fitted history.
        future : frame, optional
            The ids, times and `future_cols` of every time to forecast. Other rows are ignored.
        level : list of float, optional
            Percentages. 80 adds "lo_80" and "hi_80", between which 80% of actuals should fall.
        """
        levels, outlook = as_levels(level), self._completed(frame, future)
        assert outlook.values is not None
        numbers = {"forecast": outlook.values.copy()} | outlook.bounds(self._model, levels)
        return outlook.frame(self._reader, numbers)

    def plot(
        self,
        ids: Any = None,
        *,
        frame: Frame | None = None,
        future: Frame | None = None,
        level: float | Sequence[float] | None = (80, 95),
    ) -> Figure:
        """Return a matplotlib figure of the history, forecast and ranges of some series.

        `ids` is one id or a list, by default the first six. The rest are as in `predict`.
        """
        outlook = self._completed(frame, future)
        bounds = outlook.bounds(self._model, as_levels(level) if self._model.ranges else [])
        return plot_forecasts(outlook, bounds, ids, self._reader.schema.target_col)

    def backtest(
        self,
        frame: Frame,
        windows: int = 3,
        *,
        level: float | Sequence[float] | None = (80, 95),
        cut: Cut = "auto",
    ) -> Comparison:
        """Fit afresh before each of the last `windows` horizons, and score what follows.

        This is `compare` for one model, named "forecaster", against the best naive forecast.
        The result's `coverage` says how often its ranges held. `cut` is as in `compare`, and
        this forecaster is left as it is.
        """
        settings, regressor = configuration(self)
        reader, panel = settings.reader().learn(frame, self.freq)
        own = Configured(settings, regressor, reader, panel.history, as_levels(level))
        contestants = {"forecaster": own} | naive_contestants("last_value", "seasonal_naive")
        backtest = run_backtest(settings, reader, panel, contestants, windows, cut, self.progress)
        return Comparison(backtest, baseline=None)

    @property
    def regressor_(self) -> AnchoredRegressor | None:
        check_is_fitted(self)
        return next(iter(self._model.regressors.values()), None)

    @property
    def weights_(self) -> dict[str, float]:
        check_is_fitted(self)
        return dict(self._model.weights)

    @property
    def season_(self) -> int:
        check_is_fitted(self)
        return self._model.features.season

    @property
    def cycles_(self) -> list[int]:
        return sorted({self.season_, *self._model.features.cycles.values()} - {1})

    @property
    def feature_importances_(self) -> pd.Series:
        check_is_fitted(self)
        return self._model.importances()

    def export_state(self) -> State:
        model, outlook = self._model.export_state(), self._outlook.export_state()
        data = {"horizon": self._horizon, "reader": self._reader.to_data()}
        return State(
            data | {"model": model.data, "outlook": outlook.data}, model.files | outlook.files
        )

    def import_state(self, data: Plain, read: ReadMember) -> Self:
        self._horizon, self._reader = data["horizon"], Reader.from_data(data["reader"])
        self._model = Model.from_state(data["model"], read)
        self._outlook = Outlook.from_state(data["outlook"], read)
        return self

    def _completed(self, frame: Frame | None, future: Frame | None) -> Outlook:
        check_is_fitted(self)
        outlook = self._outlook
        if frame is not None:
            outlook = Outlook.of(self._reader.read(frame), self._model, self._horizon)
        return outlook.completed(future, self._reader, self._model)


def configuration(forecaster: PanelForecaster) -> tuple[Settings, AnchoredRegressor]:
    """Return a forecaster's checked settings, and its regressor with every default filled in."""
    params = forecaster.get_params(deep=False)
    regressor, _ = params.pop("regressor"), params.pop("progress")
    return Settings(**params), complete_regressor(
        SMAPERegressor() if regressor is None else regressor
    )
