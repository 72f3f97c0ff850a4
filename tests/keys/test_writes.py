"""Versions, expiry, counters and lists."""

import pytest

from tests.harness.client import WORKFLOW, refused
from tests.harness.moments import DAY, INSTANT, pass_unswept, seconds_until
from tests.keys.test_values import LIMIT, TOO_LARGE, nested

A = {"scope": WORKFLOW, "key": "a"}


def test_versions_grow_with_each_write_and_outlive_a_delete(api):
    written = [
        api.setValue(**A, value=1),
        api.setValue(**A, value=1),
        api.atomicIncrement(**A),
        api.setExpiry(**A, ttlSeconds=5),
    ]
    api.deleteValue(**A)
    written += [
        api.appendToList(**A, value=1),
        api.setValueInList(**A, index=0, value=2),
        api.deleteFromList(**A, index=0)["key"],
    ]
    versions = [0, *(key["version"] for key in written), 2**53]
    assert versions == sorted(set(versions))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("setValue", {"value": 2}),
        ("deleteValue", {}),
        ("setValueInList", {"index": 0, "value": 2}),
        ("deleteFromList", {"index": 0}),
    ],
)
def test_if_version_guards_a_write(api, name, arguments):
    key = api.setValue(**A, value=[1], ifVersion=0)
    for wrong in (0, key["version"] - 1, key["version"] + 1):
        with refused("VERSION_CONFLICT", "'a'"):
            api.call(name, **A, **arguments, ifVersion=wrong)
    assert api.getValue(**A) == key
    api.call(name, **A, **arguments, ifVersion=key["version"])
    assert api.getValue(**A)["value"] != [1]


def test_set_value_if_absent_leaves_an_existing_key_alone(api):
    first = api.setValueIfAbsent(**A, value=None)
    assert first["created"]
    assert api.setValueIfAbsent(**A, value=2, ttlSeconds=1) == {"created": False, "key": first["key"]}


def test_delete_value_returns_the_key_as_it_was(api):
    key = api.appendToList(**A, value=[1, 2])
    assert api.deleteValue(**A) == key
    assert not api.deleteValue(**A)["found"]


def test_a_write_keeps_the_time_of_creation(server, api):
    api.setValue(**A, value=1)
    pass_unswept(server, 5)
    key = api.setValue(**A, value=2)
    assert (seconds_until(server, key["createdAt"]), seconds_until(server, key["updatedAt"])) == (-5, 0)


@pytest.mark.parametrize("swept", [False, True])
def test_an_expired_key_is_missing_from_that_instant(server, api, swept):
    names = ["read", "set", "absent", "count", "append", "delete"]
    api.transact(steps=[{"set": {"scope": WORKFLOW, "key": key, "value": [1], "ttlSeconds": 1.5}} for key in names])
    at = {name: {"scope": WORKFLOW, "key": name} for name in names}
    pass_unswept(server, 1.5 - INSTANT)
    server.sweep()
    assert api.scope(scope=WORKFLOW, select="keyCount") == {"keyCount": len(names)}
    pass_unswept(server, INSTANT)
    if swept:
        server.sweep()
    assert server.sql("SELECT count(*) FROM keys WHERE key = 'absent' AND type = 'ARRAY'") == [(int(not swept),)]

    assert api.getValue(**at["read"], defaultValue=7)["value"] == 7
    assert not api.getValues(scope=WORKFLOW, keys=["read"])[0]["found"]
    assert api.awaitGetValue(**at["read"], timeoutSeconds=0)["timedOut"]
    assert api.getAllKeys(scope=WORKFLOW)["nodes"] == []
    assert api.getAllEntries(scope=WORKFLOW) == {}
    assert api.scope(scope=WORKFLOW, select="keyCount") == {"keyCount": 0}
    with refused("KEY_NOT_FOUND"):
        api.setExpiry(**at["read"], ttlSeconds=None)
    with refused("KEY_NOT_FOUND"):
        api.deleteFromList(**at["read"], index=0)
    assert seconds_until(server, api.setValue(**at["set"], value=2, ifVersion=0)["createdAt"]) == 0
    assert api.setValueIfAbsent(**at["absent"], value=2)["created"]
    assert api.atomicIncrement(**at["count"])["expiresAt"] is None
    assert api.appendToList(**at["append"], value=2)["value"] == [2]
    assert not api.deleteValue(**at["delete"])["found"]


def test_set_value_and_set_expiry_replace_the_expiry(server, api):
    api.setValue(**A, value=1, ttlSeconds=5)
    assert seconds_until(server, api.setValue(**A, value=1, ttlSeconds=9)["expiresAt"]) == 9
    assert api.setValue(**A, value=1)["expiresAt"] is None
    assert seconds_until(server, api.setExpiry(**A, ttlSeconds=7)["expiresAt"]) == 7
    with refused("BAD_INPUT", "pass null"):
        api.setExpiry(**A)
    assert api.setExpiry(**A, ttlSeconds=None)["expiresAt"] is None


@pytest.mark.parametrize("ttl", [None, 10])
def test_edits_keep_the_expiry_that_the_key_was_created_with(server, api, ttl):
    count = {"scope": WORKFLOW, "key": "count"}
    expiry = api.atomicIncrement(**count, ttlSeconds=ttl)["expiresAt"]
    assert api.appendToList(**A, value=1, ttlSeconds=ttl)["expiresAt"] == expiry
    assert (expiry and seconds_until(server, expiry)) == ttl
    pass_unswept(server, 1)
    assert api.atomicIncrement(**count, ttlSeconds=99)["expiresAt"] == expiry
    assert api.appendToList(**A, value=1, ttlSeconds=99)["expiresAt"] == expiry
    assert api.setValueInList(**A, index=0, value=2)["expiresAt"] == expiry
    assert api.deleteFromList(**A, index=0)["key"]["expiresAt"] == expiry


def test_a_time_to_live_is_positive_and_at_most_a_century(server, api):
    for ttl in (0, -1):
        with refused("BAD_INPUT", "ttlSeconds"):
            api.setValue(**A, value=1, ttlSeconds=ttl)
    assert seconds_until(server, api.setValue(**A, value=1, ttlSeconds=36_500 * DAY)["expiresAt"]) == 36_500 * DAY
    with refused("LIMIT_EXCEEDED", "ttlSeconds"):
        api.setValue(**A, value=1, ttlSeconds=36_500 * DAY + 1)


@pytest.mark.parametrize(
    ("amounts", "total"),
    [
        ([5, -7], -2),
        ([0.1, 0.2], 0.3),
        ([19.99] * 3, 59.97),
        ([0.5, 0.5], 1.0),
        ([2**63, 1], 2**63 + 1),
        ([10**40, 1], 10**40 + 1),
        ([10**40 + 1, -1e40], 1.0),
    ],
)
def test_increments_are_exact(api, amounts, total):
    returned = [api.atomicIncrement(**A, valueToAdd=amount)["value"] for amount in amounts]
    assert repr(returned[-1]) == repr(api.getValue(**A)["value"]) == repr(total)


def test_only_numbers_are_incremented_and_only_by_numbers(api):
    for value, amount in [("5", "five"), (True, True), (None, None), ([1], [1])]:
        key = api.setValue(**A, value=value)
        with refused("TYPE_MISMATCH", "not a number"):
            api.atomicIncrement(**A)
        with refused("BAD_INPUT", "valueToAdd"):
            api.atomicIncrement(scope=WORKFLOW, key="other", valueToAdd=amount)
        assert api.getValue(**A) == key


@pytest.mark.parametrize(
    ("edge", "amount"),
    [(10**4300 - 1, 1), (1 - 10**4299, -1), (1.7e308, 1.7e308), (10**400, 0.5)],
    ids=["digits", "the sign counts", "double", "fraction"],
)
def test_a_sum_that_cannot_be_stored_is_refused(api, edge, amount):
    api.atomicIncrement(**A, valueToAdd=edge)
    with refused("VALUE_TOO_LARGE"):
        api.atomicIncrement(**A, valueToAdd=amount)
    assert api.getValue(**A, type="NUMBER")["value"] == edge


def test_append_adds_a_list_item_by_item_unless_told_otherwise(api):
    assert api.appendToList(**A, value=[])["value"] == []
    api.appendToList(**A, value=[1.0, ["é"]], type="ARRAY")
    api.appendToList(**A, value=[])
    api.appendToList(**A, value=[2], appendListAsSingleItem=True, type="ARRAY")
    with refused("TYPE_MISMATCH"):
        api.appendToList(**A, value=[3], type="INTEGER")
    key = api.appendToList(**A, value=None, createIfMissing=False)
    assert (repr(key["value"]), key["length"]) == ("[1.0, ['é'], [2], None]", 4)
    assert key["size"] == len('[1.0,["é"],[2],null]'.encode())


def test_list_indexes_count_from_either_end(api):
    api.setValue(**A, value=["a", 10**30, {"z": 1.0, "a": ",]"}, "d"])
    api.setValueInList(**A, index=-4, value=[])
    api.setValueInList(**A, index=3, value=None)
    assert api.deleteFromList(**A, index=-1)["removed"] is None
    removal = api.deleteFromList(**A, index=1)
    assert (removal["removed"], repr(removal["key"]["value"])) == (10**30, "[[], {'z': 1.0, 'a': ',]'}]")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("appendToList", {"value": 1, "createIfMissing": False}),
        ("setValueInList", {"value": 1, "index": 0}),
        ("deleteFromList", {"index": 0}),
    ],
)
def test_a_list_edit_needs_a_list(api, name, arguments):
    with refused("KEY_NOT_FOUND", "'a'"):
        api.call(name, **A, **arguments)
    for value in ("[1]", {"0": 1}, None):
        api.setValue(**A, value=value)
        with refused("TYPE_MISMATCH", "not a list"):
            api.call(name, **A, **arguments)


@pytest.mark.parametrize(("items", "index"), [([], 0), ([], -1), ([1, 2], 2), ([1, 2], -3)])
def test_a_bad_index_is_refused(api, items, index):
    api.setValue(**A, value=items)
    with refused("INDEX_OUT_OF_RANGE"):
        api.setValueInList(**A, index=index, value=1)
    with refused("INDEX_OUT_OF_RANGE"):
        api.deleteFromList(**A, index=index)


def test_a_list_edit_past_the_size_limit_leaves_the_list_whole(api):
    api.setValue(**A, value=["x" * (LIMIT - len('["","é"]'.encode()))])
    with refused("VALUE_TOO_LARGE", TOO_LARGE):
        api.appendToList(**A, value="éx")
    full = api.appendToList(**A, value="é")
    assert full["size"] == LIMIT
    with refused("VALUE_TOO_LARGE", TOO_LARGE):
        api.setValueInList(**A, index=1, value="abc")
    assert api.getValue(**A) == full
    assert api.setValueInList(**A, index=1, value="ab")["size"] == LIMIT


def test_the_list_itself_counts_as_a_level(api):
    api.appendToList(**A, value=[nested(31)])
    api.appendToList(**A, value=nested(31), appendListAsSingleItem=True)
    whole = api.setValueInList(**A, index=0, value=nested(31))
    with refused("VALUE_TOO_DEEP"):
        api.appendToList(**A, value=[nested(32)])
    with refused("VALUE_TOO_DEEP"):
        api.appendToList(**A, value=nested(32), appendListAsSingleItem=True)
    with refused("VALUE_TOO_DEEP"):
        api.setValueInList(**A, index=0, value=nested(32))
    assert api.getValue(**A) == whole
