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
from app.domain.errors import Code, Refusal
from app.domain.expiry import live
from app.domain.idempotency import Owner
from app.domain.names import check_count, check_name
from app.domain.paging import Page, Paging
from app.domain.scopes import Scope, ScopedId, ScopeRef
from app.runtime.idempotency import once
from app.runtime.node import Call


def locate(call: Call, ref: ScopeRef, name: str, needs: frozenset[Permission] = WRITE_KEYS) -> tuple[Scope, ScopedId]:
    scope = call.access.scope(ref, needs)
    return scope, scope.id(check_name("The collection's name", name))


class Add:
    """Adds one item: a whole mutation, or a step of a transaction."""

    def __init__(self, call: Call, ref: ScopeRef, name: str, value: Any, delay_seconds: float) -> None:
        self._scope, self.id = locate(call, ref, name)
        self._value = values.prepare(value)
        self._delay = duration("delaySeconds", delay_seconds, zero=True)
        self.needs: Sequence[Address] = [(COLLECTIONS, self.id)]
        self.size = len(self._value.text)

    async def apply(self, batch: Batch) -> Item:
        item = self._item(batch.next_number(self._scope.workspace), batch.now)
        await Queue.of(batch, self.id).change(None, item)
        return item

    def view(self, item: Item | None) -> None:
        return None

    def owner(self) -> Owner:
        return Owner.of_scope(self._scope)

    def arguments(self) -> object:
        return self.id, self._value.argument(), self._delay

    def record(self, item: Item) -> object:
        return {"id": item.id, "added_at": item.added_at}

    async def replay(self, batch: Batch, recorded: Any) -> Item:
        return self._item(recorded["id"], recorded["added_at"])

    def _item(self, id: int, now: int) -> Item:
        return Item(
            *self.id,
            id=id,
            due_at=due_after(self._delay, now),
            receipt=None,
            attempts=0,
            added_at=now,
            expires_at=self._scope.natural_end(now),
            size=self._value.size,
            value=self._value.text,
        )


class Ack:
    """Acknowledges one item as a step of a transaction, which fails if the receipt no longer holds it."""

    size = 0

    def __init__(self, call: Call, ref: ScopeRef, name: str, receipt: str) -> None:
        self._scope, self._id = locate(call, ref, name)
        self._receipt = receipt
        self._settle = _settling(self._id, [receipt], None)
        self.needs = self._settle.needs

    async def apply(self, batch: Batch) -> None:
        if not all(await self._settle.apply(batch)):
            raise Refusal(Code.LEASE_LOST, "The receipt no longer holds its item: the lease ended, or it was settled.")

    def view(self, result: None) -> None:
        return None

    def owner(self) -> Owner:
        return Owner.of_scope(self._scope)

    def arguments(self) -> object:
        return self._id, [self._receipt]

    def record(self, result: None) -> None:
        return None

    async def replay(self, batch: Batch, recorded: Any) -> None:
        return None


def _settling(id: Id, receipts: Sequence[str], change: Callable[[Item, int], Item] | None) -> Command[list[bool]]:
    """Changes the items that these receipts still hold, or with no `change` removes them. Tells which they held."""
    check_count("The number of receipts", len(receipts), least=0)
    held = [(item_id_of_receipt(receipt), receipt) for receipt in receipts]

    async def apply(batch: Batch) -> list[bool]:
        queue = Queue.of(batch, id)
        settled = []
        for number, receipt in held:
            if item := await queue.held(number, receipt, with_value=change is not None):
                await queue.change(item, change(item, batch.now) if change else None)
            settled.append(item is not None)
        return settled

    needs: list[Address] = [(COLLECTIONS, id), *((ITEMS, (*id, number)) for number, _ in held)]
    return Command(needs, apply)


async def add(
    call: Call, ref: ScopeRef, name: str, value: Any, delay_seconds: float, idempotency_key: str | None
) -> Item:
    write = Add(call, ref, name, value, delay_seconds)
    item = await call.write(once(write, call.access, idempotency_key, "addToCollection", write.id))
    call.budget.count_written(item.weight)
    return item


async def ack(call: Call, ref: ScopeRef, name: str, receipts: Sequence[str]) -> list[bool]:
    return await call.write(_settling(locate(call, ref, name)[1], receipts, None))


async def release(call: Call, ref: ScopeRef, name: str, receipt: str, delay_seconds: float) -> bool:
    delay = duration("delaySeconds", delay_seconds, zero=True)
    _, id = locate(call, ref, name)
    return all(await call.write(_settling(id, [receipt], lambda item, now: item.released(due_after(delay, now)))))


async def extend(call: Call, ref: ScopeRef, name: str, receipt: str, lease_seconds: float) -> bool:
    lease = duration("leaseSeconds", lease_seconds)
    _, id = locate(call, ref, name)
    return all(await call.write(_settling(id, [receipt], lambda item, now: item.extended(now + lease))))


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
    return await bulk.change_all(call.write, ITEMS, dead, revive)


async def delete_collection(call: Call, ref: ScopeRef, name: str) -> int:
    items = bulk.under(call.node.database, ITEMS, locate(call, ref, name)[1])
    return await bulk.change_all(call.write, ITEMS, items, repository.remove_item)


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
