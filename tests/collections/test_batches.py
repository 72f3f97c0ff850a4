"""Commands that meet in one commit behave as if each had run alone, in order."""

from functools import partial
from unittest.mock import patch

import pytest

from app.db.backends import postgres_sessions
from tests.collections.support import Q, S, counts, fill, look, values
from tests.harness import eventually
from tests.harness.batches import in_one_batch, writer_held
from tests.harness.client import request_for
from tests.harness.crowds import cut
from tests.harness.moments import pass_unswept
from tests.harness.server import Server

A = {**S, "key": "a"}
LEASE = {"leaseSeconds": 60}
SHIFT = ("shiftCollection", Q)
FAIL = {"check": {**S, "key": "never set", "version": 1}}


@pytest.fixture
def together(server, socket):
    return partial(in_one_batch, server, socket)


def add(value):
    return "addToCollection", {**Q, "value": value}


def failing(*steps):
    return "transact", {"steps": [*steps, FAIL]}


def test_a_transaction_that_fails_halfway_leaves_nothing_and_its_neighbours_commit(api, together):
    api.setValue(**S, key="large", value="x" * 5000)
    steps = [
        {"increment": {**A, "valueToAdd": 100}},
        {"delete": {**S, "key": "large"}},
        {"set": {**S, "key": "new", "value": 1}},
    ]
    before, failed, after = together([("atomicIncrement", A), failing(*steps), ("atomicIncrement", A)])
    assert (before["value"], failed.code, failed.extensions["step"], after["value"]) == (1, "VERSION_CONFLICT", 3, 2)
    assert api.getAllEntries(**S) == {"a": 2, "large": "x" * 5000}


def test_takes_see_the_adds_before_them_but_not_those_undone(api, together):
    undone = failing({"addToCollection": {**Q, "value": "undone"}})
    outcomes = together([SHIFT, add(1), add(2), SHIFT, undone, add(3), SHIFT, SHIFT, undone, SHIFT, add(4)])
    assert [values(outcome) for outcome in outcomes if isinstance(outcome, list)] == [[], [1], [2], [3], []]
    assert (counts(api), values(look(api))) == ({"ready": 1}, [4])


def test_a_released_item_goes_ahead_of_what_an_earlier_take_had_read(api, together):
    fill(api, range(6))
    first, second = api.leaseFromCollection(**Q, count=2)
    release_first, release_second = (("releaseItem", {**Q, "receipt": item["receipt"]}) for item in (first, second))
    outcomes = together([SHIFT, release_second, SHIFT, SHIFT, release_first, ("shiftCollection", {**Q, "count": 2})])
    assert [values(outcome) for outcome in outcomes if outcome is not True] == [[2], [1], [3], [0, 4]]
    assert counts(api) == {"ready": 1}


def test_an_undone_acknowledgement_leaves_the_receipt_working(api, together):
    fill(api, [1])
    held = {**Q, "receipt": api.leaseFromCollection(**Q)[0]["receipt"]}
    _, nothing, released, taken, stale = together(
        [failing({"ack": held}), SHIFT, ("releaseItem", held), SHIFT, ("transact", {"steps": [{"ack": held}]})]
    )
    assert (nothing, released, values(taken), stale.code) == ([], True, [1], "LEASE_LOST")
    assert api.collections(**S)["nodes"] == []


def test_takes_skip_what_was_deleted_or_buried_before_them(server, api, together):
    fill(api, ["spent", "taken", "deleted", "x" * 5000, "last"])
    api.leaseFromCollection(**Q, leaseSeconds=1)
    pass_unswept(server, 1)
    delete = ("deleteItems", {**Q, "ids": [look(api)[2]["id"]]})
    leased, deleted, shifted = together([("leaseFromCollection", {**Q, "maxAttempts": 1}), delete, SHIFT])
    assert (values(leased), deleted, values(shifted)) == (["taken"], 1, ["x" * 5000])
    assert counts(api) == {"ready": 1, "leased": 1, "dead": 1}


def test_a_retry_that_meets_its_original_counts_once(api, together):
    fill(api, [1, 2])
    once = {"idempotencyKey": "k"}
    calls = [("atomicIncrement", A | once), ("shiftCollection", Q | once), ("acquireLock", {**S, "name": "a", **once})]
    *outcomes, conflict = together([*calls, *calls, ("atomicIncrement", A | once | {"valueToAdd": 2})])
    assert outcomes[:3] == outcomes[3:]
    assert conflict.code == "IDEMPOTENCY_CONFLICT"
    assert (api.getValue(**A)["value"], counts(api)) == (1, {"ready": 1})


def test_one_of_the_racers_wins(together):
    locks = together([("acquireLock", {**S, "name": "a"})] * 3)
    sets = together([("setValueIfAbsent", {**A, "value": 1})] * 3)
    assert [lock["acquired"] for lock in locks] == [result["created"] for result in sets] == [True, False, False]


def test_paced_takes_and_plain_calls_share_their_quota(api, together):
    fill(api, range(9))
    rate = {"name": "api", "limit": 4, "perSeconds": 10}
    paced = ("shiftCollection", {**Q, "count": 2, "rateLimit": rate})
    first, plain, second, third = together([paced, ("takeRateLimit", S | rate), paced, paced])
    assert (values(first), plain["remaining"], values(second), third) == ([0, 1], 1, [2], [])


def test_a_batch_that_loads_a_great_deal_is_split_and_keeps_its_order(api, together):
    for number in range(14):
        api.addToCollection(**Q, value=[number, "x" * 400_000], select="id")
    taken = together([SHIFT] * 15, batches=2)
    assert [[item["value"][0] for item in items] for items in taken] == [*([number] for number in range(14)), []]


def test_large_list_edits_count_against_the_size_of_a_batch(api, together):
    api.setValue(**A, value=[0])
    edit = ("setValueInList", {**A, "index": 0, "value": "x" * 400_000, "select": "length"})
    assert together([edit] * 12, batches=2) == [{"length": 1}] * 12


def test_so_do_small_edits_of_a_large_list(api, together):
    api.setValue(**A, value=["x" * 400_000], select="version")
    outcomes = together([("appendToList", {**A, "value": 1, "select": "length"})] * 12, batches=2)
    assert [outcome["length"] for outcome in outcomes] == list(range(2, 14))


def test_large_values_that_are_only_replaced_or_removed_are_not_loaded(api, together):
    large = "x" * 400_000
    for number in range(12):
        api.setValue(**S, key=str(number), value=large, select="version")
        fill(api, [large] * 2)
    receipts = [item["receipt"] for item in api.leaseFromCollection(**Q, count=12, select="receipt")]
    ids = [item["id"] for item in look(api)[12:]]
    sets = ("transact", {"steps": [{"set": {**S, "key": str(number), "value": 0}} for number in range(12)]})
    calls = [sets, ("ackItems", {**Q, "receipts": receipts}), ("deleteItems", {**Q, "ids": ids}), SHIFT]
    assert together(calls)[1:] == [[True] * 12, 12, []]
    assert api.getAllEntries(**S) == dict.fromkeys(map(str, range(12)), 0)


def test_an_undone_change_keeps_a_large_value_that_it_never_loaded(api, together):
    large = "x" * 5000
    api.setValue(**A, value=[large])
    api.setValue(**S, key="b", value=large)
    fill(api, [large])
    held = {**Q, "receipt": api.leaseFromCollection(**Q)[0]["receipt"]}
    sets = ({"set": {**S, "key": key, "value": 1}} for key in "aab")
    together([failing(*sets, {"ack": held}), ("appendToList", {**A, "value": 2}), ("extendLease", held | LEASE)])
    assert (api.getAllEntries(**S), values(look(api))) == ({"a": [large, 2], "b": large}, [large])


def test_postgres_stores_a_large_commit_in_parts_and_whole(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(postgres_sessions, "_STATEMENT_CHARACTERS", 250)
    wanted = {str(number): str(number) * 100 for number in range(7)}
    transaction = postgres_sessions.WriteSession
    with (
        Server(tmp_path, postgres.new_database()) as server,
        patch.object(transaction, "run", autospec=True, side_effect=transaction.run) as run,
    ):
        server.operator.transact(steps=[{"set": {**S, "key": key, "value": value}} for key, value in wanted.items()])
        assert server.operator.getAllEntries(**S) == wanted
    assert [len(call.args[-1]) for call in run.call_args_list if call.args[1].startswith("INSERT INTO keys")] == [
        3,
        3,
        1,
    ]


def test_a_woken_take_whose_client_leaves_before_the_commit_takes_nothing(server, api, socket):
    api.addToCollection(**Q, value=1, delaySeconds=5)
    socket.start(request_for("shiftCollection", **Q, waitSeconds=60))
    server.await_waiters(1)
    with writer_held(server) as spy:
        server.advance(5)
        spy.await_command()
        cut(socket)
        eventually(lambda: any(answer.cancelled() for answer in spy.answers))
    assert values(api.shiftCollection(**Q)) == [1]
