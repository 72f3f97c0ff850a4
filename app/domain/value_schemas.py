"""A store's value schema: what it must be like, and whether a value keeps to it."""

from functools import lru_cache
from typing import Any

from jsonschema import ValidationError

from app.domain import limits, values
from app.domain.entries import ADDED_MEMBERS
from app.domain.errors import Code, Refusal
from app.domain.json_schema.deadline import OutOfTime, within
from app.domain.json_schema.drafts import LATEST, UnknownDraft
from app.domain.json_schema.soundness import Malformed, Survey, Unsound
from app.domain.json_schema.subschema import Subschema

# The rest of the limit is for the step that is under way when time runs out.
_WORKING_SECONDS = 0.9 * limits.SCHEMA_CHECK_SECONDS
_QUOTED_CHARACTERS = 240


class ValueSchema:
    """A schema that `check_rules` has passed."""

    def __init__(self, schema_text: str) -> None:
        self._root = Subschema.root(values.decode(schema_text))

    def check(self, value: dict[str, Any], size: int) -> None:
        """Refuse a value that breaks the schema, or that takes too long to check."""
        try:
            self.check_within(_WORKING_SECONDS, value)
        except OutOfTime:
            raise Refusal(
                Code.LIMIT_EXCEEDED,
                f"Checking this value of {size:,} bytes against the store's schema would take over "
                f"{limits.SCHEMA_CHECK_SECONDS:g} s. Simplify the schema (first of all, patterns that repeat "
                "a repeat), or store less in one entry.",
            ) from None

    def check_within(self, seconds: float, value: dict[str, Any]) -> None:
        """Like `check`, but raises `OutOfTime` after `seconds`."""
        try:
            errors = within(seconds, self._root.first_error, value)
        except RecursionError:
            raise Refusal(
                Code.LIMIT_EXCEEDED,
                "Checking this value follows too many references in a row. Flatten the store's schema.",
            ) from None
        for error in errors:
            path, rule = _path(error), error.validator
            raise Refusal(
                Code.SCHEMA_VIOLATION,
                f"The value breaks the rule '{rule}' at '{path}': {_shorten(error.message)}.",
                path=path,
                rule=rule,
            )


@lru_cache(maxsize=512)
def compile_schema(schema_text: str) -> ValueSchema:
    return ValueSchema(schema_text)


def schema_to_text(schema: Any) -> str:
    if type(schema) is not dict:
        raise _invalid('must be a JSON object (not text that holds one), such as {"type": "object", ...}')
    try:
        data = values.to_json(schema, limits.DEEP_NESTING_LEVELS)
    except Refusal:
        raise _too_deep() from None
    if len(data) > limits.SCHEMA_BYTES:
        raise _invalid(f"has {len(data):,} bytes of JSON, where {limits.SCHEMA_BYTES:,} are allowed. Shorten it")
    return data.decode()


def check_rules(schema_text: str) -> None:
    """Refuse a schema that a store cannot have."""
    try:
        check_rules_within(_WORKING_SECONDS, schema_text)
    except OutOfTime:
        raise _invalid(f"would take over {limits.SCHEMA_CHECK_SECONDS:g} s to check. Simplify it") from None


def check_rules_within(seconds: float, schema_text: str) -> None:
    """Like `check_rules`, but raises `OutOfTime` after `seconds`."""
    try:
        within(seconds, _check_rules, values.decode(schema_text))
    except UnknownDraft as unknown:
        raise _invalid(
            f"names the $schema {_shorten(repr(unknown.args[0]))}, which is none of the drafts 4, 6, 7, "
            f"2019-09 and 2020-12. Leave it out, or use {LATEST.address}"
        ) from None
    except Malformed as malformed:
        error = malformed.error
        raise _invalid(f"is not valid JSON Schema at '{_path(error)}': {_shorten(error.message)}") from None
    except Unsound as unsound:
        kind, text, reason = unsound.args
        raise _invalid(f"has the {kind} {_shorten(repr(text))}, which {reason}") from None
    except RecursionError:
        raise _too_deep() from None


def _check_rules(schema: dict[str, Any]) -> None:
    survey = Survey()
    root = survey.check(schema)
    if schema.get("type") not in ("object", ["object"]):
        raise _invalid('must have "type": "object" at its top, since every entry is an object')
    if not schema.get("properties"):
        raise _invalid('must declare at least one property under "properties"')
    for each in survey.applied_with(root):
        for name in ADDED_MEMBERS:
            if name in each.rules.get("properties", ()) or name in each.rules.get("required", ()):
                raise _invalid(f"declares '{name}', which is added to every entry as it is read. Rename it")


def _invalid(fault: str) -> Refusal:
    return Refusal(Code.INVALID_SCHEMA, f"valueSchema {fault}.")


def _too_deep() -> Refusal:
    return _invalid("nests too deeply. Flatten it")


def _path(error: ValidationError) -> str:
    return _shorten("/" + "/".join(str(step).replace("~", "~0").replace("/", "~1") for step in error.path))


def _shorten(text: str) -> str:
    half = _QUOTED_CHARACTERS // 2
    return text if len(text) <= _QUOTED_CHARACTERS else f"{text[:half]} … {text[-half:]}"
