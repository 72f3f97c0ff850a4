"""HTTP/1.1 byte by byte: offers to upgrade, the size of headers, and clients that stop sending or fall idle."""

import json
import socket
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest

from app.domain import limits
from app.server import protocol
from tests.harness.client import ACCOUNT, request_for
from tests.harness.server import Server

BODY = b'{"query": "{ viewer { operator } }"}'
ANSWER = (200, {"data": {"viewer": {"operator": False}}})
# What Java's HttpClient adds to a request for an http:// address.
H2C = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAAAAIAAAAB\r\n"
SIZED = f"Content-Length: {len(BODY)}\r\n"
CHUNKED = "Transfer-Encoding: chunked\r\n"
CHUNK = b"%x\r\n%b\r\n" % (len(BODY), BODY)
FRAMINGS = {"with a length": (SIZED, BODY), "chunked": (CHUNKED, CHUNK + b"0\r\n\r\n")}


@pytest.fixture
def connection(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
        yield connection


def head(api, headers):
    common = f"Host: a\r\nAuthorization: Bearer {api.token}\r\nContent-Type: application/json\r\n"
    return f"POST /graphql HTTP/1.1\r\n{common}{headers}\r\n".encode()


def answer(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read())


def everything(connection):
    return b"".join(iter(lambda: connection.recv(65_536), b""))


@pytest.mark.parametrize(("framing", "body"), FRAMINGS.values(), ids=FRAMINGS)
def test_an_offer_to_upgrade_is_passed_over(api, connection, framing, body):
    connection.sendall(head(api, H2C + framing) + body)
    assert answer(connection) == ANSWER

    connection.sendall(head(api, H2C + framing + "Expect: 100-continue\r\n"))
    assert connection.recv(4096) == b"HTTP/1.1 100 Continue\r\n\r\n"
    connection.sendall(body)
    assert answer(connection) == ANSWER

    connection.sendall(head(api, framing) + body)
    assert answer(connection) == ANSWER


def test_offers_to_upgrade_in_one_packet_are_each_answered(api, connection):
    last = "Connection: close, upgrade\r\nUpgrade: TLS/1.2\r\n"
    connection.sendall(b"".join(head(api, offer + SIZED) + BODY for offer in (H2C, H2C, last)))
    assert everything(connection).count(b'{"operator":false}') == 3


def test_a_tunnel_is_refused(connection):
    connection.sendall(f"CONNECT /graphql HTTP/1.1\r\n{H2C}\r\n".encode())
    assert connection.recv(4096).startswith(b"HTTP/1.1 400")


def refusal(connection):
    status, result = answer(connection)
    return status, result["errors"][0]["extensions"]["code"]


@pytest.mark.parametrize("offer", ["", H2C], ids=["plain", "h2c"])
@pytest.mark.parametrize(("framing", "body"), FRAMINGS.values(), ids=FRAMINGS)
def test_headers_of_exactly_the_limit_pass(api, connection, offer, framing, body):
    def request(size):
        padding = "x" * (size - len(head(api, f"{offer}{framing}Padding: \r\n")))
        return head(api, f"{offer}{framing}Padding: {padding}\r\n") + body

    for _ in range(2):
        connection.sendall(request(limits.HEAD_BYTES))
        assert answer(connection) == ANSWER
    connection.sendall(request(limits.HEAD_BYTES + 1))
    assert refusal(connection) == (431, "LIMIT_EXCEEDED")


@pytest.mark.parametrize(
    ("start", "more"),
    [(b"GET /graphql?query=", b"x"), (b"GET / HTTP/1.1\r\nAccept: ", b"x"), (b"GET / HTTP/1.1\r\n", b"a:\r\n")],
    ids=["address", "one header", "many headers"],
)
def test_headers_that_never_end_are_refused(connection, start, more):
    connection.sendall(start + more * (limits.HEAD_BYTES // len(more)))
    assert refusal(connection) == (431, "LIMIT_EXCEEDED")


def test_a_trailer_that_never_ends_is_refused(api, connection):
    connection.sendall(head(api, CHUNKED) + CHUNK + b"0\r\nPadding: " + b"x" * 2 * limits.HEAD_BYTES)
    assert refusal(connection) == (431, "LIMIT_EXCEEDED")


def test_a_client_that_stops_sending_gets_the_answer_that_is_ready(api, server, connection):
    request = head(api, SIZED) + BODY
    connection.sendall(request)
    assert answer(connection) == ANSWER

    def send_and_stop():
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)

    server.run(send_and_stop)  # on the server's loop, so that both have arrived when it next looks
    assert answer(connection) == ANSWER


def test_a_connection_is_closed_when_it_is_idle_and_only_then(tmp_path, monkeypatch):
    now = [0]
    monkeypatch.setattr(protocol, "monotonic", lambda: now[0])
    wait = json.dumps(request_for("awaitGetValue", scope=ACCOUNT, key="k", select="value")).encode()
    with Server(tmp_path, keep_alive_seconds=1) as server, ExitStack() as stack:
        api = server.new_workspace()
        busy, idle = (stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 20)) for _ in range(2))
        for each in (busy, idle):
            each.sendall(head(api, SIZED) + BODY)
            assert answer(each) == ANSWER
        busy.sendall(head(api, f"Content-Length: {len(wait)}\r\n") + wait)
        server.await_waiters(1)

        now[0] += 1
        assert everything(idle) == b""
        server.client(api.token).setValue(scope=ACCOUNT, key="k", value=1)
        assert answer(busy) == (200, {"data": {"awaitGetValue": {"value": 1}}})
        now[0] += 1
        assert everything(busy) == b""
