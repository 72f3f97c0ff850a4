"""Removes what has expired, outgrown its store's limits, or been cut loose. Starts with the server."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from app.db import bulk, tables
from app.db.batch import Batch
from app.db.database import DatabaseAway
from app.db.repositories import entries, stores
from app.db.repositories.collections import remove_item
from app.db.repositories.entries import Ledger, Selection
from app.db.tables import (
    DEBRIS,
    IDEMPOTENCY_RECORDS,
    ITEMS,
    KEYS,
    LOCKS,
    RATE_LIMITS,
    STORES,
    TOKENS,
    Id,
    Table,
)
from app.db.writer import Command
from app.domain.clock import SECOND
from app.domain.entries import Entry
from app.domain.expiry import live
from app.domain.limits import DAY_SECONDS
from app.domain.stores import WHOLE_WORKSPACE
from app.runtime.node import Node

log = logging.getLogger(__name__)

Job = Callable[[Node], Awaitable[int]]

# Watchers are promised an expiry within two seconds.
_PROMPT_SECONDS = 0.5
# A deleted workspace is purged once more after this long, for writes that were already under way.
_STRAGGLER_SECONDS = 60
_KEYS_TRIMMED_AT_ONCE = 50


async def _expire(node: Node, *tables: Table[Any]) -> int:
    async def remove(table: Table[Any], batch: Batch, id: Id) -> bool:
        row = await batch.peek(table, id)
        if row is None or live(row, batch.now):
            return False
        if table is ITEMS:
            await remove_item(batch, id)
        else:
            batch.put(table, id, None)
        return True

    return sum(
        [
            await bulk.change_all(node.writer, table, bulk.expired(node.database, table), partial(remove, table))
            for table in tables
        ]
    )


async def expire_keys(node: Node) -> int:
    return await _expire(node, KEYS)


async def expire_the_rest(node: Node) -> int:
    return await _expire(node, LOCKS, RATE_LIMITS, TOKENS, ITEMS, IDEMPOTENCY_RECORDS)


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


async def purge(node: Node, workspace: int, generation: int) -> int:
    whole = generation == WHOLE_WORKSPACE
    prefix = (workspace,) if whole else (workspace, generation)
    return sum(
        [
            await bulk.discard_all(node.writer, table, bulk.under(node.database, table, prefix))
            for table in (tables.OF_A_WORKSPACE if whole else tables.OF_A_GENERATION)
        ]
    )


async def purge_debris(node: Node) -> int:
    removed = 0
    for debris in await stores.debris(node.database):
        if debris.generation != WHOLE_WORKSPACE or node.clock.now() >= debris.created_at + _STRAGGLER_SECONDS * SECOND:
            id = (debris.workspace, debris.generation)
            removed += await purge(node, *id)
            await bulk.discard_all(node.writer, DEBRIS, bulk.under(node.database, DEBRIS, id))
    return removed


def jobs(node: Node) -> dict[Job, float]:
    """Each job and the seconds between its runs. They run apart, so that a long one delays no other."""
    prompt = (expire_keys, expire_the_rest, trim_overgrown, purge_debris)
    return dict.fromkeys(prompt, _PROMPT_SECONDS) | {apply_store_limits: node.settings.sweep_seconds}


@asynccontextmanager
async def running(node: Node) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(_repeat(node, job, seconds)) for job, seconds in jobs(node).items()]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def _repeat(node: Node, job: Job, seconds: float) -> None:
    due = asyncio.Event()
    while True:
        next_run = node.clock.now() + round(seconds * SECOND)
        if node.database.sweeps or job is trim_overgrown:
            await _run(node, job)
        timer = node.clock.call_at(next_run, due.set)
        try:
            await due.wait()
        finally:
            timer.cancel()
        due.clear()


async def _run(node: Node, job: Job) -> None:
    name, outcome = job.__name__, "failed"
    try:
        node.metrics.swept_rows.labels(name).inc(await job(node))
        outcome = "ok"
    except DatabaseAway as error:
        log.warning("Retention will try again", extra={"job": name, "reason": error.reason})
    except Exception:
        log.exception("Retention failed and will try again", extra={"job": name})
    node.metrics.sweeps.labels(name, outcome).inc()
