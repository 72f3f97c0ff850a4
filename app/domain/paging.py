"""Pages and their cursors."""

import base64
import zlib
from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from app.domain import limits
from app.domain.clock import NEVER
from app.domain.errors import Code, Refusal
from app.domain.names import check_count

Node = TypeVar("Node")
Position = TypeVar("Position", str, int)


class PageInfo(msgspec.Struct, frozen=True):
    has_next_page: bool
    end_cursor: str | None


class Page(msgspec.Struct, Generic[Node], frozen=True):
    nodes: list[Node]
    page_info: PageInfo


def just_after(name: str) -> str:
    """The lowest text above a name. Names hold no NUL."""
    return name + "\x01"


class Paging(Generic[Position]):
    """One page of one listing. A cursor holds a position and works in that listing only; it grants nothing."""

    def __init__(self, kind: type[Position], first: int, after: str | None, *listing: object) -> None:
        self.first = check_count("first", first)
        self._listing = msgspec.json.encode(listing)
        self.after: Position | None = None if after is None else self._read(after, kind)

    def start(self: "Paging[str]", prefix: str = "") -> str:
        return prefix if self.after is None else max(prefix, just_after(self.after))

    def page(self, nodes: list[Node], more: bool, position: Callable[[Node], Position]) -> Page[Node]:
        return Page(nodes, PageInfo(more, self.cursor(position(nodes[-1])) if nodes else None))

    def cursor(self, position: Position) -> str:
        data = msgspec.json.encode(position)
        return base64.urlsafe_b64encode(zlib.crc32(self._listing + data).to_bytes(4) + data).decode()

    def _read(self, cursor: str, kind: type[Position]) -> Position:
        try:
            position = msgspec.json.decode(base64.urlsafe_b64decode(cursor)[4:], type=kind)
        except ValueError:
            position = None
        if position is None or not _is_storable(position) or self.cursor(position) != cursor:
            raise Refusal(Code.BAD_INPUT, "after is not a cursor of this listing. Pass its last endCursor, or none.")
        return position


def _is_storable(position: str | int) -> bool:
    if isinstance(position, int):
        return 0 <= position < NEVER
    # The longest is a name after its scope's three ids.
    return "\0" not in position and len(position) <= limits.NAME_BYTES + 4 * limits.ID_BYTES
