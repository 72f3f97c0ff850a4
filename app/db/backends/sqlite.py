"""SQLite: one process, one write connection, a few read-only ones.

Indexed statements take microseconds, less than a hop to a thread and back, so they run on the event
loop. What can take long, a commit's sync or a scan, runs on the connection's aiosqlite thread.
"""

import asyncio
import fcntl
import os
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Collection, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import aiosqlite
from sqlalchemy import URL, ClauseElement, delete, select
from sqlalchemy.dialects.sqlite import dialect, insert
from sqlalchemy.ext.asyncio import create_async_engine

from app.db.database import READ_CONNECTIONS, Columns, Database, DatabaseAway, Snapshot, Transaction
from app.db.migrations import migrate
from app.db.notifier import Change
from app.db.pace import Pace
from app.db.statements import Statement
from app.db.tables import WORKSPACES, Id, Row, Table
from app.domain.clock import Clock
from app.domain.errors import SetupError

T = TypeVar("T")

FILE_NAME = "stepstore.db"
_DIALECT = dialect()
_ROWS_AT_A_TIME = 16

_LARGER_CACHE = "cache_size=-8192"  # KiB, for the two connections that do most of the work
_READ_PRAGMAS = ("query_only=ON",)
_WRITE_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "fullfsync=ON",  # without it, macOS leaves a synced write in the drive's cache
    _LARGER_CACHE,
    "wal_autocheckpoint=4000",
    "journal_size_limit=67108864",
)
_AWAY = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
}


def _translated(error: sqlite3.OperationalError) -> Exception:
    return DatabaseAway(error.sqlite_errorname) if error.sqlite_errorcode & 0xFF in _AWAY else error


def _sql(clause: ClauseElement) -> str:
    return str(clause.compile(dialect=_DIALECT))


@cache
def _rest_of_row(table: Table[Any], whole: bool) -> str:
    """The columns after the id. The driver's cost is by the column, and the caller has the id."""
    columns = list(table.c if whole else table.rows().selected_columns)[len(table.id_names) :]
    return _sql(select(*columns).where(*table.matching(*table.id_names)))


@cache
def _upsert(table: Table[Any]) -> str:
    row = insert(table.sql)
    updates = {column.name: column for column in row.excluded if column.name not in table.id_names}
    return _sql(row.on_conflict_do_update(table.id_names, set_=updates))


@cache
def _delete(table: Table[Any]) -> str:
    return _sql(delete(table.sql).where(*table.matching(*table.id_names)))


class _Connection(Snapshot):
    def __init__(self, path: Path, pragmas: Sequence[str]) -> None:
        # No waiting for locks: this process is the only writer, and waiting would stop the event loop.
        self.direct = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=0)
        self.threaded = aiosqlite.Connection(lambda: self.direct, iter_chunk_size=_ROWS_AT_A_TIME)
        for pragma in pragmas:
            self.run(f"PRAGMA {pragma}")

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Columns]:
        try:
            return self.direct.execute(sql, parameters).fetchall()
        except sqlite3.OperationalError as error:
            raise _translated(error) from None

    async def on_thread(self, work: Awaitable[T]) -> T:
        try:
            return await work
        except sqlite3.OperationalError as error:
            raise _translated(error) from None
        except asyncio.CancelledError:
            # The connection must be idle before anyone else gets it.
            self.direct.interrupt()
            await self.threaded.rollback()
            raise

    async def fetch(self, statement: Statement, /, **parameters: Any) -> list[Columns]:
        sql, arguments = statement.render(_DIALECT, parameters)
        if statement.scans:
            return [tuple(row) for row in await self.on_thread(self.threaded.execute_fetchall(sql, arguments))]
        return self.run(sql, arguments)

    async def get(self, table: Table[Row], id: Id) -> Row | None:
        found = self.run(_rest_of_row(table, True), id)
        return table.row(*id, *found[0]) if found else None

    async def load(self, table: Table[Any], ids: Collection[Id]) -> list[Columns]:
        sql, pace = _rest_of_row(table, False), Pace()
        found: list[Columns] = []
        for id in ids:
            if rest := self.run(sql, id):
                found.append(id + rest[0])
            if pace.is_due():
                await pace.rest()
        return found

    def end(self) -> None:
        if self.direct.in_transaction:
            self.run("ROLLBACK")


class _WriteConnection(_Connection, Transaction):
    async def store(self, table: Table[Any], rows: Sequence[Columns]) -> None:
        await self._run_many(_upsert(table), rows)

    async def delete(self, table: Table[Any], ids: Sequence[Id]) -> None:
        await self._run_many(_delete(table), ids)

    async def _run_many(self, sql: str, rows: Sequence[Columns]) -> None:
        pace = Pace()
        for start in range(0, len(rows), _ROWS_AT_A_TIME):
            try:
                self.direct.executemany(sql, rows[start : start + _ROWS_AT_A_TIME])
            except sqlite3.OperationalError as error:
                raise _translated(error) from None
            if pace.is_due():
                await pace.rest()

    async def commit(self, changes: Sequence[Change]) -> None:
        await self.on_thread(self.threaded.commit())


class SqliteDatabase(Database):
    def __init__(self, data_dir: Path, clock: Clock) -> None:
        super().__init__(clock)
        self.path = data_dir / FILE_NAME
        self._idle: asyncio.LifoQueue[_Connection] = asyncio.LifoQueue()
        self._is_writing = False

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(_sole_owner(self.path))
            # SQLite gives its other files the mode of this one.
            if not self.path.exists():
                self.path.touch(mode=0o600)
            engine = create_async_engine(URL.create("sqlite+aiosqlite", database=str(self.path)))
            await migrate(engine, "BEGIN IMMEDIATE")
            self._writing = _WriteConnection(self.path, _WRITE_PRAGMAS)
            await stack.enter_async_context(self._writing.threaded)
            self._reading = _Connection(self.path, (*_READ_PRAGMAS, _LARGER_CACHE))
            stack.enter_context(closing(self._reading.direct))
            for _ in range(READ_CONNECTIONS):
                self._idle.put_nowait(connection := _Connection(self.path, _READ_PRAGMAS))
                await stack.enter_async_context(connection.threaded)
            yield

    async def fetch(self, statement: Statement, /, **parameters: Any) -> list[Columns]:
        if not statement.scans:
            return await self._latest().fetch(statement, **parameters)
        async with self.long_reads, self.snapshot() as snapshot:
            return await snapshot.fetch(statement, **parameters)

    async def get(self, table: Table[Row], id: Id) -> Row | None:
        return await self._latest().get(table, id)

    def _latest(self) -> _Connection:
        """Starting a read costs more than the read. Between this process's writes, reads share one start."""
        if not (self._reading.direct.in_transaction or self._is_writing):
            self._reading.run("BEGIN")
        return self._reading

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Snapshot]:
        connection = await self._idle.get()
        try:
            connection.run("BEGIN")
            yield connection
        finally:
            self._idle.put_nowait(connection)
            connection.end()

    @asynccontextmanager
    async def transaction(self, workspaces: Collection[int]) -> AsyncIterator[Transaction]:
        connection = self._writing
        self._is_writing = True
        try:
            self._reading.end()
            connection.run("BEGIN IMMEDIATE")
            connection.workspaces = await connection.load(WORKSPACES, [(id,) for id in workspaces])
            connection.now = self.clock.now()
            yield connection
        finally:
            self._is_writing = False
            connection.end()


@contextmanager
def _sole_owner(path: Path) -> Iterator[None]:
    """Waiters and the token cache hear only their own process's commits, so a file has one server."""
    with path.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(
                f"Another Stepstore server is using {path}. Stop it, choose another STEPSTORE_DATA_DIR, "
                "or use PostgreSQL to run several."
            ) from None
        yield


def back_up(data_dir: Path, target: Path) -> None:
    """Copy one consistent state of the database, while a server goes on writing to it."""
    source = data_dir / FILE_NAME
    if not source.exists():
        raise SetupError(f"There is no database at {source}. Set STEPSTORE_DATA_DIR to the server's data folder.")
    if target.exists():
        raise SetupError(f"{target} already exists. Choose another name.")
    # Under another name until it is whole, so that an interrupted backup never passes for a good one.
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    partial.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(partial)) as copy:
            live.backup(copy)
        partial.rename(target)
    except sqlite3.Error as error:
        raise SetupError(f"The backup failed: {error}.") from None
    finally:
        partial.unlink(missing_ok=True)
