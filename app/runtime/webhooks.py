"""The requests that webhooks make, and the guard on where they go."""

import asyncio
import socket
import ssl
from contextlib import aclosing, suppress
from functools import cache
from ipaddress import ip_address
from typing import Any

import anyio
import httpcore
import httpx

from app.domain import limits
from app.domain.clock import Clock
from app.domain.errors import Refusal
from app.domain.webhook_addresses import AllowedHosts, IPAddress
from app.domain.webhook_outcomes import Outcome

KEEP_ALIVE_SECONDS = 4  # many servers close an idle connection after 5
_CHECK_SECONDS = 3
# How long to try an address while the host has another.
_CONNECT_SECONDS = 5
# A response's body is read only so that its connection can be used again. Past these, a new one is cheaper.
_BODY_BYTES = 64 * limits.KIB
_BODY_SECONDS = 1


async def resolve(host: str) -> list[IPAddress]:
    # In a thread of its own: the event loop has only a few, and one slow name server would hold up every webhook.
    found = await anyio.to_thread.run_sync(
        lambda: socket.getaddrinfo(host, None, type=socket.SOCK_STREAM),
        abandon_on_cancel=True,
        limiter=anyio.CapacityLimiter(1),
    )
    return [ip_address(address[0]) for *_, address in found]


async def check_host(url: str, allowed: AllowedHosts) -> None:
    """Refuse early what delivery would refuse. A host that cannot be found now may exist later."""
    host = httpx.URL(url).raw_host.decode()
    with suppress(OSError, UnicodeError):
        async with asyncio.timeout(_CHECK_SECONDS):
            allowed.among(host, await resolve(host))


class _GuardedNetwork(httpcore.AsyncNetworkBackend):
    """Connects to the very address that it checked, so that a name cannot change its address in between."""

    def __init__(self, allowed: AllowedHosts) -> None:
        self._allowed = allowed

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.AsyncNetworkStream:
        *others, last = self._allowed.among(host, await resolve(host))
        connect = httpcore.AnyIOBackend().connect_tcp
        for address in others:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return await connect(str(address), port, _CONNECT_SECONDS)
        return await connect(str(last), port)


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class _Connection(httpx.AsyncHTTPTransport):
    """Used without a client, so that there are no redirects, cookies or proxies, and no URL is logged."""

    def __init__(self, allowed: AllowedHosts) -> None:
        # httpx has no argument for the network, so this builds the pool that it would.
        self._pool = httpcore.AsyncConnectionPool(
            _tls(), max_connections=1, keepalive_expiry=KEEP_ALIVE_SECONDS, network_backend=_GuardedNetwork(allowed)
        )


class Sender:
    """The connections of one webhook. httpx's own pool would look at every one of them twice a request."""

    def __init__(self, allowed: AllowedHosts, clock: Clock) -> None:
        self._allowed = allowed
        self._clock = clock
        self.idle: list[_Connection] = []

    async def post(self, url: str, headers: dict[str, str], body: bytes, deadline: int) -> Outcome:
        connection = self.idle.pop() if self.idle else _Connection(self._allowed)
        outcome = None
        timeout, loop = asyncio.timeout(None), asyncio.get_running_loop()

        def time_out() -> None:
            if not timeout.expired():
                timeout.reschedule(loop.time())

        timer = self._clock.call_at(deadline, time_out)
        try:
            async with timeout:
                response = await connection.handle_async_request(
                    httpx.Request("POST", url, headers=headers, content=body)
                )
                retry_after = response.headers.get("retry-after", "")
                outcome = Outcome.of_response(response.status_code, retry_after, self._clock.now())
                timeout.reschedule(loop.time() + _BODY_SECONDS)
                await _skip_body(response)
        except (httpx.TransportError, OSError, UnicodeError, Refusal) as error:
            outcome = outcome or Outcome(_describe(error))
        finally:
            timer.cancel()
            self.idle.append(connection)
        return outcome

    async def close_idle(self) -> None:
        while self.idle:
            await self.idle.pop().aclose()


async def _skip_body(response: httpx.Response) -> None:
    async with aclosing(response):
        async for _ in response.aiter_raw():
            if response.num_bytes_downloaded > _BODY_BYTES:
                return


def _describe(error: Exception) -> str:
    """In words of our own, since a library's may quote the request."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    match error:
        case Refusal():
            return error.message
        case TimeoutError():
            return f"The receiver did not answer within {limits.DELIVERY_SECONDS} seconds."
        case socket.gaierror() | UnicodeError():
            return "The host name was not found."
        case _ if isinstance(cause, ssl.SSLCertVerificationError):
            return f"The receiver's certificate was refused: {cause.verify_message}"
        case httpx.ConnectError():
            return "The TLS handshake failed." if cause else "No connection could be made."
    return "The connection ended without a valid answer."
