"""Rate limits."""

from app.db.batch import Batch
from app.db.tables import RATE_LIMITS
from app.db.writer import Command
from app.domain.access import WRITE_KEYS
from app.domain.clock import SECOND
from app.domain.expiry import live
from app.domain.names import check_range
from app.domain.rate_limits import Rate, RateLimit, RateLimitResult
from app.domain.scopes import Scope, ScopeRef
from app.runtime.node import Call
from app.runtime.waiting import Attempt, wait_in_line, wait_of


class Quota:
    """One rate limit in one scope, as `takeRateLimit` and paced takes both use it."""

    def __init__(self, scope: Scope, rate: Rate) -> None:
        self.id = scope.id(rate.name)
        self._scope = scope
        self._rate = rate

    async def remaining(self, batch: Batch) -> int:
        return self._rate.remaining(await self._used(batch), batch.now)

    async def allows_at(self, batch: Batch, cost: int) -> int:
        used = await self._used(batch)
        return self._rate.allows_at(used, cost) if used else batch.now

    async def charge(self, batch: Batch, cost: int) -> None:
        batch.put(RATE_LIMITS, self.id, self._rate.charged(await self._used(batch), self._scope, cost, batch.now))

    async def _used(self, batch: Batch) -> RateLimit | None:
        return live(await batch.get(RATE_LIMITS, self.id), batch.now)


async def take(call: Call, ref: ScopeRef, rate: Rate, cost: int, wait_seconds: float) -> RateLimitResult:
    quota = Quota(call.access.scope(ref, WRITE_KEYS), rate)
    check_range("cost", cost, 1, rate.limit)

    async def apply(batch: Batch) -> Attempt[RateLimitResult]:
        remaining = await quota.remaining(batch)
        if remaining < cost:
            retry_at = await quota.allows_at(batch, cost)
            return Attempt(RateLimitResult(False, remaining, (retry_at - batch.now) / SECOND), retry_at)
        await quota.charge(batch, cost)
        return Attempt(RateLimitResult(True, remaining - cost, 0))

    command = Command([(RATE_LIMITS, quota.id)], apply)
    wait = wait_of(call, "waitSeconds", wait_seconds)
    return await wait_in_line(call, wait, command, (rate, cost))
