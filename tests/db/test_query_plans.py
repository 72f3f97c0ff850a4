"""The databases must run statements as they were written: by the right index, and compiled once."""

import re
import sqlite3

import pytest
from sqlalchemy.dialects.postgresql.asyncpg import dialect

from app.db.repositories import collection_reads, entries, stores, tokens
from app.db.tables import ENTRIES, ITEMS, STORES
from app.domain.clock import NEVER
from tests.harness.server import Server

ENTRY = {"workspace": 1, "generation": 2, "identity": "1", "key": "k", "created_at": 1, "start": -NEVER, "end": NEVER}
ITEM = {"workspace": 1, "scope": "", "collection": "new", "id": 0, "due_at": 0, "start": 0}
NAMED = {"workspace": 2, "id": "1", "name": "n", "digest": "d", "start": ""}
INDEXES = [
    (ENTRIES.by_id, ENTRY, "entries_pkey"),
    (entries._CREATED_AT, ENTRY, "entries_by_creation"),
    (entries._ordered(False, False, "created_at", True), ENTRY, "entries_by_creation"),
    (entries._ordered(False, False, "updated_at", False), ENTRY, "entries_by_write"),
    (entries._ordered(True, False, "created_at", True), ENTRY, "entries_by_key_creation"),
    (entries._ordered(True, False, "updated_at", False), ENTRY, "entries_by_key_write"),
    (entries._counted(True, False), ENTRY, "entries_by_key_creation"),
    (ITEMS.by_id, ITEM, "items_pkey"),
    (collection_reads.OLDEST, ITEM, "items_pkey"),
    (collection_reads.IN_STATE, ITEM, "items_by_due"),
    (collection_reads._DEAD_PAGE, ITEM, "items_by_due"),
    (collection_reads.COME_DUE, ITEM, "items_by_due"),
    (collection_reads.NEXT_DUE, ITEM, "items_by_due"),
    (collection_reads.IDS_IN_STATE, ITEM, "items_by_due"),
    (collection_reads.BLOCKED_IDS, ITEM | {"group": "g"}, "items_blocked"),
    (STORES.by_id, NAMED, "stores_pkey"),
    (stores._BY_NAME, NAMED, "stores_by_name"),
    (stores.PAGE, NAMED, "stores_by_name"),
    (tokens._BY_DIGEST, NAMED, "tokens_by_digest"),
    (tokens._BY_ID, NAMED, "tokens_by_id"),
    (tokens.PAGE, NAMED, "tokens_pkey"),
]
OTHERS = {
    "entries (workspace, generation, identity, key, created_at, updated_at, manual, size, value)": (
        "1, 1, n, n % 3, n, n, 0, 2, '{}'"
    ),
    "items (workspace, scope, collection, id, due_at, attempts, added_at, size, value)": (
        "1, '', 'q', n, 0, 0, n, 1, '1'"
    ),
    "stores": "1, n, n, NULL, '{}', 1, 1, n, n, n, 0, 0",
    "tokens": "1, n, n, n, '', '', NULL, n, NULL, NULL, n",
}


@pytest.mark.parametrize("others", [0, 5_000])
def test_each_statement_uses_its_own_index(postgres, tmp_path, others):
    """Even for a store, queue or workspace that the statistics have never seen."""

    async def index_of(statement, parameters):
        sql, arguments = statement.render(dialect(), parameters | {"now": 1, "limit": 2})
        async with server.node.database.snapshot() as snapshot:
            return re.search(r"using (\w+)", str(await snapshot.run(f"EXPLAIN {sql}", *arguments)))[1]

    with Server(tmp_path, postgres.new_database()) as server:
        if others:
            for table, row in OTHERS.items():
                server.sql(f"INSERT INTO {table} SELECT {row} FROM generate_series(1, {others}) AS n")
            server.sql("ANALYZE")
        chosen = [server.run(index_of, statement, parameters) for statement, parameters, _ in INDEXES]
    assert chosen == [index for *_, index in INDEXES]


def test_sqlite_compiles_a_statement_with_a_limit_once(tmp_path):
    compiled = []

    async def read_twice():
        database = server.node.database
        async with database.snapshot() as snapshot:
            snapshot.direct.set_authorizer(lambda action, *_: compiled.append(action) or sqlite3.SQLITE_OK)
            for limit in (1, 2):
                await snapshot.fetch(stores.PAGE, **NAMED, limit=limit)

    with Server(tmp_path) as server:
        server.run(read_twice)
    assert compiled.count(sqlite3.SQLITE_SELECT) == 1
