"""Stores to test with."""

from datetime import timedelta

from app.domain.clock import to_datetime

SCHEMA = {"type": "object", "properties": {"n": {}}}


def new_store(api, name="s", schema=SCHEMA, **fields):
    defaults = {"name": name, "valueSchema": schema, "maxEntriesPerKey": 1_000_000, "maxAgeDays": 36_500}
    return api.createStore(input=defaults | fields)


def write(api, n, key="k", store="s", **arguments):
    return api.writeEntry(store=store, key=key, value={"n": n}, **arguments)


def write_many(api, numbers, key="k", store="s"):
    """Much quicker than one request each."""
    entries = [{"key": key, "value": {"n": n}} for n in numbers]
    for start in range(0, len(entries), 1_000):
        api.writeEntries(store=store, entries=entries[start : start + 1_000], select="id")


def days_from_now(server, days):
    return (to_datetime(server.clock.now()) + timedelta(days=days)).isoformat(timespec="microseconds")


def numbers(api, store="s", **arguments):
    """The `n` of each entry on one page, oldest first unless told otherwise."""
    arguments = {"order": "OLDEST_FIRST", "first": 1_000} | arguments
    page = api.entries(store=store, select='nodes { value(path: "n") }', **arguments)
    return [entry["value"] for entry in page["nodes"]]
