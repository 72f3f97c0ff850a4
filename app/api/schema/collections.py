from typing import Annotated

import strawberry
from msgspec import Raw
from strawberry import ID

from app.api.schema.fields import (
    OMITTED,
    After,
    AnyValue,
    First,
    IdempotencyKey,
    Info,
    Operations,
    WaitSeconds,
    arg,
    doc,
    page_of,
    resolved,
)
from app.api.schema.locks import RateLimitInput
from app.api.schema.scalars import JSON, DateTime, Long
from app.api.schema.scopes import InScope
from app.domain import collections as domain
from app.domain.collections import ItemView
from app.domain.overview import preview
from app.domain.paging import Page
from app.services import collections, takes

operations = Operations()

Name = Annotated[str, arg("The collection's name. Collections are named apart from keys.")]
Count = Annotated[int, arg("The most items to take, up to 1,000.")]
Delay = Annotated[float, arg("Seconds before the item can be taken.")]
LeaseSeconds = Annotated[float, arg("Seconds from now until the item goes back, unless it is acknowledged.")]
Paced = Annotated[RateLimitInput | None, arg("Take only as many as this limit allows now; each item is charged.")]
Receipt = Annotated[ID, arg("The receipt that came with the leased item.")]


def _value(root: domain.Item | ItemView) -> Raw:
    """The value that was added."""
    return Raw(root.value)


def _preview(root: domain.Item | ItemView) -> str:
    """The start of the value as JSON text, up to 240 characters. It ends in an ellipsis if it was cut."""
    return preview(root.value)


@strawberry.type(description="One item of a collection.")
class Item:
    id: ID = doc("Stays the same through every delivery.")
    value = resolved(JSON | None, _value)
    preview = resolved(str, _preview)
    attempts: int = doc("How often it has been delivered, this time included.")
    added_at: DateTime = doc("When it was added.")
    receipt: ID | None = doc("Only on an item just leased: acknowledges, releases or extends it.")
    leased_until: DateTime | None = doc("When its lease ends, if it has one.")


async def _items(
    root: domain.Collection,
    info: Info,
    dead: Annotated[bool, arg("List the dead items rather than the others.")] = False,
    first: First = 100,
    after: After = None,
) -> Page[ItemView]:
    """Look at the items, oldest first. Nothing is taken."""
    return await collections.list_items(info.context, root, dead, first, after)


@strawberry.type(description="A first-in-first-out queue.")
class Collection:
    name: str = doc("Its name within its scope.")
    ready: Long = doc("Items that can be taken now.")
    delayed: Long = doc("Items whose delay is not over.")
    leased: Long = doc("Items that a consumer holds.")
    dead: Long = doc("Items that used up their attempts.")
    items = resolved(page_of(Item), _items)


@operations.query(Collection)
async def collection(info: Info, scope: InScope, collection: Name) -> domain.Collection:
    """Look at a collection. One that was never used is empty."""
    return await collections.get_collection(info.context, scope, collection)


@operations.query(page_of(Collection), name="collections")
async def list_collections(
    info: Info, scope: InScope, first: First = 100, after: After = None
) -> Page[domain.Collection]:
    """List the collections of a scope that hold an item, by name."""
    return await collections.list_collections(info.context, scope, first, after)


@operations.mutation(Item)
async def add_to_collection(
    info: Info,
    scope: InScope,
    collection: Name,
    value: AnyValue = OMITTED,
    delay_seconds: Delay = 0,
    idempotency_key: IdempotencyKey = None,
) -> domain.Item:
    """Add an item at the back."""
    return await collections.add(info.context, scope, collection, value, delay_seconds, idempotency_key)


@operations.mutation(list[Item])
async def shift_collection(
    info: Info,
    scope: InScope,
    collection: Name,
    count: Count = 1,
    wait_seconds: WaitSeconds = 0,
    rate_limit: Paced = None,
    idempotency_key: IdempotencyKey = None,
) -> list[domain.Item]:
    """Remove and return items from the front. Each goes to one caller, at most once."""
    rate = rate_limit.rate() if rate_limit else None
    return await takes.take(info.context, scope, collection, count, None, wait_seconds, rate, idempotency_key)


@operations.mutation(list[Item])
async def lease_from_collection(
    info: Info,
    scope: InScope,
    collection: Name,
    count: Count = 1,
    lease_seconds: LeaseSeconds = 30,
    wait_seconds: WaitSeconds = 0,
    max_attempts: Annotated[int | None, arg("An item already delivered this often becomes dead instead.")] = None,
    rate_limit: Paced = None,
    idempotency_key: IdempotencyKey = None,
) -> list[domain.Item]:
    """Hide and return items from the front. They go back to their old place unless acknowledged in time."""
    lease, rate = takes.Lease.of(lease_seconds, max_attempts), rate_limit.rate() if rate_limit else None
    return await takes.take(info.context, scope, collection, count, lease, wait_seconds, rate, idempotency_key)


@operations.mutation(list[bool])
async def ack_items(
    info: Info, scope: InScope, collection: Name, receipts: Annotated[list[ID], arg("Up to 1,000 receipts.")]
) -> list[bool]:
    """Remove leased items for good. False for each receipt that no longer holds its item."""
    return await collections.ack(info.context, scope, collection, receipts)


@operations.mutation(bool)
async def release_item(
    info: Info, scope: InScope, collection: Name, receipt: Receipt, delay_seconds: Delay = 0
) -> bool:
    """Put a leased item back in its old place. False if the receipt no longer holds it."""
    return await collections.release(info.context, scope, collection, receipt, delay_seconds)


@operations.mutation(bool)
async def extend_lease(
    info: Info, scope: InScope, collection: Name, receipt: Receipt, lease_seconds: LeaseSeconds
) -> bool:
    """Move the end of a lease. False if the receipt no longer holds its item."""
    return await collections.extend(info.context, scope, collection, receipt, lease_seconds)


@operations.mutation(Long)
async def delete_items(
    info: Info, scope: InScope, collection: Name, ids: Annotated[list[ID], arg("Up to 1,000 item ids.")]
) -> int:
    """Remove items in any state, and return how many there were."""
    return await collections.delete_items(info.context, scope, collection, ids)


@operations.mutation(Long)
async def redrive_collection(info: Info, scope: InScope, collection: Name) -> int:
    """Make the dead items ready again, with their attempts reset, and return how many."""
    return await collections.redrive(info.context, scope, collection)


@operations.mutation(Long)
async def delete_collection(info: Info, scope: InScope, collection: Name) -> int:
    """Remove every item, and return how many. Safe to repeat."""
    return await collections.delete_collection(info.context, scope, collection)
