"""Which pages a browser may call from. The origins here are only ever header values."""

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.harness.server import Server

LISTED = "https://tools.example"


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), allowed_origins="https://other.example, HTTPS://Tools.example/") as it:
        yield it


def statuses(server, origin):
    """Of a query, /metrics, an export and a WebSocket handshake."""
    paths = ("/graphql?query={__typename}", "/metrics", "/stores/none/export.xlsx")
    found = [server.operator.http.get(path, headers={"Origin": origin}).status_code for path in paths]
    try:
        with connect(f"ws://127.0.0.1:{server.port}/graphql", origin=origin, subprotocols=["graphql-transport-ws"]):
            return [*found, 101]
    except InvalidStatus as refusal:
        return [*found, refusal.response.status_code]


def test_by_default_only_the_servers_own_pages_may_call(server):
    assert statuses(server, server.url) == [200, 200, 404, 101]
    for origin in (LISTED, "null", "", "http://127.0.0.1", f"{server.url}0", f"{server.url}.example"):
        assert statuses(server, origin) == [403] * 4, origin
    refusal = server.operator.http.get("/graphql", headers={"Origin": LISTED})
    assert "STEPSTORE_ALLOWED_ORIGINS" in refusal.text
    assert "access-control-allow-origin" not in refusal.headers


def test_a_listed_origin_may_call_and_its_lookalikes_may_not(listing):
    assert statuses(listing, LISTED) == statuses(listing, listing.url) == [200, 200, 404, 101]
    for origin in ("http://tools.example", f"{LISTED}:8443", f"{LISTED}.example", "https://my.tools.example"):
        assert statuses(listing, origin) == [403] * 4, origin


def test_a_listed_origin_passes_the_preflight_and_still_needs_a_token(listing):
    http = listing.client(None).http
    headers = "authorization, prefer, apollo-require-preflight, apollographql-client-name, traceparent"
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": headers}
    assert http.options("/graphql", headers=asking | {"Origin": LISTED}).status_code == 200
    assert http.options("/graphql", headers=asking | {"Origin": "https://unlisted.example"}).status_code == 400
    refusal = http.post("/graphql", json={"query": "{ __typename }"}, headers={"Origin": LISTED})
    assert (refusal.status_code, refusal.headers["access-control-allow-origin"]) == (401, LISTED)
    assert "access-control-allow-credentials" not in refusal.headers
