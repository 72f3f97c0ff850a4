"""Collections: adding, settling leases, looking, and removing. Takes are in takes.py."""

from collections.abc import Callable, Sequence
from typing import Any

from app.db import bulk
from app.db.batch import Address, Batch
from app.db.repositories import collections as repository
from app.db.repositories.collections import Queue
from app.db.tables import COLLECTIONS, ITEMS, Id
from app.db.writer import Command
from app.domain import collections, values
from app.domain.access import READ_KEYS, WRITE_KEYS, Permission
from app.domain.clock import duration
from app.domain.collections import DEAD, Collection, Item, ItemView, due_after, item_id, item_id_of_receipt
from app.domain.expiry import live
from app.domain.names import check_count, check_name
from app.domain.paging import Page, Paging
from app.domain.scopes import Scope, ScopeRef
from app.runtime.idempotency import once
from app.runtime.node import Call


def locate(call: Call, ref: ScopeRef, name: str, needs: frozenset[Permission] = WRITE_KEYS) -> tuple[Scope, Id]:
    scope = call.access.scope(ref, needs)
    return scope, scope.id(check_name("The collection's name", name))


class AddStep:
    """Adds one item: a whole mutation, or a step of a transaction."""

    def __init__(self, call: Call, ref: ScopeRef, name: str, value: Any, delay_seconds: float) -> None:
        self.scope, self.id = locate(call, ref, name)
        self._value = values.prepare(value)
        self._delay = duration("delaySeconds", delay_seconds, zero=True)
        self.needs: list[Address] = [(COLLECTIONS, self.id)]
        self.size = self._value.size
        self.arguments = (self.id, self._value, self._delay)

    async def apply(self, batch: Batch) -> Item:
        workspace, path, name = self.id
        now = batch.now
        item = Item(
            workspace, path, name, await batch.next_number(), due_after(self._delay, now), None, 0,
            now, self.scope.natural_end(now), self.size, self._value.text,
        )  # fmt: skip
        await Queue.of(batch, self.id).change(None, item)
        return item


class LeaseStep:
    """Changes the items that these receipts still hold, or with no `change` removes them. Tells which they held."""

    size = 0

    def __init__(
        self,
        call: Call,
        ref: ScopeRef,
        name: str,
        receipts: Sequence[str],
        change: Callable[[Item, int], Item] | None,
    ) -> None:
        self.scope, self.id = locate(call, ref, name)
        check_count("The number of receipts", len(receipts), least=0)
        self._held = [(item_id_of_receipt(receipt), receipt) for receipt in receipts]
        self._change = change
        self.needs: list[Address] = [
            (COLLECTIONS, self.id),
            *((ITEMS, (*self.id, id)) for id, _ in self._held),
        ]
        self.arguments = (self.id, receipts)

    async def apply(self, batch: Batch) -> list[bool]:
        queue = Queue.of(batch, self.id)
        settled = []
        for id, receipt in self._held:
            if item := await queue.held(id, receipt, with_value=self._change is not None):
                await queue.change(item, self._change(item, batch.now) if self._change else None)
            settled.append(item is not None)
        return settled

    async def run(self, call: Call) -> list[bool]:
        return await call.write(Command(self.needs, self.apply))


def ack_step(call: Call, ref: ScopeRef, name: str, receipts: Sequence[str]) -> LeaseStep:
    return LeaseStep(call, ref, name, receipts, None)


async def add(
    call: Call, ref: ScopeRef, name: str, value: Any, delay_seconds: float, idempotency_key: str | None
) -> Item:
    step = AddStep(call, ref, name, value, delay_seconds)
    command = Command(step.needs, step.apply, step.size)
    if idempotency_key is not None:
        target = ("addToCollection", step.id)
        command = once(command, call.access, idempotency_key, target=target, arguments=step.arguments, result_type=Item)
    item = await call.write(command)
    call.budget.count_written(item.size)
    return item


async def ack(call: Call, ref: ScopeRef, name: str, receipts: Sequence[str]) -> list[bool]:
    return await ack_step(call, ref, name, receipts).run(call)


async def release(call: Call, ref: ScopeRef, name: str, receipt: str, delay_seconds: float) -> bool:
    delay = duration("delaySeconds", delay_seconds, zero=True)
    step = LeaseStep(call, ref, name, [receipt], lambda item, now: item.released(due_after(delay, now)))
    return all(await step.run(call))


async def extend(call: Call, ref: ScopeRef, name: str, receipt: str, lease_seconds: float) -> bool:
    lease = duration("leaseSeconds", lease_seconds)
    return all(await LeaseStep(call, ref, name, [receipt], lambda item, now: item.extended(now + lease)).run(call))


async def delete_items(call: Call, ref: ScopeRef, name: str, ids: Sequence[str]) -> int:
    _, queue = locate(call, ref, name)
    check_count("The number of ids", len(ids), least=0)
    return await call.write(bulk.for_each(ITEMS, [(*queue, item_id(id)) for id in ids], repository.remove_item))


async def redrive(call: Call, ref: ScopeRef, name: str) -> int:
    _, queue = locate(call, ref, name)

    async def revive(batch: Batch, id: Id) -> bool:
        item = live(await batch.get(ITEMS, id), batch.now)
        if item is None or item.due_at != DEAD:
            return False
        await Queue.of(batch, queue).change(item, item.revived())
        return True

    dead = bulk.walk(call.node.database, ITEMS, queue, lambda id: True, repository.IDS_IN_STATE, due_at=DEAD)
    return await bulk.change_all(call.node.writer, ITEMS, dead, revive)


async def delete_collection(call: Call, ref: ScopeRef, name: str) -> int:
    items = bulk.under(call.node.database, ITEMS, locate(call, ref, name)[1])
    return await bulk.change_all(call.node.writer, ITEMS, items, repository.remove_item)


async def get_collection(call: Call, ref: ScopeRef, name: str) -> Collection:
    return await repository.counts(call.node.database, locate(call, ref, name, READ_KEYS)[1])


async def list_collections(call: Call, ref: ScopeRef, first: int, after: str | None) -> Page[Collection]:
    scope = call.access.scope(ref, READ_KEYS)
    paging = Paging(str, first, after, "collections", scope)
    found, more = await repository.page(call.node.database, scope, paging.start(), first)
    call.budget.demand(0, rows=len(found))
    return paging.page(found, more, lambda collection: collection.name)


async def list_items(call: Call, collection: Collection, dead: bool, first: int, after: str | None) -> Page[ItemView]:
    """A Collection is only ever handed to a caller who may read it."""
    queue = (collection.workspace, collection.scope, collection.name)
    paging = Paging(int, first, after, "items", queue)
    found, more = await repository.items(call.node.database, queue, dead, (paging.after or 0) + 1, first, call.budget)
    now = call.node.clock.now()
    return paging.page([collections.view(item, now) for item in found], more, lambda item: item.id)
