"""The ways in which one workspace can flood a server. Refusals are expected, so most answers go unchecked."""

import asyncio
import json
import multiprocessing
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.typing import Subprotocol

from benchmarks.client import Client
from benchmarks.load import PATIENCE_SECONDS, Failed

SOCKET_OPERATIONS = 1_000

# What one client of a flood does. It yields once it is under way, and may then go on for ever.
Behaviour = Callable[[Client, str], AsyncIterator[None]]


@dataclass(frozen=True)
class Flood:
    clients: int
    behaviour: Behaviour
    request: str = ""  # `@N@` in it becomes a number that no other call has.

    @contextmanager
    def running(self, client: Client) -> Iterator[Callable[[], bool]]:
        """Flood from another process, to leave this one free for timing. Gives a test of whether all have begun."""
        context = multiprocessing.get_context("fork")
        begun = context.Event()
        process = context.Process(target=lambda: asyncio.run(self._run(client, begun.set)))

        def has_begun() -> bool:
            if not process.is_alive():
                raise Failed("the flood ended early")
            return begun.is_set()

        process.start()
        try:
            yield has_begun
        finally:
            process.kill()
            process.join()

    async def _run(self, client: Client, on_begun: Callable[[], None]) -> None:
        clients = [self.behaviour(client, self.request) for _ in range(self.clients)]
        await asyncio.wait_for(asyncio.gather(*map(anext, clients)), PATIENCE_SECONDS)
        on_begun()
        await asyncio.gather(*map(anext, clients))


_numbers = count()


def _numbered(request: str) -> str:
    return request.replace("@N@", str(next(_numbers)))


def _for_ever() -> Awaitable[None]:
    return asyncio.Future()


async def _connection(client: Client) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    address = urlsplit(client.url)
    return await asyncio.open_connection(address.hostname, address.port)


def _post(client: Client, request: str) -> bytes:
    body = _numbered(request)
    headers = f"Authorization: Bearer {client.token}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"POST /graphql HTTP/1.1\r\nHost: flood\r\n{headers}\r\n\r\n{body}".encode()


async def _read_answer(reader: asyncio.StreamReader) -> bytes:
    headers = await reader.readuntil(b"\r\n\r\n")
    return await reader.readexactly(int(headers.partition(b"content-length: ")[2].split()[0]))


def _check_valid(answer: str) -> None:
    """A call that is refused as invalid costs nothing, and so would be no flood."""
    if any(error["extensions"]["code"] != "UNAVAILABLE" for error in json.loads(answer).get("errors", ())):
        raise Failed(f"a call of the flood failed: {answer[:300]}")


async def stays_silent(client: Client, _: str) -> AsyncIterator[None]:
    _reader, _writer = await _connection(client)
    yield
    await _for_ever()


async def stops_reading(client: Client, request: str) -> AsyncIterator[None]:
    reader, writer = await _connection(client)
    writer.write(_post(client, request))
    await reader.read(1)
    yield
    await _for_ever()


async def repeats(client: Client, request: str) -> AsyncIterator[None]:
    reader, writer = await _connection(client)
    writer.write(_post(client, request))
    _check_valid((await _read_answer(reader)).decode())
    yield
    while True:
        writer.write(_post(client, request))
        await _read_answer(reader)


async def leaves(client: Client, request: str) -> AsyncIterator[None]:
    yield
    while True:
        _, writer = await _connection(client)
        writer.write(_post(client, request))
        await asyncio.sleep(0.05)
        writer.close()


async def _full_socket(client: Client, request: str) -> ClientConnection:
    """A WebSocket that has started as many operations as it may."""
    protocols = [Subprotocol("graphql-transport-ws")]
    socket = await connect(client.url.replace("http", "ws", 1), subprotocols=protocols, proxy=None)
    await socket.send(json.dumps({"type": "connection_init", "payload": {"Authorization": f"Bearer {client.token}"}}))
    await socket.recv()
    for _ in range(SOCKET_OPERATIONS):
        await _subscribe(socket, request)
    return socket


async def _subscribe(socket: ClientConnection, request: str) -> None:
    await socket.send(_numbered(f'{{"type":"subscribe","id":"@N@","payload":{request}}}'))


async def _message(socket: ClientConnection) -> Any:
    message = json.loads(await socket.recv())
    if message["type"] == "error" and "share" not in message["payload"][0]["message"]:
        raise Failed(f"a call of the flood failed: {message}")
    return message


async def watches(client: Client, request: str) -> AsyncIterator[None]:
    socket = await _full_socket(client, request)
    for _ in range(SOCKET_OPERATIONS):
        await _message(socket)
    yield
    await _for_ever()


async def keeps_socket_full(client: Client, request: str) -> AsyncIterator[None]:
    socket = await _full_socket(client, request)
    _check_valid(json.dumps((await _message(socket))["payload"]))
    yield
    while True:
        if (await _message(socket))["type"] == "complete":
            await _subscribe(socket, request)
