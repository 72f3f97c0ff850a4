from collections.abc import AsyncGenerator, Iterable
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, bindparam, func, literal_column, select

from app.db import models, reading
from app.db.batch import Address, Batch
from app.db.database import Reader, Snapshot
from app.db.statements import LIMIT, Statement
from app.db.tables import ENTRIES, SERIES, STORE_WRITERS, STORES, Id, Table
from app.domain.budget import Budget
from app.domain.clock import NEVER
from app.domain.entries import Draft, Entry, Origin, Source, identity_of, stored
from app.domain.names import AFTER_ALL
from app.domain.stores import Store, Tally

_IN_STORE = ENTRIES.matching("workspace", "generation")
_ACROSS_KEYS: ColumnElement[bool] = literal_column(models.ACROSS_KEYS)
_CREATED_AT = Statement(ENTRIES.rows().where(*_IN_STORE, _ACROSS_KEYS, *ENTRIES.matching("created_at")))
_OVERGROWN = Statement(
    select(SERIES.c.name).where(*SERIES.matching("workspace", "generation"), SERIES.c.total > bindparam("most")),
    scans=True,
)


class Selection(msgspec.Struct, frozen=True):
    """Some of a store's entries. `start` and `end` bound the time that they are ordered by."""

    store: Store
    key: str | None = None
    prefix: str = ""
    start: int = -NEVER
    end: int = NEVER

    def parameters(self) -> dict[str, Any]:
        return {
            "workspace": self.store.workspace,
            "generation": self.store.generation,
            "key": self.key,
            "prefix": self.prefix,
            "prefix_end": self.prefix + AFTER_ALL,
            "start": self.start,
            "end": self.end,
        }

    def ordered(self, time: str = "created_at", *, newest_first: bool = False) -> Statement:
        return _ordered(self.key is not None, bool(self.prefix), time, newest_first)


def _where(by_key: bool, by_prefix: bool, time: str) -> list[ColumnElement[bool]]:
    conditions = [*_IN_STORE, ENTRIES.c[time] >= bindparam("start"), ENTRIES.c[time] < bindparam("end")]
    conditions += ENTRIES.matching("key") if by_key else [_ACROSS_KEYS]
    if by_prefix:
        conditions += (ENTRIES.c.key >= bindparam("prefix"), ENTRIES.c.key < bindparam("prefix_end"))
    return conditions


@cache
def _ordered(by_key: bool, by_prefix: bool, time: str, newest_first: bool) -> Statement:
    order = ENTRIES.c[time].desc() if newest_first else ENTRIES.c[time]
    return Statement(ENTRIES.rows().where(*_where(by_key, by_prefix, time)).order_by(order).limit(LIMIT), by_prefix)


@cache
def _counted(by_key: bool, by_prefix: bool) -> Statement:
    return Statement(select(func.count()).where(*_where(by_key, by_prefix, "created_at")), scans=True)


async def page(
    snapshot: Snapshot, selection: Selection, statement: Statement, first: int, budget: Budget
) -> tuple[list[Entry], bool]:
    return await reading.page(snapshot, ENTRIES, statement, first, budget, **selection.parameters())


def scan(snapshot: Snapshot, selection: Selection) -> AsyncGenerator[Entry]:
    """Oldest first."""
    return reading.scan(
        snapshot, ENTRIES, selection.ordered(), lambda entry: entry.created_at + 1, **selection.parameters()
    )


async def count(reader: Reader, selection: Selection) -> int:
    store, key = selection.store, selection.key
    if selection == Selection(store):
        return store.entry_count
    if selection == Selection(store, key):
        series = await reader.get(SERIES, (store.workspace, store.generation, key))
        return series.total if series else 0
    return await reader.number(_counted(key is not None, bool(selection.prefix)), **selection.parameters())


async def overgrown_keys(reader: Reader, store: Store) -> list[str]:
    most = store.max_entries_per_key
    if store.entry_count <= most:
        return []
    found = await reader.fetch(_OVERGROWN, workspace=store.workspace, generation=store.generation, most=most)
    return [key for (key,) in found]


def id_of(store: Store, key: str, entry_id: str) -> Id:
    return store.workspace, store.generation, identity_of(key, entry_id)


def needs(store: Store, draft: Draft, origin: Origin) -> list[Address]:
    """What `Ledger.write` will look at."""
    addresses: list[Address] = [(SERIES, (store.workspace, store.generation, draft.key))]
    if draft.entry_id is not None:
        addresses.append((ENTRIES, id_of(store, draft.key, draft.entry_id)))
    if writer := origin.writer:
        addresses.append((STORE_WRITERS, (store.workspace, store.generation, writer)))
    return addresses


class Ledger:
    """One store within a command. Every change to an entry goes through here, to keep the tallies right."""

    def __init__(self, batch: Batch, store: Store) -> None:
        self.store = store
        self._batch = batch

    async def with_entry_id(self, key: str, entry_id: str | None) -> Entry | None:
        """The entry that a write would replace, perhaps without its value."""
        return None if entry_id is None else await self._batch.peek(ENTRIES, id_of(self.store, key, entry_id))

    async def created_at(self, moment: int) -> Entry | None:
        store = self.store
        found = await self._batch.find(
            ENTRIES, _CREATED_AT, workspace=store.workspace, generation=store.generation, created_at=moment
        )
        return await self._batch.get(ENTRIES, found[0]) if found else None

    async def load_series(self, keys: Iterable[str]) -> None:
        await self._batch.load((SERIES, (self.store.workspace, self.store.generation, key)) for key in keys)

    async def excess(self, key: str) -> int:
        """By how many entries a key is over its limit."""
        series = await self._batch.get(SERIES, (self.store.workspace, self.store.generation, key))
        return (series.total if series else 0) - self.store.max_entries_per_key

    async def write(self, draft: Draft, source: Source, replacing: Entry | None) -> Entry:
        store = self.store
        # Each write gets a moment of its own, so that order of time is order of commit.
        moment = max(self._batch.now, store.last_write + 1)
        identity = str(moment) if draft.entry_id is None else identity_of(draft.key, draft.entry_id)
        origin = source.origin
        place = (replacing.identity, replacing.created_at) if replacing else (identity, moment)
        entry = stored(store, draft, source, *place, moment)
        self._batch.put(ENTRIES, (store.workspace, store.generation, entry.identity), entry)
        if replacing is None:
            await self._tally(SERIES, draft.key, 1)
        else:
            await self._tally(STORE_WRITERS, replacing.source.origin.writer, -1)
        await self._tally(STORE_WRITERS, origin.writer, 1)
        count = store.entry_count + (replacing is None)
        used_bytes = store.used_bytes + draft.size - (replacing.size if replacing else 0)
        self._update(replace(store, entry_count=count, used_bytes=used_bytes, last_write=moment))
        return entry

    async def remove(self, entry: Entry) -> None:
        self._batch.put(ENTRIES, (entry.workspace, entry.generation, entry.identity), None)
        await self._tally(SERIES, entry.key, -1)
        await self._tally(STORE_WRITERS, entry.source.origin.writer, -1)
        store = self.store
        self._update(replace(store, entry_count=store.entry_count - 1, used_bytes=store.used_bytes - entry.size))

    async def least_recent(self, selection: Selection, most: int) -> list[Entry]:
        """Up to `most` entries to remove, taking the selection's `start` and `end` as times of the last write."""
        found = await self._batch.find(ENTRIES, selection.ordered("updated_at"), **selection.parameters(), limit=most)
        return [entry for id in found if (entry := await self._batch.peek(ENTRIES, id))]

    async def _tally(self, table: Table[Tally], name: str | None, change: int) -> None:
        if name is not None:
            id = (self.store.workspace, self.store.generation, name)
            tally = await self._batch.get(table, id)
            total = change + (tally.total if tally else 0)
            self._batch.put(table, id, Tally(*id, total) if total else None)

    def _update(self, store: Store) -> None:
        self.store = store
        self._batch.put(STORES, (store.workspace, store.id), store)
