"""Locks and rate limits."""

from typing import Annotated

import strawberry
from strawberry import ID

from app.api.schema.fields import IdempotencyKey, Info, Operations, WaitSeconds, arg, doc
from app.api.schema.scalars import DateTime, Long
from app.api.schema.scopes import InScope
from app.domain import locks as lock_values
from app.domain import rate_limits as rate_values
from app.domain.rate_limits import Rate
from app.services import locks, rate_limits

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


@strawberry.input(description="Paces a take by the rate limit of this name in the same scope.")
class RateLimitInput:
    name: str = doc("The name that `takeRateLimit` knows it by.")
    limit: int = doc("The most items in any window, up to 10,000.")
    per_seconds: float = doc("The length of the window.")

    def rate(self) -> Rate:
        return Rate.of(self.name, self.limit, self.per_seconds)


@strawberry.type(description="Whether a call may go ahead.")
class RateLimitResult:
    allowed: bool = doc("If false, no quota was used.")
    remaining: int = doc("What is left of the limit just now.")
    retry_after_seconds: float = doc("How long until this cost would be allowed. 0 if it was.")


@operations.mutation(LockResult)
async def acquire_lock(
    info: Info,
    scope: InScope,
    name: LockName,
    ttl_seconds: LockTtl = 30,
    wait_seconds: WaitSeconds = 0,
    idempotency_key: IdempotencyKey = None,
) -> lock_values.LockResult:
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


@operations.mutation(RateLimitResult)
async def take_rate_limit(
    info: Info,
    scope: InScope,
    name: Annotated[str, arg("Callers that use the same name share the limit.")],
    limit: Annotated[int, arg("The most calls in any window, up to 10,000.")],
    per_seconds: Annotated[float, arg("The length of the window.")],
    cost: Annotated[int, arg("How many calls this one counts as.")] = 1,
    wait_seconds: WaitSeconds = 0,
) -> rate_values.RateLimitResult:
    """Ask to make a call. The limit holds in every window, not only in fixed ones."""
    return await rate_limits.take(info.context, scope, Rate.of(name, limit, per_seconds), cost, wait_seconds)
