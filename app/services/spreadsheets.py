"""Import and export. Workbooks are parsed and written in worker processes, away from other requests."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import msgspec
from anyio import to_thread

from app.db.batch import Address
from app.db.pace import Pace
from app.db.repositories import entries as repository
from app.db.repositories.entries import Ledger, Selection
from app.domain import values
from app.domain.access import Permission
from app.domain.entries import BY_HAND, Origin
from app.domain.errors import Code, Refusal
from app.domain.stores import Store
from app.runtime import workers
from app.runtime.node import Call
from app.services import entries, stores
from app.spreadsheets.reader import ImportLimits, Parsed, read_workbook
from app.spreadsheets.table import at_row
from app.spreadsheets.writer import write_workbook

# Imports and exports wait in separate lines. More at once would only take memory and read connections.
_import_slots = workers.Slots(2)
_export_slots = workers.Slots(2)


class ImportResult(msgspec.Struct):
    created: int = 0
    replaced: int = 0
    skipped: int = 0


def too_large_to_import(most_bytes: int) -> Refusal:
    return Refusal(
        Code.IMPORT_REJECTED,
        f"The file is over the limit of {most_bytes:,} bytes. Split it, or raise STEPSTORE_IMPORT_MAX_BYTES.",
    )


async def import_entries(call: Call, reference: str, file: Path, dry_run: bool) -> ImportResult:
    settings = call.node.settings
    limits = ImportLimits(
        rows=settings.import_max_rows,
        unpacked_bytes=settings.import_max_unpacked_bytes,
        key_characters=settings.import_max_key_characters,
    )

    parsed_by_schema: dict[str, Parsed] = {}  # `work` runs again if the store was cleared or edited

    async def work(store: Store) -> ImportResult:
        if file.stat().st_size > settings.import_max_bytes:
            raise too_large_to_import(settings.import_max_bytes)
        if call.on_wait:
            call.on_wait()  # so that a client that gives up stops the worker
        if (parsed := parsed_by_schema.get(store.value_schema)) is None:
            async with _import_slots():
                parsed = await workers.run(read_workbook, str(file), store.value_schema, limits)
            parsed_by_schema[store.value_schema] = parsed
        await call.node.authenticator.confirm(call.access)
        needs = await _needs(store, parsed)
        size = sum(draft.size for draft in parsed.drafts)
        return await call.write(
            entries.on_ledger(store, reference, needs, size, lambda ledger: _land(call, ledger, parsed, dry_run))
        )

    return await entries.with_store(call, reference, Permission.STORE_CREATE, work)


async def _needs(store: Store, parsed: Parsed) -> list[Address]:
    needs: dict[Address, None] = {}
    pace, origin = Pace(), Origin()
    for draft in parsed.drafts:
        needs.update(dict.fromkeys(repository.needs(store, draft, origin)))
        if pace.is_due():
            await pace.rest()
    return list(needs)


async def _land(call: Call, ledger: Ledger, parsed: Parsed, dry_run: bool) -> ImportResult:
    result, pace = ImportResult(skipped=parsed.skipped), Pace()
    seen: set[tuple[str, str | None]] = set()
    for draft, place in zip(parsed.drafts, parsed.places, strict=True):
        replacing = await ledger.with_entry_id(draft.key, draft.entry_id)
        repeated = draft.entry_id is not None and (draft.key, draft.entry_id) in seen
        seen.add((draft.key, draft.entry_id))
        if replacing and not repeated and Permission.STORE_UPDATE not in call.access.permissions:
            cause = "This row replaces an entry, which needs STORE_UPDATE. Remove it, or use a token that has that."
            raise at_row(*place, cause, Code.FORBIDDEN)
        if replacing or repeated:
            result.replaced += 1
        else:
            result.created += 1
        if not dry_run:
            await entries.place(call.node, ledger, draft, BY_HAND, replacing)
        if pace.is_due():
            await pace.rest()
    return result


@asynccontextmanager
async def exported(call: Call, reference: str) -> AsyncIterator[tuple[Store, Path]]:
    """A store and its workbook, which is on disk for as long as the context lasts."""
    await stores.existing(call, reference, Permission.STORE_READ)  # a refusal need not wait its turn
    with tempfile.TemporaryDirectory(prefix="stepstore-export-") as folder:
        spool, workbook = Path(folder, "entries.jsonl"), Path(folder, "entries.xlsx")
        async with _export_slots():
            store = await _spool(call, reference, spool)
            await workers.run(write_workbook, str(spool), str(workbook))
        await to_thread.run_sync(spool.unlink)
        yield store, workbook


async def _spool(call: Call, reference: str, spool: Path) -> Store:
    """Copy the entries out first, so that the snapshot is not held while the workbook is made and sent."""
    async with call.node.database.snapshot() as snapshot:
        store = await stores.existing(call, reference, Permission.STORE_READ, snapshot)
        with spool.open("wb") as lines:
            async with aclosing(repository.scan(snapshot, Selection(store))) as found:
                async for entry in found:
                    lines.write(values.encode((entry.key, entry.entry_id, entry.value, entry.updated_at)) + b"\n")
    return store
