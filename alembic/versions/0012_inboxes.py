"""Inboxes."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade():
    op.create_table(
        "inboxes",
        sa.Column("workspace", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("scope", TEXT, primary_key=True),
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("sets_key", sa.BigInteger(), nullable=False),
        sa.Column("title", TEXT),
        sa.Column("choice_lines", TEXT),
        sa.Column("header_lines", TEXT),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("own_expires_at", sa.BigInteger()),
        sa.Column("expires_at", sa.BigInteger()),
        sa.Column("issued_by", TEXT),
        sa.Column("decided_at", sa.BigInteger()),
        sa.Column("decision", TEXT),
    )
    issued, expiring = sa.text("issued_by IS NOT NULL"), sa.text("expires_at IS NOT NULL")
    op.create_index("inboxes_by_digest", "inboxes", ["digest"], unique=True)
    op.create_index("inboxes_by_issuer", "inboxes", ["workspace", "issued_by"], postgresql_where=issued)
    op.create_index("inboxes_by_expiry", "inboxes", ["expires_at"], sqlite_where=expiring, postgresql_where=expiring)
