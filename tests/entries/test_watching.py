"""watchEntries."""

from contextlib import contextmanager
from itertools import islice

import pytest

from tests.harness.client import refused
from tests.harness.stores import new_store, write, write_many


@pytest.fixture(autouse=True)
def store(api):
    return new_store(api)


@pytest.fixture(params=["websocket", "sse"])
def watching(request, server, api):
    @contextmanager
    def watch(**arguments):
        server.await_waiters(0)
        if request.param == "sse":
            with api.sse("watchEntries", store="s", **arguments) as events:
                server.await_waiters(1)
                yield events
        else:
            with api.socket() as socket:
                events = socket.subscribe("watchEntries", store="s", **arguments)
                server.await_waiters(1)
                yield events

    return watch


def test_a_watch_sends_what_is_written_replaced_or_edited_after_it_starts(api, watching):
    edited = write(api, 1)
    deleted = write(api, 2)
    write(api, 3, entryId="e")
    with watching() as events:
        assert write(api, 4, key="l", origin={"run": "r"}) == next(events)
        assert write(api, 5, entryId="e") == next(events)
        assert api.updateEntry(store="s", id=edited["id"], value={"n": 6}) == next(events)
        api.deleteEntry(store="s", id=deleted["id"])
        assert api.createEntry(store="s", key="k", value={}) == next(events)


def test_a_watch_of_one_key_hears_nothing_else(api, watching):
    new_store(api, "other")
    with watching(key="k") as events:
        assert write(api, 1, idempotencyKey="i") == next(events)
        write(api, 1, idempotencyKey="i")
        write(api, 2, key="kk")
        write(api, 3, store="other")
        with refused("SCHEMA_VIOLATION"):
            api.writeEntry(store="s", key="k", value=[])
        assert write(api, 4) == next(events)


def test_a_listener_that_reads_late_misses_nothing(api, watching):
    with watching(select='value(path: "n")') as events:
        write_many(api, range(250))
        for _ in range(6):
            write(api, "x" * 250_000, select="id")
        assert [event["value"] for event in islice(events, 256)] == [*range(250), *["x" * 250_000] * 6]


def test_a_watch_follows_its_store_until_that_is_deleted(api, watching):
    with watching() as events:
        assert write(api, 1) == next(events)
        api.clearStore(store="s")
        api.updateStore(store="s", changes={"name": "renamed"})
        new_store(api)
        write(api, 2)
        assert write(api, 3, store="renamed") == next(events)
        api.deleteStore(store="renamed")
        with refused("STORE_NOT_FOUND"):
            next(events)


@pytest.mark.parametrize(
    ("arguments", "code"), [({"store": "never"}, "STORE_NOT_FOUND"), ({"store": "s", "key": ""}, "BAD_INPUT")]
)
def test_a_watch_of_nothing_is_refused(api, arguments, code):
    with api.socket() as socket, refused(code):
        next(socket.subscribe("watchEntries", **arguments))
