"""Writing, editing and deleting entries. Reads are in series.py."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from app.db.batch import Address, Batch
from app.db.repositories import entries as repository
from app.db.repositories.entries import Ledger
from app.db.tables import STORES
from app.db.writer import Command
from app.domain import entries, limits
from app.domain.access import Permission
from app.domain.entries import BY_HAND, Draft, Entry, Origin, Source
from app.domain.errors import Code, Refusal
from app.domain.idempotency import Owner
from app.domain.names import check_text
from app.domain.stores import Store
from app.runtime.idempotency import once
from app.runtime.node import Call, Node
from app.services import stores, value_schemas

Result = TypeVar("Result")
_KNOWN_STORES = 256


class _StoreChanged(Refusal):
    def __init__(self) -> None:
        super().__init__(Code.UNAVAILABLE, "The store was edited during the write. Nothing changed; retry.")


def on_ledger(
    store: Store,
    reference: str,
    needs: list[Address],
    size: int,
    change: Callable[[Ledger], Awaitable[Result]],
) -> Command[Result]:
    """A command that writes what was checked against `store`, unless the store has changed since."""
    return _unless_changed(store, reference, _command(store, needs, size, change))


def _command(
    store: Store, needs: list[Address], size: int, change: Callable[[Ledger], Awaitable[Result]]
) -> Command[Result]:
    async def apply(batch: Batch) -> Result:
        return await change(Ledger(batch, await stores.locked(batch, store)))

    return Command([(STORES, (store.workspace, store.id)), *needs], apply, size)


def _unless_changed(store: Store, reference: str, command: Command[Result]) -> Command[Result]:
    async def apply(batch: Batch) -> Result:
        current = await batch.get(STORES, (store.workspace, store.id))
        if (
            current is None
            or reference not in (current.id, current.name)
            or current.value_schema != store.value_schema
            or current.generation != store.generation
        ):
            raise _StoreChanged
        return await command.apply(batch)

    return Command(command.needs, apply, command.size)


async def with_store(
    call: Call,
    reference: str,
    permission: Permission,
    work: Callable[[Store], Awaitable[Result]],
    last_seen: Store | None = None,
) -> Result:
    """Do work that checks values against a store's schema, again if the store turns out to have changed."""
    call.access.require(permission)
    if last_seen and not call.access.reaches_store(last_seen.id):
        last_seen = None
    while True:
        try:
            return await work(last_seen or await stores.existing(call, reference, permission))
        except _StoreChanged:
            last_seen = None


async def place(node: Node, ledger: Ledger, draft: Draft, source: Source, replacing: Entry | None) -> Entry:
    entry = await ledger.write(draft, source, replacing)
    if await ledger.excess(draft.key) > 0:
        node.overgrown[entry.workspace, ledger.store.id].add(draft.key)
    return entry


async def _write_by_hand(
    call: Call,
    reference: str,
    permission: Permission,
    value: Any,
    change: Callable[[Ledger, str, int], Awaitable[Entry]],
) -> Entry:
    """Check a value against its store, then commit the change made with its JSON and size."""

    async def work(store: Store) -> Entry:
        cleaned, data = entries.clean_value(value)
        text, size = data.decode(), len(data)
        await value_schemas.check_value(store.value_schema, cleaned, size)
        return await call.write(on_ledger(store, reference, [], size, lambda ledger: change(ledger, text, size)))

    entry = await with_store(call, reference, permission, work)
    call.budget.count_written(entry.weight)
    return entry


class _WriteEntry:
    def __init__(self, node: Node, store: Store, draft: Draft, source: Source, verdict: Refusal | None) -> None:
        self._node, self._store, self._draft, self._source, self._verdict = node, store, draft, source, verdict
        self.needs: Sequence[Address] = [
            (STORES, (store.workspace, store.id)),
            *repository.needs(store, draft, source.origin),
        ]
        self.size = draft.size

    async def apply(self, batch: Batch) -> Entry:
        if self._verdict:
            raise self._verdict
        ledger, draft = Ledger(batch, await stores.locked(batch, self._store)), self._draft
        return await place(
            self._node, ledger, draft, self._source, await ledger.with_entry_id(draft.key, draft.entry_id)
        )

    def owner(self) -> Owner:
        return Owner.of_store(self._store)

    def arguments(self) -> object:
        draft, origin = self._draft, self._source.origin
        run = {"project": origin.project, "workflow": origin.workflow, "run": origin.run, "url": origin.url}
        return (
            {"key": draft.key, "entry_id": draft.entry_id, "value": draft.value, "size": draft.size},
            {"manual": self._source.manual, "origin": run, "document": self._source.document},
        )

    def record(self, entry: Entry) -> object:
        return {"identity": entry.identity, "created_at": entry.created_at, "updated_at": entry.updated_at}

    async def replay(self, batch: Batch, recorded: Any) -> Entry:
        return entries.stored(
            self._store, self._draft, self._source, recorded["identity"], recorded["created_at"], recorded["updated_at"]
        )


async def write_entry(
    call: Call,
    reference: str,
    key: str,
    value: Any,
    entry_id: str | None,
    origin: Origin,
    source_document: str | None,
    idempotency_key: str | None,
) -> Entry:
    entries.check_key(key, limits.STORE_KEY_CHARACTERS)
    entry_id = entries.check_entry_id(entry_id)
    project, workflow, run = call.access.complete((origin.project, origin.workflow, origin.run))
    origin = entries.check_origin(Origin(project, workflow, run, origin.url))
    source = Source(False, origin, check_text("sourceDocument", source_document))
    known, name = call.node.known_stores, (call.access.workspace, reference)

    async def work(store: Store) -> Entry:
        if len(known) >= _KNOWN_STORES and name not in known:
            known.clear()
        known[name] = store
        cleaned, data = entries.clean_value(value)
        draft = Draft(key, entry_id, data.decode(), len(data))
        # Held back for the writer: the schema may be an old one, and a repeat is owed its first result.
        verdict: Refusal | None = None
        try:
            await value_schemas.check_value(store.value_schema, cleaned, draft.size)
        except Refusal as refusal:
            verdict = refusal

        write = once(
            _WriteEntry(call.node, store, draft, source, verdict),
            call.access,
            idempotency_key,
            "writeEntry",
            store.id,
            key,
        )
        return await call.write(_unless_changed(store, reference, write))

    entry = await with_store(call, reference, Permission.STORE_WRITE, work, known.get(name))
    call.budget.count_written(entry.weight)
    return entry


async def create_entry(call: Call, reference: str, key: str, value: Any, entry_id: str | None) -> Entry:
    entries.check_key(key)
    entry_id = entries.check_entry_id(entry_id)

    async def change(ledger: Ledger, text: str, size: int) -> Entry:
        if await ledger.with_entry_id(key, entry_id):
            raise Refusal(
                Code.ALREADY_EXISTS, f"Key {key!r} already has an entry with the ID {entry_id!r}. Edit that one."
            )
        return await place(call.node, ledger, Draft(key, entry_id, text, size), BY_HAND, None)

    return await _write_by_hand(call, reference, Permission.STORE_CREATE, value, change)


async def update_entry(call: Call, reference: str, id: str, value: Any) -> Entry:
    async def change(ledger: Ledger, text: str, size: int) -> Entry:
        entry = await _find(ledger, id)
        if entry is None:
            raise Refusal(Code.ENTRY_NOT_FOUND, "This store has no entry with that id. It may have been removed.")
        return await ledger.write(Draft(entry.key, entry.entry_id, text, size), entry.source, entry)

    return await _write_by_hand(call, reference, Permission.STORE_UPDATE, value, change)


async def delete_entry(call: Call, reference: str, id: str) -> bool:
    async def change(ledger: Ledger) -> bool:
        if entry := await _find(ledger, id):
            await ledger.remove(entry)
        return entry is not None

    return await with_store(
        call,
        reference,
        Permission.STORE_DELETE,
        lambda store: call.write(on_ledger(store, reference, [], 0, change)),
    )


async def _find(ledger: Ledger, id: str) -> Entry | None:
    created_at = entries.created_at_of(id, ledger.store.generation)
    return None if created_at is None else await ledger.created_at(created_at)
