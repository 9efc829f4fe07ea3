"""Turn a regressor's state of format 2, which release 0.2.0 wrote, into today's."""

from .._support.archive import ReadMember
from .._support.types import Plain


def upgrade(state: Plain, read: ReadMember) -> tuple[Plain, ReadMember]:
    # Its trees learned the rows whose anchor is zero against the same size as the missing ones.
    return state | {"anchor": {"at_zero": state["anchor"]["fallback"]} | state["anchor"]}, read
