"""What each kind of object would do if calls came one at a time. A result of None is one that nobody saw."""

from typing import NamedTuple

CONFLICT = "conflict"
TAKEN = "taken"


class Register(NamedTuple):
    """A key. No value is written twice, so a value also names the write that made it."""

    value: str | None = None
    version: int = 0
    # After an unanswered write, all that is known is that the version grew.
    version_is_known: bool = True

    def get(self, result):
        value, version = result
        fits = version == self.version if self.version_is_known else version > self.version
        return Register(value, version) if value == self.value and fits else None

    def set(self, version, value):
        if version is None:
            return Register(value, self.version, version_is_known=False)
        return Register(value, version) if version > self.version else None

    def set_if(self, version, value, expected):
        if version == CONFLICT:
            return self if expected != self.value else None
        return self.set(version, value) if expected == self.value else None


class Counter(NamedTuple):
    total: int = 0

    def get(self, total):
        return self if total == self.total else None

    def add(self, total, amount):
        return Counter(self.total + amount) if total in (None, self.total + amount) else None


class Bank(NamedTuple):
    balances: tuple = (0, 0, 0)

    def get(self, balances):
        return self if balances == self.balances else None

    def transfer(self, result, source, target, amount):
        balances = list(self.balances)
        balances[source] -= amount
        balances[target] += amount
        return Bank(tuple(balances)) if result in (None, (balances[source], balances[target])) else None


class Queue(NamedTuple):
    """No lease ends by itself during a run. A value such as `a/1` is in the group `a`."""

    items: tuple = ()
    leased: frozenset = frozenset()
    last_id: int = 0

    def get(self, items):
        return self if items == self.items else None

    def add(self, id, value):
        if id is not None and id <= self.last_id:
            return None
        return Queue((*self.items, value), self.leased, id or self.last_id)

    def shift(self, taken, count):
        takeable = self._takeable(count)
        return self._without(takeable) if taken in (None, takeable) else None

    def lease(self, taken):
        takeable = self._takeable(1)
        return self._replace(leased=self.leased.union(takeable)) if taken in (None, takeable) else None

    def ack(self, held, value):
        return self._without({value}) if value in self.leased and held is not False else None

    def release(self, held, value):
        return self._replace(leased=self.leased - {value}) if value in self.leased and held is not False else None

    def _takeable(self, count):
        oldest = {}
        for item in self.items:
            oldest.setdefault(item.partition("/")[0], item)
        return tuple(item for item in oldest.values() if item not in self.leased)[:count]

    def _without(self, gone):
        return Queue(tuple(item for item in self.items if item not in gone), self.leased.difference(gone), self.last_id)


class Lock(NamedTuple):
    """No lock expires during a run. One who has released it holds nothing, whatever idempotency key they repeat."""

    slots: int = 1
    holders: frozenset = frozenset()
    fence: int = 0

    def acquire(self, fence, holder):
        is_full = len(self.holders) == self.slots
        if fence == TAKEN:
            return self if is_full else None
        if is_full or (fence is not None and fence <= self.fence):
            return None
        return Lock(self.slots, self.holders | {holder}, fence or self.fence)

    def release(self, held, holder):
        if held is False:
            return self if holder not in self.holders else None
        return self._replace(holders=self.holders - {holder}) if holder in self.holders else None
