"""Webhooks, and the state of their deliveries."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade():
    op.create_table(
        "webhooks",
        sa.Column("workspace", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("scope", TEXT, nullable=False),
        sa.Column("collection", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("secret", TEXT, nullable=False),
        sa.Column("url", TEXT, nullable=False),
        sa.Column("headers", TEXT, nullable=False),
        sa.Column("old_secrets", TEXT, nullable=False),
        sa.Column("max_attempts", sa.BigInteger(), nullable=False),
        sa.Column("concurrency", sa.BigInteger(), nullable=False),
        sa.Column("rate_name", TEXT),
        sa.Column("rate_calls", sa.BigInteger()),
        sa.Column("rate_window", sa.BigInteger()),
        sa.Column("pause_reason", TEXT),
        sa.Column("issued_by", TEXT),
        sa.Column("expires_at", sa.BigInteger()),
    )
    for index, column in (("name", "name"), ("scope", "scope"), ("issuer", "issued_by")):
        where = sa.text(f"{column} IS NOT NULL")
        op.create_index(f"webhooks_by_{index}", "webhooks", ["workspace", column], postgresql_where=where)
    op.create_table(
        "webhook_states",
        sa.Column("workspace", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("leases", TEXT, nullable=False),
        sa.Column("throttled_until", sa.BigInteger(), nullable=False),
        sa.Column("last_success_at", sa.BigInteger()),
        sa.Column("last_failure_at", sa.BigInteger()),
        sa.Column("last_failure", TEXT),
    )
