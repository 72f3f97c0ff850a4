"""Tells listeners which rows a commit changed. A change is a hint to look again, and carries no value."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, NamedTuple

from app.db.tables import Id, Table
from app.domain.prefixes import PrefixIndex


class Change(NamedTuple):
    table: str
    id: Id
    had_expired: bool


# Called with None when changes may have been missed.
Listener = Callable[[Change | None], object]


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

    def publish(self, changes: Iterable[Change]) -> None:
        by_id, by_prefix = self._by_id, self._by_prefix
        for change in changes:
            table, id, _ = change
            for listener in (*by_id.get((table, id), ()), *by_id.get((table, ()), ())):
                listener(change)
            if by_prefix and (index := by_prefix.get((table, id[:-1]))):
                for listener in index.matching(id[-1]):
                    listener(change)

    def set_connected(self, connected: bool) -> None:
        """Notifications from other nodes stopped or resumed. Some may be missed, so every listener must read again."""
        self.connected = connected
        for listener in chain(*self._by_id.values(), *self._by_prefix.values()):
            listener(None)
