"""Locks with an owner, an expiry and a fencing number."""

import secrets
from collections.abc import Callable

from msgspec.structs import replace

from app.db.batch import Batch
from app.db.tables import LOCKS, Id
from app.db.writer import Command
from app.domain.access import WRITE_KEYS
from app.domain.clock import duration
from app.domain.expiry import live
from app.domain.locks import Lock, LockResult
from app.domain.names import check_name
from app.domain.scopes import Scope, ScopeRef
from app.runtime.idempotency import once
from app.runtime.node import Call
from app.runtime.waiting import Attempt, take_turn, wait_of


def _locate(call: Call, ref: ScopeRef, name: str) -> tuple[Scope, Id]:
    scope = call.access.scope(ref, WRITE_KEYS)
    return scope, scope.id(check_name("The lock's name", name))


async def acquire(
    call: Call, ref: ScopeRef, name: str, ttl_seconds: float, wait_seconds: float, idempotency_key: str | None
) -> LockResult:
    scope, id = _locate(call, ref, name)
    ttl = duration("ttlSeconds", ttl_seconds)
    wait = wait_of(call, "waitSeconds", wait_seconds)

    async def apply(batch: Batch) -> Attempt[LockResult]:
        now = batch.now
        if held := live(await batch.get(LOCKS, id), now):
            return Attempt(LockResult(acquired=False), held.expires_at)
        lock = Lock(
            *scope.id(name),
            secrets.token_hex(16),
            await batch.next_number(),
            now,
            scope.end_of(now + ttl, now),
        )
        batch.put(LOCKS, id, lock)
        return Attempt(LockResult(True, lock.lock_token, lock.fence, lock.expires_at))

    command = Command([(LOCKS, id)], apply)
    if idempotency_key is not None:
        command = once(
            command, call.access, idempotency_key, target=("acquireLock", id), arguments=(ttl, wait),
            result_type=Attempt[LockResult], keep=Attempt.if_successful,
        )  # fmt: skip
    return await take_turn(call, wait, command)


async def renew(call: Call, ref: ScopeRef, name: str, lock_token: str, ttl_seconds: float) -> bool:
    scope, id = _locate(call, ref, name)
    ttl = duration("ttlSeconds", ttl_seconds)
    return await _as_holder(
        call,
        id,
        lock_token,
        lambda lock, now: replace(lock, expires_at=scope.end_of(now + ttl, lock.acquired_at)),
    )


async def release(call: Call, ref: ScopeRef, name: str, lock_token: str) -> bool:
    return await _as_holder(call, _locate(call, ref, name)[1], lock_token, lambda lock, now: None)


async def _as_holder(call: Call, id: Id, lock_token: str, change: Callable[[Lock, int], Lock | None]) -> bool:
    async def apply(batch: Batch) -> bool:
        lock = live(await batch.get(LOCKS, id), batch.now)
        if lock is None or lock.lock_token != lock_token:
            return False
        batch.put(LOCKS, id, change(lock, batch.now))
        return True

    return await call.write(Command([(LOCKS, id)], apply))
