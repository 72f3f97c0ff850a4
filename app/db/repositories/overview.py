"""Reads across scopes. Each walks an index for a limited number of rows."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, func, literal_column, select, tuple_

from app.db.database import Database
from app.db.statements import LIMIT, Statement
from app.db.tables import COLLECTIONS, ITEMS, KEYS, Table
from app.domain.names import AFTER_ALL
from app.domain.scopes import Scope


class Activity(NamedTuple):
    """Of the rows that were read in one scope."""

    path: str
    written_at: int
    rows: int


def _activity(table: Table[Any], written_at: ColumnElement[int]) -> Statement:
    rows = (
        select(table.c.scope, written_at.label("written_at"))
        .where(*table.matching("workspace"), table.unexpired())
        .where(table.c.scope > bindparam("above"), table.c.scope < bindparam("below"))
        .order_by(*(column.desc() for column in table.sql.primary_key))
        .limit(LIMIT)
        .subquery()
    )
    grouped = select(rows.c.scope, func.max(rows.c.written_at), func.count()).group_by(rows.c.scope)
    return Statement(grouped.order_by(rows.c.scope.desc()), scans=True)


def _collections(condition: ColumnElement[bool]) -> Statement:
    place = (COLLECTIONS.c.scope, COLLECTIONS.c.name)
    start = tuple_(*(bindparam(column.name, type_=column.type) for column in place))
    found = select(*place).where(*COLLECTIONS.matching("workspace"), tuple_(*place) >= start, condition)
    return Statement(found.order_by(*place).limit(LIMIT), scans=True)


_ACTIVITY = {KEYS: _activity(KEYS, KEYS.c.updated_at), ITEMS: _activity(ITEMS, ITEMS.c.added_at)}
# A literal, since a planner cannot match a parameter to the condition of a partial index.
_WITH_DEAD = _collections(COLLECTIONS.c.dead > literal_column("0"))
_WITHOUT_DEAD = _collections(COLLECTIONS.c.dead == literal_column("0"))
_COUNT_KEYS = Statement(
    select(func.count()).select_from(
        select(KEYS.c.key)
        .where(*KEYS.matching("workspace", "scope"), KEYS.unexpired())
        .where(KEYS.c.key >= bindparam("start"), KEYS.c.key < bindparam("end"))
        .limit(LIMIT)
        .subquery()
    ),
    scans=True,
)


async def activity(
    database: Database, table: Table[Any], workspace: int, above: str, below: str, rows: int
) -> list[Activity]:
    """Of the last `rows` rows between two paths, highest path first."""
    found = await database.fetch(
        _ACTIVITY[table], workspace=workspace, above=above, below=below, now=database.clock.now(), limit=rows
    )
    return [Activity(*columns) for columns in found]


async def collections_from(
    database: Database, workspace: int, with_dead: bool, path: str, name: str, limit: int
) -> list[tuple[str, str]]:
    """The paths and names, from this one on, of the collections that have dead items, or of the others."""
    statement = _WITH_DEAD if with_dead else _WITHOUT_DEAD
    found = await database.fetch(statement, workspace=workspace, scope=path, name=name, limit=limit)
    return [(path, name) for path, name in found]


async def count_keys(database: Database, scope: Scope, prefix: str, most: int) -> int:
    bounds = {"scope": scope.path, "start": prefix, "end": prefix + AFTER_ALL}
    return await database.number(_COUNT_KEYS, workspace=scope.workspace, **bounds, now=database.clock.now(), limit=most)
