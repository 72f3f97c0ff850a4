from typing import Protocol, TypeVar


class Expiring(Protocol):
    @property
    def expires_at(self) -> int | None: ...


E = TypeVar("E", bound=Expiring)


def live(row: E | None, now: int) -> E | None:
    """An expired row is missing from that instant, whether it has been swept or not."""
    return None if row is None or (row.expires_at is not None and row.expires_at <= now) else row


def earliest(*ends: int | None) -> int | None:
    """The first of several ends, of which None is never."""
    return min((end for end in ends if end is not None), default=None)
