"""Everything that overrides uvicorn. It uses uvicorn's internals, so uvicorn is pinned closely."""

import asyncio
import os
import socket
from functools import partial
from typing import cast

import httptools
import uvicorn
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.api.engine.executor import refused
from app.api.transport.connections import Connection, Connections
from app.api.transport.http import JSON
from app.domain.errors import Code, Refusal
from app.domain.limits import HEADER_BYTES, PIPELINED_REQUESTS, PROGRESS_BYTES, STALL_SECONDS
from app.domain.values import encode

_ACCEPTS_AT_ONCE = 8


class HttpServer(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """uvloop accepts one connection for each listening socket in a pass of its loop, so listen on copies too.

        New connections then share passes and commits, as open ones do, and each takes a fifth less time.
        """
        await super().startup(sockets)
        loop = asyncio.get_running_loop()
        protocol = partial(HttpProtocol, self.config, self.server_state, self.lifespan.state, loop)
        for listener in [each for server in self.servers for each in server.sockets] * (_ACCEPTS_AT_ONCE - 1):
            copy = socket.socket(fileno=os.dup(listener.fileno()))
            self.servers.append(await loop.create_server(protocol, sock=copy, backlog=self.config.backlog))


class HttpProtocol(HttpToolsProtocol):
    # uvicorn sets 29 attributes, and with more in its __dict__ an instance is slower to make and to read.
    __slots__ = ("_body_bytes", "_connection", "_header_room")

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """Replaces uvicorn's method, which also looks up the addresses of both ends. Nothing needs them."""
        connections: Connections = self.app_state["connections"]
        if len(self.connections) >= connections.max_open:
            connections.close_longest_idle()
        self.connections.add(self)
        self._connection = Connection(transport, connections)
        self._connection.close_after(self.timeout_keep_alive)
        self.app_state = {"connection": self._connection}  # becomes scope["state"], for a WebSocket too
        self.transport = cast(asyncio.Transport, self._connection)
        self.flow = FlowControl(transport)
        self.scheme = "http"
        # How much more may arrive before the parser must have found the end of the headers or trailers, or some body.
        self._header_room = HEADER_BYTES
        # How much of the body has arrived since the client was last given more time.
        self._body_bytes = 0

    def eof_received(self) -> None:
        self._connection.flush()  # the event loop is about to close the real transport

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self._connection.keep_open()
        if self._connection.on_lost:
            self._connection.on_lost()

    def data_received(self, data: bytes) -> None:
        """Feeds the parser in pieces, since it has no limit of its own on the size of headers."""
        while data and not self._connection.closed:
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

    def on_message_begin(self) -> None:
        HttpToolsProtocol.on_message_begin(self)
        self._connection.receiving = True
        if self.cycle is None or self.cycle.response_complete:
            self._connection.close_after(STALL_SECONDS)
        elif len(self.pipeline) >= PIPELINED_REQUESTS:  # uvicorn would queue any number
            self._connection.abort()
            raise ConnectionAbortedError  # stops the parser

    def on_headers_complete(self) -> None:
        self._header_room = HEADER_BYTES
        HttpToolsProtocol.on_headers_complete(self)

    def on_body(self, body: bytes) -> None:
        self._header_room = HEADER_BYTES
        HttpToolsProtocol.on_body(self, body)
        self._body_bytes += len(body)
        if self._body_bytes >= PROGRESS_BYTES and not (self.cycle.response_complete or self.pipeline):
            self._body_bytes = 0
            self._connection.close_after(STALL_SECONDS)

    def on_message_complete(self) -> None:
        self._header_room, self._body_bytes = HEADER_BYTES, 0
        HttpToolsProtocol.on_message_complete(self)
        self._connection.receiving = False
        if self.cycle is None or self.cycle.response_complete:
            self._connection.close_after(self.timeout_keep_alive)
        elif not self.pipeline:
            self._connection.keep_open()
            self.flow.resume_reading()  # a long body pauses it, and only reading finds that a client has left

    def on_response_complete(self) -> None:
        if self._connection.closed:
            return
        if self.pipeline:
            super().on_response_complete()  # starts the next request
        else:
            self.flow.resume_reading()
            self._connection.close_after(self.timeout_keep_alive)
        if self._connection.receiving and not self.pipeline:
            self._connection.close_after(STALL_SECONDS)

    def handle_websocket_upgrade(self) -> None:
        self._connection.close_after(STALL_SECONDS)  # unless it shows a token
        super().handle_websocket_upgrade()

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
        message = f"A request's address and headers may have at most {HEADER_BYTES:,} bytes. POST a long document."
        body = encode(refused(Refusal(Code.LIMIT_EXCEEDED, message)))
        headers = b"content-type: %b\r\ncontent-length: %d\r\nconnection: close\r\n\r\n" % (JSON, len(body))
        self.transport.write(STATUS_LINE[431] + headers + body)
        self.transport.close()
