from collections.abc import AsyncGenerator
from typing import Annotated

import strawberry
from msgspec import Raw
from strawberry import ID

from app.api.schema.fields import After, First, IdempotencyKey, Info, Operations, PageInfo, arg, doc, resolved
from app.api.schema.scalars import JSON, DateTime, Long
from app.api.schema.stores import Origin, StoreRef
from app.domain import entries as domain
from app.domain import paths, values
from app.services import entries, series
from app.services.series import Order

operations = Operations()

strawberry.enum(Order, description="By when entries were first stored.")

_PATH = 'A JSON Pointer ("/totals/net") or a dotted path ("totals.net").'
SeriesKey = Annotated[str, arg("The key of the series.")]
OnlyKey = Annotated[str | None, arg("Only the series of this key.")]
EntryValue = Annotated[JSON, arg("An object that passes the store's schema. Its `key` and `entryId` are dropped.")]
EntryRef = Annotated[ID, arg("The entry's `id`, not its `entryId`.")]


def _value(root: domain.Entry, path: Annotated[str | None, arg(_PATH)] = None) -> object:
    """The value with `key` and `entryId` added, or the part of it at a path: null if nothing is there."""
    if path is None:
        return Raw(root.as_read())
    return paths.follow_path(values.decode(root.as_read()), paths.parse_path(path))


@strawberry.type(description="One timestamped value in the series of a key.")
class Entry:
    id: ID = doc("Names it to `updateEntry` and `deleteEntry`.")
    key: str = doc("The series that it belongs to.")
    entry_id: ID | None = doc("The writer's own name for it, unique within its key.")
    value = resolved(JSON | None, _value)
    manual: bool = doc("Whether a person added or imported it, rather than a workflow.")
    origin: Origin | None = doc("The run that last wrote it.")
    source_document: str | None = doc("The document that it was taken from.")
    created_at: DateTime = doc("When it was first stored, which is its place in the series.")
    updated_at: DateTime = doc("When it was last written or edited.")


async def _total_count(root: series.EntryPage, info: Info) -> int:
    """How many entries match, on all pages."""
    return await series.total_count(info.context, root)


@strawberry.type(description="One page of entries.")
class EntryPage:
    nodes: list[Entry] = doc("What is on this page.")
    page_info: PageInfo = doc("How to get the next page.")
    total_count = resolved(Long, _total_count)


@strawberry.type(description="Figures over a series. With nothing to cover: count 0, sum 0, the rest null.")
class Aggregate:
    count: Long = doc("The entries or, with a path, the numbers found there.")
    sum: JSON | None = doc("Their sum, added as decimals.")
    average: float | None = doc("Their mean.")
    min: JSON | None = doc("The least of them.")
    max: JSON | None = doc("The greatest of them.")


@strawberry.input(description="A span of `createdAt`: `lastSeconds`, or `from` and/or `to`.")
class WindowInput:
    last_seconds: float | None = doc("The span that ends now.", default=None)
    start: DateTime | None = doc("The first moment inside it.", default=None, name="from")
    end: DateTime | None = doc("The first moment after it.", default=None, name="to")


@strawberry.input(description="The run that writes an entry. A pinned token fills in its own ids.")
class OriginInput:
    project: ID | None = doc("The project's id.", default=None)
    workflow: ID | None = doc("The workflow's id.", default=None)
    run: ID | None = doc("The run's id.", default=None)
    url: str | None = doc("An http or https address where a person can see the run.", default=None)


Within = Annotated[WindowInput | None, arg("Only entries first stored in this span.")]


@operations.query(Entry | None)
async def entry(
    info: Info,
    store: StoreRef,
    key: SeriesKey,
    entry_id: Annotated[ID, arg("The ID that it was written with.")],
) -> domain.Entry | None:
    """Read the entry with this key and entry ID. Null if there is none."""
    return await series.get_entry(info.context, store, key, entry_id)


@operations.query(Entry | None)
async def latest_entry(info: Info, store: StoreRef, key: SeriesKey, window: Within = None) -> domain.Entry | None:
    """Read the newest entry of a key. Null if there is none."""
    return await series.latest_entry(info.context, store, key, window)


@operations.query(EntryPage, name="entries")
async def list_entries(
    info: Info,
    store: StoreRef,
    key: OnlyKey = None,
    key_prefix: Annotated[str | None, arg("Only keys that start with this literal text.")] = None,
    window: Within = None,
    order: Annotated[Order, arg("Which end to start from.")] = Order.NEWEST_FIRST,
    first: First = 100,
    after: After = None,
) -> series.EntryPage:
    """Page through a store. With `key` and `first` this is the last N of a series."""
    return await series.list_entries(info.context, store, key, key_prefix, window, order, first, after)


@operations.query(Aggregate)
async def aggregate_entries(
    info: Info,
    store: StoreRef,
    key: SeriesKey,
    path: Annotated[str | None, arg(f"Where the number is. {_PATH}")] = None,
    window: Within = None,
) -> series.Aggregate:
    """Count a series, or sum up the numbers at a path in it. Anything else there but null is TYPE_MISMATCH."""
    return await series.aggregate(info.context, store, key, path, window)


@operations.mutation(Entry)
async def write_entry(
    info: Info,
    store: StoreRef,
    key: SeriesKey,
    value: EntryValue,
    entry_id: Annotated[ID | None, arg("Replace the entry with this ID under this key, or create it.")] = None,
    origin: Annotated[OriginInput | None, arg("The run that is writing.")] = None,
    source_document: Annotated[str | None, arg("The document that the value was taken from.")] = None,
    idempotency_key: IdempotencyKey = None,
) -> domain.Entry:
    """Add an entry to a series, or replace one. This is what a workflow step calls."""
    run = domain.Origin(**vars(origin)) if origin else domain.Origin()
    return await entries.write_entry(info.context, store, key, value, entry_id, run, source_document, idempotency_key)


@operations.mutation(Entry)
async def create_entry(
    info: Info,
    store: StoreRef,
    key: SeriesKey,
    value: EntryValue,
    entry_id: Annotated[ID | None, arg("An ID that the key does not have yet.")] = None,
) -> domain.Entry:
    """Add an entry by hand."""
    return await entries.create_entry(info.context, store, key, value, entry_id)


@operations.mutation(Entry)
async def update_entry(info: Info, store: StoreRef, id: EntryRef, value: EntryValue) -> domain.Entry:
    """Change an entry's value. It keeps its place and its origin."""
    return await entries.update_entry(info.context, store, id, value)


@operations.mutation(bool)
async def delete_entry(info: Info, store: StoreRef, id: EntryRef) -> bool:
    """Remove an entry. False if it was already gone."""
    return await entries.delete_entry(info.context, store, id)


@operations.subscription(Entry)
def watch_entries(info: Info, store: StoreRef, key: OnlyKey = None) -> AsyncGenerator[domain.Entry]:
    """Send each entry that is written, replaced or edited from now on."""
    return series.watch_entries(info.context, store, key)
