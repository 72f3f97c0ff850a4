"""Retention by count and by age, and the task that applies it."""

from app.db.repositories import entries as repository
from app.domain.limits import DAY_SECONDS
from app.services import retention
from tests.harness import eventually
from tests.harness.batches import spying
from tests.harness.stores import new_store, numbers, write, write_many


def ticking(server, probe, seconds):
    """Move the clock in steps until the server's own task has done it."""

    def step():
        server.advance(seconds)
        return probe()

    return eventually(step)


def test_the_least_recently_written_entries_of_a_key_go(server, api):
    new_store(api, maxEntriesPerKey=3)
    write(api, 0, key="other")
    edited = write(api, 1)
    write(api, 2, entryId="replaced")
    write(api, 3, origin={"workflow": "w"})
    server.sweep()
    assert numbers(api) == [0, 1, 2, 3]

    api.updateEntry(store="s", id=edited["id"], value={"n": 1})
    write(api, 2, entryId="replaced")
    api.createEntry(store="s", key="k", value={"n": 4})
    server.sweep()
    assert numbers(api) == [0, 1, 2, 4]
    assert api.store(store="s", select="entryCount writtenBy { workflow }") == {"entryCount": 4, "writtenBy": []}
    assert api.aggregateEntries(store="s", key="k")["count"] == 3


def test_a_key_written_past_its_limit_is_trimmed_without_waiting_for_a_sweep(start_server):
    server = start_server(sweep_seconds=DAY_SECONDS)
    api = server.operator
    new_store(api, maxEntriesPerKey=2)
    write_many(api, range(450))
    server.advance(1)
    eventually(lambda: numbers(api) == [448, 449])


def test_many_keys_are_trimmed_in_few_commits(server, api):
    new_store(api, maxEntriesPerKey=1)
    for number in range(240):
        write(api, number, key=str(number % 60), select="id")
    with spying(server) as spy:
        server.run(retention.trim_overgrown, server.node)
    assert (numbers(api), spy.commands) == (list(range(180, 240)), 2)


def test_an_entry_lasts_exactly_its_days_from_its_last_write(server, api):
    new_store(api, maxAgeDays=2)
    new_store(api, "longer", maxAgeDays=4)
    write(api, 0, store="longer")
    write(api, 1, key="l")
    write(api, 2, entryId="replaced")
    edited = write(api, 3)
    server.advance(DAY_SECONDS)
    write(api, 2, entryId="replaced")
    api.updateEntry(store="s", id=edited["id"], value={"n": 3})

    for seconds, left in ((DAY_SECONDS, [1, 2, 3]), (0.001, [2, 3]), (DAY_SECONDS, [])):
        server.advance(seconds)
        server.sweep()
        assert (numbers(api), api.store(store="s")["entryCount"]) == (left, len(left))
    assert numbers(api, "longer") == [0]


def test_more_old_entries_than_one_batch_holds_all_go(server, api):
    new_store(api, maxAgeDays=1)
    write_many(api, range(250))
    for _ in range(20):
        write(api, "x" * 250_000, select="id")
    server.advance(DAY_SECONDS + 1)
    write(api, "new")
    server.sweep()
    assert numbers(api) == ["new"]


def test_new_limits_apply_at_the_next_sweep(server, api):
    new_store(api)
    write(api, 0, key="old")
    server.advance(2 * DAY_SECONDS)
    write_many(api, range(1, 5))
    write_many(api, range(5, 8), key="l")
    api.updateStore(store="s", changes={"maxEntriesPerKey": 2, "maxAgeDays": 1})
    ticking(server, lambda: numbers(api) == [3, 4, 6, 7], server.settings.sweep_seconds)


def test_a_limit_that_was_raised_in_time_takes_nothing(start_server):
    server = start_server()
    api = server.operator
    new_store(api, maxEntriesPerKey=1)
    write_many(api, range(3))
    api.updateStore(store="s", changes={"maxEntriesPerKey": 3})
    server.sweep()
    assert numbers(api) == [0, 1, 2]


def test_retention_is_applied_as_the_server_starts(start_server):
    server = start_server()
    api = server.operator
    new_store(api, maxEntriesPerKey=2, maxAgeDays=1)
    new_store(api, "overgrown", maxEntriesPerKey=1)
    write(api, 0)
    write_many(api, range(3), store="overgrown")
    server.stop()
    server.clock.advance(DAY_SECONDS + 1)
    server.start()
    eventually(lambda: (numbers(api), numbers(api, "overgrown")) == ([], [2]))


def test_the_task_survives_its_own_errors(server, api, monkeypatch, caplog):
    async def broken(*_):
        raise RuntimeError("a fault in retention")

    new_store(api, maxEntriesPerKey=1)
    with monkeypatch.context() as patch:
        patch.setattr(repository.Ledger, "least_recent", broken)
        write_many(api, range(3))
        ticking(server, lambda: caplog.text.count("Retention failed") >= 4, server.settings.sweep_seconds)
        assert numbers(api) == [0, 1, 2]
    ticking(server, lambda: numbers(api) == [2], server.settings.sweep_seconds)


def test_a_fault_in_one_store_spares_the_others_and_forgets_no_key(start_server, monkeypatch):
    async def broken_for_one(ledger, *arguments):
        if ledger.store.name == broken:
            raise RuntimeError("a fault in retention")
        return await working(ledger, *arguments)

    server = start_server(sweep_seconds=DAY_SECONDS)
    api, working = server.operator, repository.Ledger.least_recent
    ids = {new_store(api, name, maxEntriesPerKey=1, maxAgeDays=1)["id"]: name for name in "ab"}
    broken, other = (ids[id] for id in sorted(ids))
    monkeypatch.setattr(repository.Ledger, "least_recent", broken_for_one)
    write(api, 0, store=other)
    server.advance(DAY_SECONDS + 1)
    eventually(lambda: numbers(api, other) == [])

    for name in ids.values():
        write_many(api, range(3), store=name)
    ticking(server, lambda: numbers(api, other) == [2], 1)
    mended, broken = broken, None
    ticking(server, lambda: numbers(api, mended) == [2], 1)


def test_cleared_and_deleted_entries_leave_the_database(start_server):
    def rows():
        return [server.sql(f"SELECT count(*) FROM {table}")[0][0] for table in tables]

    tables = ("entries", "series", "store_writers", "debris")
    server = start_server()
    api = server.operator
    for name in ("s", "deleted"):
        new_store(api, name)
        write_many(api, range(210), store=name)
        write(api, 0, store=name, origin={"workflow": "w"})
    api.clearStore(store="s")
    api.deleteStore(store="deleted")
    write(api, 1)

    ticking(server, lambda: rows() == [1, 1, 0, 0], 1)
    assert numbers(api) == [1]
