"""Triggers."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
NUMBER = sa.BigInteger()


def upgrade():
    op.add_column("workspaces", sa.Column("triggers_stamp", NUMBER, nullable=False, server_default="0"))
    op.create_table(
        "triggers",
        sa.Column("workspace", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("id", TEXT, primary_key=True),
        *(
            sa.Column(name, TEXT, nullable=False)
            for name in ("name", "prefix", "conditions", "target_path", "collection")
        ),
        *(sa.Column(name, TEXT) for name in ("source_path", "store", "issued_by")),
        *(sa.Column(name, NUMBER, nullable=False) for name in ("below", "created_at")),
        sa.Column("expires_at", NUMBER),
    )
    expiring = sa.text("expires_at IS NOT NULL")
    op.create_index("triggers_by_expiry", "triggers", ["expires_at"], sqlite_where=expiring, postgresql_where=expiring)
