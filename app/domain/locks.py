"""Locks. One with several slots is a semaphore."""

import msgspec

from app.domain.scopes import ScopedId


class Holder(msgspec.Struct, frozen=True, gc=False):
    label: str | None
    lock_token: str
    fence: int
    acquired_at: int
    expires_at: int


class Lock(msgspec.Struct, frozen=True, gc=False):
    """It expires with its last holder."""

    workspace: int
    scope: str
    name: str
    expires_at: int
    slots: int
    size: int
    # The holders, oldest first, as JSON: [[label, lock token, fence, acquired at, expires at], ...].
    value: str

    @classmethod
    def of(cls, id: ScopedId, slots: int, holders: list[Holder]) -> "Lock | None":
        if not holders:
            return None
        data = msgspec.json.encode(
            [(each.label, each.lock_token, each.fence, each.acquired_at, each.expires_at) for each in holders]
        )
        expires_at = max(holder.expires_at for holder in holders)
        return cls(*id, slots=slots, expires_at=expires_at, size=len(data), value=data.decode())

    def holders(self, now: int) -> list[Holder]:
        return [
            Holder(label, lock_token, fence, acquired_at, expires_at)
            for label, lock_token, fence, acquired_at, expires_at in msgspec.json.decode(self.value)
            if expires_at > now
        ]


class LockView(msgspec.Struct, frozen=True):
    name: str
    slots: int
    holders: list[Holder]


class LockResult(msgspec.Struct, frozen=True, gc=False):
    acquired: bool
    lock_token: str | None = None
    fence: int | None = None
    expires_at: int | None = None
