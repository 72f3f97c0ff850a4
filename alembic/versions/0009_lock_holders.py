"""A lock has slots, and a list of holders in place of one."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade():
    op.add_column("locks", sa.Column("slots", sa.BigInteger(), nullable=False, server_default="1"))
    op.add_column("locks", sa.Column("size", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("locks", sa.Column("value", TEXT, nullable=False, server_default=""))
    holders = """'[[null,"' || lock_token || '",' || fence || ',' || acquired_at || ',' || expires_at || ']]'"""
    op.execute(f"UPDATE locks SET value = {holders}, size = length({holders})")
    with op.batch_alter_table("locks") as locks:
        for column in ("lock_token", "fence", "acquired_at"):
            locks.drop_column(column)
