"""Waiting for an item, a lock or quota."""

import pytest

from tests.collections.support import Q, S, counts, fill, values
from tests.harness.batches import outcome_of, spying, writer_held
from tests.harness.client import refused, request_for
from tests.harness.crowds import abandoned, cut
from tests.harness.moments import INSTANT

L = {**S, "name": "lock"}
RATE = {"name": "api", "limit": 2, "perSeconds": 10}


@pytest.fixture
def begin(server, api):
    """Starts a call and sees it wait. Calling what this returns gives the outcome."""

    def start(name, /, **arguments):
        waiting = len(server.node.waiters)
        results = socket.start(request_for(name, **{"waitSeconds": 60} | arguments))
        server.await_waiters(waiting + 1)
        return lambda: outcome_of(results)

    with api.socket() as socket:
        yield start
    server.await_waiters(0)
    assert not server.node.lines


@pytest.mark.parametrize("take", ["shiftCollection", "leaseFromCollection"])
def test_a_take_waits_for_the_first_item_only(api, begin, take):
    taken = begin(take, **Q, count=5)
    api.addToCollection(**Q, value=1)
    assert values(taken()) == [1]


def test_a_released_or_redriven_item_wakes_a_waiter(api, begin):
    fill(api, [1])
    [item] = api.leaseFromCollection(**Q)
    taken = begin("leaseFromCollection", **Q)
    api.releaseItem(**Q, receipt=item["receipt"])
    api.releaseItem(**Q, receipt=taken()[0]["receipt"])
    taken = begin("leaseFromCollection", **Q, maxAttempts=2)
    assert api.redriveCollection(**Q) == 1
    assert values(taken()) == [1]


def test_an_item_that_comes_due_wakes_each_waiter_in_turn(server, api, begin):
    first, second = (begin("leaseFromCollection", **Q, leaseSeconds=7) for _ in range(2))
    api.addToCollection(**Q, value=1, delaySeconds=5)
    server.advance(5)
    assert first()[0]["attempts"] == 1
    server.advance(7)
    assert second()[0]["attempts"] == 2


def test_a_wait_that_runs_out_gets_nothing_and_passes_its_turn_on(server, api, begin):
    first, patient, last = (begin("shiftCollection", **Q, waitSeconds=seconds) for seconds in (5, 60, 5))
    api.addToCollection(**Q, value=1, delaySeconds=20)
    server.advance(5 - INSTANT)
    assert (counts(api), len(server.node.waiters)) == ({"delayed": 1}, 3)
    server.advance(INSTANT)
    assert first() == last() == []
    server.advance(15)
    assert values(patient()) == [1]


def test_a_retry_further_down_the_line_gets_what_its_original_got(api, begin):
    held = api.acquireLock(**L)
    once = {"idempotencyKey": "k"}
    locks = [begin("acquireLock", **L, **how) for how in (once, {}, once)]
    leases = [begin("leaseFromCollection", **Q, **how) for how in (once, {}, once)]
    api.releaseLock(**L, lockToken=held["lockToken"])
    api.addToCollection(**Q, value=1)
    lock, lease = locks[0](), leases[0]()
    assert (lock["acquired"], values(lease)) == (True, [1])
    assert (locks[2](), leases[2]()) == (lock, lease)


def test_waiters_are_served_in_the_order_they_came(api, begin):
    waiters = [begin("shiftCollection", **Q) for _ in range(5)]
    fill(api, range(5))
    assert [values(taken()) for taken in waiters] == [[0], [1], [2], [3], [4]]


def test_one_item_wakes_one_waiter(server, api, begin):
    server.sweep()
    first, second, *_ = (begin("shiftCollection", **Q) for _ in range(30))
    with spying(server) as spy:
        for value, taken in enumerate((first, second)):
            api.addToCollection(**Q, value=value)
            assert values(taken()) == [value]
        api.setValue(**S, key="after all attempts", value=1)
    # For each item: the add, the take, and one look by the waiter that is now first.
    assert spy.commands <= 2 * 3 + 1


def test_a_paced_waiter_waits_for_quota_and_holds_up_nobody_else(server, api, begin):
    api.takeRateLimit(**S, **RATE, cost=2)
    paced, free = begin("shiftCollection", **Q, count=9, rateLimit=RATE), begin("shiftCollection", **Q)
    fill(api, range(5))
    assert values(free()) == [0]
    server.advance(10)
    assert values(paced()) == [1, 2]


def test_a_lock_passes_down_the_line_by_release_expiry_and_delete_scope(server, api, begin):
    held = api.acquireLock(**L)
    first, second, third = (begin("acquireLock", **L, ttlSeconds=5) for _ in range(3))
    api.releaseLock(**L, lockToken=held["lockToken"])
    assert api.renewLock(**L, lockToken=first()["lockToken"], ttlSeconds=8)
    server.advance(8)
    fence = second()["fence"]
    api.deleteScope(**S)
    assert third()["fence"] > fence


def test_a_wait_for_a_lock_or_quota_can_run_out(server, api, begin):
    api.acquireLock(**L)
    api.takeRateLimit(**S, **RATE, cost=2)
    lock, quota = begin("acquireLock", **L, waitSeconds=4), begin("takeRateLimit", **S, **RATE, waitSeconds=4)
    server.advance(4)
    assert not lock()["acquired"]
    assert quota() == {"allowed": False, "remaining": 0, "retryAfterSeconds": 6}


def test_waiters_for_quota_go_as_the_window_moves(server, api, begin):
    api.takeRateLimit(**S, **RATE, cost=2)
    first, second, third = (begin("takeRateLimit", **S, **RATE) for _ in range(3))
    server.advance(10)
    assert (first()["remaining"], second()["remaining"]) == (1, 0)
    server.await_waiters(1)
    server.advance(10)
    assert third() == {"allowed": True, "remaining": 1, "retryAfterSeconds": 0}


def test_a_costly_waiter_is_served_before_cheap_callers_that_came_later(server, api, begin):
    rate = {"name": "api", "limit": 5, "perSeconds": 5}
    fill(api, [1])
    for _ in range(5):
        server.advance(1)
        api.takeRateLimit(**S, **rate)
    costly, cheap = begin("takeRateLimit", **S, **rate, cost=3), begin("takeRateLimit", **S, **rate)
    for seconds_left in (4, 3):
        server.advance(1)
        assert api.takeRateLimit(**S, **rate) == {"allowed": False, "remaining": 0, "retryAfterSeconds": seconds_left}
        assert api.shiftCollection(**Q, rateLimit=rate) == []
    server.advance(1)
    assert costly()["allowed"]
    server.await_waiters(1)
    server.advance(1)
    assert cheap()["allowed"]


def test_a_freed_slot_goes_to_the_waiter_and_only_a_spare_one_to_a_newcomer(server, api, socket, begin):
    semaphore = L | {"slots": 2}
    for name in "ab":
        api.acquireLock(**semaphore, holder=name)
    for freed, expected in (({"holder": "a"}, [False, False]), ({}, [True, False])):
        waiter, started = begin("acquireLock", **semaphore), []
        with writer_held(server) as spy:
            for name, arguments in [("breakLock", L | freed), *[("acquireLock", semaphore)] * 2]:
                started.append(socket.start(request_for(name, **arguments)))
                spy.await_command()
        _, *newcomers = map(outcome_of, started)
        assert [each["acquired"] for each in newcomers] == expected
        assert waiter()["acquired"]
        server.await_waiters(0)


def test_an_acknowledgement_wakes_the_waiter_for_the_next_of_its_group(api, begin):
    fill(api, [1, 2], group="a")
    [first] = api.leaseFromCollection(**Q)
    taken = begin("leaseFromCollection", **Q)
    api.ackItems(**Q, receipts=[first["receipt"]])
    assert values(taken()) == [2]


WAITS = {"shiftCollection": Q, "leaseFromCollection": Q, "acquireLock": L, "takeRateLimit": {**S, **RATE}}


@pytest.mark.parametrize("name", WAITS)
def test_the_longest_wait(api, name):
    fill(api, [1])
    with refused("LIMIT_EXCEEDED", "300"):
        api.call(name, **WAITS[name], waitSeconds=300.001)
    assert api.call(name, **WAITS[name], waitSeconds=300)


@pytest.mark.parametrize("transport", ["application/json", "text/event-stream", "websocket"])
def test_a_client_that_left_takes_no_item_lock_or_quota(server, api, socket, transport):
    api.acquireLock(**L, ttlSeconds=10)
    api.takeRateLimit(**S, **RATE, cost=2)
    requests = [request_for(name, **arguments, waitSeconds=60) for name, arguments in WAITS.items()]
    if transport == "websocket":
        for request in requests:
            socket.start(request)
        server.await_waiters(len(requests))
        cut(socket)
    else:
        for request in requests:
            with abandoned(server, api, request, accept=transport):
                server.await_waiters(1)
            server.await_waiters(0)
    server.await_waiters(0)
    fill(api, [1])
    server.advance(10)
    assert api.acquireLock(**L)["acquired"]
    assert api.takeRateLimit(**S, **RATE, cost=2)["allowed"]
    assert counts(api) == {"ready": 1}


def test_the_next_waiter_takes_over_from_one_that_left(server, api, begin):
    api.addToCollection(**Q, value=1, delaySeconds=5)
    with abandoned(server, api, request_for("shiftCollection", **Q, waitSeconds=60)):
        server.await_waiters(1)
        taken = begin("shiftCollection", **Q)
    server.await_waiters(1)
    server.advance(5)
    assert values(taken()) == [1]
