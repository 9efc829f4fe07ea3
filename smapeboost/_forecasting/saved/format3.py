"""Turn a forecaster's state of format 3, which release 0.3.0 wrote, into today's."""

import re
from typing import Any

import numpy as np

from ..._panel.holidays import under_plain_names
from ..._support.types import Plain
from ..members.statistical import SMOOTH

_GONE = ("alike", "recent_median", "seasonal_naive", "seasonal_median")


def upgrade(state: Plain) -> Plain:
    model = state["model"]
    features, trees = model["features"], {k: v for k, v in model["regressors"].items() if v}
    # Trees that met zeros learned the smoothers with zeros in them. To others, it is all the same.
    signs = [each["state"]["learned"].get("signs", [0]) for each in trees.values()]
    meanings = {"smooths_sizes": all(0 not in each for each in signs), "has_retired": True}
    changes = {
        "features": features | meanings,
        "weights": _weights(model),
        "effects": _effects(*model["effects"]),
    }
    return state | {"model": model | changes}


def _weights(model: Plain) -> dict[str, float]:
    """A member that is gone hands its weight on. Only trees read the known columns."""
    weights: dict[str, float] = {}
    for name, weight in model["weights"].items():
        if name in _GONE:
            trees = (
                each for each, fitted in model["regressors"].items() if fitted and name == "alike"
            )
            name = next(trees, SMOOTH)
        weights[name] = weights.get(name, 0) + weight
    return weights


def _effects(holidays: Any, curves: Any, pooled: Any, longest: int) -> Plain:
    """A column had one term: levels for a category, a curve for a number, or two levels."""
    numbers, terms = {}, {re.sub("^column ", "levels ", key): term for key, term in pooled}
    # Its trees learned anchors at each series' commonest level of a column, and not at its mean.
    smooth = {f"levels {name}" for name, curve in curves if len(curve["knots"]) > 2}
    for key in terms.keys() - dict(pooled).keys() - smooth:
        terms[key] = terms[key] | {"is_from_commonest": True}
    for name, curve in curves:
        knots, is_log = curve["knots"], curve["is_relative"]
        apart = knots[0] if len(knots) == 2 and not is_log else 0.0
        numbers[name] = {"knots": knots, "is_log": is_log, "is_relative": is_log, "apart": apart}
        if term := terms.pop(f"levels {name}", None):
            terms[f"curve {name}"] = term
        if pooled and len(knots) <= 2:  # with more, its ranges learned from zeros and no closure
            terms[f"levels {name}"] = {
                "closed": (term or {}).get("closed", []),
                "effects": [0.0] * 4,
            }
    # An observed day for which nothing was learned takes its holiday's effect.
    learned = [
        key.removeprefix("holiday ") for key, t in pooled if t.get("closed") or np.any(t["effects"])
    ]
    named: Plain = {
        "holidays": under_plain_names(dict(holidays), learned),
        "numbers": numbers,
        "pooled": terms,
    }
    return {"longest": longest, "week_shift": 0} | {k: list(v.items()) for k, v in named.items()}
