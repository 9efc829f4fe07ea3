"""The saved-model file: a zip of manifest.json and the members that it needs, with no pickle."""

import json
import math
import os
import secrets
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from .types import PathLike, Plain

FORMAT_VERSION = 4
MAX_BYTES = 2**31
_MANIFEST = "manifest.json"

T = TypeVar("T")
# Returns the content of the member with this name.
ReadMember = Callable[[str], bytes]


class Refusal(ValueError):
    """A file that is sound, but that this call cannot open."""


def write(
    path: PathLike,
    kind: str,
    state: Plain,
    files: Mapping[str, bytes],
    describe: Callable[[Any], Any],
) -> None:
    """Write beside the target and rename, so that a failure leaves any older file whole.

    `describe` gives plain data for any other object in `state`.
    """
    manifest = {"format": "smapeboost", "version": FORMAT_VERSION, "kind": kind, "state": state}
    text = json.dumps(_as_json(manifest, describe), allow_nan=False)
    target = Path(path).resolve()
    temporary = target.with_name(f".smapeboost-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, content in {_MANIFEST: text.encode(), **files}.items():
                    archive.writestr(name, content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        os.replace(temporary, target)
    except OSError as error:
        # The temporary name would mean nothing to the caller.
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        if temporary.exists():
            temporary.unlink()


def read(
    path: PathLike, kind: str, build: Callable[[int, Plain, ReadMember], T], max_bytes: int
) -> T:
    """Return what `build` makes of a file's format version, state and members."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                read_member = _member_reader(archive, max_bytes)
                manifest = json.loads(read_member(_MANIFEST), object_hook=_with_non_finite)
                _require_readable(manifest, kind)
                return build(manifest["version"], manifest["state"], read_member)
        except Refusal as refusal:
            raise ValueError(f"{path} {refusal}") from None
        except (ImportError, MemoryError):
            raise
        except Exception as error:  # damage surfaces as any error of zipfile, JSON or a booster
            raise ValueError(
                f"{path} is not a smapeboost model file, or is truncated or corrupt"
            ) from error


def require_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise Refusal(
            f"has format version {version}, newer than the {FORMAT_VERSION} that this release "
            "reads; upgrade smapeboost"
        )


def _require_readable(manifest: Plain, kind: str) -> None:
    if manifest["format"] != "smapeboost":
        raise KeyError("format")
    require_version(manifest["version"])
    if manifest["kind"] != kind:
        raise Refusal(f"holds a {manifest['kind']}, not a {kind}")


def _member_reader(archive: zipfile.ZipFile, max_bytes: int) -> ReadMember:
    left = max_bytes

    def read_member(name: str) -> bytes:
        nonlocal left
        member = archive.getinfo(name)
        left -= member.file_size
        if left < 0:
            raise Refusal(f"unpacks to over max_bytes={max_bytes:,}; raise that if you trust it")
        # Only with these does zipfile stop inflating at the size that it is asked for.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise KeyError(name)
        with archive.open(member) as content:
            return content.read(member.file_size + 1)

    return read_member


def _as_json(value: Any, describe: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _as_json(item, describe) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item, describe) for item in value]
    if isinstance(value, float):  # JSON has no NaN or infinity
        return value if math.isfinite(value) else {"float": str(value)}
    is_plain = value is None or isinstance(value, str | int)
    return value if is_plain else _as_json(describe(value), describe)


def _with_non_finite(value: Plain) -> Any:
    return float(value["float"]) if value.keys() == {"float"} else value
