"""A value comes back as it was sent, within its limits, and `type` never converts it."""

import json

import pytest

from tests.harness.client import RUN, data_of, refused

LIMIT = 409_600
TOO_LARGE = "Data under this key has exceeded the maximum allowed size"


def nested(levels):
    value = 0
    for level in range(levels):
        value = [value] if level % 2 else {"a": value}
    return value


def set_literal(api, literal):
    return api.data(f'mutation {{ setValue(scope: {{kind: ACCOUNT}}, key: "a", value: {literal}) {{ value }} }}')


def set_raw_variable(api, text):
    query = 'mutation($v: JSON) { setValue(scope: {kind: ACCOUNT}, key: "a", value: $v) { value } }'
    body = f'{{"query": {json.dumps(query)}, "variables": {{"v": {text}}}}}'
    return data_of(api.http.post("/graphql", content=body, headers={"Content-Type": "application/json"}).json())


def stored(api):
    return api.getValue(scope={"kind": "ACCOUNT"}, key="a")


both_ways = pytest.mark.parametrize("send", [set_literal, set_raw_variable])


@pytest.mark.parametrize(
    ("value", "type"),
    [(None, "NULL"), (0, "INTEGER"), (False, "BOOLEAN"), ("", "STRING"), ([], "ARRAY"), ({}, "OBJECT")],
)
def test_an_empty_value_is_found_and_the_default_does_not_replace_it(api, value, type):
    api.setValue(scope=RUN, key="a", value=value)
    key = api.getValue(scope=RUN, key="a", defaultValue="default")
    assert (key["found"], repr(key["value"]), key["type"]) == (True, repr(value), type)


def test_the_default_stands_in_for_a_missing_key_and_is_not_stored(api):
    key = api.getValue(scope=RUN, key="a", defaultValue={"b": [1]})
    assert (key["found"], key["value"], key["type"], key["version"]) == (False, {"b": [1]}, None, 0)
    assert api.getValue(scope=RUN, key="a")["value"] is None
    assert api.getAllEntries(scope=RUN) == {}


@both_ways
def test_a_value_comes_back_as_it_was_sent(api, send):
    texts = ["1.0", "-0.0", "5e-324", "1.7976931348623157e308", str(2**64 + 1), "9" * 4300, "-" + "9" * 4299]
    texts += ['"007"', '"2024-01-02"', r'"a\u0000b"', r'"\ud83d\ude00 é"', '"null"', "[1, 1.0, true, null, []]"]
    for text in texts:
        assert repr(send(api, text)["setValue"]["value"]) == repr(stored(api)["value"]) == repr(json.loads(text))


def test_members_keep_their_order(api):
    api.setValue(scope=RUN, key="a", value={"z": 1, "10": 2, "9": {"b": 1, "a": 2}})
    assert json.dumps(api.getValue(scope=RUN, key="a")["value"]) == '{"z": 1, "10": 2, "9": {"b": 1, "a": 2}}'
    set_literal(api, "{z: 1, a: {y: 1, b: 2}}")
    assert json.dumps(stored(api)["value"]) == '{"z": 1, "a": {"y": 1, "b": 2}}'


@both_ways
def test_what_json_cannot_hold_is_refused(api, send):
    for text in ["NaN", "Infinity", "1e400", "[-1e400]", r'"\ud800"', r'["\udc00 "]']:
        with refused("BAD_INPUT"):
            send(api, text)
    assert not stored(api)["found"]


@both_ways
@pytest.mark.parametrize("text", ["1" + "0" * 4300, "-1" + "0" * 4299], ids=["positive", "the sign counts"])
def test_an_integer_past_the_limit_is_refused(api, send, text):
    with refused("BAD_INPUT"):
        send(api, text)


@pytest.mark.parametrize(
    "field",
    [
        'setValue(scope: $s, key: "a" %s) { found }',
        'setValueIfAbsent(scope: $s, key: "a" %s) { created }',
        'appendToList(scope: $s, key: "list" %s) { found }',
        'setValueInList(scope: $s, key: "list", index: 0 %s) { found }',
        'addToCollection(scope: $s, collection: "q" %s) { id }',
        'transact(steps: [{set: {scope: $s, key: "a" %s}}]) { found }',
        'transact(steps: [{append: {scope: $s, key: "list" %s}}]) { found }',
        'transact(steps: [{addToCollection: {scope: $s, collection: "q" %s}}]) { found }',
    ],
)
def test_an_omitted_value_is_refused_at_any_depth(api, field):
    api.setValue(scope=RUN, key="list", value=[1])
    with refused("BAD_INPUT", "value is missing"):
        api.data(f"mutation($s: ScopeInput!) {{ {field % ''} }}", s=RUN)
    for value in ("$v", "[$v]", "{a: {b: $v}}"):
        with refused("BAD_INPUT"):
            api.data(f"mutation($s: ScopeInput!, $v: JSON) {{ {field % f'value: {value}'} }}", s=RUN)
    assert api.getAllEntries(scope=RUN) == {"list": [1]}
    assert api.collections(scope=RUN)["nodes"] == []
    api.data(f"mutation($s: ScopeInput!, $v: JSON) {{ {field % 'value: $v'} }}", s=RUN, v=None)


@pytest.mark.parametrize(
    "of_size",
    [
        lambda size: "x" * size,
        lambda size: "é" * (size // 2) + "x" * (size % 2),
        lambda size: '"' * size,
        lambda size: {"a": ["x" * (size - len('{"a":["",1]}')), 1]},
    ],
    ids=["ascii", "two bytes each", "escapes do not count in a string", "compact JSON"],
)
def test_the_size_limit_at_its_edge(api, of_size):
    assert api.setValue(scope=RUN, key="a", value=of_size(LIMIT))["size"] == LIMIT
    with refused("VALUE_TOO_LARGE") as caught:
        api.setValue(scope=RUN, key="a", value=of_size(LIMIT + 1))
    assert caught.value.message.startswith(TOO_LARGE)
    assert api.getValue(scope=RUN, key="a")["value"] == of_size(LIMIT)


@pytest.mark.parametrize(("deep", "levels"), [(False, 32), (True, 128)])
def test_the_nesting_limit_at_its_edge(api, deep, levels):
    api.setValue(scope=RUN, key="a", value=nested(levels), allowDeepNesting=deep)
    for value in (nested(levels + 1), [1, nested(levels)]):
        with refused("VALUE_TOO_DEEP", str(levels)):
            api.setValue(scope=RUN, key="a", value=value, allowDeepNesting=deep)
    assert api.getValue(scope=RUN, key="a")["value"] == nested(levels)


def test_an_empty_list_is_a_level_and_brackets_in_text_are_none(api):
    assert set_raw_variable(api, "[" * 32 + "]" * 32)
    assert set_raw_variable(api, json.dumps(["[{" * 100, *[[]] * 100]))
    for levels in (33, 100_000):
        with refused("VALUE_TOO_DEEP"):
            set_raw_variable(api, "[" * levels + "]" * levels)


PASSES_AS = [
    (None, {"NULL"}),
    (True, {"BOOLEAN"}),
    (3, {"INTEGER", "NUMBER"}),
    (3.0, {"INTEGER", "NUMBER"}),
    (3.5, {"NUMBER"}),
    ("3", {"STRING"}),
    ("2024-01-02", {"STRING", "DATE"}),
    ("2024-01-02T03:04:05Z", {"STRING", "DATE_TIME"}),
    ("03:04:05", {"STRING", "TIME"}),
    ([], {"ARRAY"}),
    ({}, {"OBJECT"}),
]


@pytest.mark.parametrize("type", sorted(set().union(*(types for _, types in PASSES_AS))))
def test_a_type_validates_on_write_and_read_and_never_converts(socket, type):
    for value, types in PASSES_AS:
        at = {"scope": RUN, "key": repr(value)}
        socket.call("setValue", **at, value=value)
        if type in types:
            assert repr(socket.call("getValue", **at, type=type)["value"]) == repr(value)
            assert repr(socket.call("setValue", **at, value=value, type=type)["value"]) == repr(value)
        else:
            with refused("TYPE_MISMATCH", type):
                socket.call("getValue", **at, type=type)
            with refused("TYPE_MISMATCH", type):
                socket.call("setValue", **at, value=value, type=type)


@pytest.mark.parametrize(
    ("type", "good", "bad"),
    [
        (
            "DATE",
            ["2024-02-29", "20240229", "2024-W09-4"],
            ["2023-02-29", "2024-1-2", "02/01/2024", "2024-01-02 ", "2024010212", "20240102xx", "٢٠٢٤-01-02"],
        ),
        (
            "TIME",
            ["10:30", "10:30:00Z", "10:30:00.123456789+05:30", "10:30:00,5", "10:30-0800", "T103000"],
            ["25:00", "2024", "10", "10:30:00:00", "10:30x+01:00", "10:30:00Z\0", "10:30+01:99"],
        ),
        (
            "DATE_TIME",
            ["2024-01-02T10:30", "2024-01-02t10:30:00z", "2024-01-02T10:30:00.5-08:00", "20240102T103000Z"],
            ["2024-01-02", "2024-01-02_10:30", "2024-01-02 10:30T+01:00", "2024-01-02T10:30:00.123456junk+01:00"],
        ),
    ],
)
def test_dates_and_times_are_iso_8601(api, type, good, bad):
    for text in good:
        assert api.setValue(scope=RUN, key="a", value=text, type=type)["type"] == type
        assert api.getValue(scope=RUN, key="a", type="STRING")["value"] == text
        assert api.setValue(scope=RUN, key="a", value=text)["type"] == "STRING"
    for text in bad:
        with refused("TYPE_MISMATCH", "ISO 8601"):
            api.setValue(scope=RUN, key="a", value=text, type=type)


def test_the_default_does_not_repair_a_mismatch_and_must_have_the_type_itself(api):
    api.setValue(scope=RUN, key="a", value="5")
    with refused("TYPE_MISMATCH"):
        api.getValue(scope=RUN, key="a", type="INTEGER", defaultValue=5)
    for key in ("a", "missing"):
        with refused("BAD_INPUT", "defaultValue"):
            api.getValue(scope=RUN, key=key, type="STRING", defaultValue=5)
