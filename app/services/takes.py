"""Shifting and leasing items from the front of a collection."""

from collections.abc import Sequence
from typing import Any

import msgspec

from app.db.batch import Address, Batch
from app.db.repositories.collections import Queue
from app.db.tables import COLLECTIONS, ITEMS, RATE_LIMITS
from app.domain import limits
from app.domain.budget import too_large
from app.domain.clock import NEVER, duration
from app.domain.collections import READY, Item
from app.domain.errors import Code, Refusal
from app.domain.expiry import live
from app.domain.idempotency import Owner
from app.domain.names import check_count
from app.domain.rate_limits import Rate
from app.domain.scopes import Scope, ScopedId, ScopeRef
from app.runtime.idempotency import once
from app.runtime.node import Call
from app.runtime.waiting import AT_ONCE, Attempt, wait_in_line, wait_of
from app.services.collections import locate
from app.services.rate_limits import Quota

# The queue needs more tidying than one commit should hold before its front is known.
_UNFINISHED: Attempt[list[Item]] = Attempt([], AT_ONCE)
_SHIFTED_COLUMNS = ("id", "attempts", "added_at", "size", "value")


class Lease(msgspec.Struct, frozen=True):
    length: int
    max_attempts: int | None

    @classmethod
    def of(cls, seconds: float, max_attempts: int | None) -> "Lease":
        if max_attempts is not None and max_attempts < 1:
            raise Refusal(Code.BAD_INPUT, "maxAttempts must be 1 or more. Omit it for no limit.")
        return cls(duration("leaseSeconds", seconds), max_attempts)


async def take(
    call: Call,
    ref: ScopeRef,
    name: str,
    count: int,
    lease: Lease | None,
    wait_seconds: float,
    rate: Rate | None,
    idempotency_key: str | None,
) -> list[Item]:
    """Lease items, or with no `lease` remove them."""
    scope, id = locate(call, ref, name)
    wait = wait_of(call, "waitSeconds", wait_seconds)
    write = _Take(scope, id, check_count("count", count), lease, wait, rate, call.budget.room)
    command = once(write, call.access, idempotency_key, "lease" if lease else "shift", id)
    items = await wait_in_line(call, wait, command, rate)
    call.budget.count_written(sum(item.weight for item in items), len(items))
    return items


class _Take:
    size = 0

    def __init__(
        self, scope: Scope, id: ScopedId, count: int, lease: Lease | None, wait: int, rate: Rate | None, room: int
    ) -> None:
        self._scope, self._id = scope, id
        self._count, self._lease, self._wait, self._rate, self._room = count, lease, wait, rate, room
        self._quota = rate and Quota(scope, rate)
        paced: list[Address] = [(RATE_LIMITS, self._quota.id)] if self._quota else []
        self.needs: Sequence[Address] = [(COLLECTIONS, id), *paced]

    async def apply(self, batch: Batch) -> Attempt[list[Item]]:
        queue, quota = Queue.of(batch, self._id), self._quota
        allowed = min(self._count, await quota.remaining(batch)) if quota else self._count
        if quota and not allowed:
            return Attempt([], await quota.allows_at(batch, 1))
        if not await queue.ready_what_is_due():
            return _UNFINISHED
        if items := await _from_front(batch, queue, allowed, self._lease, self._room):
            if quota:
                await quota.charge(batch, len(items))
            return Attempt(items)
        if (await queue.counts()).ready:
            return _UNFINISHED
        return Attempt([], (self._wait and await queue.next_due()) or NEVER)

    def owner(self) -> Owner:
        return Owner.of_scope(self._scope)

    def arguments(self) -> object:
        lease, rate = self._lease, self._rate
        return (
            self._count,
            lease and {"length": lease.length, "max_attempts": lease.max_attempts},
            self._wait,
            rate and {"name": rate.name, "limit": rate.limit, "window": rate.window},
        )

    def record(self, attempt: Attempt[list[Item]]) -> object:
        # A leased item is still in its collection. Of a shifted one, this is the only copy.
        columns = ("id", "receipt") if self._lease else _SHIFTED_COLUMNS
        return [{name: getattr(item, name) for name in columns} for item in attempt.result] or None

    async def replay(self, batch: Batch, recorded: Any) -> Attempt[list[Item]] | None:
        if self._lease:
            queue = Queue.of(batch, self._id)
            await batch.load((ITEMS, (*self._id, each["id"])) for each in recorded)
            held = [await queue.held(each["id"], each["receipt"], with_value=True) for each in recorded]
            items = [item for item in held if item]
        else:
            shifted = ({name: each[name] for name in _SHIFTED_COLUMNS} for each in recorded)
            items = [Item(*self._id, due_at=READY, receipt=None, expires_at=None, **each) for each in shifted]
        # A repeat may select more than the first call did, and cannot come back shorter.
        if len(items) > 1 and sum(item.weight for item in items) > self._room:
            raise too_large()
        return Attempt(items) if items else None


async def _from_front(batch: Batch, queue: Queue, count: int, lease: Lease | None, room: int) -> list[Item]:
    taken: list[Item] = []
    passed = 0
    while len(taken) < count and (item := await queue.first_ready(count - len(taken))):
        spent = lease and lease.max_attempts and item.attempts >= lease.max_attempts
        if spent or not live(item, batch.now):
            await queue.change(item, live(item.buried(), batch.now))
            if (passed := passed + 1) == limits.BATCH_ITEMS or batch.is_full:
                break
            continue
        if (room := room - item.weight) < 0 and taken:
            break
        taken.append(item.leased(batch.now + lease.length) if lease else item.shifted())
        await queue.change(item, taken[-1] if lease else None)
    return taken
