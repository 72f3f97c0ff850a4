"""The queries on collections, and reads that show a collection as it is now, whatever time alone has changed."""

from contextlib import aclosing

from msgspec.structs import replace
from sqlalchemy import ColumnElement, bindparam, func, literal_column, select, tuple_

from app.db import reading
from app.db.database import Database, Snapshot
from app.db.statements import LIMIT, Statement
from app.db.tables import COLLECTIONS, ITEM_GROUPS, ITEMS, Id
from app.domain.budget import Budget
from app.domain.collections import BLOCKED, DEAD, READY, Collection, Group, Item
from app.domain.expiry import live
from app.domain.paging import just_after
from app.domain.scopes import Scope


def _from_id_with(name: str) -> tuple[ColumnElement[bool], ...]:
    """A range, not `column = :value`, which would let a planner walk the primary key past every other item."""
    column, id = ITEMS.c[name], ITEMS.c.id
    start = tuple_(bindparam(name, type_=column.type), bindparam("id", type_=id.type))
    return *_IN_COLLECTION, tuple_(column, id) >= start, column <= bindparam(name)


_IN_COLLECTION = ITEMS.matching("workspace", "scope", "collection")
_HIDDEN = ITEMS.c.due_at > READY
_HAS_COME_DUE = (*_IN_COLLECTION, _HIDDEN, ITEMS.c.due_at <= bindparam("now"))
_BY_DUE = (ITEMS.c.due_at, ITEMS.c.id)
_FROM_ID = ITEMS.rows().where(*_IN_COLLECTION, ITEMS.c.id >= bindparam("start")).order_by(ITEMS.c.id).limit(LIMIT)
_FROM_ID_IN_STATE = ITEMS.rows().where(*_from_id_with("due_at")).order_by(*_BY_DUE).limit(LIMIT)
_BLOCKED_IDS = (
    select(ITEMS.c.id)
    .where(*_from_id_with("group"), ITEMS.c.unblocked_due_at.is_not(None))
    .order_by(ITEMS.c.group, ITEMS.c.id)
    .limit(LIMIT)
)

OLDEST = Statement(_FROM_ID)
IN_STATE = Statement(_FROM_ID_IN_STATE)
IDS_IN_STATE = Statement(ITEMS.ids().where(*_from_id_with("due_at")).order_by(*_BY_DUE))
BLOCKED_IDS = Statement(_BLOCKED_IDS)
COME_DUE = Statement(ITEMS.rows().where(*_HAS_COME_DUE).order_by(*_BY_DUE).limit(LIMIT))
NEXT_DUE = Statement(
    select(ITEMS.c.due_at).where(*_IN_COLLECTION, _HIDDEN).order_by(*_BY_DUE).limit(literal_column("1"))
)

_UNEXPIRED_BLOCKED_IDS = Statement(_BLOCKED_IDS.where(ITEMS.unexpired()), scans=True)
_DEAD_PAGE = Statement(_FROM_ID_IN_STATE.where(ITEMS.unexpired()))
_LIVING_PAGE = Statement(_FROM_ID.where(ITEMS.c.due_at != DEAD, ITEMS.unexpired()), scans=True)
_COUNT_COME_DUE = Statement(
    select(func.count(), func.count(ITEMS.c.receipt)).where(*_HAS_COME_DUE, ITEMS.unexpired()), scans=True
)
_COLLECTIONS = Statement(
    COLLECTIONS.rows()
    .where(*COLLECTIONS.matching("workspace", "scope"), COLLECTIONS.c.name >= bindparam("start"))
    .order_by(COLLECTIONS.c.name)
    .limit(LIMIT)
)


def parameters_of(id: Id) -> dict[str, object]:
    return {"workspace": id[0], "scope": id[1], "collection": id[2]}


async def counts(database: Database, id: Id) -> Collection:
    async with database.snapshot() as snapshot:
        stored = await snapshot.get(COLLECTIONS, id)
        return await _as_of(snapshot, stored, database.clock.now()) if stored else Collection(*id)


async def page(database: Database, scope: Scope, start: str, first: int) -> tuple[list[Collection], bool]:
    found: list[Collection] = []
    async with database.snapshot() as snapshot:
        rows = reading.scan(
            snapshot, COLLECTIONS, _COLLECTIONS, lambda row: just_after(row.name),
            workspace=scope.workspace, scope=scope.path, start=start,
        )  # fmt: skip
        async with aclosing(rows):
            async for stored in rows:
                if (current := await _as_of(snapshot, stored, database.clock.now())).total:
                    if len(found) == first:
                        return found, True
                    found.append(current)
    return found, False


async def _as_of(snapshot: Snapshot, counts: Collection, now: int) -> Collection:
    where = parameters_of(id := (counts.workspace, counts.scope, counts.name))
    if (counts.delayed or counts.leased) and await snapshot.number(NEXT_DUE, **where) <= now:
        [(due, leased)] = await snapshot.fetch(_COUNT_COME_DUE, **where, now=now)
        counts = replace(
            counts, ready=counts.ready + due, leased=counts.leased - leased, delayed=counts.delayed - (due - leased)
        )
    if await _has_expired_items(snapshot, id, now):
        async with aclosing(reading.scan(snapshot, ITEMS, OLDEST, lambda item: item.id + 1, **where, start=0)) as items:
            async for item in items:
                if live(item, now):
                    break
                counts = counts.after([(item, None)])
                group = await snapshot.get(ITEM_GROUPS, (*id, item.group)) if item.group else None
                if group and group.first == item.id and (first := await _first_of(snapshot, group, now)):
                    counts = counts.after([(first, first.unblocked(now))])
    return counts


async def _has_expired_items(snapshot: Snapshot, id: Id, now: int) -> bool:
    """Items expire in the order they were added."""
    return not live(await snapshot.first(ITEMS, OLDEST, **parameters_of(id), start=0, limit=1), now)


async def _first_of(snapshot: Snapshot, group: Group, now: int) -> Item | None:
    """The item that the next take will put first, if the stored one has expired or its lease has ended."""
    id = (group.workspace, group.scope, group.collection)
    first = live(await snapshot.get(ITEMS, (*id, group.first)), now)
    if not group.blocked or (first and first.is_leased(now)):
        return first
    where = parameters_of(id) | {"group": group.name, "id": group.next}
    found = await snapshot.fetch(_UNEXPIRED_BLOCKED_IDS, **where, now=now, limit=1)
    return await snapshot.get(ITEMS, (*id, *found[0])) if found and not (first and first.id < found[0][0]) else first


async def items(
    database: Database, id: Id, dead: bool, start: int, first: int, budget: Budget
) -> tuple[list[Item], bool]:
    statement, now = _DEAD_PAGE if dead else _LIVING_PAGE, database.clock.now()
    async with database.long_reads(id[0]), database.snapshot() as snapshot:
        found, more = await reading.page(
            snapshot, ITEMS, statement, first, budget, **parameters_of(id), due_at=DEAD, id=start, start=start, now=now
        )
        return found if dead else await _items_as_of(snapshot, id, found, now), more


async def _items_as_of(snapshot: Snapshot, id: Id, items: list[Item], now: int) -> list[Item]:
    firsts: dict[str | None, int] = {}
    if groups := {(*id, item.group) for item in items if item.group}:
        expired = await _has_expired_items(snapshot, id, now)
        for group in (Group(*columns) for columns in await snapshot.load(ITEM_GROUPS, groups)):
            if (expired or group.next < group.first) and (first := await _first_of(snapshot, group, now)):
                firsts[group.name] = first.id

    def current(item: Item) -> Item:
        if item.group in firsts and (item.id == firsts[item.group]) == (item.due_at == BLOCKED):
            return item.unblocked(now) if item.due_at == BLOCKED else item.blocked()
        return item.as_of(now)

    return [current(item) for item in items]
