"""Which stores a token reaches. tests/access/test_table.py tries every operation on one that it does not."""

import pytest

from tests.access.world import STORE
from tests.harness.client import RUN, refused

ENTRY = {"key": "k", "value": {}}


@pytest.fixture
def ids(api):
    return {name: api.createStore(input=STORE | {"name": name})["id"] for name in "abcd"}


def listed(client):
    names, after = "", None
    while True:
        page = client.stores(first=1, after=after)
        names += "".join(store["name"] for store in page["nodes"])
        if not page["pageInfo"]["hasNextPage"]:
            return names
        after = page["pageInfo"]["endCursor"]


@pytest.mark.parametrize(
    ("token", "reached"),
    [
        ({}, "abcd"),
        ({"stores": []}, ""),
        ({"stores": ["d", "b", "b"]}, "bd"),
        ({"pin": RUN}, ""),
        ({"pin": RUN, "stores": ["c"]}, "c"),
        ({"pin": RUN, "allStores": True}, "abcd"),
    ],
)
def test_a_token_lists_and_writes_only_its_stores(server, api, ids, token, reached):
    client = server.issue(api, role="MEMBER", **token)
    assert listed(client) == reached
    for name in ids:
        # After this write the node remembers the store, and looks it up no more.
        api.writeEntry(store=name, **ENTRY)
        if name in reached:
            client.writeEntry(store=name, **ENTRY)
        else:
            with refused("FORBIDDEN", "`stores`"):
                client.writeEntry(store=name, **ENTRY)
        assert api.store(store=name)["entryCount"] == 1 + (name in reached)


def test_it_keeps_ids_so_it_follows_a_renamed_store_and_not_the_name(server, api, ids):
    client = server.issue(api, role="MEMBER", stores=["a", ids["b"]])
    assert client.viewer()["stores"] == sorted([ids["a"], ids["b"]])
    client.writeEntry(store="a", **ENTRY)
    api.updateStore(store="a", changes={"name": "z"})
    api.updateStore(store="c", changes={"name": "a"})
    with refused("FORBIDDEN"):
        client.writeEntry(store="a", **ENTRY)
    api.deleteStore(store="b")
    api.createStore(input=STORE | {"name": "b"})
    assert listed(client) == "z"
    with refused("STORE_NOT_FOUND"):
        client.writeEntry(store=ids["b"], **ENTRY)


def test_it_cannot_tell_a_withheld_store_from_a_missing_one_or_create_one(server, api, ids):
    client = server.issue(api, role="MEMBER", stores=["a"])
    assert client.result('{ store(store: "b") { id } }') == client.result('{ store(store: "x") { id } }')
    with refused("FORBIDDEN", "`allStores`"):
        client.createStore(input=STORE)


def test_it_passes_on_only_its_own_stores(server, api, ids):
    issuer = server.issue(api, role="ADMIN", stores=["a", "b"])
    for more in ({}, {"allStores": True}, {"pin": RUN, "allStores": True}, {"stores": ["a", "c"]}, {"stores": ["x"]}):
        with refused("FORBIDDEN", "`stores`"):
            server.issue(issuer, role="VIEWER", **more)
    assert listed(server.issue(issuer, role="VIEWER", stores=["b"])) == "b"
    assert listed(server.issue(issuer, role="VIEWER", pin=RUN)) == ""


def test_stores_are_looked_for_in_the_new_tokens_workspace(server, api, ids):
    token = {"name": "reader", "role": "VIEWER", "stores": ["a"]}
    assert server.operator.createToken(input=token, workspace=api.workspace_name)["token"]["stores"] == [ids["a"]]
    for reference in ("a", ids["a"]):
        with refused("STORE_NOT_FOUND"):
            server.issue(role="VIEWER", stores=[reference])
