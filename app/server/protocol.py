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

# Anything larger is written at once, which saves a copy and lets the socket slow its sender down.
_BUFFER_BYTES = 16_384


class _BufferedTransport:
    """Sends a response's headers and body in one packet. Two system calls would cost more than reading a key."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._call_soon = asyncio.get_running_loop().call_soon
        self._buffer = b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if len(self._buffer) + len(data) > _BUFFER_BYTES:
            self.flush()
            self._transport.write(data)
            return
        if not self._buffer:
            self._call_soon(self.flush)
        self._buffer += data

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def flush(self) -> None:
        data, self._buffer = self._buffer, b""
        if data and not self.is_closing():
            self._transport.write(data)


class HttpProtocol(HttpToolsProtocol):
    # How much more may arrive before the parser must have found the end of the headers or trailers, or some body.
    _header_room = HEAD_BYTES
    _idle_since: float | None = None
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _BufferedTransport(transport)))

    def eof_received(self) -> None:
        self.transport.close()

    def connection_lost(self, error: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(error)

    def data_received(self, data: bytes) -> None:
        self._idle_since = None
        while data:
            piece, data = data[: self._header_room], data[self._header_room :]
            self._header_room -= len(piece)
            try:
                self.parser.feed_data(piece)
            except httptools.HttpParserError:
                return self.send_400_response("Invalid HTTP request received.")
            except httptools.HttpParserUpgrade as upgrade:
                if super()._should_upgrade():
                    return self.handle_websocket_upgrade()
                if self.scope["method"] == "CONNECT":
                    return self.send_400_response("This server is not a proxy.")
                data = self._restart_without_upgrade() + piece[upgrade.args[0] :] + data
            if not self._header_room:
                return self._refuse_long_headers()

    # These run for every request, so they name the base class, which is quicker than super().

    def on_headers_complete(self) -> None:
        self._header_room = HEAD_BYTES
        HttpToolsProtocol.on_headers_complete(self)

    def on_body(self, body: bytes) -> None:
        self._header_room = HEAD_BYTES
        HttpToolsProtocol.on_body(self, body)

    def on_message_complete(self) -> None:
        self._header_room = HEAD_BYTES
        HttpToolsProtocol.on_message_complete(self)

    def on_response_complete(self) -> None:
        """Keep one idle timer for the connection. uvicorn makes one for each request, at a twentieth of its cost."""
        if self.pipeline or self.transport.is_closing():
            return super().on_response_complete()
        self.flow.resume_reading()
        self._idle_since = monotonic()
        self._timer = self._timer or self.loop.call_later(self.timeout_keep_alive, self._close_if_idle)

    def _close_if_idle(self) -> None:
        self._timer = None
        if self._idle_since is None:
            return  # the next response starts another timer
        if (left := self._idle_since + self.timeout_keep_alive - monotonic()) > 0:
            self._timer = self.loop.call_later(left, self._close_if_idle)
        else:
            self.transport.close()

    def _should_upgrade(self) -> bool:
        """Keeps uvicorn from starting any request that has an Upgrade header: `data_received` deals with those."""
        return True

    def _restart_without_upgrade(self) -> bytes:
        """Make a new parser, and return the request's headers for it to read again, less Upgrade.

        Java's HttpClient offers h2c with every request. The parser stops at such an offer, and would drop the body.
        """
        start = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        headers = (b"%b:%b" % header for header in self.headers if header[0] != b"upgrade")
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn sets its own
        return b"\r\n".join((start, *headers, b"\r\n"))

    def _refuse_long_headers(self) -> None:
        message = f"A request's address and headers may have at most {HEAD_BYTES:,} bytes. POST a long document."
        body = encode(refused(Refusal(Code.LIMIT_EXCEEDED, message)))
        headers = b"content-type: %b\r\ncontent-length: %d\r\nconnection: close\r\n\r\n" % (JSON, len(body))
        self.transport.write(STATUS_LINE[431] + headers + body)
        self.transport.close()
