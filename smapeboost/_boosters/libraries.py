"""The libraries that we support, and the default boosters."""

import re

from .._support.optional import is_installed
from .._support.types import Estimator
from .base import Library
from .lightgbm import LightGBM
from .xgboost import XGBoost

LIBRARIES: dict[str, Library] = {library.name: library for library in (LightGBM(), XGBoost())}


def library_of(estimator: object) -> Library | None:
    """Return the library of an LGBMRegressor or XGBRegressor, or of their Dask twins."""
    for library in LIBRARIES.values():
        if library.owns(estimator) or library.owns_on_dask(estimator):
            return library
    return None


def installed_library() -> Library:
    for library in LIBRARIES.values():
        if is_installed(library.name):
            return library
    raise ImportError(
        "No booster is installed: run `pip install lightgbm` or `pip install xgboost`"
    )


def table_booster() -> Estimator:
    return installed_library().make(n_estimators=200, learning_rate=0.05)


def panel_booster(library: Library | None = None) -> Estimator:
    """Its tree count is a ceiling: validation picks the count."""
    library = library or installed_library()
    shared = {"n_estimators": 700, "learning_rate": 0.1, "colsample_bytree": 0.4, "max_bin": 63}
    return library.make(**shared | library.panel_shape)


def monotone_features(estimator: Estimator) -> list[int | str]:
    """Return the names or positions of the features that have a monotone constraint."""
    if library := library_of(estimator):
        given = library.settings(estimator).get("monotone_constraints", ())
    else:  # scikit-learn's own trees, perhaps in a pipeline
        settings = estimator.get_params().items()
        given = next((v for k, v in settings if k.endswith("monotonic_cst") and v is not None), ())
    signs = re.findall(r"\d+", given) if isinstance(given, str) else given
    pairs = signs.items() if isinstance(signs, dict) else enumerate(signs)
    return [feature for feature, sign in pairs if int(sign)]
