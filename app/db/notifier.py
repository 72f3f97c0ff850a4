"""Tells listeners which rows a commit changed. A notice is a hint to look again, and carries no value."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import msgspec

from app.db.tables import Id, Table
from app.domain.prefixes import PrefixIndex


class Notice(msgspec.Struct, frozen=True, gc=False, array_like=True):
    table: str
    id: Id
    had_expired: bool


# Called with None when notices may have been missed.
Listener = Callable[[Notice | None], object]


class Notifier:
    def __init__(self) -> None:
        self._by_id: dict[tuple[str, Id], set[Listener]] = {}
        self._by_prefix: dict[tuple[str, Id], PrefixIndex[Listener]] = {}
        self.connected = True

    def listen(self, table: Table[Any], id: Id, listener: Listener, prefix: str | None = None) -> None:
        """Listen to one row, or with () to the whole table.

        With a `prefix`, the id lacks its last part, and any name that starts with the prefix may stand there.
        """
        place = (table.name, id)
        if prefix is None:
            self._by_id.setdefault(place, set()).add(listener)
        else:
            self._by_prefix.setdefault(place, PrefixIndex()).add(prefix, listener)

    def forget(self, table: Table[Any], id: Id, listener: Listener, prefix: str | None = None) -> None:
        place = (table.name, id)
        if prefix is None:
            self._by_id[place].discard(listener)
            if not self._by_id[place]:
                del self._by_id[place]
        else:
            self._by_prefix[place].remove(prefix, listener)
            if not self._by_prefix[place]:
                del self._by_prefix[place]

    def publish(self, notices: Iterable[Notice]) -> None:
        by_id, by_prefix = self._by_id, self._by_prefix
        for notice in notices:
            table, id = notice.table, notice.id
            if (table, id) in by_id or (table, ()) in by_id:
                for listener in (*by_id.get((table, id), ()), *by_id.get((table, ()), ())):
                    listener(notice)
            if by_prefix and (index := by_prefix.get((table, id[:-1]))):
                for listener in index.matching(id[-1]):
                    listener(notice)

    def set_connected(self, connected: bool) -> None:
        """Notifications from other nodes stopped or resumed. Some may be missed, so every listener must read again."""
        self.connected = connected
        for listener in chain(*self._by_id.values(), *self._by_prefix.values()):
            listener(None)
