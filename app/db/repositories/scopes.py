"""Scopes have no rows of their own. They are found by jumping through the keys and the items."""

from sqlalchemy import bindparam, literal_column, select, union_all

from app.db.database import Database
from app.db.statements import Statement
from app.db.tables import ITEMS, KEYS

_FIRST_FROM = Statement(
    union_all(
        *(
            select(
                select(table.c.scope)
                .where(*table.matching("workspace"), table.c.scope >= bindparam("start"), table.unexpired())
                .order_by(table.c.scope)
                .limit(literal_column("1"))
                .subquery()
            )
            for table in (KEYS, ITEMS)
        )
    )
)


async def first_path(database: Database, workspace: int, start: str) -> str | None:
    """The lowest path, from `start` on, of a scope that holds a key or an item."""
    found = await database.fetch(_FIRST_FROM, workspace=workspace, start=start, now=database.clock.now())
    return min((str(path) for (path,) in found), default=None)
