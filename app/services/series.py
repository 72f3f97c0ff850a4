"""Reading and watching a store's entries."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, nullcontext
from enum import auto
from typing import Any

import msgspec
from msgspec.structs import replace

from app.db.pace import Pace
from app.db.repositories import entries as repository
from app.db.repositories.entries import Selection
from app.db.tables import ENTRIES, STORES
from app.domain import entries, paths, values
from app.domain.access import Permission
from app.domain.budget import Budget
from app.domain.entries import Entry, Window
from app.domain.enums import NameEnum
from app.domain.errors import Code, Refusal
from app.domain.paging import PageInfo, Paging
from app.domain.stores import Store
from app.domain.values import Number
from app.runtime.node import Call
from app.services import stores, watching


class Order(NameEnum):
    NEWEST_FIRST = auto()
    OLDEST_FIRST = auto()


class EntryPage(msgspec.Struct, frozen=True):
    nodes: list[Entry]
    page_info: PageInfo
    selection: Selection


class Aggregate(msgspec.Struct):
    count: int = 0
    sum: Number = 0
    average: float | None = None
    min: Number | None = None
    max: Number | None = None


def _select(call: Call, store: Store, key: str | None, window: Window | None, prefix: str | None = None) -> Selection:
    return Selection(
        store,
        None if key is None else entries.check_key(key),
        entries.check_key(prefix) if prefix else "",
        *entries.window_bounds(window, call.node.clock.now()),
    )


async def get_entry(call: Call, reference: str, key: str, entry_id: str) -> Entry | None:
    # No snapshot is needed: if the store is cleared between the two reads, the entry was there before and absent after.
    store = await stores.existing(call, reference, Permission.STORE_READ)
    id = repository.id_of(store, entries.check_key(key), entries.check_entry_id(entry_id) or "")
    entry = await call.node.database.get(ENTRIES, id)
    call.budget.demand(entry.weight if entry else 0)
    return entry


async def latest_entry(call: Call, reference: str, key: str, window: Window | None) -> Entry | None:
    page = await list_entries(call, reference, key, None, window, Order.NEWEST_FIRST, 1, None)
    return page.nodes[0] if page.nodes else None


async def list_entries(
    call: Call,
    reference: str,
    key: str | None,
    prefix: str | None,
    window: Window | None,
    order: Order,
    first: int,
    after: str | None,
) -> EntryPage:
    newest_first = order is Order.NEWEST_FIRST
    database = call.node.database
    # A prefix that few keys have is looked for through the whole store.
    async with database.long_reads if prefix else nullcontext(), database.snapshot() as snapshot:
        store = await stores.existing(call, reference, Permission.STORE_READ, snapshot)
        rest = selection = _select(call, store, key, window, prefix)
        paging = Paging(int, first, after, "entries", store.id, order)
        if paging.after is not None and newest_first:
            rest = replace(selection, end=min(selection.end, paging.after))
        elif paging.after is not None:
            rest = replace(selection, start=max(selection.start, paging.after + 1))
        found, more = await repository.page(snapshot, rest, rest.ordered(newest_first=newest_first), first, call.budget)
    return EntryPage(found, paging.page(found, more, lambda entry: entry.created_at).page_info, selection)


async def total_count(call: Call, page: EntryPage) -> int:
    return await call.look_up(repository.count, page.selection)


async def aggregate(call: Call, reference: str, key: str, path: str | None, window: Window | None) -> Aggregate:
    async with call.node.database.long_reads, call.node.database.snapshot() as snapshot:
        store = await stores.existing(call, reference, Permission.STORE_READ, snapshot)
        selection = _select(call, store, key, window)
        if path is None:
            return Aggregate(await repository.count(snapshot, selection))
        steps, result, total = paths.parse_path(path), Aggregate(), values.Sum()
        async with aclosing(repository.scan(snapshot, selection)) as series:
            async for entry in series:
                if (number := _number_at(entry, steps, path)) is not None:
                    result.count += 1
                    result.min = number if result.min is None else min(result.min, number)
                    result.max = number if result.max is None else max(result.max, number)
                    total.add(number)
    if result.count:
        result.sum, result.average = total.total(), total.average(result.count)
    return result


def _number_at(entry: Entry, steps: list[str], path: str) -> Any:
    found = paths.follow_path(values.decode(entry.as_read()), steps)
    if found is not None and not values.is_number(found):
        raise Refusal(
            Code.TYPE_MISMATCH,
            f"Entry {entry.id} holds something other than a number at {path!r}. Mend it or the path.",
        )
    return found


async def watch_entries(call: Call, reference: str, key: str | None) -> AsyncGenerator[Entry]:
    """Follows the store by time of last write, so a slow listener costs one number and misses nothing."""
    store = await stores.existing(call, reference, Permission.STORE_READ)
    unsent = replace(_select(call, store, key, None), start=store.last_write + 1)
    pace = Pace()
    with watching.Watch(call, STORES, (store.workspace, store.id)) as watch:
        while True:
            await watch.check()
            async with call.node.database.snapshot() as snapshot:
                unsent = replace(unsent, store=await stores.existing(call, store.id, Permission.STORE_READ, snapshot))
                budget = Budget(size=watching.PAGE_BYTES)
                found, more = await repository.page(
                    snapshot, unsent, unsent.ordered("updated_at"), watching.PAGE_ROWS, budget
                )
            for entry in found:
                await watch.check()
                yield entry
                unsent = replace(unsent, start=entry.updated_at + 1)
                if pace.is_due():
                    await pace.rest()
            if not more:
                await watch.sleep()
