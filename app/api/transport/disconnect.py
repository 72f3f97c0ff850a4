import asyncio
from typing import Self

from starlette.types import Receive


class CancelOnDisconnect:
    """Cancels a request when its client leaves, which uvicorn does not. Watching costs a task: it is on demand."""

    __slots__ = ("_left", "_receive", "_request", "_watcher")

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._request = asyncio.current_task()
        self._watcher: asyncio.Task[None] | None = None
        self._left = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        if self._watcher:
            self._watcher.cancel()
        return kind is asyncio.CancelledError and self._left

    def enable(self) -> None:
        self._watcher = self._watcher or asyncio.create_task(self._until_gone())

    async def _until_gone(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._left = True
        assert self._request
        self._request.cancel()
