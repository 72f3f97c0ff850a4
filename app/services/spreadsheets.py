"""Import and export. Workbooks are parsed and written in worker processes, away from other requests."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import IO

import msgspec
from anyio import to_thread

from app.db.batch import Address
from app.db.pace import Pace
from app.db.repositories import entries as repository
from app.db.repositories.entries import Selection
from app.db.repositories.entry_writes import EntryWriter
from app.db.repositories.entry_writes import needs as needs_of
from app.domain import values
from app.domain.access import Permission
from app.domain.entries import BY_HAND, Origin
from app.domain.errors import Code, Refusal
from app.domain.limits import MIB
from app.domain.stores import Store
from app.runtime import workers
from app.runtime.node import Call
from app.runtime.temporary_files import UploadedFile, refusing_when_full
from app.services import entry_writes, stores
from app.spreadsheets.layout import Layout
from app.spreadsheets.reader import ImportLimits, ImportOptions, ParsedFile, read_file
from app.spreadsheets.refusals import BadRow, rows_rejected
from app.spreadsheets.row_xml import ExportedEntry, render_rows
from app.spreadsheets.writer import WorkbookWriter

# More at once would only take memory and read connections.
_import_slots = workers.Slots(2)
_export_slots = workers.Slots(2)


class ImportResult(msgspec.Struct):
    columns: list[str]
    ignored_columns: list[str]
    skipped: int
    unchanged: int
    created: int = 0
    replaced: int = 0


def too_large_to_import(most_bytes: int) -> Refusal:
    return Refusal(
        Code.IMPORT_REJECTED,
        f"The file is over the limit of {most_bytes:,} bytes. Split it, or raise STEPSTORE_IMPORT_MAX_BYTES.",
    )


async def import_entries(
    call: Call, reference: str, file: UploadedFile, options: ImportOptions, dry_run: bool
) -> ImportResult:
    settings = call.node.settings
    limits = ImportLimits(
        rows=settings.import_max_rows,
        unpacked_bytes=settings.import_max_unpacked_bytes,
        key_characters=settings.import_max_key_characters,
    )

    async def work(store: Store) -> ImportResult:
        if file.size > settings.import_max_bytes:
            raise too_large_to_import(settings.import_max_bytes)
        if call.on_wait:
            call.on_wait()  # so that a client that gives up stops the worker
        async with _import_slots():
            parsed = await workers.run(read_file, await to_thread.run_sync(file.read), store, options, limits)
        await call.node.authenticator.confirm(call.access)
        needs = await _needs(store, parsed)
        size = sum(row.draft.size for row in parsed.rows)
        return await call.write(
            entry_writes.changing(store, reference, needs, size, lambda writer: _land(call, writer, parsed, dry_run))
        )

    return await entry_writes.with_store(call, reference, Permission.STORE_CREATE, work)


async def _needs(store: Store, parsed: ParsedFile) -> list[Address]:
    needs: dict[Address, None] = {}
    pace, origin = Pace(), Origin()
    for row in parsed.rows:
        needs.update(dict.fromkeys(needs_of(store, [row.draft], origin)))
        if pace.is_due():
            await pace.rest()
    return list(needs)


async def _land(call: Call, writer: EntryWriter, parsed: ParsedFile, dry_run: bool) -> ImportResult:
    pace = Pace()
    result = ImportResult(
        columns=parsed.columns,
        ignored_columns=parsed.ignored_columns,
        skipped=parsed.skipped,
        unchanged=parsed.unchanged,
    )
    seen: set[tuple[str, str | None]] = set()
    for row in parsed.rows:
        draft = row.draft
        replacing = await writer.with_entry_id(draft.key, draft.entry_id)
        repeated = draft.entry_id is not None and (draft.key, draft.entry_id) in seen
        seen.add((draft.key, draft.entry_id))
        if replacing and not repeated and Permission.STORE_UPDATE not in call.access.permissions:
            cause = "This row replaces an entry, which needs STORE_UPDATE. Remove it, or use a token that has that."
            raise rows_rejected(BadRow(row.sheet, row.number, cause), code=Code.FORBIDDEN)
        if replacing or repeated:
            result.replaced += 1
        else:
            result.created += 1
        if not dry_run:
            writer.write(draft, BY_HAND, replacing)
        if pace.is_due():
            await pace.rest()
    return result


@asynccontextmanager
async def exported(call: Call, reference: str, layout: Layout) -> AsyncIterator[tuple[Store, IO[bytes]]]:
    """A store and its workbook, which is on disk for as long as the context lasts."""
    await stores.existing(call, reference, Permission.STORE_READ)  # a refusal need not wait for a slot
    with refusing_when_full(), tempfile.TemporaryFile() as workbook:
        async with _export_slots():
            store = await _write_workbook(call, reference, layout, workbook)
        yield store, workbook


async def _write_workbook(call: Call, reference: str, layout: Layout, workbook: IO[bytes]) -> Store:
    with tempfile.TemporaryFile() as rows_file:
        with tempfile.TemporaryFile() as copied:
            store = await _copy_entries(call, reference, copied)
            writer = WorkbookWriter(store, layout, rows_file)
            copied.seek(0)
            while lines := copied.readlines(MIB):
                for first_number, batch in writer.assign_rows(lines):
                    writer.add(await workers.run(render_rows, store, layout, first_number, batch))
        # If the client leaves, the files are closed, which ends the thread.
        await to_thread.run_sync(writer.save, workbook, abandon_on_cancel=True)
    return store


async def _copy_entries(call: Call, reference: str, file: IO[bytes]) -> Store:
    """Copy the entries out first, so that the snapshot is not held while the workbook is made and sent."""
    async with call.node.database.snapshot() as snapshot:
        store = await stores.existing(call, reference, Permission.STORE_READ, snapshot)
        async with aclosing(repository.scan(snapshot, Selection(store))) as found:
            async for entry in found:
                file.write(values.encode(ExportedEntry.of(entry)) + b"\n")
    return store
