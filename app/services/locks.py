"""Locks with an owner, an expiry and a fencing number."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from app.db.batch import Address, Batch
from app.db.tables import LOCKS, Id
from app.db.writer import Command
from app.domain.access import WRITE_KEYS
from app.domain.clock import duration
from app.domain.expiry import live
from app.domain.idempotency import Owner
from app.domain.locks import Lock, LockResult
from app.domain.names import check_name
from app.domain.scopes import Scope, ScopedId, ScopeRef
from app.runtime.idempotency import once
from app.runtime.node import Call
from app.runtime.waiting import Attempt, wait_in_line, wait_of


def _locate(call: Call, ref: ScopeRef, name: str) -> tuple[Scope, ScopedId]:
    scope = call.access.scope(ref, WRITE_KEYS)
    return scope, scope.id(check_name("The lock's name", name))


class _Acquire:
    size = 0

    def __init__(self, scope: Scope, id: ScopedId, ttl: int, wait: int) -> None:
        self._scope, self._id, self._ttl, self._wait = scope, id, ttl, wait
        self.needs: Sequence[Address] = [(LOCKS, id)]

    async def apply(self, batch: Batch) -> Attempt[LockResult]:
        now = batch.now
        if held := live(await batch.get(LOCKS, self._id), now):
            return Attempt(LockResult(acquired=False), held.expires_at)
        lock = Lock(
            *self._id,
            lock_token=secrets.token_hex(16),
            fence=batch.next_number(self._scope.workspace),
            acquired_at=now,
            expires_at=self._scope.end_of(now + self._ttl, now),
        )
        batch.put(LOCKS, self._id, lock)
        return _holding(lock)

    def owner(self) -> Owner:
        return Owner.of_scope(self._scope)

    def arguments(self) -> object:
        return self._ttl, self._wait

    def record(self, attempt: Attempt[LockResult]) -> object:
        return {"lock_token": attempt.result.lock_token} if attempt.result.acquired else None

    async def replay(self, batch: Batch, recorded: Any) -> Attempt[LockResult] | None:
        lock = live(await batch.get(LOCKS, self._id), batch.now)
        return _holding(lock) if lock and lock.lock_token == recorded["lock_token"] else None


def _holding(lock: Lock) -> Attempt[LockResult]:
    return Attempt(LockResult(True, lock.lock_token, lock.fence, lock.expires_at))


async def acquire(
    call: Call, ref: ScopeRef, name: str, ttl_seconds: float, wait_seconds: float, idempotency_key: str | None
) -> LockResult:
    scope, id = _locate(call, ref, name)
    wait = wait_of(call, "waitSeconds", wait_seconds)
    write = _Acquire(scope, id, duration("ttlSeconds", ttl_seconds), wait)
    return await wait_in_line(call, wait, once(write, call.access, idempotency_key, "acquireLock", id))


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
