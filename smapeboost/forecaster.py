"""From a long table of series to forecasts, with one global model."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence, Sized
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ._backtest.contestants import Configured, naive_contestants
from ._backtest.running import run_backtest
from ._backtest.windows import Cut
from ._estimators.base import AnchoredRegressor
from ._estimators.format1 import Record
from ._estimators.saving import Saved, State
from ._forecasting.fitting.settings import DEFAULT_MAX_ROWS, Settings, complete_regressor
from ._forecasting.model import Model
from ._forecasting.results.explaining import BASELINE
from ._forecasting.results.forecasts import Forecasts, MissingRows
from ._forecasting.results.plots import plot_forecasts
from ._forecasting.results.ranges import as_levels
from ._forecasting.saved import format1, format2, format3, storage
from ._panel.continuing import updated, with_earlier_rows, with_unknown_values
from ._panel.panel import Panel
from ._panel.reading import Reader
from ._support.archive import ReadMember
from ._support.checks import positive_integer
from ._support.progress import progress_bar
from ._support.types import Frame, Plain
from .ratio import RatioTargetRegressor
from .regressor import SMAPERegressor
from .report import Comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STAGES = 6  # at most: tuning and fitting two strategies, validation and forecasting
_Forecasts = Record  # named by the pickles of format 1


class PanelForecaster(Saved):
    """Forecast every series of a long frame with one model.

    Parameters
    ----------
    regressor : SMAPERegressor or RatioTargetRegressor, optional
        The default is a `SMAPERegressor`. Its `anchor` is replaced by each series' recent size:
        a smoothed one where most series are long, and otherwise the last value that is not zero.
        Its booster's tree count is a ceiling, under which the latest points pick the count.
    horizon : int
        How many points to forecast after each series' last row, up to 10,000.
    season : int or "auto"
        The points in one cycle: 12 for months, 7 for days, 24 for hours, 1 for none. "auto"
        takes it from the calendar and the data. Other cycles are found either way.
    strategy : {"auto", "direct", "chain"}
        "direct" scales every step from the last known value. "chain" forecasts one step at a
        time and feeds each forecast into the next. "auto" combines both with statistical
        forecasts. For a `RatioTargetRegressor`, or with `decide=False`, it is "direct".
    id_col, time_col, target_col : str
        The frame's columns. `id_col` may be a list, such as shop and item. One series needs none.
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
        Columns that have one value for each series. They also find the peers of a launch.
    holidays : str, list of dates, or dict, optional
        A country code such as "US" or "DE-BY", which needs the extra "holidays"; or dates; or a
        mapping of each holiday's name to its dates.
    progress : bool
        Whether a fit that takes over five seconds shows a progress bar.

    Attributes
    ----------
    regressor_ : regressor or None
        The fitted model, which under "auto" is the direct one if there is one, and else the
        chain's. It is None where the history is too short for trees.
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

    _fitted = ("_model", "_reader", "_horizon", "_panel", "_forecasts")
    _panel: Panel | None
    _forecasts: Forecasts | None  # None until a plan gives the known columns
    _upgrade_file = staticmethod(format1.upgrade_file)
    _upgrade_pickle = staticmethod(format1.upgrade_pickle)

    def __init__(
        self,
        regressor: SMAPERegressor | RatioTargetRegressor | None = None,
        *,
        horizon: int,
        season: int | Literal["auto"] = "auto",
        strategy: Literal["auto", "direct", "chain"] = "auto",
        id_col: str | Sequence[str] | None = "unique_id",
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
        if "forecast" in (*settings.reader().schema.id_cols, self.time_col):
            raise ValueError("id_col and time_col cannot be 'forecast', the result's own column")
        reader, panel = settings.reader().learn(frame, self.freq)
        with progress_bar(_STAGES, "stage", is_shown=self.progress) as bar:

            def on_stage(name: str) -> None:
                bar.set_description(name, refresh=False)
                bar.update()

            model = settings.fit(regressor, reader, panel.history, on_stage)
            on_stage("forecasting")
            forecasts = _stored_forecasts(panel, reader, model, int(self.horizon))
        self.__dict__.update(
            _model=model,
            _reader=reader,
            _horizon=int(self.horizon),
            _panel=panel,
            _forecasts=forecasts,
        )
        return self

    def update(self, new_rows: Frame) -> Self:
        """Add later rows, corrections and new series to the history, without training again.

        A value replaces the earlier one for its series and time, but an empty value replaces
        nothing. `predict` then gives what it would on the whole history. An update that fails
        leaves the model as it was.
        """
        check_is_fitted(self)
        return self._continue(updated(self._whole_panel("update"), self._reader, new_rows))

    def mark_unknown(self, rows: Frame) -> Self:
        """Take the values at these ids and times out of the history, as for a stock-out.

        The days then count as missing, and not as zeros. `rows` needs no other column.
        """
        check_is_fitted(self)
        panel = self._whole_panel("mark_unknown")
        if isinstance(rows, Sized) and len(rows) == 0:  # a week with no stock-outs
            return self
        return self._continue(with_unknown_values(panel, self._reader, rows))

    def _continue(self, panel: Panel) -> Self:
        forecasts = _stored_forecasts(panel, self._reader, self._model, self._horizon)
        self.__dict__.update(_panel=panel, _forecasts=forecasts)
        return self

    def predict(
        self,
        frame: Frame | None = None,
        *,
        future: Frame | None = None,
        level: float | Sequence[float] | None = None,
        horizon: int | None = None,
    ) -> Frame:
        """Return a frame of `id_col`, `time_col` and "forecast", of the kind that was passed.

        Parameters
        ----------
        frame : frame, optional
            The series to forecast without a new fit, on the fitted calendar. Its rows are joined
            to the fitted history of their ids as by `update`, and the forecasts start where the
            frame ends. The default is the fitted history.
        future : frame, optional
            The plan: the ids, times and `future_cols` of every time to forecast. Only its rows
            are forecast, and a series with no history gets that of its peers by
            `static_cols`. A time that the calendar lacks gets NaN. Rows outside the horizon are
            ignored, as are fitted series that `frame` leaves out.
        level : list of float, optional
            Percentages. 80 adds "lo_80" and "hi_80", between which 80% of actuals should fall.
        horizon : int, optional
            How many steps to forecast, if fewer than were fitted.
        """
        levels = as_levels(level)
        forecasts = self._forecast(self._panel_of(frame), future, horizon, levels)
        numbers = {"forecast": forecasts.values.copy()} | forecasts.bounds(self._model, levels)
        return forecasts.frame(self._reader.schema.time_col, numbers)

    def explain(
        self, frame: Frame | None = None, *, future: Frame | None = None, horizon: int | None = None
    ) -> Frame:
        """Return the rows of `predict`, with a "baseline" and a factor for each cause.

        A factor is the forecast over what it would be without that cause, so a closure is 0. The
        causes are those that apply of "season", "time_of_year", "holiday" and each of
        `future_cols`. The baseline times all the factors is the forecast.
        """
        panel = self._panel_of(frame) or self._whole_panel("explain")
        own = ("forecast", BASELINE, *self._model.effects.causes.names)
        if len(set(own)) < len(own):
            raise ValueError(f"future_cols has a name that explain needs for itself, of {own}")
        forecasts = self._forecast(panel, future, horizon, explains=True)
        numbers = {"forecast": forecasts.values} | forecasts.columns
        if frame is None and future is None and self._forecasts:
            # An earlier release may have made the stored forecasts, which stay as they are.
            stored = self._forecast(None, None, horizon).values
            product = np.prod([np.ones(len(stored)), *(numbers[name] for name in own[2:])], axis=0)
            np.divide(stored, product, numbers[BASELINE], where=product != 0)
            numbers["forecast"] = stored.copy()
        return forecasts.frame(self._reader.schema.time_col, numbers)

    def plot(
        self,
        ids: Any = None,
        *,
        frame: Frame | None = None,
        future: Frame | None = None,
        level: float | Sequence[float] | None = (80, 95),
    ) -> Figure:
        """Return a matplotlib figure of the history, forecast and ranges of some series.

        `ids` is one id or a list, by default the first six. With several id columns, each id is a
        tuple. The rest are as in `predict`.
        """
        given = self._panel_of(frame)
        panel, levels = given or self._panel or self._whole_panel("plot"), as_levels(level)
        levels = levels if self._model.ranges else []
        forecasts = self._forecast(given, future, None, levels)
        bounds = forecasts.bounds(self._model, levels)
        return plot_forecasts(panel, forecasts, bounds, ids, self._reader.schema.target_col)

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
        SMAPE has the regressor's `epsilon`, and the result's `coverage` says how often the ranges
        held. `cut` is as in `compare`, and this forecaster is left as it is.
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

    def _export_state(self) -> State:
        parts = {
            "model": self._model.export_state(),
            "panel": storage.panel_state(self._panel),
            "forecasts": storage.forecasts_state(self._forecasts),
        }
        data = {"horizon": self._horizon, "reader": self._reader.to_data()}
        files = {name: content for part in parts.values() for name, content in part.files.items()}
        return State(data | {name: part.data for name, part in parts.items()}, files)

    def _import_version(self, version: int, data: Plain, read: ReadMember) -> Self:
        if version < 3:
            data, read = format2.upgrade(data, read)
        return self._import_state(format3.upgrade(data) if version < 4 else data, read)

    def _import_state(self, data: Plain, read: ReadMember) -> Self:
        self._horizon, self._reader = data["horizon"], format1.reader_of(data["reader"])
        self._panel = storage.read_panel(data["panel"], read, self._reader.calendar)
        self._forecasts = storage.read_forecasts(data["forecasts"], read)
        self._model = Model.from_state(data["model"], read)
        return self

    def _whole_panel(self, purpose: str) -> Panel:
        """Return the fitted panel, if it holds all the history that the features read."""
        if self._panel is None or not self._panel.is_whole:
            raise ValueError(
                f"{purpose} needs the fitted history, which the release that saved this model did "
                "not keep. Pass the whole history as frame to predict, or fit again."
            )
        return self._panel

    def _panel_of(self, frame: Frame | None) -> Panel | None:
        check_is_fitted(self)
        if frame is None:
            return None
        if self._panel is not None:
            records, follows_on = with_earlier_rows(self._panel, self._reader, frame)
            if self._panel.is_whole:
                return self._reader.panel(records)
        records = self._reader.read(frame)
        if self._panel is not None and follows_on and np.ptp(records.steps) < self._horizon:
            self._whole_panel("A frame of new rows, like update,")
        return self._reader.panel(records)

    def _forecast(
        self,
        panel: Panel | None,
        future: Frame | None,
        horizon: int | None,
        levels: Sequence[float] = (),
        *,
        explains: bool = False,
    ) -> Forecasts:
        steps = self._horizon if horizon is None else positive_integer(horizon, "horizon")
        if steps > self._horizon:
            raise ValueError(
                f"horizon={steps} is more than the {self._horizon} steps that were fitted. Fit a "
                f"forecaster with horizon={steps}."
            )
        stored = self._forecasts if panel is None and future is None else None
        if stored:
            forecasts = stored.first(steps)
        else:
            inputs = panel or self._whole_panel("future"), self._reader, self._model, steps, future
            fitted = self._panel.ids if self._panel else None
            is_given = panel is not None and panel is not self._panel  # unlike a stored plan
            forecasts = Forecasts.of(
                *inputs,
                levels=tuple(levels),
                explains=explains,
                left_out=fitted,
                joins_plans=is_given,
            )
        if unknown := forecasts.unknown():
            warnings.warn(
                f"For {len(unknown)} series with no history and no peers by static_cols, or with "
                "planned times that the calendar lacks, forecasts are NaN: "
                + ", ".join(unknown[:10]),
                stacklevel=3,
            )
        return forecasts


def _stored_forecasts(panel: Panel, reader: Reader, model: Model, horizon: int) -> Forecasts | None:
    """Return the forecasts that need nothing more, which a saved model keeps as they are."""
    try:
        forecasts = Forecasts.of(panel, reader, model, horizon)
    except MissingRows:
        return None
    has_launches = np.isnan(panel.history.anchors_at(panel.history.last_origins())).any()
    return None if has_launches and reader.schema.static_cols else forecasts


def configuration(forecaster: PanelForecaster) -> tuple[Settings, AnchoredRegressor]:
    """Return a forecaster's checked settings, and its regressor with every default filled in."""
    params = forecaster.get_params(deep=False)
    regressor, _ = params.pop("regressor"), params.pop("progress")
    regressor = complete_regressor(SMAPERegressor() if regressor is None else regressor)
    return Settings(**params, epsilon=regressor._smape_epsilon), regressor
