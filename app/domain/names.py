"""What names, ids and free text may hold."""

import re
import secrets

from app.domain import limits
from app.domain.errors import Code, Refusal

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

# `prefix + AFTER_ALL` sorts after every name that starts with `prefix`.
AFTER_ALL = chr(0x10FFFF) * (limits.MANUAL_KEY_CHARACTERS + 1)


def check_name(what: str, name: str, most_bytes: int = limits.NAME_BYTES) -> str:
    if not 0 < len(name.encode()) <= most_bytes:
        raise _wrong_length(what, len(name.encode()), most_bytes, "bytes of UTF-8")
    return name if name.isprintable() else _without_controls(what, name)


def check_id(what: str, name: str) -> str:
    return check_name(what, name, limits.ID_BYTES)


def is_id(name: str) -> bool:
    """Whether `check_id` would take it."""
    return 0 < len(name.encode()) <= limits.ID_BYTES and (name.isprintable() or not _CONTROL.search(name))


def check_label(what: str, name: str, most_characters: int) -> str:
    """Like a name, but measured in characters, as store keys and entry IDs are."""
    if not 0 < len(name) <= most_characters:
        raise _wrong_length(what, len(name), most_characters, "characters")
    return _without_controls(what, name)


def new_id(kind: str, now: int) -> str:
    """Led by the time, so that things list in the order they were made."""
    return f"{kind}_{now:014x}{secrets.token_hex(6)}"


def check_header_name(name: str) -> str:
    """The name of an HTTP header, in lower case."""
    if not _HEADER_NAME.fullmatch(check_id("A header's name", name)):
        raise Refusal(Code.BAD_INPUT, "A header's name has letters, digits and hyphens, with no space or colon.")
    return name.lower()


def check_prefix(prefix: str | None) -> str:
    return check_name("The prefix", prefix) if prefix else ""


def check_text(what: str, text: str | None) -> str | None:
    if text is not None:
        if len(text) > limits.TEXT_CHARACTERS:
            raise Refusal(Code.BAD_INPUT, f"{what} may have at most {limits.TEXT_CHARACTERS:,} characters.")
        if "\0" in text:
            raise Refusal(Code.BAD_INPUT, f"{what} holds a NUL character. Remove it.")
    return text


def check_range(argument: str, number: int, least: int, most: int) -> int:
    if not least <= number <= most:
        raise Refusal(Code.BAD_INPUT, f"{argument} must be from {least:,} to {most:,}, not {number:,}.")
    return number


def check_count(what: str, count: int, least: int = 1) -> int:
    """Check the size of a page, or of a list of things handled in one call."""
    if count < least:
        raise Refusal(Code.BAD_INPUT, f"{what} must be at least {least}, not {count}.")
    if count > limits.BATCH_ITEMS:
        raise Refusal(
            Code.LIMIT_EXCEEDED,
            f"{what} may be at most {limits.BATCH_ITEMS:,}, not {count:,}. Make several calls.",
        )
    return count


def _wrong_length(what: str, length: int, most: int, unit: str) -> Refusal:
    return Refusal(Code.BAD_INPUT, f"{what} must have 1 to {most:,} {unit}, but has {length:,}.")


def _without_controls(what: str, name: str) -> str:
    if found := _CONTROL.search(name):
        raise Refusal(Code.BAD_INPUT, f"{what} holds the control character U+{ord(found[0]):04X}. Remove it.")
    return name
