"""Revoking a token, its expiry and deleting its workspace end what it has open."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from app.db.repositories import tokens
from tests.access.world import LOCK, LONG, World
from tests.harness.client import RUN, refused
from tests.harness.server import Server

TTL = 60
ENDINGS = {
    "revoked": lambda server, world, client: world.admin.revokeToken(id=client.token_id),
    "revoked by the operator": lambda server, world, client: server.operator.revokeToken(id=client.token_id),
    "issuer revoked": lambda server, world, client: server.operator.revokeToken(id=world.admin.viewer()["id"]),
    "expired": lambda server, world, client: server.advance(TTL),
    "workspace deleted": lambda server, world, client: server.operator.deleteWorkspace(name=world.name),
}
EMPTY = {"scope": RUN, "collection": "empty", "waitSeconds": 300}
UNSET = {"scope": RUN, "key": "unset", "timeoutSeconds": 300}
WAITS = {
    "awaitGetValue": UNSET,
    "shiftCollection": EMPTY,
    "leaseFromCollection": EMPTY,
    "acquireLock": LOCK | {"waitSeconds": 300},
    "takeRateLimit": {"scope": RUN, "name": "calls", "limit": 1, "perSeconds": LONG, "waitSeconds": 300},
}
SUBSCRIPTIONS = {"awaitGetValue": UNSET, "watchKeys": {"scope": RUN}, "watchEntries": {"store": "prices"}}


def open_everything(client, stack):
    """Every kind of wait over HTTP and WebSocket, and of subscription over WebSocket and SSE, as futures."""

    def on_socket(use):
        with client.socket() as socket:
            return use(socket)

    def on_sse(name, arguments):
        with client.sse(name, **arguments) as events:
            return list(events)

    calls = []
    for name, arguments in WAITS.items():
        calls.append(partial(client.call, name, **arguments))
        calls.append(partial(on_socket, lambda socket, n=name, a=arguments: socket.call(n, **a)))
    for name, arguments in SUBSCRIPTIONS.items():
        calls.append(partial(on_sse, name, arguments))
        calls.append(partial(on_socket, lambda socket, n=name, a=arguments: list(socket.subscribe(n, **a))))
    threads = ThreadPoolExecutor(len(calls))
    stack.callback(threads.shutdown, wait=False)
    return [threads.submit(call) for call in calls]


def assert_all_end(server, waits):
    for wait in waits:
        assert wait.exception(20).code == "UNAUTHENTICATED"
    server.await_waiters(0)


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_wait_and_subscription_ends(server, stack, ending):
    world = World(server)
    client = world.issue(role="MEMBER", ttlSeconds=TTL)
    waits = open_everything(client, stack)
    server.await_waiters(len(waits))
    ENDINGS[ending](server, world, client)
    assert_all_end(server, waits)
    assert client.http.post("/graphql", json={"query": "{ __typename }"}).status_code == 401


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_fields_after_an_ended_wait_do_not_run(server, ending):
    world = World(server)
    client = world.issue(role="ADMIN", ttlSeconds=TTL)
    document = """mutation($scope: ScopeInput!) {
        before: setValue(scope: $scope, key: "before", value: 1) { found }
        shiftCollection(scope: $scope, collection: "empty", waitSeconds: 300) { id }
        deleteValue(scope: $scope, key: "text") { value }
        createToken(input: {name: "heir", role: ADMIN, ttlSeconds: 1}) { secret }
        deleteStore(store: "prices")
    }"""
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(client.result, document, scope=RUN)
        server.await_waiters(1)
        ENDINGS[ending](server, world, client)
    result = answer.result()
    assert result["data"].pop("before") == {"found": True}
    assert {error["path"][0]: error["extensions"]["code"] for error in result["errors"]} == dict.fromkeys(
        result["data"], "UNAUTHENTICATED"
    )


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_open_socket_starts_nothing_more(server, ending):
    world = World(server)
    client = world.issue(role="VIEWER", ttlSeconds=TTL)
    with client.socket() as socket:
        assert socket.call("getValue", scope=RUN, key="text")["found"]
        ENDINGS[ending](server, world, client)
        with refused("UNAUTHENTICATED"):
            socket.call("getValue", scope=RUN, key="text")


def test_a_request_whose_body_arrives_after_the_revocation_is_refused(server):
    world = World(server)
    client = world.issue(role="MEMBER")

    def slowly():
        yield b'{"query": "mutation { deleteStore'
        client.viewer()
        world.admin.revokeToken(id=client.token_id)
        yield b'(store: \\"prices\\") }"}'

    response = client.http.post("/graphql", content=slowly(), headers={"Content-Type": "application/json"})
    assert response.status_code == 401
    assert world.admin.store(store="prices")


def test_other_tokens_go_on_waiting_and_get_what_the_revoked_one_waited_for(server):
    world = World(server)
    doomed, spared = world.issue(role="WORKFLOW"), world.issue(role="WORKFLOW")
    with ThreadPoolExecutor(2) as threads:
        first = threads.submit(doomed.shiftCollection, **EMPTY)
        server.await_waiters(1)
        second = threads.submit(spared.shiftCollection, **EMPTY)
        server.await_waiters(2)
        world.admin.revokeToken(id=doomed.token_id)
        world.admin.addToCollection(scope=RUN, collection="empty", value="job")
    assert first.exception().code == "UNAUTHENTICATED"
    assert [item["value"] for item in second.result()] == ["job"]


def test_a_token_revoked_while_it_is_looked_up_is_not_remembered(server, api, monkeypatch):
    client, by_digest = server.issue(api, role="VIEWER"), tokens.by_digest

    async def overtaken(*arguments):
        token = await by_digest(*arguments)
        monkeypatch.undo()
        await asyncio.to_thread(api.revokeToken, id=client.token_id)
        return token

    monkeypatch.setattr(tokens, "by_digest", overtaken)
    with refused("UNAUTHENTICATED"):
        client.viewer()


def test_a_node_that_may_miss_a_revocation_remembers_no_token(postgres, tmp_path):
    with Server(tmp_path, postgres.new_database()) as server:
        client = server.issue(role="VIEWER")
        assert client.viewer()
        server.run(server.node.database.notifier.set_connected, False)
        assert client.viewer()
        server.sql("DELETE FROM tokens")
        with refused("UNAUTHENTICATED"):
            client.viewer()


@pytest.mark.parametrize("ending", ["revoked", "issuer revoked", "workspace deleted"])
def test_they_end_on_another_node_too(postgres, tmp_path, ending):
    url = postgres.new_database()
    with Server(tmp_path / "a", url) as here, Server(tmp_path / "b", url) as there, ExitStack() as stack:
        world = World(here)
        client = world.issue(role="MEMBER")
        elsewhere = there.client(client.token)
        waits = open_everything(elsewhere, stack)
        there.await_waiters(len(waits))
        ENDINGS[ending](here, world, client)
        assert_all_end(there, waits)
        with refused("UNAUTHENTICATED"):
            elsewhere.viewer()
