"""The saved-model file: a zip of manifest.json and native model files, with no pickle."""

import copy
import json
import os
import secrets
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .._support.optional import require
from .backends import BACKENDS, as_seed, backend_for

FORMAT_VERSION = 1
_MANIFEST = "manifest.json"

PathLike = str | os.PathLike[str]


def write(path: PathLike, kind: str, state: dict[str, Any], files: dict[str, bytes]) -> None:
    """Write beside the target and rename, so that a failure leaves any older file whole."""
    manifest = {"format": "smapeboost", "version": FORMAT_VERSION, "kind": kind, "state": state}
    files = {_MANIFEST: json.dumps(manifest, indent=1).encode()} | files
    target = Path(path).resolve()
    temporary = target.with_name(f".smapeboost-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, content in files.items():
                    archive.writestr(name, content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def read(path: PathLike, kind: str) -> tuple[dict[str, Any], dict[str, bytes]]:
    damage = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                manifest = json.loads(archive.read(_MANIFEST))
                if manifest["format"] != "smapeboost":
                    raise KeyError("format")
                is_newer = manifest["version"] > FORMAT_VERSION
                files = {name: archive.read(name) for name in archive.namelist()}
        except (*damage, KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"{path} is not a smapeboost model file, or is truncated or corrupt"
            ) from error
    if is_newer:
        raise ValueError(
            f"{path} has format version {manifest['version']}, newer than the "
            f"{FORMAT_VERSION} that this release reads; upgrade smapeboost"
        )
    if manifest["kind"] != kind:
        raise ValueError(f"{path} holds a {manifest['kind']}, not a {kind}")
    return manifest["state"], files


def to_json(value: Any) -> Any:
    """Describe a parameter in JSON, tagging each container so that its type survives."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, tuple | range):
        return {"tuple": to_json(list(value))}
    if isinstance(value, dict):
        return {"dict": [[to_json(key), to_json(item)] for key, item in value.items()]}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return as_seed(copy.deepcopy(value))
    name = type(value).__name__
    if name == "SMAPEObjective":
        return {name: to_json({"target": value.target, "smoothing": value.smoothing})}
    if name in _our_classes() or backend_for(value):
        return {name: to_json(value.get_params(deep=False))}
    raise ValueError(f"save writes no pickle, so it cannot hold {value!r}; use pickle instead")


def from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [from_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    content = from_json(content)
    for library, backend in BACKENDS.items():
        if tag == backend.regressor:
            # A later release of the booster may not know a setting that was left unset.
            settings = {name: item for name, item in content.items() if item is not None}
            return getattr(require(library, library), tag)(**settings)
    containers: dict[str, Any] = {"tuple": tuple, "dict": dict}
    return containers[tag](content) if tag in containers else _our_classes()[tag](**content)


def _our_classes() -> dict[str, Any]:
    import smapeboost  # at call time, because those classes import this module

    names = ("SMAPEObjective", "SMAPERegressor", "RatioTargetRegressor", "PanelForecaster")
    return {name: getattr(smapeboost, name) for name in names}
