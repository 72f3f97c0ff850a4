"""The history of keys."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
NUMBER = sa.BigInteger()


def upgrade():
    def id():
        return (sa.Column(name, NUMBER, primary_key=True, autoincrement=False) for name in ("workspace", "version"))

    for column in ("history_bytes", "history_dropped_through"):
        op.add_column("workspaces", sa.Column(column, NUMBER, nullable=False, server_default="0"))
    columns = {
        "scope": TEXT,
        "key": TEXT,
        "kind": TEXT,
        "at": NUMBER,
        "previous": NUMBER,
        "author": TEXT,
        "size": NUMBER,
    }
    op.create_table(
        "changes", *id(), *(sa.Column(*column, nullable=False) for column in columns.items()), sa.Column("value", TEXT)
    )
    op.create_index(
        "changes_by_scope", "changes", ["workspace", "scope", "version"], postgresql_where=sa.text("scope IS NOT NULL")
    )
    not_set = sa.text("kind <> 'SET'")
    op.create_index(
        "removals_by_key",
        "changes",
        ["workspace", "scope", "key", "version"],
        sqlite_where=not_set,
        postgresql_where=not_set,
    )
    op.create_table("erasures", *id(), sa.Column("remaining", NUMBER, nullable=False))
