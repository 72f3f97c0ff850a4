"""Value schemas, as a client meets them. The rules in detail are in test_rules.py."""

import select
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.client import refused
from tests.harness.stores import SCHEMA, new_store, numbers, write


def holding(rule):
    return {"type": "object", "properties": {"n": rule}}


@pytest.mark.parametrize(
    "schema",
    [
        "text",
        {"type": "array"},
        {"type": "object"},
        {"type": "object", "properties": {"key": {}}},
        {"type": "object", "properties": {"entryId": {}}},
        holding({"type": "text"}),
        holding({"$ref": "#/properties/n"}),
        holding({"description": "x" * 65_536}),
    ],
)
def test_an_unfit_schema_neither_makes_nor_changes_a_store(api, schema):
    store = new_store(api)
    with refused("INVALID_SCHEMA", "valueSchema"):
        new_store(api, "other", schema)
    with refused("INVALID_SCHEMA", "valueSchema"):
        api.updateStore(store="s", changes={"valueSchema": schema, "name": "renamed"})
    assert api.stores()["nodes"] == [store]


@pytest.mark.parametrize("padding", [0, 30_000], ids=["on the event loop", "in a worker"])
def test_nothing_that_a_schema_points_to_is_fetched(api, tmp_path, padding):
    file = tmp_path / "schema.json"
    file.write_text("{}")
    beside = {"description": "x" * padding}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"
        for rule in (
            {"$ref": address},
            {"$ref": file.as_uri()},
            {"$dynamicRef": f"{address}#a"},
            {"$id": address, "$ref": "sibling.json"},
            {"$schema": address},
        ):
            with refused("INVALID_SCHEMA"):
                new_store(api, schema=holding(rule) | beside)

        # An address is only a name when the schema holds what it names.
        own = {"$defs": {"it": {"$id": address, "type": "string"}}}
        new_store(api, schema=holding({"$ref": address}) | own | beside)
        with refused("SCHEMA_VIOLATION", "'type'"):
            write(api, 1)
        assert select.select([listener], [], [], 0)[0] == []


def test_every_way_of_writing_names_the_path_and_the_rule(api):
    new_store(api, schema=holding({"items": {"multipleOf": 0.01, "format": "date"}}))
    entry = write(api, [19.99, "2024-02-29"])
    for operation, target in (
        ("writeEntry", {"key": "k"}),
        ("createEntry", {"key": "k"}),
        ("updateEntry", {"id": entry["id"]}),
    ):
        for value, path, rule in (
            ({"n": [1, 19.999]}, "/n/1", "multipleOf"),
            ({"n": ["2023-02-29"]}, "/n/0", "format"),
            ([1], "/", "type"),
        ):
            with refused("SCHEMA_VIOLATION", f"'{rule}' at '{path}'") as caught:
                api.call(operation, store="s", value=value, **target)
            assert (caught.value.extensions["path"], caught.value.extensions["rule"]) == (path, rule)
    assert api.entries(store="s")["nodes"] == [entry]


def test_what_was_read_can_be_written_back_to_a_closed_schema(api):
    new_store(api, schema=SCHEMA | {"additionalProperties": False})
    read = write(api, {"key": "inner"}, entryId="e")["value"]
    assert read == {"n": {"key": "inner"}, "key": "k", "entryId": "e"}
    assert api.writeEntry(store="s", key="l", value=read)["value"] == {"n": {"key": "inner"}, "key": "l"}


def test_other_requests_are_served_while_a_slow_pattern_runs_out_of_time(api):
    new_store(api, "slow", holding({"pattern": r"^(a|a)*\1$"}))
    new_store(api)
    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(write, api, "a" * 60 + "!", store="slow")
        served = 0
        while not slow.done():
            write(api, "a")
            served += 1
    # With the server held up, only one that slipped in before and one that waited could have been served.
    assert served > 5
    with refused("LIMIT_EXCEEDED", "Simplify the schema"):
        slow.result()
    assert numbers(api, "slow") == []


def test_unique_items_copes_with_the_largest_entry(api):
    new_store(api, schema=holding({"uniqueItems": True}))
    items = [{"n": n} for n in range(22_000)]
    write(api, items)
    with refused("SCHEMA_VIOLATION", "uniqueItems"):
        write(api, [*items, {"n": 0.0}])
    assert numbers(api) == [items]
