"""Six shops of two kinds with promotions, cut into a past, a week of new rows, and a plan."""

import numpy as np
import pandas as pd
from helpers import long_frame, quick_forecaster

DAYS = pd.date_range("2024-01-01", periods=91)
PROMO = np.arange(91) % 5 == 0
SIZES = np.array([10, 11, 12, 200, 210, 220])[:, None]
NOISE = np.random.default_rng(0).lognormal(0, 0.05, (6, 91))
FRAME = long_frame(SIZES * NOISE * (1 + PROMO) * (1 + (DAYS.weekday == 5)), DAYS, promo=PROMO)
FRAME["kind"] = np.where(FRAME["unique_id"] < 3, "small", "large")
PAST, WEEK, PLAN = (FRAME[FRAME["ds"].isin(days)] for days in (DAYS[:77], DAYS[77:84], DAYS[84:]))
WHOLE = pd.concat([PAST, WEEK])


def fit(frame=PAST, **settings):
    columns = {"future_cols": ["promo"], "static_cols": ["kind"]}
    return quick_forecaster(horizon=7, max_rows=1500, **columns | settings).fit(frame)
