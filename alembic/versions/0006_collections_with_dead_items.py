"""An index of the collections that have dead items. Others are not in it, so their writes pay nothing."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade():
    dead = sa.text("dead > 0")
    columns = ["workspace", "scope", "name"]
    op.create_index("collections_with_dead", "collections", columns, sqlite_where=dead, postgresql_where=dead)
