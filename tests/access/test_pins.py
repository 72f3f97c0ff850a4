"""What a pin and scopeKinds leave within reach."""

from unittest.mock import patch

import pytest

from app.db.repositories import scopes
from tests.access.world import STORE, World, workbook
from tests.harness.client import ACCOUNT, PROJECT, RUN, WORKFLOW, refused

# "p2" and "w2" start with the pin's ids, which a match on prefixes would take for the pin.
SCOPES = {
    "account": ACCOUNT,
    "p": PROJECT,
    "p/w": WORKFLOW,
    "p/w/r": RUN,
    "p/w/r2": RUN | {"run": "r2"},
    "p/w2": WORKFLOW | {"workflow": "w2"},
    "p/w2/r": RUN | {"workflow": "w2"},
    "p2": PROJECT | {"project": "p2"},
    "p2/w": WORKFLOW | {"project": "p2"},
    "p2/w/r": RUN | {"project": "p2"},
}
KINDS = ["RUN", "WORKFLOW", "PROJECT", "ACCOUNT"]
# For each pin: what it owns, and what lies straight above it.
PINS = {
    "p/w/r": (["p/w/r"], ["account", "p", "p/w"]),
    "p/w": (["p/w", "p/w/r", "p/w/r2"], ["account", "p"]),
    "p": (["p", "p/w", "p/w/r", "p/w/r2", "p/w2", "p/w2/r"], ["account"]),
}


@pytest.fixture
def api(api):
    api.transact(steps=[{"set": {"scope": scope, "key": "k", "value": name}} for name, scope in SCOPES.items()])
    return api


def listed(client, **filters):
    names, after = [], None
    while True:
        page = client.scopes(first=2, after=after, **filters)
        names += ["/".join(filter(None, list(scope.values())[1:])) or "account" for scope in page["nodes"]]
        if not page["pageInfo"]["hasNextPage"]:
            return sorted(names)
        after = page["pageInfo"]["endCursor"]


@pytest.mark.parametrize("pin", PINS)
def test_by_default_a_pin_reaches_nothing_above_it(server, api, pin):
    pinned = server.issue(api, role="MEMBER", pin=SCOPES[pin])
    owned, above = PINS[pin]
    assert listed(pinned) == owned
    for name in owned:
        assert pinned.getValue(scope=SCOPES[name], key="k")["value"] == name
    for name in above:
        with refused("FORBIDDEN", "scopeKinds"):
            pinned.setValue(scope=SCOPES[name], key="k", value="overwritten")
        with refused("FORBIDDEN", "scopeKinds"):
            pinned.getValue(scope=SCOPES[name], key="k")


@pytest.mark.parametrize("pin", PINS)
def test_with_every_kind_a_pin_reaches_what_is_below_and_straight_above_and_lists_no_more(server, api, pin):
    pinned = server.issue(api, role="MEMBER", pin=SCOPES[pin], scopeKinds=KINDS)
    owned, above = PINS[pin]
    reached = sorted(owned + above)
    assert listed(pinned) == reached
    for name, scope in SCOPES.items():
        if name in reached:
            assert pinned.deleteValue(scope=scope, key="k")["value"] == name
        else:
            with refused("FORBIDDEN", "pinned"):
                pinned.deleteValue(scope=scope, key="k")
    assert listed(api) == sorted(set(SCOPES) - set(reached))


@pytest.mark.parametrize("pin", PINS)
def test_a_pin_clears_and_deletes_only_what_it_owns(server, api, pin):
    pinned = server.issue(api, role="MEMBER", pin=SCOPES[pin], scopeKinds=KINDS)
    owned, _ = PINS[pin]
    for name in set(SCOPES) - set(owned):
        with refused("FORBIDDEN"):
            pinned.clearScope(scope=SCOPES[name], all=True)
        with refused("BAD_INPUT" if name == "account" else "FORBIDDEN"):
            pinned.deleteScope(scope=SCOPES[name])
    assert pinned.clearScope(scope=SCOPES[pin], all=True) == 1
    assert pinned.deleteScope(scope={"kind": SCOPES[pin]["kind"]}) == len(owned) - 1
    assert listed(api) == sorted(set(SCOPES) - set(owned))


def test_ids_that_are_left_out_come_from_the_pin_but_empty_ones_do_not(server, api):
    pinned = server.issue(api, role="WORKFLOW", pin=WORKFLOW, scopeKinds=KINDS)
    assert pinned.getValue(scope={"run": "r2"}, key="k")["value"] == "p/w/r2"
    assert pinned.getValue(scope={"kind": "PROJECT"}, key="k")["value"] == "p"
    for scope in ({}, {"run": "r", "workflow": ""}, {"kind": "PROJECT", "project": ""}):
        with refused("BAD_INPUT", "needs a"):
            pinned.getValue(scope=scope, key="k")


def test_a_filter_cannot_list_a_sibling(server, api):
    pinned = server.issue(api, role="VIEWER", pin=RUN)
    assert listed(pinned, kind="RUN") == ["p/w/r"]
    for filters in ({"project": "p2"}, {"workflow": "w2"}):
        with refused("FORBIDDEN"):
            pinned.scopes(**filters)


def test_one_forbidden_step_undoes_a_transaction(server, api):
    pinned = server.issue(api, role="WORKFLOW", pin=RUN)
    with refused("FORBIDDEN") as caught:
        pinned.transact(steps=[{"delete": {"scope": SCOPES[name], "key": "k"}} for name in ("p/w/r", "p/w/r2")])
    assert caught.value.extensions["step"] == 1
    assert listed(api) == sorted(SCOPES)


def test_listing_scopes_jumps_over_withheld_runs(server):
    api = server.new_workspace()
    api.transact(steps=[{"set": {"scope": RUN | {"run": str(run)}, "key": "k", "value": 1}} for run in range(50)])
    client = server.issue(api, role="VIEWER", scopeKinds=["ACCOUNT", "PROJECT", "WORKFLOW"])
    with patch.object(scopes, "first_path", wraps=scopes.first_path) as looks:
        assert client.scopes()["nodes"] == []
    assert looks.call_count == 2


def test_a_withheld_kind_is_not_read_listed_counted_or_deleted_from_above(server, api):
    client = server.issue(api, role="MEMBER", scopeKinds=["WORKFLOW", "ACCOUNT"], pin=PROJECT)
    assert listed(client) == ["account", "p/w", "p/w2"]
    for call in (
        lambda: client.getValue(scope=PROJECT, key="k"),
        lambda: client.scopes(kind="RUN"),
        lambda: client.viewer(select="pin { keyCount }"),
        lambda: client.deleteScope(scope=WORKFLOW),
    ):
        with refused("FORBIDDEN"):
            call()
    assert listed(api) == sorted(SCOPES)


def test_the_operator_cannot_count_keys_through_the_pin_of_another_workspaces_token(server, api):
    server.issue(api, role="VIEWER", pin=RUN)
    with refused("FORBIDDEN"):
        server.operator.tokens(workspace=api.workspace_name, select="nodes { pin { keyCount } }")


def test_an_entrys_origin_comes_from_the_pin_and_may_not_contradict_it(server, api):
    api.createStore(input=STORE)
    pinned = server.issue(api, role="WORKFLOW", pin=WORKFLOW, stores=["prices"])
    entry = pinned.writeEntry(store="prices", key="k", value={}, origin={"run": "r9"})
    assert entry["origin"] == {"project": "p", "workflow": "w", "run": "r9", "url": None}
    with refused("FORBIDDEN", "workflow"):
        pinned.writeEntry(store="prices", key="k", value={}, origin={"workflow": "w2"})


@pytest.mark.parametrize("dry_run", [True, False])
def test_an_import_that_replaces_an_entry_needs_store_update(server, dry_run):
    world = World(server)
    replacing = {"store": "prices", "file": workbook("tea", "1", "{}"), "dryRun": dry_run}
    with refused("FORBIDDEN", "STORE_UPDATE"):
        world.issue(permissions=["STORE_CREATE"]).importEntries(**replacing)
    assert "note" in world.admin.entry(store="prices", key="tea", entryId="1")["value"]
    assert world.issue(permissions=["STORE_CREATE", "STORE_UPDATE"]).importEntries(**replacing)["replaced"] == 1
