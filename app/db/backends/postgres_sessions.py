"""Reads and writes on one connection to PostgreSQL, and the SQL behind them."""

import asyncio
from collections.abc import Awaitable, Collection, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import asyncpg
from sqlalchemy.dialects.postgresql.asyncpg import dialect

from app.db.backends.postgres_connections import AWAY
from app.db.backends.postgres_listener import CHANNEL, NOW, Listener
from app.db.database import Columns, DatabaseAway, Snapshot, Transaction
from app.db.notifier import Change
from app.db.statements import Statement
from app.db.tables import WORKSPACES, Id, Row, Table
from app.domain.clock import Clock

if TYPE_CHECKING:
    Driver = asyncpg.Connection[Any] | asyncpg.pool.PoolConnectionProxy[Any]

Result = TypeVar("Result")

_DIALECT = dialect()  # type: ignore[no-untyped-call]
_STATEMENT_CHARACTERS = 8_000_000
_LARGE_ROW_CHARACTERS = 50_000
_WARNING = "01000"  # its SQLSTATE

# In order of id, so that two nodes cannot deadlock. The time is read for each row once it is locked. Other rows are
# loaded by a later statement, since this one sees the database as it was before the wait.
_LOCK = f"""SELECT held.*, {NOW} FROM (
SELECT {", ".join(WORKSPACES.c.keys())} FROM workspaces WHERE id = ANY($1::bigint[]) ORDER BY id FOR UPDATE) AS held"""


def _arrays(table: Table[Any], names: Sequence[str]) -> list[str]:
    types = (table.c[name].type.compile(_DIALECT).split()[0] for name in names)
    return [f"${place}::{type}[]" for place, type in enumerate(types, 1)]


def _unnest(arrays: Sequence[str]) -> str:
    return f"unnest({', '.join(arrays)}) AS given({', '.join(f'c{place}' for place in range(len(arrays)))})"


def _given_ids(table: Table[Any]) -> str:
    """A FROM item for ids passed as arrays, and the WHERE clause that joins it to the table."""
    matches = (f'{table.name}."{name}" = given.c{place}' for place, name in enumerate(table.id_names))
    return f"{_unnest(_arrays(table, table.id_names))} WHERE {' AND '.join(matches)}"


def _given_rows(table: Table[Any]) -> str:
    """A query for rows passed as an array for each column. An array of one stands for that value in every row."""
    arrays = _arrays(table, table.c.keys())
    columns = (
        f"CASE cardinality({array}) WHEN 1 THEN ({array})[1] ELSE c{place} END" for place, array in enumerate(arrays)
    )
    return f"SELECT {', '.join(columns)} FROM {_unnest(arrays)}"


@cache
def _load(table: Table[Any]) -> str:
    return f"{table.rows().compile(dialect=_DIALECT)}, {_given_ids(table)}"


@cache
def _delete(table: Table[Any]) -> str:
    return f"DELETE FROM {table.name} USING {_given_ids(table)}"


@cache
def _upsert(table: Table[Any], *, one_row: bool) -> str:
    """It takes the columns of one row, or an array for each column."""
    names = table.c.keys()
    places = ", ".join(f"${place}" for place in range(1, len(names) + 1))
    rows = f"VALUES ({places})" if one_row else _given_rows(table)
    updates = ", ".join(f'"{name}" = excluded."{name}"' for name in names if name not in table.id_names)
    columns = ", ".join(f'"{name}"' for name in names)
    return (
        f"INSERT INTO {table.name} ({columns}) {rows} "
        f"ON CONFLICT ON CONSTRAINT {table.name}_pkey DO UPDATE SET {updates}"
    )


class Session(Snapshot):
    def __init__(self, driver: "Driver") -> None:
        self._driver = driver

    async def run(self, sql: str, *arguments: Any) -> list[Columns]:
        return [tuple(record) for record in await self._guarded(self._driver.fetch(sql, *arguments))]

    async def _guarded(self, request: Awaitable[Result]) -> Result:
        try:
            return await request
        except AWAY as error:
            raise DatabaseAway(type(error).__name__) from None
        except asyncio.CancelledError:
            # Cancelled while it was being prepared, a statement leaves a transaction open that asyncpg cannot see.
            self._driver.terminate()
            raise

    async def fetch(self, statement: Statement, /, **parameters: Any) -> list[Columns]:
        sql, arguments = statement.render(_DIALECT, parameters)
        return await self.run(sql, *arguments)

    async def get(self, table: Table[Row], id: Id) -> Row | None:
        return await self.first(table, table.by_id, **dict(zip(table.id_names, id, strict=True)))

    async def load(self, table: Table[Any], ids: Collection[Id]) -> list[Columns]:
        return await self.run(_load(table), *zip(*ids, strict=True)) if ids else []


class WriteSession(Session, Transaction):
    def __init__(self, driver: "Driver", listener: Listener) -> None:
        super().__init__(driver)
        self._listener = listener

    async def lock(self, workspaces: Collection[int], clock: Clock) -> None:
        held = await self.run(_LOCK, list(workspaces))
        self.workspaces = [columns[:-1] for columns in held]
        self.now = clock.follow(held[-1][-1]) if held else clock.now()

    async def store(self, table: Table[Any], rows: Sequence[Columns]) -> None:
        # In parts, so that a large import does not outlast the timeout of one statement.
        start = size = 0
        for end, row in enumerate(rows, 1):
            size += len(row[-1] or "") if table.has_values else 0
            if size > _STATEMENT_CHARACTERS or end == len(rows):
                await self._store_part(table, rows[start:end], size)
                start, size = end, 0

    async def _store_part(self, table: Table[Any], rows: Sequence[Columns], size: int) -> None:
        # Arrays make many rows one statement, but each value is copied into and out of them.
        if size > _LARGE_ROW_CHARACTERS * len(rows):
            await self._guarded(self._driver.executemany(_upsert(table, one_row=True), rows))
        else:
            # The driver's cost is by the element, and most columns of a bulk write are the same in every row.
            columns = (each[:1] if each.count(each[0]) == len(each) else each for each in zip(*rows, strict=True))
            await self.run(_upsert(table, one_row=False), *columns)

    async def delete(self, table: Table[Any], ids: Sequence[Id]) -> None:
        await self.run(_delete(table), *zip(*ids, strict=True))

    async def commit(self, changes: Sequence[Change]) -> None:
        if changes:
            notices = list(self._listener.notices(changes))
            await self.run(f"SELECT pg_notify('{CHANNEL}', notice) FROM unnest($1::text[]) AS notice", notices)
        try:
            await self._commit()
        except Exception as error:
            # Whatever the cause, it may have happened: the writer must not apply these commands again.
            self._listener.announce_unconfirmed(changes)
            raise DatabaseAway(type(error).__name__) from None

    async def _commit(self) -> None:
        """If someone cancels its wait for a standby, PostgreSQL reports success and only adds a warning."""
        warnings: list[asyncpg.PostgresLogMessage] = []

        def note(connection: object, message: asyncpg.PostgresLogMessage) -> None:
            if message.sqlstate == _WARNING:
                warnings.append(message)

        self._driver.add_log_listener(note)
        try:
            await self._driver.execute("COMMIT")
        finally:
            self._driver.remove_log_listener(note)
        if warnings:
            raise _NotReplicated


class _NotReplicated(Exception):
    pass
