"""Schema checks that never hold up the event loop: a moment on it, and past that in a worker process."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from app.domain import limits, values
from app.domain.json_schema.deadline import OutOfTime
from app.domain.value_schemas import check_rules, check_rules_within, compile_schema, schema_to_text
from app.runtime import workers

_INLINE_SECONDS = 0.002
# A first use, or a pause of the whole process, can spoil a try. Another is far cheaper than a worker.
_INLINE_TRIES = 3
# Some steps cannot be interrupted, and take time in proportion to these sizes.
_INLINE_VALUE_BYTES = 8 * limits.KIB
_INLINE_SCHEMA_CHARACTERS = 16 * limits.KIB

_slots = workers.Slots(2)
_turns: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], asyncio.Lock] = WeakValueDictionary()


async def check_schema(schema: Any) -> str:
    """The compact JSON of a schema that a store may have. Any other is `INVALID_SCHEMA`."""
    text = schema_to_text(schema)
    if len(text) > _INLINE_SCHEMA_CHARACTERS or not await _done_inline(check_rules_within, text):
        await _in_worker("", check_rules, text)
    return text


async def check_value(schema_text: str, value: dict[str, Any], size: int) -> None:
    """Refuse a value, of `size` bytes as JSON, that breaks a schema which `check_schema` returned."""
    small = size <= _INLINE_VALUE_BYTES and len(schema_text) <= _INLINE_SCHEMA_CHARACTERS
    if not small or not await _done_inline(compile_schema(schema_text).check_within, value):
        await _in_worker(schema_text, _check_json, schema_text, values.encode(value))


async def _done_inline(check: Callable[[float, Any], None], subject: Any) -> bool:
    for _ in range(_INLINE_TRIES):
        try:
            check(_INLINE_SECONDS, subject)
        except OutOfTime:
            await asyncio.sleep(0)
        else:
            return True
    return False


async def _in_worker(queue: str, check: Callable[..., None], *arguments: object) -> None:
    """Checks in one `queue` take turns, so that a slow schema never occupies every worker."""
    async with _turns.setdefault((asyncio.get_running_loop(), queue), asyncio.Lock()), _slots():
        await workers.run(_run_or_die, check, *arguments)


def _run_or_die(check: Callable[..., None], *arguments: object) -> None:
    # Checks watch their own deadline. Should a library overrun it, the unhandled alarm ends the worker.
    signal.setitimer(signal.ITIMER_REAL, 5 * limits.SCHEMA_CHECK_SECONDS)
    try:
        check(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _check_json(schema_text: str, data: bytes) -> None:
    compile_schema(schema_text).check(values.decode(data), len(data))
