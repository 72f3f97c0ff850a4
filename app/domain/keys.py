"""Keys. Each write is a pure rule: from the key as it is to the key as it will be, and what to answer."""

from typing import Any, ClassVar

import msgspec
from msgspec.structs import replace

from app.domain import limits, values
from app.domain.clock import duration
from app.domain.errors import Code, Refusal
from app.domain.scopes import Scope
from app.domain.values import Value, ValueType


class Key(msgspec.Struct, frozen=True, gc=False):
    workspace: int
    scope: str
    key: str
    version: int
    type: str
    length: int | None
    created_at: int
    updated_at: int
    expires_at: int | None
    size: int
    value: str

    @property
    def used_bytes(self) -> int:
        return len(self.key.encode()) + self.size

    @property
    def weight(self) -> int:
        return values.json_bytes(self.value)


class KeyView(msgspec.Struct, frozen=True, gc=False):
    """A key as callers see it, whether it exists or not."""

    scope: Scope
    key: str
    found: bool = False
    json: str = "null"
    type: str | None = None
    length: int | None = None
    size: int = 0
    version: int = 0
    created_at: int | None = None
    updated_at: int | None = None
    expires_at: int | None = None


def view(scope: Scope, name: str, key: Key | None, default: Value | None = None) -> KeyView:
    if key is None:
        return KeyView(scope, name, json=default.text if default else "null")
    return KeyView(
        scope=scope,
        key=name,
        found=True,
        json=key.value,
        type=key.type,
        length=key.length,
        size=key.size,
        version=key.version,
        created_at=key.created_at,
        updated_at=key.updated_at,
        expires_at=key.expires_at,
    )


def prepare_default(default: Any, wanted: ValueType | None) -> Value | None:
    # Clients send null for an optional variable they do not use, and the answer is null either way.
    if default is None:
        return None
    value = values.prepare(default)
    if wanted:
        values.check_type(default, wanted, "defaultValue", Code.BAD_INPUT)
    return value


def ttl_of(seconds: float | None) -> int | None:
    return None if seconds is None else duration("ttlSeconds", seconds)


def check_stored_type(key: Key | None, wanted: ValueType | None) -> None:
    if key and wanted and key.type != wanted:
        values.check_type(values.decode(key.value), wanted, f"The value of key {key.key!r}")


class Write(msgspec.Struct, frozen=True, gc=False):
    """Where and when a rule is applied."""

    scope: Scope
    name: str
    now: int
    version: int

    def expiry(self, ttl: int | None, created_at: int) -> int | None:
        return self.scope.natural_end(created_at) if ttl is None else self.scope.end_of(self.now + ttl, created_at)

    def replacing(self, current: Key | None, value: Value, ttl: int | None) -> Key:
        created_at = current.created_at if current else self.now
        return Key(
            workspace=self.scope.workspace,
            scope=self.scope.path,
            key=self.name,
            version=self.version,
            type=value.type,
            length=value.length,
            created_at=created_at,
            updated_at=self.now,
            expires_at=self.expiry(ttl, created_at),
            size=value.size,
            value=value.text,
        )

    def editing(self, current: Key | None, value: Value, ttl_if_new: int | None = None) -> Key:
        key = self.replacing(current, value, ttl_if_new)
        return replace(key, expires_at=current.expires_at) if current else key

    def expect_version(self, current: Key | None, expected: int | None) -> None:
        if expected is not None and expected != (version := current.version if current else 0):
            raise Refusal(
                Code.VERSION_CONFLICT,
                f"Key {self.name!r} is at version {version}, not {expected}. Read it again, then retry.",
            )

    def existing(self, current: Key | None) -> Key:
        if current is None:
            raise Refusal(Code.KEY_NOT_FOUND, f"Key {self.name!r} does not exist in this scope. Set it first.")
        return current

    def existing_list(self, current: Key | None) -> Key:
        key = self.existing(current)
        if key.length is None:
            raise Refusal(Code.TYPE_MISMATCH, f"Key {self.name!r} holds {key.type}, not a list. Use another key.")
        return key

    def items_around(self, current: Key | None, index: int) -> list[msgspec.Raw]:
        """The items of a list that has this index."""
        items = _split_list(self.existing_list(current).value)
        if not -len(items) <= index < len(items):
            raise Refusal(
                Code.INDEX_OUT_OF_RANGE,
                f"The list under {self.name!r} has {len(items)} items, so no index {index}. 0 is first, -1 last.",
            )
        return items


class Answer(msgspec.Struct, frozen=True, gc=False):
    key: Key | None
    created: bool = False
    removed: str | None = None


Transition = tuple[Key | None, Answer]


class Rule(msgspec.Struct, frozen=True, gc=False):
    """One kind of write."""

    # This and the names in `arguments` are stored in idempotency records, and must never change.
    name: ClassVar[str]
    edits_list: ClassVar[bool] = False
    reads_value: ClassVar[bool] = True

    @property
    def sent(self) -> str:
        """The JSON of the value that it carries, if any."""
        return ""

    def arguments(self) -> dict[str, object]:
        """What a retry is compared by. Only rules that take an idempotency key need it."""
        raise NotImplementedError

    def apply(self, current: Key | None, write: Write) -> Transition:
        raise NotImplementedError


def _becomes(key: Key) -> Transition:
    return key, Answer(key)


class Check(Rule, frozen=True):
    name: ClassVar[str] = "Check"

    version: int

    def arguments(self) -> dict[str, object]:
        return {"version": self.version}

    def apply(self, current: Key | None, write: Write) -> Transition:
        write.expect_version(current, self.version)
        return current, Answer(current)


class _WithValue(Rule, frozen=True):
    value: Value
    ttl: int | None

    @property
    def sent(self) -> str:
        return self.value.text

    def arguments(self) -> dict[str, object]:
        return {"value": self.value.argument(), "ttl": self.ttl}


class Set(_WithValue, frozen=True):
    name: ClassVar[str] = "Set"
    reads_value: ClassVar[bool] = False

    if_version: int | None = None

    @classmethod
    def of(
        cls, value: Any, declared: ValueType | None, deep: bool, ttl: int | None, if_version: int | None = None
    ) -> "Set":
        levels = limits.DEEP_NESTING_LEVELS if deep else limits.NESTING_LEVELS
        return cls(values.prepare(value, declared, levels), ttl, if_version)

    def arguments(self) -> dict[str, object]:
        return super().arguments() | {"if_version": self.if_version}

    def apply(self, current: Key | None, write: Write) -> Transition:
        write.expect_version(current, self.if_version)
        return _becomes(write.replacing(current, self.value, self.ttl))


class SetIfAbsent(_WithValue, frozen=True):
    name: ClassVar[str] = "SetIfAbsent"

    def apply(self, current: Key | None, write: Write) -> Transition:
        key = current or write.replacing(None, self.value, self.ttl)
        return key, Answer(key, created=current is None)


class SetExpiry(Rule, frozen=True):
    name: ClassVar[str] = "SetExpiry"

    ttl: int | None

    @classmethod
    def of(cls, seconds: float | msgspec.UnsetType | None) -> "SetExpiry":
        if seconds is values.OMITTED:
            raise Refusal(Code.BAD_INPUT, "ttlSeconds is missing. To remove the expiry, pass null.")
        return cls(ttl_of(seconds))

    def apply(self, current: Key | None, write: Write) -> Transition:
        key = write.existing(current)
        expires_at = write.expiry(self.ttl, key.created_at)
        return _becomes(replace(key, version=write.version, updated_at=write.now, expires_at=expires_at))


class Delete(Rule, frozen=True):
    name: ClassVar[str] = "Delete"

    if_version: int | None = None

    def arguments(self) -> dict[str, object]:
        return {"if_version": self.if_version}

    def apply(self, current: Key | None, write: Write) -> Transition:
        write.expect_version(current, self.if_version)
        return None, Answer(current)


class Increment(Rule, frozen=True):
    name: ClassVar[str] = "Increment"

    amount: Any
    ttl: int | None

    def __post_init__(self) -> None:
        if not values.is_number(self.amount):
            raise Refusal(Code.BAD_INPUT, "valueToAdd must be a JSON number, without quotes.")

    def arguments(self) -> dict[str, object]:
        return {"amount": self.amount, "ttl": self.ttl}

    def apply(self, current: Key | None, write: Write) -> Transition:
        if current and current.type not in (ValueType.INTEGER, ValueType.NUMBER):
            raise Refusal(
                Code.TYPE_MISMATCH,
                f"Key {write.name!r} holds {current.type}, not a number. Set it to one first.",
            )
        total = values.Sum().add(values.decode(current.value) if current else 0).add(self.amount).total()
        return _becomes(write.editing(current, values.prepare(total), self.ttl))


class Append(_WithValue, frozen=True):
    name: ClassVar[str] = "Append"
    edits_list: ClassVar[bool] = True

    create: bool
    keep_last: int | None

    @classmethod
    def of(
        cls, value: Any, declared: ValueType | None, as_one: bool, create: bool, ttl: int | None, keep_last: int | None
    ) -> "Append":
        if keep_last is not None and keep_last < 1:
            raise Refusal(Code.BAD_INPUT, "keepLast must be 1 or more. Omit it to keep every item.")
        if type(value) is list and not as_one:
            return cls(values.prepare(value[-(keep_last or 0) :], declared), ttl, create, keep_last)
        return cls(_list_of([_list_item(value, declared)]), ttl, create, keep_last)

    def arguments(self) -> dict[str, object]:
        return super().arguments() | {"create": self.create} | ({"keep_last": self.keep_last} if self.keep_last else {})

    def apply(self, current: Key | None, write: Write) -> Transition:
        items = self.value
        if current or not self.create:
            key = write.existing_list(current)
            length = (key.length or 0) + (items.length or 0)
            if self.keep_last and length > self.keep_last:
                items = _list_of((_split_list(key.value) + _split_list(items.text))[-self.keep_last :])
            elif key.length:
                # Spliced as text: a long list is never parsed to add to it.
                tail = "]" if not items.length else "," + items.text[1:]
                size = values.check_size(key.size - 1 + len(tail.encode()))
                items = Value(key.value[:-1] + tail, size, ValueType.ARRAY, length)
        return _becomes(write.editing(current, items, self.ttl))


class SetInList(Rule, frozen=True):
    name: ClassVar[str] = "SetInList"
    edits_list: ClassVar[bool] = True

    index: int
    item: str
    if_version: int | None

    @property
    def sent(self) -> str:
        return self.item

    @classmethod
    def of(cls, index: int, value: Any, declared: ValueType | None, if_version: int | None) -> "SetInList":
        return cls(index, bytes(_list_item(value, declared)).decode(), if_version)

    def apply(self, current: Key | None, write: Write) -> Transition:
        write.expect_version(current, self.if_version)
        items = write.items_around(current, self.index)
        items[self.index] = msgspec.Raw(self.item)
        return _becomes(write.editing(current, _list_of(items)))


class DeleteFromList(Rule, frozen=True):
    name: ClassVar[str] = "DeleteFromList"
    edits_list: ClassVar[bool] = True

    index: int
    if_version: int | None

    def arguments(self) -> dict[str, object]:
        return {"index": self.index, "if_version": self.if_version}

    def apply(self, current: Key | None, write: Write) -> Transition:
        write.expect_version(current, self.if_version)
        items = write.items_around(current, self.index)
        removed = bytes(items.pop(self.index)).decode()
        key = write.editing(current, _list_of(items))
        return key, Answer(key, removed=removed)


_split_list = msgspec.json.Decoder(list[msgspec.Raw]).decode


def _list_item(value: Any, declared: ValueType | None) -> msgspec.Raw:
    # The list around it is one level.
    return msgspec.Raw(values.prepare(value, declared, limits.NESTING_LEVELS - 1).text)


def _list_of(items: list[msgspec.Raw]) -> Value:
    data = values.encode(items)
    return Value(data.decode(), values.check_size(len(data)), ValueType.ARRAY, len(items))
