"""The fitted members as plain data and named blocks of bytes."""

from dataclasses import dataclass
from typing import Any

from .._estimators.saving import Saved, from_json, to_json
from .._support.archive import ReadMember
from .._support.types import Estimator


@dataclass
class _Whole:
    """Keeps `save` from describing a fitted model by its parameters alone."""

    model: Estimator


def export_models(models: list[list[Estimator]]) -> tuple[list[list[Any]], dict[str, bytes]]:
    """A model that plain data cannot describe stays as it is, which only a pickle can hold."""
    files: dict[str, bytes] = {}

    def export(model: Estimator, folder: str) -> Any:
        try:
            params = to_json(model)
        except ValueError:
            return _Whole(model)
        if not isinstance(model, Saved):
            return _Whole(model)
        data, own_files = model._export_state()
        files.update({f"{folder}/{name}": content for name, content in own_files.items()})
        return {"params": params, "fitted": data, "folder": folder}

    states = [[export(m, f"{i}/{k}") for k, m in enumerate(each)] for i, each in enumerate(models)]
    return states, files


def import_models(states: list[list[Any]], read: ReadMember) -> list[list[Estimator]]:
    def build(state: Any) -> Estimator:
        if not isinstance(state, dict):
            return state.model
        model = from_json(state["params"])
        return model._import_state(state["fitted"], lambda name: read(f"{state['folder']}/{name}"))

    return [[build(state) for state in each] for each in states]
