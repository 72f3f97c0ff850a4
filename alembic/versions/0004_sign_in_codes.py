"""The codes of sign-in links."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade():
    op.create_table(
        "sign_in_codes",
        sa.Column("workspace", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("digest", TEXT, primary_key=True),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
    )
