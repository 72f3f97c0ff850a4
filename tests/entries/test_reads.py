"""Pages, windows, paths and aggregates."""

import pytest

from tests.harness.client import refused
from tests.harness.stores import new_store, numbers, write, write_many

NOTHING = {"count": 0, "sum": 0, "average": None, "min": None, "max": None}


@pytest.fixture(autouse=True)
def store(api):
    return new_store(api)


def total(api, **arguments):
    return api.entries(store="s", first=1, select="totalCount", **arguments)["totalCount"]


def aggregate(api, **arguments):
    return api.aggregateEntries(store="s", key="k", **arguments)


def test_an_empty_series_reads_as_nothing(api):
    write(api, 1, key="K")
    assert api.latestEntry(store="s", key="k") is None
    assert api.entries(store="s", key="k") == {"nodes": [], "pageInfo": {"hasNextPage": False, "endCursor": None}}
    assert aggregate(api) == aggregate(api, path="n") == NOTHING


def test_the_last_n_come_newest_first(api):
    write_many(api, range(5))
    write(api, 5, key="l")
    assert [entry["value"]["n"] for entry in api.entries(store="s", key="k", first=2)["nodes"]] == [4, 3]
    assert (total(api), total(api, key="k")) == (6, 5)


@pytest.mark.parametrize(
    ("order", "expected"), [("OLDEST_FIRST", [0, 1, 2, 3, 4, 5, 9]), ("NEWEST_FIRST", [5, 4, 3, 2, 1, 0])]
)
def test_pages_neither_repeat_nor_skip_while_entries_come_and_go(api, order, expected):
    for n in range(6):
        write(api, n, entryId=n)
    pages = [api.entries(store="s", order=order, first=2)]
    seen_first, seen_last = pages[0]["nodes"]
    api.deleteEntry(store="s", id=seen_last["id"])
    write(api, 8, entryId=seen_first["entryId"])
    write(api, 9)
    while pages[-1]["pageInfo"]["hasNextPage"]:
        pages.append(api.entries(store="s", order=order, first=2, after=pages[-1]["pageInfo"]["endCursor"]))

    assert [entry["value"]["n"] for page in pages for entry in page["nodes"]] == expected
    assert pages[-1]["nodes"]


def test_a_page_holds_100_entries_unless_asked_for_up_to_1000(api):
    write_many(api, range(1_001))
    assert len(api.entries(store="s")["nodes"]) == 100
    assert numbers(api, first=1_000) == list(range(1_000))
    with refused("LIMIT_EXCEEDED", "1,000"):
        numbers(api, first=1_001)
    with refused("BAD_INPUT"):
        numbers(api, first=0)
    assert aggregate(api, path="n") == {"count": 1_001, "sum": 500_500, "average": 500, "min": 0, "max": 1_000}


def test_a_page_of_large_values_comes_back_shorter(api):
    for _ in range(130):
        write(api, "x" * (262_144 - len('{"n":""}')), select="id")
    select = "nodes { id } pageInfo { hasNextPage endCursor }"
    first = api.entries(store="s", first=1_000, select=f'nodes {{ value(path: "key") }} {select}')
    rest = api.entries(store="s", select=select, after=first["pageInfo"]["endCursor"])
    assert (len(first["nodes"]), first["pageInfo"]["hasNextPage"], len(rest["nodes"])) == (128, True, 2)


def test_a_cursor_works_only_in_its_own_listing(api):
    new_store(api, "other")
    write(api, 1)
    cursor = api.entries(store="s")["pageInfo"]["endCursor"]
    for wrong in ({"after": "nonsense"}, {"after": "é"}, {"store": "other"}, {"order": "OLDEST_FIRST"}):
        with refused("BAD_INPUT", "cursor"):
            api.entries(**{"store": "s", "after": cursor} | wrong)


def test_a_prefix_is_literal(api):
    keys = ["a%", "a%b", "a_", "ab", "A%", "a\U0010ffff\U0010ffff", "b", "a"]
    for key in keys:
        write(api, key, key=key)
    for prefix in ("a", "a%", "a_", "a\U0010ffff", "c", ""):
        expected = [key for key in keys if key.startswith(prefix)]
        assert (numbers(api, keyPrefix=prefix), total(api, keyPrefix=prefix)) == (expected, len(expected))
    assert (numbers(api, key="ab", keyPrefix="a"), numbers(api, key="b", keyPrefix="a")) == (["ab"], [])


def test_every_read_keeps_to_a_window_of_creation_times(server, api):
    times = []
    for n in range(4):
        times.append(write(api, n, entryId=n)["createdAt"])
        server.advance(10)
    write(api, 0, entryId=0)

    for window, expected in (
        ({"from": times[1]}, [1, 2, 3]),
        ({"to": times[2]}, [0, 1]),
        ({"from": times[1], "to": times[3]}, [1, 2]),
        ({"from": times[1], "to": times[1]}, []),
        ({"from": times[3].replace("Z", "+00:01")}, [0, 1, 2, 3]),
        ({"from": "0001-01-01T00:00:00+14:00", "to": "9999-12-31T23:59:59-12:00"}, [0, 1, 2, 3]),
        ({"lastSeconds": 20}, [2, 3]),
        ({"lastSeconds": 19.999}, [3]),
        ({}, [0, 1, 2, 3]),
    ):
        latest = api.latestEntry(store="s", key="k", window=window)
        assert ([latest["value"]["n"]] if latest else []) == expected[-1:]
        assert numbers(api, window=window) == numbers(api, key="k", window=window) == expected
        assert total(api, window=window) == aggregate(api, window=window)["count"] == len(expected)
        assert aggregate(api, path="n", window=window)["sum"] == sum(expected)


@pytest.mark.parametrize(
    "window",
    [
        {"lastSeconds": 0},
        {"lastSeconds": -1},
        {"lastSeconds": 1, "to": "2026-01-01T00:00:00Z"},
        {"from": "2026-01-02T00:00:00Z", "to": "2026-01-01T00:00:00Z"},
        {"from": "2026-01-01T00:00:00"},
        {"from": "2026-13-01T00:00:00Z"},
    ],
)
def test_a_window_that_makes_no_sense_is_refused(api, window):
    with refused("BAD_INPUT"):
        numbers(api, window=window)


def test_a_path_is_a_pointer_or_dotted(api):
    value = {"totals": {"net": 1.0}, "lines": [{"sku": "a"}], "a/b~": 2, "a.b": 3, "7": 4, "~1": 5}
    api.writeEntry(store="s", key="k", value=value, entryId="e")
    query = 'query($path: String) { latestEntry(store: "s", key: "k") { value(path: $path) } }'
    for expected, paths in (
        (1.0, ["/totals/net", "totals.net"]),
        ("a", ["/lines/0/sku", "lines.0.sku"]),
        (2, ["/a~1b~0"]),
        (3, ["/a.b"]),
        (4, ["7"]),
        (5, ["/~01"]),
        ("e", ["entryId"]),
        (value | {"key": "k", "entryId": "e"}, ["", None]),
        (None, ["gone", "a.b", "lines.1", "lines.-1", "/lines/00", "totals.net.x", "lines.0.sku.0"]),
    ):
        for path in paths:
            assert repr(api.data(query, path=path)["latestEntry"]["value"]) == repr(expected), path


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ([0.1, 0.2], {"count": 2, "sum": 0.3, "average": 0.15, "min": 0.1, "max": 0.2}),
        ([2**70, 1], {"count": 2, "sum": 2**70 + 1, "average": 2.0**69, "min": 1, "max": 2**70}),
        ([-3, None, 0, 1.5], {"count": 3, "sum": -1.5, "average": -0.5, "min": -3, "max": 1.5}),
        ([None], NOTHING),
    ],
)
def test_an_aggregate_covers_the_numbers_at_its_path(api, members, expected):
    for member in members:
        write(api, {"net": member})
    write(api, "x" * 5_000)
    write(api, {"net": 100}, key="l")
    assert aggregate(api, path="n.net") == aggregate(api, path="/n/net") == expected
    assert aggregate(api) == NOTHING | {"count": len(members) + 1}


@pytest.mark.parametrize("member", ["5", True, [1], {}])
def test_an_aggregate_names_the_entry_that_holds_no_number(api, member):
    write(api, 1)
    with refused("TYPE_MISMATCH", write(api, member)["id"]):
        aggregate(api, path="n")


def test_a_sum_too_large_for_a_double_is_refused(api):
    write(api, 1e308)
    write(api, 1e308)
    with refused("VALUE_TOO_LARGE"):
        aggregate(api, path="n")
