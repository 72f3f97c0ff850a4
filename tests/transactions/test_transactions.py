import pytest

from tests.collections.support import Q, S, counts, fill, look, values
from tests.harness.client import ACCOUNT, RUN, refused
from tests.harness.crowds import at_once
from tests.harness.moments import pass_unswept, seconds_until
from tests.keys.test_values import LIMIT, nested

A = {**S, "key": "a"}


def test_each_step_sees_the_earlier_ones_and_returns_the_key_as_it_left_it(server, api):
    fill(api, ["old"])
    [item] = api.leaseFromCollection(**Q)
    keys = api.transact(
        steps=[
            {"check": {**A, "version": 0}},
            {"set": {**A, "value": 1, "ttlSeconds": 5}},
            {"increment": {**A, "valueToAdd": 0.5}},
            {"delete": A},
            {"check": {**A, "version": 0}},
            {"append": {**A, "value": [1], "appendListAsSingleItem": True}},
            {"increment": {"scope": ACCOUNT, "key": "a"}},
            {"addToCollection": {**Q, "value": "new", "delaySeconds": 1}},
            {"ack": {**Q, "receipt": item["receipt"]}},
        ]
    )
    assert values(keys[:7]) == [None, 1, 1.5, 1.5, None, [[1]], 1]
    assert (keys[3], keys[7:]) == (keys[2], [None, None])
    assert seconds_until(server, keys[2]["expiresAt"]) == 5
    assert (api.getValue(**A), api.getValue(scope=ACCOUNT, key="a")) == (keys[5], keys[6])
    assert (counts(api), values(look(api))) == ({"delayed": 1}, ["new"])


FAILURES = {
    "VERSION_CONFLICT": {"check": {**A, "version": 0}},
    "TYPE_MISMATCH": {"append": {**A, "value": 1}},
    "KEY_NOT_FOUND": {"append": {**S, "key": "doomed", "value": 1, "createIfMissing": False}},
    "LEASE_LOST": {"ack": {**Q, "receipt": "1.stale"}},
    "VALUE_TOO_LARGE": {"set": {**A, "value": "x" * (LIMIT + 1)}},
    "VALUE_TOO_DEEP": {"addToCollection": {**Q, "value": nested(33)}},
    "BAD_INPUT": {"delete": {"scope": {"kind": "RUN"}, "key": "a"}},
}


@pytest.mark.parametrize("code", FAILURES)
def test_a_failed_step_is_named_and_leaves_nothing(api, code):
    def everything():
        return api.getAllKeys(**S), api.getAllKeys(scope=RUN), api.collections(**S), look(api)

    api.setValue(**S, key="doomed", value="x" * 5000)
    fill(api, [1])
    [item] = api.leaseFromCollection(**Q)
    before = everything()
    steps = [
        {"increment": A},
        {"set": {"scope": RUN, "key": "b", "value": 1}},
        {"delete": {**S, "key": "doomed"}},
        {"ack": {**Q, "receipt": item["receipt"]}},
        {"addToCollection": {**Q, "value": 2}},
    ]
    with refused(code) as caught:
        api.transact(steps=[*steps, FAILURES[code], {"increment": A}], idempotencyKey="k")
    assert caught.value.extensions["step"] == len(steps)
    assert everything() == before
    assert api.transact(steps=steps, idempotencyKey="k")[0]["value"] == 1


def test_a_receipt_is_stale_once_used_or_once_its_lease_is_over(server, api):
    fill(api, [1])
    ack = {"ack": {**Q, "receipt": api.leaseFromCollection(**Q)[0]["receipt"]}}
    with refused("LEASE_LOST") as caught:
        api.transact(steps=[ack, ack])
    assert caught.value.extensions["step"] == 1
    pass_unswept(server, 30)
    with refused("LEASE_LOST") as caught:
        api.transact(steps=[ack])
    assert caught.value.extensions["step"] == 0


def test_a_transaction_has_up_to_a_thousand_steps_of_one_member_each(api):
    assert api.transact(steps=[]) == []
    assert values(api.transact(steps=[{"increment": A}] * 1000, select="value")) == list(range(1, 1001))
    with refused("LIMIT_EXCEEDED", "1,000"):
        api.transact(steps=[{"increment": A}] * 1001)
    for step in ({}, {"increment": A, "delete": A}, {"increment": None}):
        with refused("BAD_INPUT"):
            api.transact(steps=[step])
    assert api.getValue(**A)["value"] == 1000


def test_a_repeat_tells_steps_of_different_kinds_apart(api):
    api.transact(steps=[{"set": {**A, "value": [1]}}], idempotencyKey="k")
    with refused("IDEMPOTENCY_CONFLICT"):
        api.transact(steps=[{"append": {**A, "value": [1]}}], idempotencyKey="k")


def test_readers_never_see_half_a_transaction(api):
    names = list("abcd")

    def work(place):
        with api.socket() as socket:
            for turn in range(25):
                moves = {names[place % 4]: -turn, names[(place + 1) % 4]: turn}
                steps = [{"increment": {**S, "key": key, "valueToAdd": amount}} for key, amount in moves.items()]
                socket.call("transact", steps=steps, select="found")
                assert sum(socket.call("getAllEntries", **S).values()) == 0
                assert sum(key["value"] or 0 for key in socket.call("getValues", **S, keys=names, select="value")) == 0

    at_once(6, work)
