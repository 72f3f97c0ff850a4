"""A token's stores and its issuer. Both are null for earlier tokens, which so keep every store."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade():
    op.add_column("tokens", sa.Column("store_ids", TEXT))
    op.add_column("tokens", sa.Column("issued_by", TEXT))
    op.create_index("tokens_by_issuer", "tokens", ["workspace", "issued_by", "id"])
