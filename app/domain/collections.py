"""Collections: the states of an item, the order within a group, and the counts kept for each collection."""

import re
import secrets
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import auto
from typing import Any

import msgspec
from msgspec.structs import replace

from app.domain import values
from app.domain.clock import NEVER, SECOND, duration, from_datetime
from app.domain.enums import NameEnum
from app.domain.errors import Code, Refusal
from app.domain.names import check_id
from app.domain.scopes import ScopedId
from app.domain.values import Value, json_bytes

# `due_at` is one of these, or the moment when a delayed or leased item is ready again.
READY = 0
DEAD = -1
BLOCKED = -2

# A group's row names this many of its blocked items, so that letting the next one go seldom needs a query.
UPCOMING_ITEMS = 32
_SECRET_BYTES = 12


class ItemState(NameEnum):
    READY = auto()
    DELAYED = auto()
    BLOCKED = auto()
    LEASED = auto()
    DEAD = auto()


_STATES = {READY: ItemState.READY, DEAD: ItemState.DEAD, BLOCKED: ItemState.BLOCKED}
_NONE_ADDED = dict.fromkeys(ItemState, 0)


class Item(msgspec.Struct, frozen=True, gc=False):
    workspace: int
    scope: str
    collection: str
    id: int
    due_at: int
    receipt: str | None
    attempts: int
    added_at: int
    expires_at: int | None
    group: str | None
    item_key: str | None
    # Only while it is blocked: the `due_at` that it will have afterwards.
    unblocked_due_at: int | None
    size: int
    value: str

    @property
    def used_bytes(self) -> int:
        return self.size

    @property
    def weight(self) -> int:
        return json_bytes(self.value)

    @property
    def state(self) -> ItemState:
        return _STATES.get(self.due_at) or (ItemState.LEASED if self.receipt else ItemState.DELAYED)

    @property
    def leased_until(self) -> int | None:
        return self.due_at if self.receipt else None

    @property
    def delayed_until(self) -> int | None:
        return self.due_at if self.due_at > READY and not self.receipt else None

    def is_leased(self, now: int) -> bool:
        return self.receipt is not None and self.due_at > now

    def as_of(self, now: int) -> "Item":
        """Ready, if its delay or lease is over."""
        return self.released() if READY < self.due_at <= now else self

    def shifted(self) -> "Item":
        return replace(self, attempts=self.attempts + 1)

    def leased(self, until: int, secret: str) -> "Item":
        return replace(self, due_at=until, receipt=f"{self.id}.{secret}", attempts=self.attempts + 1)

    def extended(self, until: int) -> "Item":
        return replace(self, due_at=until)

    def released(self, due_at: int = READY) -> "Item":
        return replace(self, due_at=due_at, receipt=None)

    def dead(self) -> "Item":
        return self.released(DEAD)

    def redriven(self) -> "Item":
        return replace(self, due_at=READY, attempts=0)

    def blocked(self) -> "Item":
        return replace(self, due_at=BLOCKED, receipt=None, unblocked_due_at=self.due_at)

    def unblocked(self, now: int) -> "Item":
        return replace(self, due_at=self.unblocked_due_at, unblocked_due_at=None).as_of(now)


# An item before and after. The first is None if it is added, the second if it is removed.
ItemChange = tuple[Item | None, Item | None]


class NewItem(msgspec.Struct, frozen=True, gc=False):
    """An item as its caller asks for it."""

    value: Value
    delay: int = 0
    due_at: int | None = None
    group: str | None = None
    item_key: str | None = None

    @classmethod
    def of(
        cls,
        value: Any,
        delay_seconds: float,
        due_at: datetime | None,
        group: str | None,
        item_key: str | None,
        now: int,
    ) -> "NewItem":
        moment = None if due_at is None else from_datetime(due_at)
        if moment is not None:
            if delay_seconds:
                raise Refusal(Code.BAD_INPUT, "Give dueAt or delaySeconds, not both.")
            duration("The time until dueAt", max(0, moment - now) / SECOND, zero=True)
        if item_key is not None:
            check_id("The itemKey", item_key)
        return cls(
            value=values.prepare(value),
            delay=duration("delaySeconds", delay_seconds, zero=True),
            due_at=moment,
            group=item_key if group is None else check_id("The group", group),
            item_key=item_key,
        )

    def item(self, collection: ScopedId, id: int, now: int, expires_at: int | None) -> Item:
        return Item(
            *collection,
            id=id,
            due_at=self.due_at if self.due_at and self.due_at > now else due_after(self.delay, now),
            receipt=None,
            attempts=0,
            added_at=now,
            expires_at=expires_at,
            group=self.group,
            item_key=self.item_key,
            unblocked_due_at=None,
            size=self.value.size,
            value=self.value.text,
        )

    def replacing(self, item: Item) -> Item:
        """The item that has this one's key, with this one's value."""
        if item.group != self.group:
            raise Refusal(
                Code.BAD_INPUT,
                "An item with this itemKey is waiting in another group. Give the same group, or another itemKey.",
            )
        return replace(item, size=self.value.size, value=self.value.text)


class ItemView(msgspec.Struct, frozen=True, gc=False):
    """An item as someone who only looks sees it: never with its receipt."""

    id: int
    value: str
    state: ItemState
    group: str | None
    item_key: str | None
    attempts: int
    added_at: int
    delayed_until: int | None
    leased_until: int | None
    receipt: None = None

    @classmethod
    def of(cls, item: Item) -> "ItemView":
        return cls(**{name: getattr(item, name) for name in cls.__struct_fields__ if name != "receipt"})


class Lease(msgspec.Struct, frozen=True):
    length: int
    max_attempts: int | None

    @classmethod
    def of(cls, seconds: float, max_attempts: int | None) -> "Lease":
        if max_attempts is not None and max_attempts < 1:
            raise Refusal(Code.BAD_INPUT, "maxAttempts must be 1 or more. Omit it for no limit.")
        return cls(duration("leaseSeconds", seconds), max_attempts)


def leased(items: Sequence[Item], until: int) -> list[Item]:
    """Each with a new receipt. Their secrets are drawn together, since each draw is a system call."""
    drawn = secrets.token_hex(_SECRET_BYTES * len(items))
    length = 2 * _SECRET_BYTES
    return [item.leased(until, drawn[place * length : (place + 1) * length]) for place, item in enumerate(items)]


def due_after(delay: int, now: int) -> int:
    return now + delay if delay else READY


_ITEM_ID = re.compile(r"[1-9][0-9]{0,17}")


def item_id(text: str) -> int:
    """The number in an item's id; 0, which no item has, if it is no id."""
    return int(text) if _ITEM_ID.fullmatch(text) else 0


def item_id_of_receipt(receipt: str) -> int:
    found = _ITEM_ID.match(receipt)
    return int(found[0]) if found else 0


class Group(msgspec.Struct, frozen=True, gc=False):
    """The `first` item of a group, and those that it blocks. Dead items are no part of it."""

    workspace: int
    scope: str
    collection: str
    name: str
    first: int
    blocked: int = 0
    # The lowest ids of the blocked items, in order, with spaces between. Empty only if none is blocked.
    upcoming: str = ""

    @property
    def next(self) -> int:
        """The id of the oldest blocked item, or NEVER."""
        return int(self.upcoming.partition(" ")[0] or NEVER)

    def with_blocked(self, id: int) -> "Group":
        ids = self._upcoming_ids()
        if len(ids) == self.blocked or id < ids[-1]:
            ids = sorted([*ids, id])[:UPCOMING_ITEMS]
        return self.with_upcoming(ids, self.blocked + 1)

    def without_blocked(self, id: int) -> "Group":
        return self.with_upcoming([each for each in self._upcoming_ids() if each != id], self.blocked - 1)

    def with_upcoming(self, ids: list[int], blocked: int) -> "Group":
        return replace(self, blocked=blocked, upcoming=" ".join(map(str, ids)))

    def _upcoming_ids(self) -> list[int]:
        return list(map(int, self.upcoming.split()))


class ItemKey(msgspec.Struct, frozen=True, gc=False):
    """Names the item that has a key and has never been delivered."""

    workspace: int
    scope: str
    collection: str
    name: str
    item: int


class Collection(msgspec.Struct, frozen=True, gc=False):
    """How many items are stored in each state. It exists only while there are any."""

    workspace: int
    scope: str
    name: str
    ready: int = 0
    delayed: int = 0
    leased: int = 0
    dead: int = 0
    # No ready item has a lower id. Searching from here skips the index entries that PostgreSQL
    # keeps for taken items until it vacuums.
    ready_from: int = NEVER
    blocked: int = 0
    total_bytes: int = 0

    @property
    def total(self) -> int:
        return self.ready + self.delayed + self.blocked + self.leased + self.dead

    def after(self, changes: Iterable[ItemChange]) -> "Collection":
        added = _NONE_ADDED.copy()
        total_bytes, ready_from = self.total_bytes, self.ready_from
        for before, after in changes:
            if before:
                added[before.state] -= 1
                total_bytes -= before.size
            if after:
                added[after.state] += 1
                total_bytes += after.size
                if after.due_at == READY and after.id < ready_from:
                    ready_from = after.id
        ready, delayed, blocked, leased, dead = added.values()
        return replace(
            self,
            ready=self.ready + ready,
            delayed=self.delayed + delayed,
            blocked=self.blocked + blocked,
            leased=self.leased + leased,
            dead=self.dead + dead,
            ready_from=ready_from,
            total_bytes=total_bytes,
        )
