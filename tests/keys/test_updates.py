"""`updateValue`, `value(path)`, `keepLast` and `setValues`."""

import json

import pytest

from tests.harness.client import PROJECT, refused
from tests.harness.crowds import at_once

KEY = {"scope": PROJECT, "key": "a"}
BEFORE = {"name": "x", "totals": {"net": 0.1}, "tags": ["a", {"n": 1}, "c"], "none": None}


@pytest.mark.parametrize(
    ("edits", "changed"),
    [
        ({"set": {"name": None, "new.deep": [1]}}, {"name": None, "new": {"deep": [1]}}),
        ({"set": {"/a.b/c~1d": 1}}, {"a.b": {"c/d": 1}}),
        ({"set": {"tags.0": 1.0}, "increment": {"tags.1.n": 2}}, {"tags": [1.0, {"n": 3}, "c"]}),
        ({"increment": {"totals.net": 0.2, "totals.count": 1}}, {"totals": {"net": 0.3, "count": 1}}),
        ({"remove": ["totals.net", "missing.field", "tags.7.n"]}, {"totals": {}}),
        ({"remove": ["tags.0", "tags.2", "tags.1.n"]}, {"tags": [{}]}),
        ({"set": {}}, {}),
    ],
    ids=str,
)
def test_an_update_changes_only_its_fields_and_keeps_the_expiry(api, edits, changed):
    before = api.setValue(**KEY, value=BEFORE, ttlSeconds=60)
    after = api.updateValue(**KEY, **edits, ttlSeconds=5)
    assert (json.dumps(after["value"]), after["expiresAt"]) == (json.dumps(BEFORE | changed), before["expiresAt"])
    api.setValue(**KEY, value=BEFORE)
    assert api.transact(steps=[{"update": KEY | edits}])[0]["value"] == after["value"]


@pytest.mark.parametrize(
    ("edits", "code"),
    [
        ({"set": {"name.first": 1}}, "TYPE_MISMATCH"),
        ({"set": {"none.a": 1}}, "TYPE_MISMATCH"),
        ({"set": {"tags.first": 1}}, "TYPE_MISMATCH"),
        ({"remove": ["name.first"]}, "TYPE_MISMATCH"),
        ({"set": {"new": 1}, "increment": {"name": 1}}, "TYPE_MISMATCH"),
        ({"increment": {"none": 1}}, "TYPE_MISMATCH"),
        ({"set": {"tags.3": 1}}, "INDEX_OUT_OF_RANGE"),
        ({"set": {"totals": {}, "totals-b": 1}, "remove": ["/totals/net"]}, "BAD_INPUT"),
        ({"set": {"a.b": 1}, "increment": {"/a/b": 1}}, "BAD_INPUT"),
        ({"set": {"": 1}}, "BAD_INPUT"),
        ({"set": [1]}, "BAD_INPUT"),
        ({"increment": {"n": True}}, "BAD_INPUT"),
        ({}, "BAD_INPUT"),
        ({"set": {"a" + ".a" * 31: []}}, "VALUE_TOO_DEEP"),
        ({"increment": {"a" + ".a" * 32: 1}}, "VALUE_TOO_DEEP"),
        ({"set": {"large": "x" * 409_600}}, "VALUE_TOO_LARGE"),
        ({"remove": [str(number) for number in range(1_001)]}, "LIMIT_EXCEEDED"),
        ({"set": {"a": 1}, "ifVersion": 0}, "VERSION_CONFLICT"),
    ],
    ids=lambda given: str(given)[:50],
)
def test_a_refused_update_changes_nothing(api, edits, code):
    before = api.setValue(**KEY, value=BEFORE)
    with refused(code):
        api.updateValue(**KEY, **edits)
    assert api.getValue(**KEY) == before


def test_an_update_creates_a_missing_key_but_edits_only_an_object(api):
    created = api.updateValue(**KEY, set={"a" + ".a" * 31: 1}, ttlSeconds=5, ifVersion=0)
    assert created["expiresAt"]
    assert api.getValue(**KEY, select=f'value(path: "{"/a" * 31}")') == {"value": {"a": 1}}
    api.setValue(**KEY, value=[{}])
    with refused("TYPE_MISMATCH", "not an object"):
        api.updateValue(**KEY, set={"0.a": 1})


def test_parallel_branches_each_need_one_call(api):
    at_once(16, lambda branch: api.updateValue(**KEY, set={f"done.b{branch}": True}, increment={"count": 1}))
    assert api.getValue(**KEY)["value"] == {"done": {f"b{branch}": True for branch in range(16)}, "count": 16}


def test_a_path_reads_a_part_of_the_value_or_of_the_default(api):
    select = 'n: value(path: "tags.1.n") none: value(path: "/name/0")'
    assert api.getValue(**KEY, defaultValue=BEFORE, select=select) == {"n": 1, "none": None}
    assert api.setValue(**KEY, value=BEFORE, select=select) == {"n": 1, "none": None}


def test_a_bounded_list_never_fills(api):
    for number in range(6):
        kept = api.appendToList(**KEY, value=str(number) * 130_000, keepLast=3)
    assert [item[0] for item in kept["value"]] == ["3", "4", "5"]
    assert api.appendToList(**KEY, value=["x" * 409_600, 1, 2], keepLast=2)["value"] == [1, 2]
    assert api.transact(steps=[{"append": KEY | {"value": [], "keepLast": 1}}])[0]["value"] == [2]
    with refused("BAD_INPUT", "keepLast"):
        api.appendToList(**KEY, value=1, keepLast=0)


def test_a_step_may_allow_deep_nesting_and_an_update_keeps_it(api):
    deep = {"a": json.loads("[" * 99 + "]" * 99)}
    with refused("VALUE_TOO_DEEP"):
        api.transact(steps=[{"set": KEY | {"value": deep}}])
    api.transact(steps=[{"set": KEY | {"value": deep, "allowDeepNesting": True}}])
    assert api.updateValue(**KEY, set={"b": 1})["value"] == deep | {"b": 1}


def test_set_values_writes_all_or_none(api):
    many = {f"k{number}": number or None for number in range(1_000)}
    assert api.setValues(scope=PROJECT, values=many, ttlSeconds=5) == 1_000
    assert api.getValue(scope=PROJECT, key="k0")["expiresAt"]
    assert api.setValues(scope=PROJECT, values={}) == 0
    for bad, code in ({"": 1}, "BAD_INPUT"), ({"large": "x" * 409_601}, "VALUE_TOO_LARGE"):
        with refused(code) as caught:
            api.setValues(scope=PROJECT, values={"k1": "changed"} | bad)
        assert [caught.value.extensions["key"]] == list(bad)
    with refused("LIMIT_EXCEEDED"):
        api.setValues(scope=PROJECT, values=many | {"one more": 1})
    with refused("BAD_INPUT", "object"):
        api.setValues(scope=PROJECT, values=[1])
    assert api.getAllEntries(scope=PROJECT) == many
