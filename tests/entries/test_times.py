"""An entry's own time, and the newest entry of each key."""

import pytest

from tests.harness.client import refused
from tests.harness.stores import days_from_now, new_store, numbers, write

HOUR = 3_600


@pytest.fixture(autouse=True)
def store(api):
    return new_store(api)


def latest(api, **arguments):
    page = api.latestEntries(store="s", select='nodes { key value(path: "n") } totalCount', **arguments)
    assert page["totalCount"] == len(page["nodes"])
    return [(entry["key"], entry["value"]) for entry in page["nodes"]]


def pages(api, field, **arguments):
    found, after = [], None
    while True:
        page = api.call(field, store="s", after=after, **arguments)
        found += [entry["value"]["n"] for entry in page["nodes"]]
        if not page["pageInfo"]["hasNextPage"]:
            return found
        after = page["pageInfo"]["endCursor"]


def test_entries_are_ordered_by_their_time_and_then_as_they_were_stored(api):
    now = write(api, "now")
    for n, at in enumerate(["2020-01-01T00:00:00Z", "1969-07-20T20:17:00Z", "2020-01-01T01:00:00+01:00"] * 2):
        write(api, n, at=at, entryId=9 - n)
    expected = [1, 4, 0, 2, 3, 5, "now"]
    assert now["at"] == now["createdAt"]
    for filters in ({}, {"key": "k"}, {"where": [{"path": "n", "is": "EXISTS"}]}):
        assert pages(api, "entries", first=1, order="OLDEST_FIRST", **filters) == expected
        assert pages(api, "entries", first=2, **filters) == expected[::-1]
    assert numbers(api, window={"from": "2020-01-01T00:00:00Z", "to": "2020-01-02T00:00:00Z"}) == [0, 2, 3, 5]


def test_a_replacement_keeps_its_time_unless_it_gives_one(api):
    first = api.createEntry(store="s", key="k", value={}, entryId="e", at="2020-01-01T00:00:00Z")
    assert write(api, 1, entryId="e")["at"] == api.updateEntry(store="s", id=first["id"], value={})["at"] == first["at"]
    moved = write(api, 2, entryId="e", at="2021-01-01T00:00:00Z")
    assert (moved["id"], moved["at"][:4]) == (first["id"], "2021")
    with refused("BAD_INPUT", "at most"):
        write(api, 3, at="9999-12-31T23:59:59Z")


def test_a_forecast_is_not_the_latest_until_its_time_comes(server, api):
    write(api, "now")
    write(api, "soon", at=days_from_now(server, 0.0001))
    write(api, "tomorrow", at=days_from_now(server, 1))
    for window, expected in (
        ({}, "now"),
        ({"lastSeconds": 60}, "now"),
        ({"from": days_from_now(server, -1)}, "now"),
        ({"to": days_from_now(server, 2)}, "tomorrow"),
    ):
        assert api.latestEntry(store="s", key="k", window=window)["value"]["n"] == expected
        assert latest(api, window=window) == [("k", expected)]
    assert numbers(api, window={"lastSeconds": 60}) == ["now"]
    assert numbers(api) == ["now", "soon", "tomorrow"]
    server.advance(10)
    assert latest(api) == [("k", "soon")]


def test_a_clock_that_was_ahead_for_one_write_stamps_no_later_entry(start_server):
    server = start_server()
    api = server.operator
    new_store(api, maxEntriesPerKey=2)
    true_time = write(api, 0)["at"]
    server.advance(HOUR)
    write(api, 1)
    server.advance(1 - HOUR)
    assert (api.latestEntry(store="s", key="k")["value"]["n"], latest(api)) == (1, [("k", 1)])
    after = write(api, 2)
    assert after["at"][:16] == after["createdAt"][:16] == after["updatedAt"][:16] == true_time[:16]
    assert (api.latestEntry(store="s", key="k")["value"]["n"], latest(api)) == (2, [("k", 2)])
    write(api, 3)
    assert numbers(api) == [2, 3]

    server.advance(-8)
    write(api, 4, key="l")
    new_store(api, "other")
    for n, step in ((5, -8), (6, 100)):
        write(api, n, store="other")
        server.advance(step)
    assert numbers(api, "other") == [5, 6]


def test_where_applies_to_each_keys_newest_entry_in_the_window(api):
    for key, series in {"b": [200, 5], "a": [5, 200], "ab": [150], "c": ["x" * 5_000]}.items():
        for day, n in enumerate(series, 1):
            write(api, n, key=key, at=f"2020-01-0{day}T00:00:00Z")
    above = [{"path": "n", "is": "GREATER", "value": 100}]
    assert latest(api) == [("a", 200), ("ab", 150), ("b", 5), ("c", "x" * 5_000)]
    assert latest(api, where=above) == latest(api, keyPrefix="a") == [("a", 200), ("ab", 150)]
    assert latest(api, where=above, window={"to": "2020-01-02T00:00:00Z"}) == [("ab", 150), ("b", 200)]
    assert latest(api, window={"from": "2020-01-02T00:00:00Z"}) == [("a", 200), ("b", 5)]
    assert [key for key, _ in latest(api, where=[{"path": "n", "is": "CONTAINS", "value": "x"}])] == ["c"]


def test_latest_entries_pages_through_many_keys(api):
    api.writeEntries(store="s", entries=[{"key": f"{n:03}", "value": {"n": n}} for n in range(700)], select="id")
    assert pages(api, "latestEntries", first=350) == list(range(700))
    rare = [{"path": "n", "is": "ONE_OF", "value": [0, 400, 699]}]
    assert pages(api, "latestEntries", first=1, where=rare) == [0, 400, 699]
