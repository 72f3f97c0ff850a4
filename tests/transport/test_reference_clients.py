"""The protocols' own JavaScript implementations, against a real server."""

import json

import pytest

from tests.harness.client import ACCOUNT, request_for

WATCH = {"query": "subscription { watchKeys(scope: {kind: ACCOUNT}) { kind key { value } } }"}


def test_every_audit_of_graphql_over_http_passes(node, api):
    [verdicts] = node(api, "audit.js")
    assert {verdict["name"].split()[0] for verdict in verdicts} == {"MUST", "SHOULD", "MAY"}
    assert [verdict for verdict in verdicts if verdict["status"] != "ok"] == []


@pytest.fixture(params=["graphql-ws", "graphql-sse"])
def transport(request):
    return request.param


@pytest.fixture
def run(node, transport):
    return lambda client, request, *most: node(client, "client.js", transport, json.dumps(request), *map(str, most))


def test_a_mutation_and_a_query(run, api):
    value = {"text": "two\nlines, é and 😀", "list": [1, None]}
    written = run(api, request_for("setValue", scope=ACCOUNT, key="k", value=value, select="found"))
    assert list(written) == [{"data": {"setValue": {"found": True}}}]
    read = run(api, request_for("getValue", scope=ACCOUNT, key="k", select="value"))
    assert list(read) == [{"data": {"getValue": {"value": value}}}]


def test_a_watch_streams_until_the_client_ends_it(run, api, server):
    events = (result["data"]["watchKeys"] for result in run(api, WATCH, 2))
    assert next(events) == {"kind": "SYNCED", "key": None}
    api.setValue(scope=ACCOUNT, key="k", value=1)
    assert list(events) == [{"kind": "SET", "key": {"value": 1}}]
    server.await_waiters(0)


def test_a_wait_sends_one_result_and_completes(run, api):
    api.setValue(scope=ACCOUNT, key="k", value=1)
    request = {"query": 'subscription { awaitGetValue(scope: {kind: ACCOUNT}, key: "k") { value } }'}
    assert list(run(api, request)) == [{"data": {"awaitGetValue": {"value": 1}}}]


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("{ nothing }", "BAD_INPUT"),
        ('subscription { watchEntries(store: "none") { id } }', "STORE_NOT_FOUND"),
        ('mutation { clearStore(store: "none") }', "STORE_NOT_FOUND"),
    ],
)
def test_an_error_arrives_with_its_code(run, api, query, code):
    [result] = run(api, {"query": query})
    assert [error["extensions"]["code"] for error in result["errors"]] == [code]


def test_a_revoked_token_ends_a_watch_with_an_error(run, api, server):
    viewer = server.issue(api, role="VIEWER")
    results = run(viewer, WATCH)
    next(results)
    api.revokeToken(id=viewer.token_id)
    assert [result["errors"][0]["extensions"]["code"] for result in results] == ["UNAUTHENTICATED"]


def test_a_wrong_token_fails_the_connection(run, server, transport):
    assert list(run(server.client("wrong"), WATCH)) == [{"failed": 4403 if transport == "graphql-ws" else 401}]
