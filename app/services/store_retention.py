"""Removes the entries that are past their store's limits."""

from collections.abc import Awaitable, Callable
from functools import partial

from app.db import bulk
from app.db.batch import Batch
from app.db.database import DatabaseAway
from app.db.repositories import entries
from app.db.repositories.entries import Ledger, Selection
from app.db.tables import (
    STORES,
    Id,
)
from app.db.writer import Command
from app.domain.clock import SECOND
from app.domain.entries import Entry
from app.domain.limits import DAY_SECONDS
from app.runtime.node import Node

_KEYS_TRIMMED_AT_ONCE = 50


async def _prune(node: Node, store: Id, choose: Callable[[Batch, Ledger], Awaitable[list[Entry]]]) -> int:
    """Remove what `choose` picks, a chunk in each commit."""

    async def apply(batch: Batch) -> int:
        if (current := await batch.get(STORES, store)) is None:
            return 0
        ledger = Ledger(batch, current)
        chosen = await choose(batch, ledger)
        await ledger.load_series(entry.key for entry in chosen)
        for entry in chosen:
            await ledger.remove(entry)
        return len(chosen)

    total = 0
    while (removed := await node.writer.submit(Command([(STORES, store)], apply))) == bulk.CHUNK_ROWS:
        total += removed
    return total + removed


async def _too_old(batch: Batch, ledger: Ledger) -> list[Entry]:
    end = batch.now - ledger.store.max_age_days * DAY_SECONDS * SECOND
    return await ledger.least_recent(Selection(ledger.store, end=end), bulk.CHUNK_ROWS)


async def _too_many(keys: list[str], batch: Batch, ledger: Ledger) -> list[Entry]:
    await ledger.load_series(keys)
    chosen: list[Entry] = []
    for key in keys:
        if (excess := min(await ledger.excess(key), bulk.CHUNK_ROWS - len(chosen))) > 0:
            chosen += await ledger.least_recent(Selection(ledger.store, key), excess)
    return chosen


async def _trim(node: Node, store: Id, keys: list[str]) -> int:
    groups = (keys[start : start + _KEYS_TRIMMED_AT_ONCE] for start in range(0, len(keys), _KEYS_TRIMMED_AT_ONCE))
    return sum([await _prune(node, store, partial(_too_many, group)) for group in groups])


async def trim_overgrown(node: Node) -> int:
    """Trim the keys that this node wrote past their limit. What a crash forgets, `apply_store_limits` finds."""

    async def trim(store: Id) -> int:
        keys = node.overgrown.pop(store, set())
        try:
            return await _trim(node, store, list(keys))
        except Exception:
            node.overgrown[store] |= keys
            raise

    return await _for_each_store(trim, list(node.overgrown))


async def apply_store_limits(node: Node) -> int:
    async def apply(id: Id) -> int:
        removed = await _prune(node, id, _too_old)
        if store := await node.database.get(STORES, id):
            removed += await _trim(node, id, await entries.overgrown_keys(node.database, store))
        return removed

    return await _for_each_store(apply, [id async for ids in bulk.under(node.database, STORES, ()) for id in ids])


async def _for_each_store(work: Callable[[Id], Awaitable[int]], ids: list[Id]) -> int:
    """A fault in one store is raised last, so that the others are still served."""
    total, fault = 0, None
    for id in ids:
        try:
            total += await work(id)
        except DatabaseAway:
            raise
        except Exception as error:
            fault = error
    if fault:
        raise fault
    return total
