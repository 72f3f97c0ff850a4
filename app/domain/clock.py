"""Time, as whole microseconds since the epoch."""

import asyncio
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Protocol

from app.domain import limits
from app.domain.errors import Code, Refusal

SECOND = 1_000_000
NEVER = 2**62
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock:
    """The machine's clock, shifted to agree with the database's where that has one."""

    _offset = 0
    _earliest = 0

    def now(self) -> int:
        now = time.time_ns() // 1000 + self._offset
        return now if now > self._earliest else self._earliest

    def follow(self, database_now: int) -> int:
        """Take over the time that the database just reported, and return the time."""
        # A report is always a little old. Going back for that would revive what has just expired.
        self._earliest = min(self.now(), database_now + SECOND)
        self._offset = database_now - time.time_ns() // 1000
        return database_now

    def call_at(self, moment: int, callback: Callable[[], object]) -> Timer:
        # Event loops count in milliseconds; the extra one keeps a timer from firing early.
        return asyncio.get_running_loop().call_later((moment - self.now()) / SECOND + 0.001, callback)


def duration(argument: str, seconds: float, *, zero: bool = False, most: int = limits.DURATION_SECONDS) -> int:
    """Check a caller's number of seconds, and give it in microseconds."""
    if seconds == 0 and zero:
        return 0
    if not seconds > 0:
        raise Refusal(Code.BAD_INPUT, f"{argument} must be {'0 or more' if zero else 'more than 0'}.")
    if seconds > most:
        raise Refusal(Code.LIMIT_EXCEEDED, f"{argument} may be at most {most:,} seconds here.")
    return max(1, round(seconds * SECOND))


def to_datetime(moment: int) -> datetime:
    return _EPOCH + timedelta(microseconds=moment)


def to_text(moment: int) -> str:
    return to_datetime(moment).isoformat(timespec="microseconds").removesuffix("+00:00") + "Z"


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)
