"""Cursors, receipts, lock tokens, idempotency keys and error messages give a neighbour nothing."""

import pytest

from tests.access.world import LOCK, MARK, QUEUE, STORE, World, rows
from tests.harness.client import ACCOUNT, RUN, WORKFLOW, refused

SIBLING = RUN | {"run": "r2"}
CURSOR = "pageInfo { endCursor }"
LISTINGS = {
    "keys": lambda client, scope, **page: client.getAllKeys(scope=scope, **page),
    "scopes": lambda client, scope, **page: client.scopes(**page),
    "collections": lambda client, scope, **page: client.collections(scope=scope, **page),
    "items": lambda client, scope, after=None: client.data(
        f"""query($scope: ScopeInput!, $after: String) {{
            collection(scope: $scope, collection: "jobs") {{ items(after: $after) {{ {CURSOR} }} }} }}""",
        scope=scope,
        after=after,
    )["collection"]["items"],
    "stores": lambda client, scope, **page: client.stores(**page),
    "entries": lambda client, scope, **page: client.entries(store="prices", **page),
    "tokens": lambda client, scope, **page: client.tokens(**page),
}


@pytest.fixture
def world(server):
    return World(server)


def twin_of(world):
    """The admin of a workspace like it. Counters start from the clock, so a moment later its ids are different."""
    world.server.advance(1)
    return World(world.server).admin


@pytest.fixture(params=["workspace", "pin"])
def neighbour(request, server, world):
    """A client that does not reach the world's run, and the run that it calls its own."""
    if request.param == "workspace":
        return twin_of(world), RUN
    client = world.issue(role="MEMBER", pin=SIBLING)
    client.addToCollection(scope=SIBLING, collection="jobs", value=1)
    client.leaseFromCollection(scope=SIBLING, collection="jobs")
    client.acquireLock(scope=SIBLING, name="door")
    return client, SIBLING


def test_a_cursor_works_in_its_own_listing_only(world, neighbour):
    client, scope = neighbour
    shared = ("stores", "entries", "tokens") if scope == SIBLING else ()
    for listing in (listing for name, listing in LISTINGS.items() if name not in shared):
        cursor = listing(world.admin, RUN)["pageInfo"]["endCursor"]
        assert listing(world.admin, RUN, after=cursor)["pageInfo"]["endCursor"] is None
        with refused("BAD_INPUT", "not a cursor of this listing"):
            listing(client, scope, after=cursor)


def test_a_receipt_item_id_or_lock_token_works_only_where_it_was_given(server, world, neighbour):
    client, scope = neighbour
    queue, lock = QUEUE | {"scope": scope}, LOCK | {"scope": scope, "lockToken": world.lock_token}
    receipt, before = world.item["receipt"], rows(server)
    assert client.ackItems(**queue, receipts=[receipt]) == [False]
    assert client.releaseItem(**queue, receipt=receipt) is False
    assert client.extendLease(**queue, receipt=receipt, leaseSeconds=1) is False
    assert client.deleteItems(**queue, ids=[world.item["id"]]) == 0
    assert client.renewLock(**lock) is False
    assert client.releaseLock(**lock) is False
    with refused("LEASE_LOST"):
        client.transact(steps=[{"ack": queue | {"receipt": receipt}}])
    assert rows(server) == before


def test_an_entry_id_works_only_in_its_own_store(world):
    twin = twin_of(world)
    with refused("ENTRY_NOT_FOUND"):
        twin.updateEntry(store="prices", id=world.entry_id, value={})
    assert twin.deleteEntry(store="prices", id=world.entry_id) is False
    assert twin.store(store="prices")["entryCount"] == world.admin.store(store="prices")["entryCount"] == 1


def test_looking_shows_no_receipt_and_no_lock_token(world):
    items = world.admin.collection(**QUEUE, select="items { nodes { receipt leasedUntil } }")["items"]["nodes"]
    assert [(item["receipt"], item["leasedUntil"] is not None) for item in items] == [(None, True), (None, False)]
    assert world.admin.acquireLock(**LOCK) == {"acquired": False, "lockToken": None, "fence": None, "expiresAt": None}


@pytest.mark.parametrize("apart", ["workspace", "pin"])
def test_an_idempotency_key_recalls_nothing_of_a_neighbours(server, api, apart):
    token = {"role": "WORKFLOW", "scopeKinds": ["RUN", "WORKFLOW", "ACCOUNT"]}
    first = server.issue(api, **token, pin=RUN)
    if apart == "pin":
        second = server.issue(api, **token, pin=SIBLING)
    else:
        second = server.issue(server.new_workspace(), **token, pin=RUN)
    shared = {"scope": WORKFLOW, "idempotencyKey": "once"}
    api.addToCollection(scope=WORKFLOW, collection="jobs", value=MARK)

    leased = first.leaseFromCollection(**shared, collection="jobs")
    lock = first.acquireLock(**shared, name="door")
    first.setValue(**shared, key="k", value=1)
    first.transact(steps=[{"set": {"scope": ACCOUNT, "key": "k", "value": 1}}], idempotencyKey="once")

    assert second.leaseFromCollection(**shared, collection="jobs") == []
    assert second.acquireLock(**shared, name="door")["lockToken"] != lock["lockToken"]
    # A conflict would tell that the key had been used.
    assert second.setValue(**shared, key="k", value=2)["value"] == 2
    assert second.transact(steps=[{"set": {"scope": ACCOUNT, "key": "k", "value": 2}}], idempotencyKey="once")
    assert first.leaseFromCollection(**shared, collection="jobs") == leased


def test_a_recorded_result_is_not_recalled_without_the_permission(world):
    call = {"scope": RUN, "key": "text", "idempotencyKey": "once"}
    assert world.admin.deleteValue(**call)["value"] == MARK
    for token in ({"role": "VIEWER"}, {"role": "MEMBER", "scopeKinds": ["ACCOUNT"]}):
        with refused("FORBIDDEN"):
            world.issue(**token).deleteValue(**call)


def test_a_refusal_reads_the_same_whether_the_thing_exists_or_not(server, api, world):
    pinned, keys_only = world.issue(role="MEMBER", pin=SIBLING), world.issue(permissions=["KEY_READ"])
    absent = "st_" + "0" * 24
    for client, document, real, unreal in (
        (api, "query($x: String!) { entries(store: $x) { totalCount } }", world.store_id, absent),
        (api, "query($x: String!) { entries(store: $x) { totalCount } }", STORE["name"], "nothing"),
        (keys_only, "query($x: String!) { entries(store: $x) { totalCount } }", world.store_id, absent),
        (api, "query($x: String) { tokens(workspace: $x) { nodes { id } } }", world.name, "nowhere"),
        (api, "mutation($x: String!) { createWorkspace(name: $x) { name } }", world.name, "nowhere"),
        (api, "mutation($x: String!) { deleteWorkspace(name: $x) }", world.name, "nowhere"),
        (api, "mutation($x: ID!) { revokeToken(id: $x) }", world.token_id, "tk_0"),
        (pinned, 'query($x: String!) { getValue(scope: {run: "r"}, key: $x, type: NULL) { found } }', "text", "unset"),
    ):
        assert str(client.result(document, x=real)).replace(real, unreal) == str(client.result(document, x=unreal))


def test_a_watch_hears_nothing_of_a_neighbours_writes(server, world, neighbour):
    client, scope = neighbour
    with client.socket() as socket:
        events = socket.subscribe("watchKeys", scope=scope, prefix="new")
        assert next(events)["kind"] == "SYNCED"
        world.admin.setValue(scope=RUN, key="new at home", value=MARK)
        client.setValue(scope=scope, key="new here", value=1)
        assert next(events)["key"]["key"] == "new here"
