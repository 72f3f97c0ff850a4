"""All that differs between the two clients: how they send, sleep and work in the background.

Everything else is written once, as coroutines. With `Sync` those never suspend, so they run without an event loop.
"""

import asyncio
import inspect
import ssl
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Protocol, TypeVar

import httpx

T = TypeVar("T")
Tick = Callable[[], Awaitable[None]]

# Each wait holds a connection. With a cap, waits could keep the renewal of a lock from being sent.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=100)


class Transport(Protocol):
    headers: httpx.Headers

    async def send(self, request: httpx.Request) -> httpx.Response: ...

    def stream(self, request: httpx.Request) -> AsyncGenerator[httpx.Response | bytes, None]:
        """The chunks of an event stream, or else the one whole response that came in its place."""

    async def sleep(self, seconds: float) -> None: ...

    def every(self, seconds: float, tick: Tick) -> AbstractContextManager[None]:
        """Calls `tick` in the background for as long as the block runs."""

    async def finish(self, result: object) -> None:
        """Waits for what a caller's function returned, if that was a coroutine."""

    async def close(self) -> None: ...


def run_now(awaitable: Awaitable[T]) -> T:
    """The result of something that never suspends."""
    try:
        next(awaitable.__await__())
    except StopIteration as finished:
        result: T = finished.value
        return result
    raise RuntimeError("The blocking client cannot await. Use AsyncStepstore.")


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates is slow, and a workflow tool makes a client for each step."""
    return httpx.create_ssl_context()


def _is_stream(response: httpx.Response) -> bool:
    return bool(response.headers.get("content-type", "").startswith("text/event-stream"))


class Sync:
    """Marks what comes from `Stepstore`, as in `Scope[Sync]`."""

    def __init__(self, http: httpx.Client | None) -> None:
        self._http = http or httpx.Client(limits=_LIMITS, verify=_tls())
        self._owned = http is None
        self.headers = self._http.headers

    async def send(self, request: httpx.Request) -> httpx.Response:
        return self._http.send(request)

    async def stream(self, request: httpx.Request) -> AsyncGenerator[httpx.Response | bytes, None]:
        response = self._http.send(request, stream=True)
        try:
            if _is_stream(response):
                for chunk in response.iter_bytes():
                    yield chunk
            else:
                response.read()
                yield response
        finally:
            response.close()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    @contextmanager
    def every(self, seconds: float, tick: Tick) -> Iterator[None]:
        def repeat() -> None:
            while not stopped.wait(seconds):
                run_now(tick())

        stopped = threading.Event()
        threading.Thread(target=repeat, name="stepstore-renewal", daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    async def finish(self, result: object) -> None:
        if isinstance(result, Coroutine):
            result.close()
            raise TypeError("An async function needs AsyncStepstore.")

    async def close(self) -> None:
        if self._owned:
            self._http.close()


class Async:
    """Marks what comes from `AsyncStepstore`, as in `Scope[Async]`."""

    def __init__(self, http: httpx.AsyncClient | None) -> None:
        self._http = http or httpx.AsyncClient(limits=_LIMITS, verify=_tls())
        self._owned = http is None
        self.headers = self._http.headers

    async def send(self, request: httpx.Request) -> httpx.Response:
        return await self._http.send(request)

    async def stream(self, request: httpx.Request) -> AsyncGenerator[httpx.Response | bytes, None]:
        response = await self._http.send(request, stream=True)
        try:
            if _is_stream(response):
                async for chunk in response.aiter_bytes():
                    yield chunk
            else:
                await response.aread()
                yield response
        finally:
            await response.aclose()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    @contextmanager
    def every(self, seconds: float, tick: Tick) -> Iterator[None]:
        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds)
                await tick()

        task = asyncio.create_task(repeat())
        try:
            yield
        finally:
            task.cancel()

    async def finish(self, result: object) -> None:
        if inspect.isawaitable(result):
            await result

    async def close(self) -> None:
        if self._owned:
            await self._http.aclose()
