"""PostgreSQL: any number of nodes, kept apart by their workspaces' row locks and in touch by LISTEN and NOTIFY."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, closing, nullcontext, suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import asyncpg
from sqlalchemy.dialects.postgresql.asyncpg import dialect
from sqlalchemy.ext.asyncio import create_async_engine

from app.db.backends import postgres_url
from app.db.backends.postgres_connections import AWAY, Connector, explain
from app.db.backends.postgres_listener import CHANNEL, MIGRATION_LOCK, NOW, Listener
from app.db.database import READ_CONNECTIONS, Columns, Database, DatabaseAway, Snapshot, Transaction
from app.db.migrations import migrate
from app.db.notifier import Change
from app.db.statements import Statement
from app.db.tables import WORKSPACES, Id, Row, Table
from app.domain.clock import Clock

if TYPE_CHECKING:
    Driver = asyncpg.Connection[Any] | asyncpg.pool.PoolConnectionProxy[Any]

_DIALECT = dialect()  # type: ignore[no-untyped-call]
_TIMEOUT_SECONDS = 30
_STATEMENT_CHARACTERS = 8_000_000
_WARNING = "01000"  # its SQLSTATE

# A statement must see what was committed while an earlier one waited for a lock.
_ISOLATION = {"default_transaction_isolation": "read committed"}
_SESSION = _ISOLATION | {
    "synchronous_commit": "on",
    "client_min_messages": "warning",  # `commit` listens for warnings
    # A frozen or cut-off node must not keep its locks.
    "idle_in_transaction_session_timeout": "15s",
    # Every statement is written for an index. Left free, the planner picks a scan while a table is
    # small, and the prepared plan outlives that.
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "enable_sort": "off",
    "jit": "off",
}

# In order of id, so that two nodes cannot deadlock. The time is read for each row once it is locked. Other rows are
# loaded by a later statement, since this one sees the database as it was before the wait.
_LOCK = f"""SELECT held.*, {NOW} FROM (
SELECT {", ".join(WORKSPACES.c.keys())} FROM workspaces WHERE id = ANY($1::bigint[]) ORDER BY id FOR UPDATE) AS held"""


def _unnest(table: Table[Any], names: Sequence[str]) -> str:
    types = (table.c[name].type.compile(_DIALECT).split()[0] for name in names)
    return f"unnest({', '.join(f'${place}::{type}[]' for place, type in enumerate(types, 1))})"


def _given_ids(table: Table[Any]) -> str:
    """A FROM item for ids passed as arrays, and the WHERE clause that joins it to the table."""
    matches = (f'{table.name}."{name}" = given.id{place}' for place, name in enumerate(table.id_names))
    columns = ", ".join(f"id{place}" for place in range(len(table.id_names)))
    return f"{_unnest(table, table.id_names)} AS given({columns}) WHERE {' AND '.join(matches)}"


@cache
def _load(table: Table[Any]) -> str:
    return f"{table.rows().compile(dialect=_DIALECT)}, {_given_ids(table)}"


@cache
def _delete(table: Table[Any]) -> str:
    return f"DELETE FROM {table.name} USING {_given_ids(table)}"


@cache
def _upsert(table: Table[Any]) -> str:
    names = table.c.keys()
    updates = ", ".join(f'"{name}" = excluded."{name}"' for name in names if name not in table.id_names)
    columns = ", ".join(f'"{name}"' for name in names)
    return (
        f"INSERT INTO {table.name} ({columns}) SELECT * FROM {_unnest(table, names)} "
        f"ON CONFLICT ON CONSTRAINT {table.name}_pkey DO UPDATE SET {updates}"
    )


class _Session(Snapshot):
    def __init__(self, driver: "Driver") -> None:
        self._driver = driver

    async def run(self, sql: str, *arguments: Any) -> list[Columns]:
        try:
            return [tuple(record) for record in await self._driver.fetch(sql, *arguments)]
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


class _Transaction(_Session, Transaction):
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
            size += len(row[-1]) if table.has_values else 0
            if size > _STATEMENT_CHARACTERS or end == len(rows):
                await self.run(_upsert(table), *zip(*rows[start:end], strict=True))
                start, size = end, 0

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


async def _keep_session(connection: object) -> None:
    """Spares the pool's reset, a round trip on every release. Nothing here changes a session's state."""


class PostgresDatabase(Database):
    def __init__(self, url: str, clock: Clock) -> None:
        super().__init__(clock)
        self._url = url

    @property
    def sweeps(self) -> bool:
        return self._listener.sweeps

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        try:
            self._connector = Connector(postgres_url.parse(self._url))
            self._listener = Listener(self._connector, self.clock, self.notifier)
            await self._connector.check_server()
            await self._migrate()
            await self._listener.connect()
        except (ValueError, *AWAY, asyncpg.PostgresError) as error:
            raise explain(error) from None
        with closing(self._listener):
            # The writer has a connection of its own, so that reads never keep it waiting.
            async with self._pool(READ_CONNECTIONS) as self._readers, self._pool(1) as self._writers:
                listening = asyncio.create_task(self._listener.run(self._renew_connections))
                try:
                    yield
                finally:
                    listening.cancel()
                    await asyncio.wait([listening])

    async def _migrate(self) -> None:
        connect = partial(self._connector.connect, "stepstore", _ISOLATION)
        engine = create_async_engine("postgresql+asyncpg://", async_creator=connect)
        await migrate(engine, f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK}, 0)")

    async def _renew_connections(self) -> None:
        """The old ones may lead to a former primary, or look open and keep a call waiting for its timeout."""
        await self._readers.expire_connections()
        await self._writers.expire_connections()

    @asynccontextmanager
    async def _pool(self, size: int) -> AsyncIterator["asyncpg.Pool[Any]"]:
        # A session that waits for a lock does not notice that its node has left, so PostgreSQL must give up first.
        # A commit that waits for a standby holds its workspaces and the lock for NOTIFY, and so stays the only one.
        settings = _SESSION | {"lock_timeout": f"{_TIMEOUT_SECONDS * 0.8}s"}

        async def connect(*_: object, **options: Any) -> "asyncpg.Connection[Any]":
            return await self._connector.connect("stepstore", settings, command_timeout=_TIMEOUT_SECONDS, **options)

        pool = await asyncpg.create_pool(connect=connect, min_size=0, max_size=size, reset=_keep_session)
        try:
            yield pool
        finally:
            # Nothing is under way by now, and closing politely would wait for a server that may be gone.
            pool.terminate()

    async def fetch(self, statement: Statement, /, **parameters: Any) -> list[Columns]:
        async with self.long_reads if statement.scans else nullcontext(), _connected(self._readers) as driver:
            return await _Session(driver).fetch(statement, **parameters)

    async def get(self, table: Table[Row], id: Id) -> Row | None:
        async with _connected(self._readers) as driver:
            return await _Session(driver).get(table, id)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Snapshot]:
        async with _connected(self._readers, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as driver:
            yield _Session(driver)

    @asynccontextmanager
    async def transaction(self, workspaces: Collection[int]) -> AsyncIterator[_Transaction]:
        async with _connected(self._writers, "BEGIN") as driver:
            transaction = _Transaction(driver, self._listener)
            await transaction.lock(workspaces, self.clock)
            yield transaction


@asynccontextmanager
async def _connected(pool: "asyncpg.Pool[Any]", begin: str | None = None) -> AsyncIterator["Driver"]:
    """A connection of the pool, inside the transaction that `begin` starts."""
    try:
        driver = await pool.acquire(timeout=_TIMEOUT_SECONDS)
    except AWAY as error:
        raise DatabaseAway(type(error).__name__) from None
    try:
        if begin:
            await _Session(driver).run(begin)
        yield driver
    except DatabaseAway:
        # This rolls back too, without a second wait for an answer.
        with suppress(*AWAY):
            driver.terminate()
        raise
    finally:
        # If this fails the connection is gone, and its transaction with it.
        with suppress(*AWAY):
            try:
                if driver.is_in_transaction():
                    await driver.execute("ROLLBACK")
            finally:
                await pool.release(driver)
