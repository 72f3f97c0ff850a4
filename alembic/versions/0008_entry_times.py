"""An entry's own time, version and editor, and a store's version."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

NUMBER = sa.BigInteger()
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
KEY = ["workspace", "generation", "identity"]
COLUMNS = {
    "workspace": NUMBER,
    "generation": NUMBER,
    "identity": TEXT,
    "key": TEXT,
    "entry_id": TEXT,
    "number": NUMBER,
    "version": NUMBER,
    "at": NUMBER,
    "dated": NUMBER,
    "rank": NUMBER,
    "created_at": NUMBER,
    "updated_at": NUMBER,
    "manual": NUMBER,
    "project": TEXT,
    "workflow": TEXT,
    "run": TEXT,
    "url": TEXT,
    "source_document": TEXT,
    "edited_by": TEXT,
    "size": NUMBER,
    "value": TEXT,
}
NULLABLE = {"entry_id", "project", "workflow", "run", "url", "source_document", "edited_by"}
# Both times were unique within a store, so entries keep their ids, their order and their retention.
FILLED_FROM = {
    "number": "created_at",
    "version": "updated_at",
    "at": "created_at",
    "dated": "0",
    "rank": "updated_at",
    "edited_by": "NULL",
}
INDEXES = {
    "time": ["at", "number", "dated"],
    "key_time": ["key", "at", "number"],
    "version": ["version"],
    "key_rank": ["key", "rank", "version"],
    "number": ["number"],
}


def upgrade():
    op.add_column("stores", sa.Column("version", NUMBER, nullable=False, server_default="0"))
    op.execute("UPDATE stores SET version = generation")

    # The table is built anew, since SQLite reads a column behind `value` only by going through that.
    columns = (
        sa.Column(name, type, nullable=name in NULLABLE, primary_key=name in KEY, autoincrement=False)
        for name, type in COLUMNS.items()
    )
    op.create_table("new_entries", *columns)
    op.execute(
        f"INSERT INTO new_entries SELECT {', '.join(FILLED_FROM.get(name, name) for name in COLUMNS)} FROM entries"
    )
    op.drop_table("entries")
    rename("new_entries", "entries")
    for mark, (name, indexed) in enumerate(INDEXES.items(), 1):
        where = sa.text(f"-generation <> {mark}" + (" AND entry_id IS NOT NULL" if name == "number" else ""))
        indexed = ["workspace", "generation", *indexed]
        op.create_index(f"entries_by_{name}", "entries", indexed, postgresql_where=where, sqlite_where=where)

    rename("debris", "pending_purges")


def rename(table, name):
    op.rename_table(table, name)
    if op.get_context().dialect.name == "postgresql":
        op.execute(f"ALTER INDEX {table}_pkey RENAME TO {name}_pkey")
