import pytest

from tests.harness.client import ACCOUNT, PROJECT, RUN, WORKFLOW, refused
from tests.harness.moments import DAY, INSTANT, pass_unswept, seconds_until

KINDS = ["ACCOUNT", "PROJECT", "WORKFLOW", "RUN"]


def scope(*ids):
    return {"kind": KINDS[len(ids)], **dict(zip(("project", "workflow", "run"), ids, strict=False))}


def listed(api, first=100, **filters):
    found, after, more = [], None, True
    while more:
        page = api.scopes(first=first, after=after, **filters)
        found += [tuple(filter(None, (node["project"], node["workflow"], node["run"]))) for node in page["nodes"]]
        after, more = page["pageInfo"]["endCursor"], page["pageInfo"]["hasNextPage"]
    return found


TREE = [(), ("p",), ("p", "w"), ("p", "w", "r"), ("p", "w", "r2"), ("p", "w2"), ("p", "x", "r"), ("p2", "w", "r")]


@pytest.fixture
def tree(api):
    api.transact(steps=[{"set": {"scope": scope(*ids), "key": "a", "value": ids}} for ids in TREE])


def test_scopes_need_no_creating_and_inherit_nothing(api, tree):
    for ids in TREE:
        assert api.getAllEntries(scope=scope(*ids)) == {"a": list(ids)}
    assert not api.getValue(scope=scope("p", "w", "new"), key="a")["found"]
    assert api.scope(scope=scope("p", "x"), select="kind run keyCount") == {
        "kind": "WORKFLOW",
        "run": None,
        "keyCount": 0,
    }


def test_ids_do_not_run_together(api):
    lookalikes = [("p", "a/b", "c"), ("p", "a", "b/c"), ("p", "a/b/c"), ("p/a", "b", "c"), ("p", "ab", "c")]
    for ids in lookalikes:
        assert api.atomicIncrement(scope=scope(*ids), key="a")["value"] == 1


def test_a_scope_has_one_address(api):
    for wide in (ACCOUNT, PROJECT, WORKFLOW):
        api.setValue(scope=RUN | wide, key="a", value=wide["kind"])
        assert api.getValue(scope=wide, key="a")["value"] == wide["kind"]
    api.setValue(scope={"project": 1, "workflow": 2, "run": 3}, key="a", value="RUN")
    assert api.getValue(scope=scope("1", "2", "3"), key="a")["value"] == "RUN"


@pytest.mark.parametrize("whole", [PROJECT, WORKFLOW, RUN], ids=lambda scope: scope["kind"])
def test_a_missing_id_never_widens_the_scope(api, tree, whole):
    for id in whole.keys() - {"kind"}:
        omitted = {name: value for name, value in whole.items() if name != id}
        for broken in (omitted, whole | {id: None}, whole | {id: ""}):
            with refused("BAD_INPUT", id):
                api.setValue(scope=broken, key="b", value=1)
            with refused("BAD_INPUT", id):
                api.getValue(scope=broken, key="a")
            with refused("BAD_INPUT", id):
                api.clearScope(scope=broken, all=True)
            with refused("BAD_INPUT", id):
                api.deleteScope(scope=broken)
    assert listed(api) == TREE


def test_clear_scope_needs_a_prefix_or_all(api, tree):
    for arguments in ({}, {"prefix": ""}, {"prefix": None, "all": False}):
        with refused("BAD_INPUT", "prefix"):
            api.clearScope(scope=RUN, **arguments)
    assert listed(api) == TREE


def test_clear_scope_removes_only_the_keys_of_that_scope(api, tree):
    for name in ("a%1", "a%2", "ab"):
        api.setValue(scope=WORKFLOW, key=name, value=1)
    api.addToCollection(scope=WORKFLOW, collection="a", value=1)
    api.acquireLock(scope=WORKFLOW, name="a")
    assert api.clearScope(scope=WORKFLOW, prefix="a%") == 2
    assert list(api.getAllEntries(scope=WORKFLOW)) == ["a", "ab"]
    assert [api.clearScope(scope=WORKFLOW, all=True) for _ in range(2)] == [2, 0]
    assert api.getValue(scope=RUN, key="a")["found"]
    assert api.collection(scope=WORKFLOW, collection="a")["ready"] == 1
    assert not api.acquireLock(scope=WORKFLOW, name="a")["acquired"]


@pytest.mark.parametrize("gone", [("p",), ("p", "w"), ("p", "w", "r")], ids=len)
def test_delete_scope_removes_everything_there_and_below(api, tree, gone):
    def what_is_free(ids):
        at = {"scope": scope(*ids)}
        return (
            api.setValueIfAbsent(**at, key="a", value=1)["created"],
            api.acquireLock(**at, name="a")["acquired"],
            api.takeRateLimit(**at, name="a", limit=1, perSeconds=60)["allowed"],
            api.collections(**at)["nodes"] == [],
        )

    for ids in TREE:
        what_is_free(ids)
        api.addToCollection(scope=scope(*ids), collection="a", value=1, delaySeconds=len(ids) % 2)
    below = [ids for ids in TREE if ids[: len(gone)] == gone]
    assert [api.deleteScope(scope=scope(*gone)) for _ in range(2)] == [len(below), 0]
    for ids in TREE:
        assert what_is_free(ids) == (ids in below,) * 4


def test_delete_scope_refuses_the_account_and_ids_narrower_than_the_kind(api, tree):
    for wrong in (ACCOUNT, RUN | WORKFLOW, WORKFLOW | PROJECT, PROJECT | {"run": "r"}, WORKFLOW | {"run": ""}):
        with refused("BAD_INPUT"):
            api.deleteScope(scope=wrong)
    assert listed(api) == TREE


@pytest.mark.parametrize(("name", "arguments"), [("clearScope", {"all": True}), ("deleteScope", {})])
def test_removal_works_in_batches_and_wakes_watchers(server, api, socket, name, arguments):
    steps = [{"set": {"scope": RUN, "key": str(number), "value": 1}} for number in range(601)]
    api.transact(steps=steps, select="found")
    api.setValue(scope=RUN, key="expired", value=1, ttlSeconds=1)
    neighbour = server.new_workspace()
    neighbour.setValue(scope=RUN, key="0", value=1)
    pass_unswept(server, 1)
    changes = socket.subscribe("watchKeys", scope=RUN, key="99")
    assert [next(changes)["kind"] for _ in range(2)] == ["SET", "SYNCED"]
    assert api.call(name, scope=RUN, **arguments) == 601
    assert api.getAllEntries(scope=RUN) == {}
    assert next(changes)["kind"] == "DELETED"
    assert neighbour.getAllEntries(scope=RUN) == {"0": 1}


@pytest.mark.parametrize("first", [1, 100])
def test_scopes_are_listed_and_filtered(api, tree, first):
    assert listed(api, first) == TREE
    for depth, kind in enumerate(KINDS):
        assert listed(api, first, kind=kind) == [ids for ids in TREE if len(ids) == depth]
    assert listed(api, first, project="p") == TREE[1:-1]
    assert listed(api, first, project="p", workflow="w") == TREE[2:5]
    assert listed(api, first, workflow="w", kind="RUN") == [*TREE[3:5], TREE[-1]]
    assert listed(api, first, project="o") == []


def test_scopes_lists_those_that_hold_a_key_or_an_item(server, api):
    api.setValue(scope=scope("key"), key="a", value=1, ttlSeconds=1)
    api.addToCollection(scope=scope("item"), collection="a", value=1)
    api.acquireLock(scope=scope("lock"), name="a")
    assert listed(api) == [("item",), ("key",)]
    pass_unswept(server, 1)
    api.shiftCollection(scope=scope("item"), collection="a")
    assert listed(api) == []


def test_key_count_follows_the_fields_of_a_mutation(api):
    data = api.data(
        """mutation($s: ScopeInput!) {
          a: setValue(scope: $s, key: "a", value: 1) { scope { keyCount } }
          b: setValue(scope: $s, key: "b", value: 1) { scope { keyCount } }
          clearScope(scope: $s, all: true)
          c: deleteValue(scope: $s, key: "c") { scope { keyCount } }
        }""",
        s=RUN,
    )
    assert [data[alias]["scope"]["keyCount"] for alias in "abc"] == [1, 2, 0]


def test_a_run_key_lives_thirty_days_from_its_creation_whatever_is_done_to_it(server, api):
    api.setValue(scope=WORKFLOW, key="a", value=1)
    assert seconds_until(server, api.setValue(scope=RUN, key="a", value=1)["expiresAt"]) == 30 * DAY
    pass_unswept(server, 29 * DAY)
    api.setValue(scope=RUN, key="younger", value=1)
    for key in (
        api.setValue(scope=RUN, key="a", value=2, ttlSeconds=90 * DAY),
        api.setValue(scope=RUN, key="a", value=2),
        api.atomicIncrement(scope=RUN, key="a"),
        api.setExpiry(scope=RUN, key="a", ttlSeconds=90 * DAY),
        api.setExpiry(scope=RUN, key="a", ttlSeconds=None),
    ):
        assert seconds_until(server, key["expiresAt"]) == DAY
    pass_unswept(server, DAY - INSTANT)
    assert api.getAllEntries(scope=RUN) == {"a": 3, "younger": 1}
    pass_unswept(server, INSTANT)
    assert api.getAllEntries(scope=RUN) == {"younger": 1}
    assert api.getAllEntries(scope=WORKFLOW) == {"a": 1}
