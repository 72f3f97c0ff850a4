"""Shifting and leasing items from the front of a collection."""

import msgspec

from app.db.batch import Address, Batch
from app.db.repositories.collections import Queue
from app.db.tables import COLLECTIONS, RATE_LIMITS
from app.db.writer import Command
from app.domain import limits
from app.domain.budget import too_large
from app.domain.clock import NEVER, duration
from app.domain.collections import Item
from app.domain.errors import Code, Refusal
from app.domain.expiry import live
from app.domain.names import check_count
from app.domain.rate_limits import Rate
from app.domain.scopes import ScopeRef
from app.runtime.idempotency import once
from app.runtime.node import Call
from app.runtime.waiting import AT_ONCE, Attempt, take_turn, wait_of
from app.services.collections import locate
from app.services.rate_limits import Quota

# The queue needs more tidying than one commit should hold before its front is known.
_UNFINISHED: Attempt[list[Item]] = Attempt([], AT_ONCE)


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
    check_count("count", count)
    wait = wait_of(call, "waitSeconds", wait_seconds)
    quota = rate and Quota(scope, rate)

    async def apply(batch: Batch) -> Attempt[list[Item]]:
        queue = Queue.of(batch, id)
        allowed = min(count, await quota.remaining(batch)) if quota else count
        if quota and not allowed:
            return Attempt([], await quota.allows_at(batch, 1))
        if not await queue.ready_what_is_due():
            return _UNFINISHED
        if items := await _from_front(batch, queue, allowed, lease, call.budget.room):
            if quota:
                await quota.charge(batch, len(items))
            return Attempt(items)
        if (await queue.counts()).ready:
            return _UNFINISHED
        return Attempt([], (wait and await queue.next_due()) or NEVER)

    async def recall(batch: Batch, first: Attempt[list[Item]]) -> Attempt[list[Item]]:
        # A repeat may select more than the first call did, and cannot come back shorter.
        if len(first.result) > 1 and sum(item.size for item in first.result) > call.budget.room:
            raise too_large()
        return first

    needs: list[Address] = [(COLLECTIONS, id), (RATE_LIMITS, quota.id)] if quota else [(COLLECTIONS, id)]
    command = Command(needs, apply)
    if idempotency_key is not None:
        command = once(
            command, call.access, idempotency_key, target=("lease" if lease else "shift", id),
            arguments=(count, lease, wait, rate), result_type=Attempt[list[Item]], keep=Attempt.if_successful,
            recall=recall,
        )  # fmt: skip

    items = await take_turn(call, wait, command, rate)
    call.budget.count_written(sum(item.size for item in items), len(items))
    return items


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
        if (room := room - item.size) < 0 and taken:
            break
        taken.append(item.leased(batch.now + lease.length) if lease else item.shifted())
        await queue.change(item, taken[-1] if lease else None)
    return taken
