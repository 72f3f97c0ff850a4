"""What one run changed, in its own scope and in those above."""

import pytest

from tests.harness.client import ACCOUNT, PROJECT, RUN, WORKFLOW, refused
from tests.history.support import Feed, S, story

IDS = {"project": "p", "workflow": "w", "run": "r"}
TIMELINE = {"scope": RUN, "above": True, "origin": IDS}


def write_everywhere(api, run="r"):
    for scope in (ACCOUNT, RUN, PROJECT, WORKFLOW):
        api.setValue(scope=scope | IDS | {"run": run}, key="a", value=f"{run} {scope['kind']}")


def kinds(page):
    return [change["scopeKind"] for change in page["nodes"]]


def test_a_timeline_has_what_the_run_wrote_anywhere_in_order_across_pages(api):
    write_everywhere(api)
    write_everywhere(api, "other")
    first = api.history(**TIMELINE, first=3)
    rest = api.history(**TIMELINE, after=first["pageInfo"]["endCursor"])
    assert (kinds(first), kinds(rest)) == (["WORKFLOW", "PROJECT", "RUN"], ["ACCOUNT"])
    assert (first["pageInfo"]["hasNextPage"], rest["pageInfo"]["hasNextPage"]) == (True, False)
    assert [change["value"] for change in api.history(**S, key="a", origin=IDS)["nodes"]] == ["r WORKFLOW"]
    assert len(api.history(scope=PROJECT, key="a", above=True)["nodes"]) == 4
    with refused("BAD_INPUT"):
        api.history(**TIMELINE | {"origin": None}, after=first["pageInfo"]["endCursor"])


@pytest.mark.parametrize("run", ["R", "xr", "%", 'x","p","w","r', "é😀\\"])
def test_an_origin_is_matched_exactly(api, run):
    api.setValue(scope=WORKFLOW | {"run": run}, key="a", value=1)
    api.setValue(scope=WORKFLOW | {"run": "r"}, key="a", value=2)
    assert story(api, origin=IDS | {"run": run}) == [("SET", "a", 1)]
    assert story(api, origin=IDS) == [("SET", "a", 2)]
    assert story(api, origin=IDS | {"project": "q"}) == []


def test_an_expiry_shows_in_the_runs_own_scope_and_hides_only_that_keys_values(server, api):
    api.setValue(scope=WORKFLOW | IDS, key="a", value=1)
    api.setValue(scope=RUN, key="a", value=2, ttlSeconds=1)
    server.advance(1)
    server.sweep()
    assert story(api, **TIMELINE) == [("SET", "a", 1), ("SET", "a", None), ("EXPIRED", "a", None)]


def test_scopes_that_the_token_does_not_reach_are_left_out(server, api):
    write_everywhere(api)
    reader = server.issue(api, role="VIEWER", pin=WORKFLOW, scopeKinds=["RUN", "PROJECT"])
    assert kinds(reader.history(**TIMELINE)) == ["PROJECT", "RUN"]
    with refused("FORBIDDEN"):
        reader.history(**TIMELINE | {"scope": RUN | {"workflow": "other"}})
    with refused("BAD_INPUT"):
        reader.history(**TIMELINE | {"origin": IDS | {"run": ""}})


def test_a_timeline_can_be_followed(api):
    feed = Feed(api, **TIMELINE)
    assert feed.read() == []
    write_everywhere(api, "other")
    write_everywhere(api)
    assert feed.read() == ["r ACCOUNT", "r RUN", "r PROJECT", "r WORKFLOW"]
    assert feed.read() == []
