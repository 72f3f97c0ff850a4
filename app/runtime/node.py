"""What the services of one process share, and what belongs to one call."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

import msgspec

from app.db.database import Database
from app.db.tables import Id
from app.db.writer import Command, Writer
from app.domain import limits
from app.domain.access import Access
from app.domain.budget import Budget
from app.domain.stores import Store
from app.runtime.authentication import Authenticator
from app.runtime.metrics import Metrics
from app.runtime.settings import Settings

Result = TypeVar("Result")


class Node:
    def __init__(self, settings: Settings, database: Database, operator_secret: str) -> None:
        self.settings = settings
        self.database = database
        self.clock = database.clock
        self.metrics = Metrics()
        self.writer = Writer(database, settings.max_queued_writes, self.metrics.batch_size.observe)
        self.authenticator = Authenticator(database, operator_secret)

        self.stopping = False
        # How to wake each waiter, and the lines of those that take turns. See waiting.py.
        self.waiters: set[Callable[[], None]] = set()
        self.lines: dict[Hashable, Any] = {}
        # Stores as last seen, to check a value before its write is queued. The write confirms them.
        self.known_stores: dict[tuple[int, str], Store] = {}
        # The keys of each store that were written past their limit.
        self.overgrown: defaultdict[Id, set[str]] = defaultdict(set)

    def end_waits(self) -> None:
        self.stopping = True
        for wake in self.waiters:
            wake()


class Call(msgspec.Struct):
    """One request: who makes it, and what it may still use."""

    node: Node
    access: Access
    # Told before the call sleeps, so that the transport can start to watch for its client leaving.
    on_wait: Callable[[], object] | None = None
    wait_seconds: int = limits.HTTP_WAIT_SECONDS
    budget: Budget = msgspec.field(default_factory=Budget)
    _lookups: dict[Hashable, asyncio.Future[Any]] | None = None

    def write(self, command: Command[Result]) -> asyncio.Future[Result]:
        self.budget.check_before_write()
        self._lookups = None
        return self.node.writer.submit(command, self.access.workspace)

    def look_up(self, find: Callable[..., Awaitable[Result]], *arguments: Hashable) -> asyncio.Future[Result]:
        """Run `find(database, *arguments)` once, however many rows and aliases of this response ask for it."""
        lookups = self._lookups = self._lookups or {}
        if (find, arguments) not in lookups:
            lookups[find, arguments] = asyncio.ensure_future(find(self.node.database, *arguments))
        return lookups[find, arguments]

    def forget_lookups(self) -> None:
        self._lookups = None
