"""Rate limits as plain lists of moments."""

from tests.model.keys import Base


class RateLimits(Base):
    def takeRateLimit(self, scope, name, limit, perSeconds, cost=1):
        wait = next(
            wait for wait in range(perSeconds + 1) if self.remaining(scope, name, limit, perSeconds, wait) >= cost
        )
        if not wait:
            self.charges[scope, name] = self.charges.get((scope, name), []) + [self.now] * cost
        remaining = self.remaining(scope, name, limit, perSeconds)
        return {"allowed": not wait, "remaining": remaining, "retryAfterSeconds": wait}

    def remaining(self, scope, name, limit, perSeconds, later=0):
        used = sum(charged > self.now + later - perSeconds for charged in self.charges.get((scope, name), []))
        return max(0, limit - used)
