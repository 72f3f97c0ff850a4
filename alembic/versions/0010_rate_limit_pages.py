"""Pages for the logs of rate limits. A log that is already long is split by its next take."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade():
    no_bytes = sa.text("''" if op.get_context().dialect.name == "postgresql" else "x''")
    op.add_column("rate_limits", sa.Column("pages", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("rate_limits", sa.Column("page_ends", sa.LargeBinary(), nullable=False, server_default=no_bytes))
    op.create_table(
        "rate_limit_pages",
        sa.Column("workspace", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("scope", TEXT, primary_key=True),
        sa.Column("name", TEXT, primary_key=True),
        sa.Column("number", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.Column("log", sa.LargeBinary(), nullable=False),
    )
    expiring = sa.text("expires_at IS NOT NULL")
    op.create_index(
        "rate_limit_pages_by_expiry",
        "rate_limit_pages",
        ["expires_at"],
        sqlite_where=expiring,
        postgresql_where=expiring,
    )
