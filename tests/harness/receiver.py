"""A server on loopback that webhooks can call, and a stand-in for the name servers."""

import json
import socket
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

from tests.harness import eventually


async def resolve_loopback(host):
    """Asks no name server, and gives out no address beyond this machine."""
    try:
        found = socket.getaddrinfo(host.replace("localhost", "127.0.0.1"), None, flags=socket.AI_NUMERICHOST)
    except UnicodeError:
        raise socket.gaierror from None
    address = ip_address(found[0][4][0])
    assert (getattr(address, "ipv4_mapped", None) or address).is_loopback
    return [address]


@dataclass
class Received:
    path: str
    headers: Message
    body: bytes
    port: int

    @property
    def value(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        receiver, length = self.server, int(self.headers["Content-Length"])
        request = Received(self.path, self.headers, self.rfile.read(length), self.client_address[1])
        if len(request.body) < length:  # its sender was killed
            return
        receiver.requests.append(request)
        answer = receiver.answer(request)
        if isinstance(answer, bytes):
            self.wfile.write(answer)
            self.close_connection = True
            return
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        self.send_response(status)
        for name, text in ({"Content-Length": 0} | headers).items():
            self.send_header(name, text)
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """`answer` gives a status, a status and headers, or the raw bytes to send before closing."""

    request_queue_size = 128

    def __init__(self, host="127.0.0.1", port=0, tls=None):
        super().__init__((host, port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_address[1]
        self.url = f"http://{host}:{self.port}"
        self.requests = []
        self.answer = lambda request: 200
        self.released = threading.Event()

    def server_bind(self):
        # The usual one asks a name server what the address is called.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Senders give up on it, or are killed."""

    def hang(self, request=None):
        self.released.wait()
        return 200

    @property
    def values(self):
        return [request.value for request in self.requests]

    def wait_for(self, count):
        """The latest request, once there are so many."""
        eventually(lambda: len(self.requests) >= count)
        return self.requests[-1]
