"""A progress bar that appears only for work that turns out to be slow."""

from typing import Any

from tqdm.auto import tqdm

_QUIET_SECONDS = 5


def progress_bar(total: int, unit: str, *, is_shown: bool) -> Any:
    shown = {"disable": not is_shown, "delay": _QUIET_SECONDS, "leave": False}
    return tqdm(total=total, unit=unit, mininterval=0, **shown)
