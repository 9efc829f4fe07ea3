"""The architecture of docs/contributing.md, held in place."""

import ast
import inspect
from importlib.util import resolve_name
from pathlib import Path

import pytest

import smapeboost

PACKAGE = Path(smapeboost.__file__).parent
FILES = sorted(path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py")
LAYERS = [
    {"_support"},
    {"_loss"},
    {"metrics"},
    {"_boosters"},
    {"objective", "eval_metrics"},
    {"_estimators"},
    {"regressor", "ratio", "blending"},
    {"_ensemble"},
    {"regressor_cv"},
    {"_panel"},
    {"_forecasting"},
    {"_backtest"},
    {"report"},
    {"forecaster"},
    {"comparison"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def imports_of(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports_run_downward_and_take_no_private_name(path):
    own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for root, layer, *rest in (f"{name}.".split(".") for name in imports_of(path)):
        assert root not in ("lightgbm", "xgboost")
        if root == "smapeboost":
            assert layer == own or HEIGHT[layer] < HEIGHT[own]
            assert not any(part.startswith("_") for part in rest)


def test_only_a_boosters_own_file_reads_its_settings():
    settings = {"reg_lambda", "lambda_l2", "num_leaves", "min_child_weight", "base_score"}
    named = {
        path.name
        for path in FILES
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if getattr(node, "value", getattr(node, "arg", None)) in [*settings]
        or getattr(node, "arg", None) in settings
    }
    assert named == {"lightgbm.py", "xgboost.py"}


def test_help_shows_a_readable_signature():
    assert len(str(inspect.signature(smapeboost.smape))) < 200
