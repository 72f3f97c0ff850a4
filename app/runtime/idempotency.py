"""Makes a command safe to retry: its first result commits with it, and a repeat gets that result."""

import hashlib
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import msgspec

from app.db.batch import Batch
from app.db.tables import IDEMPOTENCY_RECORDS
from app.db.writer import Command
from app.domain import limits, values
from app.domain.access import Access
from app.domain.clock import SECOND
from app.domain.errors import Code, Refusal
from app.domain.expiry import live
from app.domain.idempotency import IdempotencyRecord
from app.domain.names import check_id

Result = TypeVar("Result")


def once(
    command: Command[Result],
    access: Access,
    key: str,
    *,
    target: object,
    arguments: object,
    result_type: Any,
    keep: Callable[[Result], Result | None] = lambda result: result,
    recall: Callable[[Batch, Result], Awaitable[Result]] | None = None,
) -> Command[Result]:
    """`keep` gives what to record, or None for nothing. `recall` completes what was recorded."""
    # The pin is part of the name, or a run could collect its sibling's receipts and lock tokens.
    call = _digest((check_id("The idempotencyKey", key), access.pin and access.pin.path, target))
    id = (access.workspace, call)
    fingerprint = _digest(arguments)

    async def apply(batch: Batch) -> Result:
        if record := live(await batch.get(IDEMPOTENCY_RECORDS, id), batch.now):
            if record.arguments != fingerprint:
                raise Refusal(
                    Code.IDEMPOTENCY_CONFLICT,
                    "This idempotencyKey was already used here with other arguments. Give each call its own.",
                )
            first: Result = msgspec.json.decode(record.value, type=result_type)
            return await recall(batch, first) if recall else first
        result = await command.apply(batch)
        if (kept := keep(result)) is not None:
            data = values.encode(kept)
            expires_at = batch.now + limits.IDEMPOTENCY_SECONDS * SECOND
            batch.put(
                IDEMPOTENCY_RECORDS,
                id,
                IdempotencyRecord(*id, fingerprint, expires_at, len(data), data.decode()),
            )
        return result

    return Command([*command.needs, (IDEMPOTENCY_RECORDS, id)], apply, command.size)


def _digest(thing: object) -> str:
    return hashlib.sha256(values.encode(thing)).hexdigest()[:32]
