"""graphql-transport-ws, message by message."""

import asyncio
import json
from unittest.mock import patch

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from app.api.transport import websocket
from app.domain import limits
from tests.harness import eventually
from tests.harness.client import ACCOUNT, refused, request_for

WATCH = {"query": "subscription { watchKeys(scope: {kind: ACCOUNT}) { kind } }"}
WAIT = {"query": 'subscription { awaitGetValue(scope: {kind: ACCOUNT}, key: "k") { value } }'}


@pytest.fixture
def dial(server, stack):
    def open(path="/graphql", subprotocols=("graphql-transport-ws",), **options):
        return stack.enter_context(
            connect(server.url.replace("http", "ws") + path, subprotocols=subprotocols, **options)
        )

    return open


@pytest.fixture
def acknowledged(api):
    with api.socket() as socket:
        yield socket.connection


def send(connection, type, **members):
    connection.send(json.dumps({"type": type, **members}))


def receive(connection):
    return json.loads(connection.recv(20))


def close_code(connection):
    with pytest.raises(ConnectionClosed) as closed:
        connection.recv(20)
    return closed.value.rcvd.code


@pytest.mark.parametrize("subprotocols", [None, ["graphql-ws"]])
def test_another_subprotocol_is_4406(dial, subprotocols):
    assert close_code(dial(subprotocols=subprotocols)) == 4406


def test_no_initialisation_is_4408(dial, monkeypatch):
    monkeypatch.setattr(websocket, "_INIT_SECONDS", 0)
    assert close_code(dial()) == 4408


def test_subscribing_before_initialisation_is_4401(dial, api):
    send(connection := dial(additional_headers=api.headers), "subscribe", id="1", payload=WATCH)
    assert close_code(connection) == 4401


@pytest.mark.parametrize("payload", [None, {}, {"Authorization": "Bearer wrong"}, {"Authorization": "é"}])
def test_no_good_token_is_4403(dial, payload):
    send(connection := dial(), "connection_init", payload=payload)
    assert close_code(connection) == 4403


@pytest.mark.parametrize("ending", ["revoked", "expired"])
def test_an_idle_socket_whose_token_has_ended_is_4403(server, api, monkeypatch, ending):
    monkeypatch.setattr(websocket, "_TOKEN_CHECK_SECONDS", 0.01)
    client = server.issue(api, role="VIEWER", ttlSeconds=60)
    with api.socket() as spared, client.socket() as ended:
        api.revokeToken(id=client.token_id) if ending == "revoked" else server.advance(60)
        assert close_code(ended.connection) == 4403
        assert spared.call("viewer")


def test_a_second_initialisation_is_4429(acknowledged):
    send(acknowledged, "connection_init")
    assert close_code(acknowledged) == 4429


def test_an_id_in_use_is_4409_and_ends_the_waits(acknowledged, server):
    send(acknowledged, "subscribe", id="1", payload=WAIT)
    server.await_waiters(1)
    send(acknowledged, "subscribe", id="1", payload=WAIT)
    assert close_code(acknowledged) == 4409
    server.await_waiters(0)


@pytest.mark.parametrize(
    "message",
    [
        "",
        "text",
        "[]",
        "{}",
        b"\xff",
        '{"type": "start"}',
        '{"type": "next", "id": "1"}',
        '{"type": "subscribe", "payload": {"query": "{ __typename }"}}',
        '{"type": "subscribe", "id": 1, "payload": {"query": "{ __typename }"}}',
        '{"type": "connection_init", "payload": []}',
        pytest.param('{"type": "ping", "payload": ' + "[" * 100_000, id="deep"),
    ],
)
def test_what_is_no_message_is_4400(acknowledged, message):
    acknowledged.send(message)
    assert close_code(acknowledged) == 4400


def test_an_unexpected_exception_is_4500(dial, server, monkeypatch):
    monkeypatch.setattr(server.node.authenticator, "authenticate", None)
    send(connection := dial(), "connection_init")
    assert close_code(connection) == 4500


@pytest.mark.parametrize("options", [{"origin": "https://example.com"}, {"path": "/other"}, {"path": "/console/"}])
def test_another_origin_or_path_gets_no_socket(dial, options):
    with pytest.raises(InvalidStatus, match="403"):
        dial(**options)


def test_a_ping_gets_a_pong_and_stray_messages_get_nothing(dial):
    send(connection := dial(), "pong")
    send(connection, "complete", id="unknown")
    send(connection, "ping", payload={"any": "thing"})
    assert receive(connection) == {"type": "pong"}


def test_completing_frees_the_waiter_and_the_id(acknowledged, server):
    send(acknowledged, "subscribe", id="1", payload=WAIT)
    server.await_waiters(1)
    send(acknowledged, "complete", id="1")
    server.await_waiters(0)
    for _ in range(2):
        send(acknowledged, "subscribe", id="1", payload={"query": "{ __typename }"})
        assert receive(acknowledged) == {"id": "1", "type": "next", "payload": {"data": {"__typename": "Query"}}}
        assert receive(acknowledged) == {"id": "1", "type": "complete"}


@pytest.mark.parametrize("payload", [{"query": "{"}, {"query": 1}, WATCH | {"variables": {"v": "\ud800"}}, None])
def test_a_bad_operation_fails_alone_and_is_not_completed(acknowledged, payload):
    send(acknowledged, "subscribe", id="1", payload=payload)
    message = receive(acknowledged)
    assert (message["type"], message["payload"][0]["extensions"]["code"]) == ("error", "BAD_INPUT")
    send(acknowledged, "ping")
    assert receive(acknowledged) == {"type": "pong"}


def test_a_socket_holds_exactly_its_limit_of_operations(api, server):
    with api.socket() as socket:
        waits = [socket.start(WAIT) for _ in range(limits.SOCKET_OPERATIONS)]
        with refused("LIMIT_EXCEEDED", "Open another"):
            next(socket.start(WAIT))
        api.setValue(scope=ACCOUNT, key="k", value=1)
        assert all(list(wait) == [{"awaitGetValue": {"value": 1}}] for wait in waits)


def test_an_operation_counts_until_its_last_message_is_sent(dial, api, server, monkeypatch):
    monkeypatch.setattr(limits, "SOCKET_OPERATIONS", most := 5)
    api.setValue(scope=ACCOUNT, key="k", value="x" * limits.VALUE_BYTES, select="found")
    large = request_for("getValue", scope=ACCOUNT, key="k", select=" ".join(f"a{n}: value" for n in range(60)))
    # With two messages unread, this client reads no more.
    send(connection := dial(max_queue=1, max_size=None, additional_headers=api.headers), "connection_init")
    send(connection, "ping")

    def running():
        return sum(task.get_coro().__qualname__ == "Socket._run" for task in asyncio.all_tasks())

    with patch.object(websocket.Socket, "_start", autospec=True, side_effect=websocket.Socket._start) as start:
        for id, payload in enumerate([large, *[{"query": "{ nothing }"}] * most], 1):
            send(connection, "subscribe", id=str(id), payload=payload)
            eventually(lambda id=id: start.call_count == id)
            count = server.run(running)
    assert count == most
    types = [receive(connection)["type"] for _ in range(4 + most)]
    assert types == ["connection_ack", "pong", "next", "complete", *["error"] * most]


def test_a_full_socket_has_room_as_soon_as_its_client_completes_an_operation(acknowledged, server, monkeypatch):
    monkeypatch.setattr(limits, "SOCKET_OPERATIONS", 1)
    send(acknowledged, "subscribe", id="1", payload=WAIT)
    server.await_waiters(1)

    def swap():
        send(acknowledged, "complete", id="1")
        send(acknowledged, "subscribe", id="1", payload=WATCH)

    server.run(swap)  # on the server's loop, so that it reads both at once
    assert receive(acknowledged)["type"] == "next"
