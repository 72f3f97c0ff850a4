"""Lets reads that arrive together share one statement, as writes share a commit.

A group takes no more members once its statement is about to be sent. So no read is answered from a statement that
began before it arrived, and each sees every write that was acknowledged before it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any

from msgspec.structs import astuple

from app.db.backends.postgres_sessions import Session
from app.db.database import Columns, DatabaseAway
from app.db.statements import Statement
from app.db.tables import Id, Row, Table

_GROUP_IDS = 500
_Read = Callable[[Session, set[Id]], Awaitable[Any]]


class _Group:
    def __init__(self) -> None:
        self.ids: set[Id] = set()
        self.found: Any = None  # until the statement has succeeded
        self.failure: Exception | None = None
        self.done = asyncio.Event()


class SharedReads:
    def __init__(self, session: Callable[[], AbstractAsyncContextManager[Session]]) -> None:
        self._session = session
        self._open: dict[Hashable, _Group] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def get(self, table: Table[Row], id: Id) -> Row | None:
        """Shares with the reads of any rows of the same table."""
        group = self._join(table, partial(_load, table))
        group.ids.add(id)
        if len(group.ids) == _GROUP_IDS:
            del self._open[table]
        if await _succeeds(group):
            columns = group.found.get(id)
            if columns is None:
                return None
            if not table.is_withheld(columns):
                return table.row(*columns)
        async with self._session() as session:
            return await session.get(table, id)

    async def fetch(self, statement: Statement, parameters: dict[str, Any]) -> list[Columns]:
        """Shares with reads that have the same statement and parameters."""
        group = self._join((statement, repr(parameters)), lambda session, _: session.fetch(statement, **parameters))
        if await _succeeds(group):
            return list(group.found)
        async with self._session() as session:
            return await session.fetch(statement, **parameters)

    def _join(self, key: Hashable, read: _Read) -> _Group:
        if (group := self._open.get(key)) is None:
            group = self._open[key] = _Group()
            # In a task of its own, since the member that came first may be cancelled.
            task = asyncio.create_task(self._serve(key, group, read))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        return group

    async def _serve(self, key: Hashable, group: _Group, read: _Read) -> None:
        try:
            async with self._session() as session:
                self._close(key, group)
                group.found = await read(session, group.ids)
                group.done.set()  # its members need not wait for the connection's release
        except Exception as error:
            group.failure = error
        finally:
            self._close(key, group)
            group.done.set()

    def _close(self, key: Hashable, group: _Group) -> None:
        if self._open.get(key) is group:
            del self._open[key]


async def _succeeds(group: _Group) -> bool:
    """If not, one member's input may be to blame, and each must read alone."""
    await group.done.wait()
    if isinstance(group.failure, DatabaseAway):
        raise DatabaseAway(group.failure.reason)
    return group.found is not None


async def _load(table: Table[Any], session: Session, ids: set[Id]) -> dict[Id, Columns]:
    """Among several rows a large value is withheld, so that it does not delay the others."""
    if len(ids) == 1:
        [id] = ids
        row = await session.get(table, id)
        return {id: astuple(row)} if row else {}
    return {table.id_of(columns): columns for columns in await session.load(table, ids)}
