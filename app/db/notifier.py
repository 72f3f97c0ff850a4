"""Tells listeners which rows a commit changed. A change is a hint to look again, and carries no value."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from app.db.tables import Id, Table


class Change(NamedTuple):
    table: str
    id: Id
    had_expired: bool


# Called with None when changes may have been missed.
Listener = Callable[[Change | None], object]


class Notifier:
    def __init__(self) -> None:
        self._listeners: dict[str, dict[Id, set[Listener]]] = {}
        self.connected = True

    def listen(self, table: Table[Any], prefix: Id, listener: Listener) -> None:
        """Listen to one row, to the rows whose ids differ only in the last part, or with () to the table."""
        self._listeners.setdefault(table.name, {}).setdefault(prefix, set()).add(listener)

    def forget(self, table: Table[Any], prefix: Id, listener: Listener) -> None:
        topics = self._listeners[table.name]
        topics[prefix].discard(listener)
        if not topics[prefix]:
            del topics[prefix]

    def publish(self, changes: Iterable[Change]) -> None:
        for change in changes:
            if topics := self._listeners.get(change.table):
                for prefix in (change.id, change.id[:-1], ()):
                    for listener in topics.get(prefix, ()):
                        listener(change)

    def set_connected(self, connected: bool) -> None:
        """Notifications from other nodes stopped or resumed. Some may be missed, so every listener must read again."""
        self.connected = connected
        for topics in self._listeners.values():
            for listeners in topics.values():
                for listener in listeners:
                    listener(None)
