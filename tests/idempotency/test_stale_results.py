"""A repeat never promises what has stopped being true, and a record keeps nothing that was deleted."""

import asyncio

import pytest

from app.services import retention
from tests.harness.batches import outcome_of, spying, writer_held
from tests.harness.client import PROJECT, RUN, WORKFLOW, refused, request_for
from tests.harness.moments import pass_unswept
from tests.harness.stores import new_store, numbers, write
from tests.idempotency.test_retries import CALLS, ONCE, S

LOCK = {**S, "name": "sync", "ttlSeconds": 600}
QUEUE = {**S, "collection": "q"}
LARGE = "secret" * 60_000


def recorded(server, api):
    rows = server.sql(
        "SELECT value FROM idempotency_records JOIN workspaces ON workspaces.id = workspace "
        f"WHERE name = '{api.workspace_name}'"
    )
    return [value for (value,) in rows]


@pytest.mark.parametrize("ending", ["released", "expired"])
def test_a_repeated_lock_is_a_fresh_attempt_once_it_is_lost(server, api, ending):
    first = api.acquireLock(**LOCK, idempotencyKey="run-1")
    if ending == "released":
        api.releaseLock(**S, name="sync", lockToken=first["lockToken"])
    else:
        pass_unswept(server, 600)
    second = api.acquireLock(**LOCK, idempotencyKey="run-2")
    assert not api.acquireLock(**LOCK, idempotencyKey="run-1")["acquired"]
    api.releaseLock(**S, name="sync", lockToken=second["lockToken"])
    third = api.acquireLock(**LOCK, idempotencyKey="run-1")
    assert third["fence"] > second["fence"]
    assert api.acquireLock(**LOCK, idempotencyKey="run-1") == third


def test_a_repeated_lock_shows_when_it_ends_now(api):
    first = api.acquireLock(**LOCK, **ONCE)
    api.renewLock(**S, name="sync", lockToken=first["lockToken"], ttlSeconds=1)
    again = api.acquireLock(**LOCK, **ONCE)
    assert (again["lockToken"], again["expiresAt"] < first["expiresAt"]) == (first["lockToken"], True)


def test_a_repeated_lease_gets_what_it_still_holds_and_then_starts_afresh(server, api):
    for value in range(5):
        api.addToCollection(**QUEUE, value=value)
    first = api.leaseFromCollection(**QUEUE, count=3, **ONCE)
    api.ackItems(**QUEUE, receipts=[first[0]["receipt"]])
    api.releaseItem(**QUEUE, receipt=first[1]["receipt"])
    assert api.leaseFromCollection(**QUEUE, count=3, **ONCE) == first[2:]
    pass_unswept(server, 30)
    assert [item["value"] for item in api.leaseFromCollection(**QUEUE, count=2)] == [1, 2]
    assert [item["value"] for item in api.leaseFromCollection(**QUEUE, count=3, **ONCE)] == [3, 4]


@pytest.mark.parametrize(("name", "arguments"), [("acquireLock", LOCK), ("leaseFromCollection", QUEUE)])
def test_a_repeat_that_must_wait_afresh_sleeps(server, api, socket, name, arguments):
    arguments = arguments | ONCE | {"waitSeconds": 60}
    api.addToCollection(**QUEUE, value=1)
    api.call(name, **arguments)
    api.deleteCollection(**QUEUE)
    api.breakLock(**S, name="sync")
    api.acquireLock(**LOCK)
    with spying(server) as spy:
        waiting = socket.start(request_for(name, **arguments))
        server.await_waiters(1)
        for _ in range(3):
            api.setValue(**S, key="meanwhile", value=1)
    assert spy.commands == 1 + 3
    api.breakLock(**S, name="sync")
    api.addToCollection(**QUEUE, value=2)
    outcome = outcome_of(waiting)
    assert outcome["acquired"] if name == "acquireLock" else outcome[0]["value"] == 2


def test_a_repeat_is_not_told_that_it_created_a_key_which_another_has_since_created(server, api):
    claim = {**S, "key": "claim", "ttlSeconds": 60}
    first = api.setValueIfAbsent(**claim, value="one", **ONCE)
    api.setExpiry(**claim)
    assert api.setValueIfAbsent(**claim, value="one", **ONCE) == first
    pass_unswept(server, 60)
    second = api.setValueIfAbsent(**claim, value="two")
    assert api.setValueIfAbsent(**claim, value="one", **ONCE) == {"created": False, "key": second["key"]}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("deleted", [WORKFLOW, PROJECT], ids=["its scope", "a scope above"])
def test_deleting_a_scope_removes_its_records(server, api, name, deleted):
    api.setValue(**S, key="list", value=[1])
    api.addToCollection(**QUEUE, value=1)
    api.call(name, **CALLS[name][0], **ONCE)
    assert recorded(server, api)
    api.deleteScope(scope=deleted)
    assert recorded(server, api) == []


def test_a_rerun_writes_again_and_cannot_read_back(api):
    api.addToCollection(**QUEUE, value="secret")
    api.shiftCollection(**QUEUE, **ONCE)
    api.setValue(**S, key="a", value=1, **ONCE)
    api.atomicIncrement(scope=PROJECT, key="n", **ONCE)
    api.deleteScope(**S)
    assert api.shiftCollection(**QUEUE, **ONCE) == []
    assert api.setValue(**S, key="a", value=1, **ONCE) == api.getValue(**S, key="a")
    assert api.atomicIncrement(scope=PROJECT, key="n", **ONCE)["value"] == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_transaction_stays_done_while_one_of_its_scopes_lives(server, api, order):
    other = RUN | {"run": "s"}
    gone, kept = [RUN, other][::order]
    api.setValue(scope=gone, key="a", value="secret")
    steps = [{"delete": {"scope": gone, "key": "a"}}, {"increment": {"scope": kept, "key": "n"}}]
    _, counted = api.transact(steps=steps, **ONCE)
    api.deleteScope(scope=gone)
    assert "secret" not in "".join(recorded(server, api))
    assert api.transact(steps=steps, **ONCE) == [api.getValue(scope=gone, key="a"), counted]
    assert api.getValue(scope=kept, key="n") == counted
    api.deleteScope(scope=kept)
    api.transact(steps=steps, **ONCE)
    assert api.getValue(scope=kept, key="n")["value"] == 1


@pytest.mark.parametrize("removal", ["clearStore", "deleteStore"])
def test_emptying_a_store_removes_its_records(server, api, removal):
    new_store(api)
    write(api, 1, **ONCE)
    write(api, 1, key="other", **ONCE)
    api.call(removal, store="s")
    if removal == "deleteStore":
        new_store(api)
    write(api, 2, **ONCE)
    write(api, 2, **ONCE)
    assert numbers(api) == [2]
    server.sweep()
    assert len(recorded(server, api)) == 1


def test_the_purge_of_a_cleared_store_spares_the_record_of_a_rerun(server, api, socket):
    new_store(api)
    write(api, 1, **ONCE)
    server.sweep()
    api.clearStore(store="s")
    write(api, 0, key="other")  # so that the node knows of the clearing, and the rerun needs only one commit
    with writer_held(server) as spy:
        rerun = socket.start(request_for("writeEntry", store="s", key="k", value={"n": 2}, **ONCE))
        spy.await_command()
        [purging] = server.run(lambda: [asyncio.create_task(retention.purge_deleted(server.node))])
        spy.await_command()
    first = outcome_of(rerun)
    server.run(lambda: purging)
    assert write(api, 2, **ONCE) == first
    assert numbers(api) == [0, 2]


def entry_step(store, n):
    return {"writeEntry": {"store": store, "entry": {"key": "k", "value": {"n": n}}}}


@pytest.mark.parametrize("removal", ["clearStore", "deleteStore"])
def test_a_transaction_stays_done_when_its_store_starts_anew(api, removal):
    new_store(api)
    steps = [entry_step("s", 1), {"increment": {**S, "key": "n"}}]
    first = api.transact(steps=steps, **ONCE)
    api.call(removal, store="s")
    if removal == "deleteStore":
        new_store(api)
    assert api.transact(steps=steps, **ONCE) == first
    assert (api.getValue(**S, key="n")["value"], numbers(api)) == (1, [])


def test_a_transaction_whose_entries_go_to_other_stores_is_no_repeat(api):
    for name in "st":
        new_store(api, name)
    api.transact(steps=[entry_step("s", 1), entry_step("t", 2)], **ONCE)
    with refused("IDEMPOTENCY_CONFLICT"):
        api.transact(steps=[entry_step("t", 1), entry_step("s", 2)], **ONCE)


def test_no_record_copies_a_large_value(server, api):
    new_store(api)
    calls = [
        ("setValue", {**S, "key": "a", "value": LARGE}),
        ("setValueIfAbsent", {**S, "key": "b", "value": LARGE}),
        ("setValueIfAbsent", {**S, "key": "a", "value": 1}),
        ("appendToList", {**S, "key": "c", "value": LARGE}),
        ("transact", {"steps": [{"set": {**S, "key": "d", "value": LARGE}}]}),
        ("addToCollection", {**QUEUE, "value": LARGE}),
        ("leaseFromCollection", QUEUE),
        ("writeEntry", {"store": "s", "key": "k", "value": {"n": LARGE[:200_000]}}),
    ]
    for name, arguments in calls:
        assert api.call(name, **arguments, **ONCE) == api.call(name, **arguments, **ONCE)
    assert [len(value) < 500 for value in recorded(server, api)] == [True] * len(calls)


def test_a_large_value_that_was_taken_can_be_fetched_again(api):
    api.setValue(**S, key="a", value=LARGE)
    assert [api.deleteValue(**S, key="a", **ONCE)["value"] for _ in range(2)] == [LARGE, LARGE]
