"""Everything that overrides uvicorn's HTTP protocol. It uses uvicorn's internals, so uvicorn is pinned closely."""

import asyncio
from time import monotonic
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.api.engine.executor import refused
from app.api.transport.http import JSON
from app.domain.errors import Code, Refusal
from app.domain.limits import HEAD_BYTES
from app.domain.values import encode


class HeadProtocol(HttpToolsProtocol):
    """Bounds a head's size, and serves an offer of any protocol but WebSocket as plain HTTP/1.1.

    Java's HttpClient offers h2c with every request. httptools stops at the end of such a head, and uvicorn
    would drop the body.
    """

    # What may still arrive before the parser hands something over, so it bounds trailers too. The parser does not
    # say where in a piece it is, so what follows a request within one piece goes uncounted.
    _room = HEAD_BYTES

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while data:
            piece, data = data[: self._room], data[self._room :]
            self._room -= len(piece)
            try:
                self.parser.feed_data(piece)
            except httptools.HttpParserError:
                return self.send_400_response("Invalid HTTP request received.")
            except httptools.HttpParserUpgrade as upgrade:
                if super()._should_upgrade():
                    return self.handle_websocket_upgrade()
                if self.scope["method"] == "CONNECT":
                    return self.send_400_response("This server is not a proxy.")
                data = self._head_without_offer() + piece[upgrade.args[0] :] + data
                # The parser in use takes the request for ended, and after `Connection: close` would read no other.
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn sets its own
            if not self._room:
                return self._refuse_head()

    def on_headers_complete(self) -> None:
        self._room = HEAD_BYTES
        HttpToolsProtocol.on_headers_complete(self)  # cheaper than super(), and every request comes this way

    def on_body(self, body: bytes) -> None:
        self._room = HEAD_BYTES
        HttpToolsProtocol.on_body(self, body)

    def on_message_complete(self) -> None:
        self._room = HEAD_BYTES
        HttpToolsProtocol.on_message_complete(self)

    def _should_upgrade(self) -> bool:
        """uvicorn asks this only of an offer. Yes keeps it from starting a request that has no body."""
        return True

    def _head_without_offer(self) -> bytes:
        start = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        headers = (b"%b:%b" % header for header in self.headers if header[0] != b"upgrade")
        return b"\r\n".join((start, *headers, b"\r\n"))

    def _refuse_head(self) -> None:
        message = f"A request's address and headers may have at most {HEAD_BYTES:,} bytes. POST a long document."
        body = encode(refused(Refusal(Code.LIMIT_EXCEEDED, message)))
        headers = b"content-type: %b\r\ncontent-length: %d\r\nconnection: close\r\n\r\n" % (JSON, len(body))
        self.transport.write(STATUS_LINE[431] + headers + body)
        self.transport.close()


class KeepAliveProtocol(HeadProtocol):
    """Closes idle connections with one timer each. uvicorn's timer for every request costs a twentieth of a read."""

    _answered_at: float | None = None  # None while a request is under way
    _timer: asyncio.TimerHandle | None = None

    def on_response_complete(self) -> None:
        if self.pipeline or self.transport.is_closing():
            return super().on_response_complete()
        self.flow.resume_reading()
        self._answered_at = monotonic()
        self._timer = self._timer or self.loop.call_later(self.timeout_keep_alive, self._close_if_idle)

    def _unset_keepalive_if_required(self) -> None:
        self._answered_at = None

    def _close_if_idle(self) -> None:
        self._timer = None
        if self._answered_at is None:
            return  # the next answer starts another timer
        if (left := self._answered_at + self.timeout_keep_alive - monotonic()) > 0:
            self._timer = self.loop.call_later(left, self._close_if_idle)
        else:
            self.timeout_keep_alive_handler()

    def connection_lost(self, error: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(error)


# Past this, writing at once saves a copy and lets the socket push back on a sender.
_HELD_BYTES = 16_384


class _Coalescing:
    """A transport that sends what is written in one round of the event loop as one packet.

    uvicorn writes a response's head and its body separately. Each write is a system call that also wakes the
    client, and together they cost more than reading a key does.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._call_soon = asyncio.get_running_loop().call_soon
        self._held = b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if len(self._held) + len(data) > _HELD_BYTES:
            self.flush()
            self._transport.write(data)
            return
        if not self._held:
            self._call_soon(self.flush)
        self._held += data

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self.is_closing():
            self._transport.write(held)


class CoalescingProtocol(KeepAliveProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _Coalescing(transport)))

    def eof_received(self) -> None:
        # The event loop is about to close the real transport, which knows nothing of what is held.
        cast(_Coalescing, self.transport).flush()
