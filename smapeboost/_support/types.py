"""Names for the types that several layers share."""

import os
from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]
PathLike = str | os.PathLike[str]
# Parsed JSON, or a library's settings by name.
Plain = dict[str, Any]
# A pandas or polars frame. Neither library is needed to name the type.
Frame = Any
# What the regressors take as X: a frame, or anything that NumPy reads as a matrix.
Table = Any
# A `lightgbm.Booster` or an `xgboost.Booster`. Only one of the two may be installed.
Booster = Any


class Estimator(Protocol):
    """A scikit-learn regressor."""

    def get_params(self, deep: bool = ...) -> Plain: ...

    def set_params(self, **params: Any) -> Any: ...

    def fit(self, *args: Any, **kwargs: Any) -> Any: ...

    def predict(self, *args: Any, **kwargs: Any) -> Any: ...
