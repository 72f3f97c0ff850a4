"""Keeps a request with many root fields from holding up the event loop."""

import asyncio
from collections.abc import Callable
from inspect import isawaitable
from typing import Any

from app.db.pace import Pace

# Each field that is awake looks for its turn on every round of the event loop. The others sleep in line.
_AWAKE_FIELDS = 32


class Turns:
    """One pace for the root fields of a request. With one each, they would all rest and then all run together."""

    def __init__(self) -> None:
        self._pace = Pace()
        self._awake = asyncio.Semaphore(_AWAKE_FIELDS)

    async def around(self, resolve: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        """Call a resolver in one turn, and return in another, for its result to be completed."""
        await self._take()
        outcome = resolve(*arguments, **named)
        value = await outcome if isawaitable(outcome) else outcome
        await self._take()
        return value

    def resolve(self, resolve: Callable[..., Any], root: Any, info: Any, /, **arguments: Any) -> Any:
        """As graphql-core's middleware."""
        return resolve(root, info, **arguments) if info.path.prev else self.around(resolve, root, info, **arguments)

    async def _take(self) -> None:
        async with self._awake:
            while (spent := self._pace).is_due():
                await asyncio.sleep(0)
                if self._pace is spent:
                    self._pace = Pace()
