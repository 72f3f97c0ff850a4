"""Entries of a store: what a write must look like, and how a stored one reads."""

import hashlib
import re
from datetime import datetime
from typing import Any, Protocol
from urllib.parse import urlsplit

import msgspec

from app.domain import limits, values
from app.domain.clock import NEVER, duration, from_datetime
from app.domain.errors import Code, Refusal
from app.domain.names import check_id, check_label, check_text
from app.domain.stores import Store

ADDED_MEMBERS = ("key", "entryId")


class Draft(msgspec.Struct, frozen=True, gc=False):
    """An entry that has passed every check and only needs its place in a store."""

    key: str
    entry_id: str | None
    value: str
    size: int


class Origin(msgspec.Struct, frozen=True, gc=False):
    project: str | None = None
    workflow: str | None = None
    run: str | None = None
    url: str | None = None

    @property
    def writer(self) -> str | None:
        """The name that its workflow is tallied under."""
        return f"{self.project or ''}\n{self.workflow or ''}" if self.project or self.workflow else None

    @classmethod
    def of_writer(cls, writer: str) -> "Origin":
        project, workflow = writer.split("\n")
        return cls(project or None, workflow or None)


class Source(msgspec.Struct, frozen=True, gc=False):
    """Who wrote an entry."""

    manual: bool
    origin: Origin = Origin()
    document: str | None = None


BY_HAND = Source(manual=True)


class Entry(msgspec.Struct, frozen=True, gc=False):
    workspace: int
    generation: int
    identity: str
    key: str
    entry_id: str | None
    # Both times are unique within a store, so they also serve as positions.
    created_at: int
    updated_at: int
    manual: int
    project: str | None
    workflow: str | None
    run: str | None
    url: str | None
    source_document: str | None
    size: int
    value: str

    @property
    def id(self) -> str:
        return f"{self.generation}-{self.created_at}"

    @property
    def origin(self) -> Origin | None:
        origin = self.source.origin
        return None if origin == Origin() else origin

    @property
    def source(self) -> Source:
        return Source(bool(self.manual), Origin(self.project, self.workflow, self.run, self.url), self.source_document)

    @property
    def weight(self) -> int:
        """What it counts for in a response: its value, and its other long texts."""
        return self.size + len(f"{self.url or ''}{self.source_document or ''}".encode())

    def as_read(self) -> str:
        """The value's JSON, with `key` and `entryId` added."""
        added = {"key": self.key} if self.entry_id is None else {"key": self.key, "entryId": self.entry_id}
        members = values.encode(added).decode()
        return members if self.value == "{}" else f"{self.value[:-1]},{members[1:]}"


def stored(store: Store, draft: Draft, source: Source, identity: str, created_at: int, updated_at: int) -> Entry:
    return Entry(
        workspace=store.workspace,
        generation=store.generation,
        identity=identity,
        key=draft.key,
        entry_id=draft.entry_id,
        created_at=created_at,
        updated_at=updated_at,
        manual=int(source.manual),
        project=source.origin.project,
        workflow=source.origin.workflow,
        run=source.origin.run,
        url=source.origin.url,
        source_document=source.document,
        size=draft.size,
        value=draft.value,
    )


def created_at_of(entry: str, generation: int) -> int | None:
    """Undo `Entry.id`. None if that is no id of this generation."""
    found = re.fullmatch(rf"{generation}-([1-9][0-9]{{0,17}})", entry)
    return int(found[1]) if found else None


def identity_of(key: str, entry_id: str) -> str:
    # Hashed, because the longest key and ID together would not fit a PostgreSQL index.
    return hashlib.sha256(f"{key}\0{entry_id}".encode()).hexdigest()[:32]


def check_key(key: str, most_characters: int = limits.MANUAL_KEY_CHARACTERS) -> str:
    return check_label("The key", key, most_characters)


def check_entry_id(entry_id: str | None) -> str | None:
    return check_label("The entry ID", entry_id, limits.ENTRY_ID_CHARACTERS) if entry_id else None


def clean_value(value: Any) -> tuple[dict[str, Any], bytes]:
    """The object that the schema is to check, and its JSON, without the members that reads add."""
    if type(value) is not dict:
        raise Refusal(
            Code.SCHEMA_VIOLATION,
            "The value breaks the rule 'type' at '/': it must be a JSON object.",
            path="/",
            rule="type",
        )
    if "key" in value or "entryId" in value:
        value = {name: member for name, member in value.items() if name not in ADDED_MEMBERS}
    data = values.to_json(value)
    if len(data) > limits.ENTRY_BYTES:
        raise Refusal(
            Code.VALUE_TOO_LARGE,
            f"The entry has {len(data):,} bytes of JSON, where {limits.ENTRY_BYTES:,} are allowed. Store less in it.",
        )
    return value, data


def check_origin(origin: Origin) -> Origin:
    for name in ("project", "workflow", "run"):
        if (given := getattr(origin, name)) is not None:
            check_id(f"origin.{name}", given)
    if origin.url is not None:
        check_text("origin.url", origin.url)
        if not _is_web_address(origin.url):
            raise Refusal(Code.BAD_INPUT, "origin.url must be an address that starts with http:// or https://.")
    return origin


def _is_web_address(url: str) -> bool:
    try:
        host = urlsplit(url).hostname
    except ValueError:
        return False
    return bool(host) and url.isprintable() and url.lower().startswith(("http://", "https://"))


class Window(Protocol):
    @property
    def last_seconds(self) -> float | None: ...
    @property
    def start(self) -> datetime | None: ...
    @property
    def end(self) -> datetime | None: ...


def window_bounds(window: Window | None, now: int) -> tuple[int, int]:
    """The first moment inside the window, and the first after it."""
    if window is None:
        return -NEVER, NEVER
    if window.last_seconds is not None:
        if window.start or window.end:
            raise Refusal(Code.BAD_INPUT, "A window takes lastSeconds, or from and to, but not both.")
        return now - duration("lastSeconds", window.last_seconds), NEVER
    start = from_datetime(window.start) if window.start else -NEVER
    end = from_datetime(window.end) if window.end else NEVER
    if start > end:
        raise Refusal(Code.BAD_INPUT, "The window's from is after its to. Swap them.")
    return start, end
