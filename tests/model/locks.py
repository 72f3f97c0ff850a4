"""Locks as plain dictionaries."""

from tests.model.expectations import Fails, moment
from tests.model.keys import Base


class Locks(Base):
    """`locks` holds the holders of every lock, in the order they came."""

    def acquireLock(self, scope, name, ttlSeconds, holder=None, slots=1):
        holders = self._holders(scope, name)
        if any(each["slots"] != slots for each in holders.values()):
            raise Fails("BAD_INPUT")
        if len(holders) == slots:
            return {"acquired": False, "lockToken": None, "fence": None, "expiresAt": None}
        token, fence, end = (
            self.choose("lockToken", scope, name),
            self.choose("fence", scope, name),
            self.now + ttlSeconds,
        )
        self.locks[scope, name, token] = {"holder": holder, "slots": slots, "fence": fence, "at": self.now, "end": end}
        return {"acquired": True, "lockToken": token, "fence": fence, "expiresAt": moment(end)}

    def renewLock(self, scope, name, lockToken, ttlSeconds):
        held = [id for id in self._holders(scope, name) if id[2].value == lockToken]
        self.locks |= {id: self.locks[id] | {"end": self.now + ttlSeconds} for id in held}
        return bool(held)

    def releaseLock(self, scope, name, lockToken):
        return bool([self.locks.pop(id) for id in self._holders(scope, name) if id[2].value == lockToken])

    def breakLock(self, scope, name, holder=None):
        holders = self._holders(scope, name).items()
        return len([self.locks.pop(id) for id, each in holders if holder in (None, each["holder"])])

    def lock(self, scope, name):
        holders = list(self._holders(scope, name).values())
        shown = [
            {
                "holder": each["holder"],
                "fence": each["fence"],
                "acquiredAt": moment(each["at"]),
                "expiresAt": moment(each["end"]),
            }
            for each in holders
        ]
        return {"name": name, "slots": holders[0]["slots"], "holders": shown} if holders else None

    def all_locks(self, scope):
        return [self.lock(scope, name) for name in sorted({name for within, name, _ in self.locks if within == scope})]

    def _holders(self, scope, name):
        return {id: holder for id, holder in self.locks.items() if id[:2] == (scope, name)}
