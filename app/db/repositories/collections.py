import weakref
from collections import deque
from contextlib import aclosing

from msgspec.structs import replace
from sqlalchemy import bindparam, func, literal_column, select, tuple_

from app.db import reading
from app.db.batch import Batch
from app.db.database import Database, Snapshot
from app.db.statements import LIMIT, Statement
from app.db.tables import COLLECTIONS, ITEMS, Id
from app.domain.budget import Budget
from app.domain.collections import DEAD, READY, Collection, Item
from app.domain.expiry import live
from app.domain.paging import just_after
from app.domain.scopes import Scope

_DUE_AT_A_TIME = 256

_IN_QUEUE = ITEMS.matching("workspace", "scope", "collection")
_HIDDEN = ITEMS.c.due_at > READY
_HAS_COME_DUE = (*_IN_QUEUE, _HIDDEN, ITEMS.c.due_at <= bindparam("now"))
_BY_DUE = (ITEMS.c.due_at, ITEMS.c.id)
# A range, not `due_at = :due_at`, which would let a planner walk the primary key past every other item.
_IN_STATE = (
    *_IN_QUEUE,
    tuple_(*_BY_DUE) >= tuple_(bindparam("due_at", type_=ITEMS.c.id.type), bindparam("id", type_=ITEMS.c.id.type)),
    ITEMS.c.due_at <= bindparam("due_at"),
)

_FROM_ID_IN_STATE = ITEMS.rows().where(*_IN_STATE).order_by(*_BY_DUE).limit(LIMIT)
_ITEMS_IN_STATE = Statement(_FROM_ID_IN_STATE)
_DEAD_PAGE = Statement(_FROM_ID_IN_STATE.where(ITEMS.unexpired()))
_COME_DUE = Statement(ITEMS.rows().where(*_HAS_COME_DUE).order_by(*_BY_DUE).limit(LIMIT))
_NEXT_DUE = Statement(select(ITEMS.c.due_at).where(*_IN_QUEUE, _HIDDEN).order_by(*_BY_DUE).limit(literal_column("1")))
_COUNT_COME_DUE = Statement(
    select(func.count(), func.count(ITEMS.c.receipt)).where(*_HAS_COME_DUE, ITEMS.unexpired()), scans=True
)
_FROM_ID = ITEMS.rows().where(*_IN_QUEUE, ITEMS.c.id >= bindparam("start")).order_by(ITEMS.c.id).limit(LIMIT)
_OLDEST = Statement(_FROM_ID)
_LIVING_PAGE = Statement(_FROM_ID.where(ITEMS.c.due_at != DEAD, ITEMS.unexpired()), scans=True)
_COLLECTIONS = Statement(
    COLLECTIONS.rows()
    .where(*COLLECTIONS.matching("workspace", "scope"), COLLECTIONS.c.name >= bindparam("start"))
    .order_by(COLLECTIONS.c.name)
    .limit(LIMIT)
)

IDS_IN_STATE = Statement(ITEMS.ids().where(*_IN_STATE).order_by(*_BY_DUE))


def _naming(queue: Id) -> dict[str, object]:
    return {"workspace": queue[0], "scope": queue[1], "collection": queue[2]}


class Queue:
    """One collection within a batch. Every change to an item goes through here, to keep the counts right."""

    def __init__(self, batch: Batch, id: Id) -> None:
        # The batch holds this. A cycle would keep its values in memory until the next garbage collection.
        self._batch: Batch = weakref.proxy(batch)
        self._id = id
        self._front: deque[Id] = deque()
        self._none_due = False

    @staticmethod
    def of(batch: Batch, id: Id) -> "Queue":
        queue: Queue = batch.notes.get(id) or batch.notes.setdefault(id, Queue(batch, id))
        return queue

    async def counts(self) -> Collection:
        return await self._batch.get(COLLECTIONS, self._id) or Collection(*self._id)

    async def held(self, id: int, receipt: str, *, with_value: bool) -> Item | None:
        """The item that this receipt still holds."""
        look = self._batch.get if with_value else self._batch.peek
        item = live(await look(ITEMS, (*self._id, id)), self._batch.now)
        return item if item and item.is_held_by(receipt, self._batch.now) else None

    async def change(self, before: Item | None, after: Item | None) -> None:
        item = before or after
        assert item
        counts = (await self.counts()).after(before, after)
        self._batch.put(ITEMS, (*self._id, item.id), after)
        self._batch.put(COLLECTIONS, self._id, counts if counts.total else None)
        if before and after and after.due_at == READY:
            self._front.clear()  # its old place may be ahead of what was read

    async def ready_what_is_due(self) -> bool:
        """Put items whose delay or lease is over back in their places. False if more remain for another batch."""
        counts = await self.counts()
        if self._none_due or not (counts.delayed or counts.leased):
            return True
        batch = self._batch
        due = await batch.find(ITEMS, _COME_DUE, **_naming(self._id), now=batch.now, limit=_DUE_AT_A_TIME)
        for id in due:
            if batch.is_full:
                return False
            if item := await batch.get(ITEMS, id):
                await self.change(item, item.released())
        self._none_due = len(due) < _DUE_AT_A_TIME
        return self._none_due

    async def first_ready(self, wanted: int) -> Item | None:
        """The item at the front, for a take that wants this many more."""
        while True:
            while self._front:
                item = await self._batch.get(ITEMS, self._front[0])
                if item and item.due_at == READY:
                    return item
                self._front.popleft()
            counts = await self.counts()
            if not counts.ready:
                return None
            # The other takes of this batch share what is read.
            limit = max(self._batch.commands, wanted)
            naming = _naming(self._id)
            self._front += await self._batch.find(
                ITEMS, _ITEMS_IN_STATE, **naming, due_at=READY, id=counts.front, limit=limit
            )
            self._batch.put(COLLECTIONS, self._id, replace(counts, front=self._front[0][-1]))

    async def next_due(self) -> int | None:
        counts = await self.counts()
        if not (counts.delayed or counts.leased):
            return None
        return int((await self._batch.fetch(_NEXT_DUE, **_naming(self._id)))[0][0])


async def remove_item(batch: Batch, id: Id) -> bool:
    """Remove an item in any state. True if callers could still see it."""
    item = await batch.peek(ITEMS, id)
    if item:
        await Queue.of(batch, id[:-1]).change(item, None)
    return live(item, batch.now) is not None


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
    """Correct the stored counts for what time alone has changed."""
    naming = _naming((counts.workspace, counts.scope, counts.name))
    if (counts.delayed or counts.leased) and await snapshot.number(_NEXT_DUE, **naming) <= now:
        [(due, leased)] = await snapshot.fetch(_COUNT_COME_DUE, **naming, now=now)
        counts = counts.counting("ready", due).counting("leased", -leased).counting("delayed", leased - due)
    # Items expire in the order they were added.
    if not live(await snapshot.first(ITEMS, _OLDEST, **naming, start=0, limit=1), now):
        async with aclosing(
            reading.scan(snapshot, ITEMS, _OLDEST, lambda item: item.id + 1, **naming, start=0)
        ) as items:
            async for item in items:
                if live(item, now):
                    break
                counts = counts.counting(item.state, -1)
    return counts


async def items(
    database: Database, id: Id, dead: bool, start: int, first: int, budget: Budget
) -> tuple[list[Item], bool]:
    statement = _DEAD_PAGE if dead else _LIVING_PAGE
    async with database.long_reads, database.snapshot() as snapshot:
        return await reading.page(
            snapshot, ITEMS, statement, first, budget,
            **_naming(id), due_at=DEAD, id=start, start=start, now=database.clock.now(),
        )  # fmt: skip
