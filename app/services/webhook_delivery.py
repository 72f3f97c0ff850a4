"""Sends each webhook's items. Every node has a worker for every webhook, and they meet only in the database.

A worker is a consumer like any other: it leases items, and acknowledges or releases them. So retries, order, dead items
and pacing are those of the collection, and what a killed node had leased comes back by itself.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence, Set
from contextlib import asynccontextmanager
from typing import NamedTuple, TypeVar

import httpx

from app.db import bulk
from app.db.batch import Batch
from app.db.database import DatabaseAway
from app.db.notifier import Change
from app.db.pace import take_turn
from app.db.repositories import webhooks as repository
from app.db.repositories.collections import Queue, needs_to_settle
from app.db.tables import COLLECTIONS, WEBHOOK_STATES, WEBHOOKS, Id
from app.db.writer import Command
from app.domain import limits
from app.domain.clock import NEVER, SECOND
from app.domain.collections import Item, Lease
from app.domain.scopes import ScopedId
from app.domain.shares import within_share
from app.domain.webhooks import Outcome, Webhook, WebhookState
from app.runtime.node import Node
from app.runtime.webhooks import KEEP_ALIVE_SECONDS, Sender
from app.services.collections import Taker

log = logging.getLogger(__name__)
Result = TypeVar("Result")

# A lease outlasts its request by this much, to leave time for storing the outcome.
_SETTLE_TIME = 10 * SECOND
# No attempt limit: only an attempt that is seen to fail makes an item dead, never one that a crash cut short.
_LEASE = Lease(length=limits.DELIVERY_SECONDS * SECOND + _SETTLE_TIME, max_attempts=None)
# When to look again while other nodes use all of a webhook's concurrency, or this node has no room.
_BUSY_TIME = SECOND
_RETRY_SECONDS = 1
_SHUTDOWN_SECONDS = 3


class _Finished(NamedTuple):
    receipt: str
    attempts: int
    url: str
    # None if the node stopped before there was one.
    outcome: Outcome | None


class _Turn(NamedTuple):
    """What one commit gave a worker."""

    webhook: Webhook | None
    items: Sequence[Item] = ()
    # When time alone could let it take more, and whether a change to the collection could.
    again_at: int = NEVER
    wants_items: bool = False


async def _settle(batch: Batch, id: Id, source: ScopedId, finished: list[_Finished]) -> WebhookState:
    """Acknowledge, release or give up each item. Returns the state that is yet to be stored."""
    queue, webhook, state = Queue.of(batch, source), await batch.get(WEBHOOKS, id), await repository.state(batch, id)
    await queue.ack([each.receipt for each in finished if each.outcome and not each.outcome.failure])
    for receipt, attempts, url, outcome in finished:
        # What an earlier URL answered says nothing about this one.
        if webhook is None or outcome is None or url != webhook.url:
            await queue.release(receipt)
            continue
        state = state.after(outcome, batch.now)
        if outcome.status == httpx.codes.GONE:
            batch.put(WEBHOOKS, id, webhook := webhook.gone())
            await queue.release(receipt)
        elif outcome.failure and attempts >= webhook.max_attempts:
            await queue.make_dead(receipt)
        elif outcome.failure:
            await queue.release(receipt, outcome.retry_delay(attempts))
    return state


class _Requests:
    """How many requests the webhooks of each workspace have open on this node."""

    def __init__(self) -> None:
        self._by_webhook: Counter[Id] = Counter()
        self._by_workspace: Counter[int] = Counter()
        self._total = 0

    def set(self, webhook: Id, count: int) -> None:
        more = count - self._by_webhook.pop(webhook, 0)
        if count:
            self._by_webhook[webhook] = count
        self._by_workspace[webhook[0]] += more
        self._total += more

    def room(self, workspace: int, wanted: int) -> int:
        """How many of those that are wanted fit the workspace's share."""
        own, total = self._by_workspace[workspace], self._total
        return sum(within_share(own + more, total + more, limits.NODE_DELIVERIES) for more in range(wanted))


class _Worker:
    """Delivers one webhook's items on this node. With nothing to send, it only listens."""

    def __init__(self, node: Node, id: Id, requests: _Requests) -> None:
        self._node = node
        self._id = id
        self._requests = requests
        self._sender = Sender(node.settings.allowed_hosts, node.clock)
        self._sending: dict[str, asyncio.Task[None]] = {}
        self._finished: list[_Finished] = []
        self._alarm = asyncio.Event()
        # The first calls for a commit. After the second, a read may show that none is needed.
        self._woken = self._collection_changed = False
        self._stopping = False

    def wake(self) -> None:
        self._woken = True
        self._alarm.set()

    def stop(self) -> None:
        self._stopping = True
        self.wake()

    def _on_collection_change(self, _: object) -> None:
        self._collection_changed = True
        self._alarm.set()

    async def run(self) -> None:
        self._node.work_for(self._id[0])
        database = self._node.database
        webhook = await _persist(lambda: database.get(WEBHOOKS, self._id))
        if webhook is None:
            return
        database.notifier.listen(COLLECTIONS, webhook.source, self._on_collection_change)
        try:
            await self._deliver(webhook)
        finally:
            self._requests.set(self._id, 0)
            database.notifier.forget(COLLECTIONS, webhook.source, self._on_collection_change)
            await self._sender.close_idle()

    async def _deliver(self, webhook: Webhook) -> None:
        source = webhook.source
        while not self._stopping:
            turn = await _persist(lambda: self._commit(source))
            if turn.webhook is None and not (self._sending or self._finished):
                return
            for item in turn.items:
                assert turn.webhook and item.receipt
                self._sending[item.receipt] = asyncio.create_task(self._send(turn.webhook, item, item.receipt))
            await self._wait_for_work(source, turn.again_at, turn.wants_items)
        await self._finish(source)

    async def _commit(self, source: ScopedId) -> _Turn:
        """Store the outcomes so far, and lease items in their place."""
        self._woken = self._collection_changed = False
        finished = self._finished[:]
        receipts = [each.receipt for each in finished]

        async def apply(batch: Batch) -> _Turn:
            self._requests.set(self._id, len(self._sending))
            state = await _settle(batch, self._id, source, finished)
            if (webhook := await batch.get(WEBHOOKS, self._id)) is None:
                return _Turn(None)
            leases = {receipt: end for receipt, end in state.running(batch.now).items() if receipt not in receipts}
            turn = await self._lease(batch, webhook.as_of(batch.now), state.throttled_until, leases.keys())
            state = state.with_running(leases | {item.receipt: item.due_at for item in turn.items if item.receipt})
            if state != await repository.state(batch, self._id):
                batch.put(WEBHOOK_STATES, self._id, state)
            # Here and not after the commit, since the next webhook in this batch must already see it.
            self._requests.set(self._id, len(self._sending) + len(turn.items))
            return turn

        needs = [*repository.needs(self._id), *needs_to_settle(source, receipts)]
        # As a write of the server's own, so that a workspace whose queue of writes is full still drains.
        turn = await self._node.writer.submit(Command(needs, apply))
        del self._finished[: len(finished)]
        return turn

    async def _lease(self, batch: Batch, webhook: Webhook, throttled_until: int, running: Set[str]) -> _Turn:
        if webhook.pause_reason or self._stopping:
            return _Turn(webhook)
        if throttled_until > batch.now:
            return _Turn(webhook, again_at=throttled_until)
        free = self._requests.room(webhook.workspace, webhook.concurrency - len(running))
        if not free:
            # Its own requests wake it when they end. Those of another node do not, and that node may stop.
            all_its_own = running and running <= self._sending.keys()
            return _Turn(webhook, again_at=NEVER if all_its_own else batch.now + _BUSY_TIME)
        taker = Taker(self._node, webhook.source_scope, webhook.source, _LEASE, webhook.rate)
        attempt = await taker.take(batch, free, limits.RESPONSE_VALUE_BYTES, waits=True)
        # A take that got items does not tell when the next is due. Its commit changes the collection, which asks again.
        again_at = NEVER if attempt.retry_at is None else attempt.retry_at
        return _Turn(webhook, items=attempt.result, again_at=again_at, wants_items=len(attempt.result) < free)

    async def _send(self, webhook: Webhook, item: Item, receipt: str) -> None:
        outcome, body = None, item.value.encode()
        try:
            await take_turn()
            headers = webhook.request_headers(item.id, body, self._node.clock.now())
            outcome = await self._sender.post(webhook.url, headers, body, item.due_at - _SETTLE_TIME)
        except Exception:
            log.exception("A delivery failed unexpectedly", extra={"webhook": webhook.id})
            outcome = Outcome("Internal error.")
        finally:
            del self._sending[receipt]
            self._finished.append(_Finished(receipt=receipt, attempts=item.attempts, url=webhook.url, outcome=outcome))
            self.wake()
        (self._node.metrics.failed_deliveries if outcome.failure else self._node.metrics.deliveries).inc()

    async def _wait_for_work(self, source: ScopedId, until: int, wants_items: bool) -> None:
        timer = self._node.clock.call_at(until, self.wake) if until < NEVER else None
        try:
            while not self._woken:
                if not (wants_items and self._collection_changed):
                    await self._sleep()
                elif await _persist(lambda: self._has_other_items(source)):
                    return
        finally:
            if timer:
                timer.cancel()

    async def _has_other_items(self, source: ScopedId) -> bool:
        """Whether any item is ready or will be. Most changes are the worker's own, and a read finds that out."""
        self._collection_changed = False
        counts = await self._node.database.get(COLLECTIONS, source)
        return bool(counts and (counts.ready or counts.delayed or counts.leased > len(self._sending)))

    async def _sleep(self) -> None:
        self._alarm.clear()
        try:
            async with asyncio.timeout(KEEP_ALIVE_SECONDS if self._sender.idle else None):
                await self._alarm.wait()
        except TimeoutError:
            await self._sender.close_idle()

    async def _finish(self, source: ScopedId) -> None:
        """Give requests a moment to end, and hand back the rest, so that a restart need not wait for their leases."""
        if tasks := list(self._sending.values()):
            for task in (await asyncio.wait(tasks, timeout=_SHUTDOWN_SECONDS))[1]:
                task.cancel()
            await asyncio.wait(tasks)
        if self._finished:
            await _persist(lambda: self._commit(source))


async def _persist(attempt: Callable[[], Awaitable[Result]]) -> Result:
    """No client is there to retry."""
    while True:
        try:
            return await attempt()
        except DatabaseAway as error:
            log.warning("Webhooks will try again", extra={"reason": error.reason})
        except Exception:
            log.exception("Webhooks failed and will try again")
        await asyncio.sleep(_RETRY_SECONDS)


class _Workers:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._workers: dict[Id, _Worker] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._finding: asyncio.Task[None] | None = None
        self._requests = _Requests()

    def on_change(self, change: Change | None) -> None:
        if change:
            return self._wake(change.id)
        for worker in self._workers.values():
            worker.wake()
        if self._finding:
            self._finding.cancel()
        self._finding = self._start(_persist(self._find_all))

    async def _find_all(self) -> None:
        async for ids in bulk.under(self._node.database, WEBHOOKS, ()):
            for id in ids:
                self._wake(id)

    def _wake(self, id: Id) -> None:
        if id not in self._workers:
            self._workers[id] = _Worker(self._node, id, self._requests)
            self._start(self._workers[id].run()).add_done_callback(lambda _: self._workers.pop(id))
        self._workers[id].wake()

    def _start(self, work: Awaitable[None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.ensure_future(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def stop(self) -> None:
        if self._finding:
            self._finding.cancel()
        for worker in self._workers.values():
            worker.stop()
        if tasks := list(self._tasks):
            # Those that are left cannot reach the database. Their leases will end.
            for task in (await asyncio.wait(tasks, timeout=2 * _SHUTDOWN_SECONDS))[1]:
                task.cancel()
            await asyncio.wait(tasks)


@asynccontextmanager
async def running(node: Node) -> AsyncIterator[None]:
    workers = _Workers(node)
    node.database.notifier.listen(WEBHOOKS, (), workers.on_change)
    workers.on_change(None)
    try:
        yield
    finally:
        node.database.notifier.forget(WEBHOOKS, (), workers.on_change)
        await workers.stop()
