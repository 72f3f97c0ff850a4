"""A repeated createToken leaves one live token, and stores no secret."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.access.world import rows
from tests.harness.client import RUN, refused

TOKEN = {"name": "sync", "role": "WORKFLOW", "pin": RUN, "ttlSeconds": 100}
CALL = {"input": TOKEN, "idempotencyKey": "once"}


@pytest.mark.parametrize("by_operator", [False, True])
def test_a_repeat_gives_the_same_token_a_new_secret_and_ends_the_first(server, api, by_operator):
    caller, where = (server.operator, {"workspace": api.workspace_name}) if by_operator else (api, {})
    first = caller.createToken(**CALL, **where)
    lost = server.client(first["secret"])
    with ThreadPoolExecutor(1) as thread:
        wait = thread.submit(lost.awaitGetValue, scope=RUN, key="unset", timeoutSeconds=300)
        server.await_waiters(1)
        server.advance(1)
        second = caller.createToken(**CALL, **where)
        assert server.client(second["secret"]).viewer()["id"] == first["token"]["id"]
    assert wait.exception().code == "UNAUTHENTICATED"
    with refused("UNAUTHENTICATED"):
        lost.viewer()
    assert (
        [token for token in api.tokens()["nodes"] if token["name"] == "sync"] == [first["token"]] == [second["token"]]
    )
    assert not any(issued["secret"] in str(rows(server)) for issued in (first, second))


def test_a_repeat_is_not_refused_for_outlasting_its_issuer(server, api):
    issuer = server.issue(api, role="ADMIN", ttlSeconds=100)
    first = issuer.createToken(**CALL)
    server.advance(1)
    assert issuer.createToken(**CALL)["token"] == first["token"]


def test_other_arguments_conflict_and_another_admin_gets_a_token_of_their_own(server, api):
    first = api.createToken(**CALL)
    with refused("IDEMPOTENCY_CONFLICT"):
        api.createToken(**CALL | {"input": TOKEN | {"allStores": True}})
    assert server.issue(api, role="ADMIN").createToken(**CALL)["token"]["id"] != first["token"]["id"]
    assert server.client(first["secret"]).viewer()


def test_a_repeat_does_not_bring_back_a_revoked_token(server, api):
    first = api.createToken(**CALL)
    api.revokeToken(id=first["token"]["id"])
    assert api.createToken(**CALL)["token"]["id"] != first["token"]["id"]
    with refused("UNAUTHENTICATED"):
        server.client(first["secret"]).viewer()
