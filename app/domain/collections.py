"""Collections: the states of an item, and the counts kept for each queue."""

import re
import secrets
from typing import Literal

import msgspec
from msgspec.structs import replace

from app.domain.clock import NEVER
from app.domain.values import json_bytes

# `due_at` is one of these, or the moment when a delayed or leased item is ready again.
READY = 0
DEAD = -1

State = Literal["ready", "delayed", "leased", "dead"]


def state_of(due_at: int, receipt: str | None) -> State:
    if due_at == READY:
        return "ready"
    if due_at == DEAD:
        return "dead"
    return "leased" if receipt else "delayed"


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
    size: int
    value: str

    @property
    def used_bytes(self) -> int:
        return self.size

    @property
    def weight(self) -> int:
        return json_bytes(self.value)

    @property
    def state(self) -> State:
        return state_of(self.due_at, self.receipt)

    @property
    def leased_until(self) -> int | None:
        return self.due_at if self.receipt else None

    def is_held_by(self, receipt: str, now: int) -> bool:
        return self.receipt == receipt and self.due_at > now

    def shifted(self) -> "Item":
        return replace(self, attempts=self.attempts + 1)

    def leased(self, until: int) -> "Item":
        return replace(self, due_at=until, receipt=f"{self.id}.{secrets.token_hex(12)}", attempts=self.attempts + 1)

    def extended(self, until: int) -> "Item":
        return replace(self, due_at=until)

    def released(self, due_at: int = READY) -> "Item":
        return replace(self, due_at=due_at, receipt=None)

    def buried(self) -> "Item":
        return replace(self, due_at=DEAD)

    def revived(self) -> "Item":
        return replace(self, due_at=READY, attempts=0)


class ItemView(msgspec.Struct, frozen=True, gc=False):
    """An item as someone who only looks sees it: never with its receipt."""

    id: int
    value: str
    attempts: int
    added_at: int
    leased_until: int | None
    receipt: None = None


def view(item: Item, now: int) -> ItemView:
    return ItemView(item.id, item.value, item.attempts, item.added_at, item.leased_until if item.due_at > now else None)


def due_after(delay: int, now: int) -> int:
    return now + delay if delay else READY


def item_id(text: str) -> int:
    """The number in an item's id; 0, which no item has, if it is no id."""
    return int(text) if re.fullmatch(r"[1-9][0-9]{0,17}", text) else 0


def item_id_of_receipt(receipt: str) -> int:
    return item_id(receipt.partition(".")[0])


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
    front: int = NEVER

    @property
    def total(self) -> int:
        return self.ready + self.delayed + self.leased + self.dead

    def counting(self, state: State, change: int) -> "Collection":
        return replace(self, **{state: getattr(self, state) + change})

    def after(self, before: Item | None, now: Item | None) -> "Collection":
        """The counts once an item has been added, changed or removed."""
        counts = self.counting(before.state, -1) if before else self
        if now is None:
            return counts
        if now.due_at == READY and now.id < counts.front:
            counts = replace(counts, front=now.id)
        return counts.counting(now.state, 1)
