from typing import Annotated

import strawberry
from strawberry import ID

from app.api.schema.fields import IdempotencyKey, Info, Operations, WaitSeconds, arg, doc
from app.api.schema.scalars import DateTime, Long
from app.api.schema.scopes import InScope
from app.domain import locks as domain
from app.services import locks

operations = Operations()

LockName = Annotated[str, arg("The lock's name. Locks are named apart from keys.")]
LockToken = Annotated[ID, arg("The `lockToken` that `acquireLock` gave.")]
LockTtl = Annotated[float, arg("Seconds from now until the lock frees itself.")]


@strawberry.type(description="Whether a lock was had. If not, the other fields are null.")
class LockResult:
    acquired: bool = doc("False if someone else holds it.")
    lock_token: ID | None = doc("Proves ownership to `renewLock` and `releaseLock`.")
    fence: Long | None = doc("Grows with every acquisition, so that another system can refuse a stale holder.")
    expires_at: DateTime | None = doc("When it frees itself unless renewed.")


@operations.mutation(LockResult)
async def acquire_lock(
    info: Info,
    scope: InScope,
    name: LockName,
    ttl_seconds: LockTtl = 30,
    wait_seconds: WaitSeconds = 0,
    idempotency_key: IdempotencyKey = None,
) -> domain.LockResult:
    """Become the one holder of a lock, until it is released or expires."""
    return await locks.acquire(info.context, scope, name, ttl_seconds, wait_seconds, idempotency_key)


@operations.mutation(bool)
async def renew_lock(
    info: Info, scope: InScope, name: LockName, lock_token: LockToken, ttl_seconds: LockTtl = 30
) -> bool:
    """Keep a lock for longer. False if this token no longer holds it."""
    return await locks.renew(info.context, scope, name, lock_token, ttl_seconds)


@operations.mutation(bool)
async def release_lock(info: Info, scope: InScope, name: LockName, lock_token: LockToken) -> bool:
    """Free a lock. False if this token no longer holds it."""
    return await locks.release(info.context, scope, name, lock_token)
