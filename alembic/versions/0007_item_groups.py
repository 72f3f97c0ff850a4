"""Groups and keys for items, and a count of bytes for each collection."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
COLLECTION = ("workspace", "scope", "collection")


def upgrade():
    postgres = op.get_context().dialect.name == "postgresql"
    # SQLite's table is rebuilt, so that the value stays last in its row.
    place = {} if postgres else {"insert_before": "size"}
    with op.batch_alter_table("items", recreate="never" if postgres else "always") as items:
        items.add_column(sa.Column("group", TEXT), **place)
        items.add_column(sa.Column("item_key", TEXT), **place)
        items.add_column(sa.Column("unblocked_due_at", sa.BigInteger()), **place)
    blocked = sa.text("unblocked_due_at IS NOT NULL")
    op.create_index(
        "items_blocked", "items", [*COLLECTION, "group", "id"], sqlite_where=blocked, postgresql_where=blocked
    )

    create_table("item_groups", number("first"), number("blocked"), sa.Column("upcoming", TEXT, nullable=False))
    create_table("item_keys", number("item"))

    op.execute("ALTER TABLE collections RENAME COLUMN front TO ready_from")
    op.add_column("collections", number("blocked", server_default="0"))
    op.add_column("collections", number("total_bytes", server_default="0"))
    op.execute(
        "UPDATE collections SET total_bytes = (SELECT coalesce(sum(size), 0) FROM items WHERE "
        "items.workspace = collections.workspace AND items.scope = collections.scope AND collection = collections.name)"
    )


def number(name, **options):
    return sa.Column(name, sa.BigInteger(), nullable=False, autoincrement=False, **options)


def create_table(name, *columns):
    names = (sa.Column(column, TEXT, nullable=False) for column in ("scope", "collection", "name"))
    op.create_table(name, number("workspace"), *names, *columns, sa.PrimaryKeyConstraint(*COLLECTION, "name"))
