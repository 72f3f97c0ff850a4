"""The collector counts objects, not bytes, and runs seldom. So no finished call may leave its value in a cycle."""

import gc
import tracemalloc
from contextlib import suppress

import pytest

from tests.harness.client import ACCOUNT, Refused, request_for
from tests.harness.stores import new_store

KEY = {"scope": ACCOUNT, "key": "k"}
QUEUE = {"scope": ACCOUNT, "collection": "q"}
LARGE = "x" * 250_000
CALLS = {
    "a write": [("setValue", KEY | {"value": LARGE}), ("getValue", KEY), ("deleteValue", KEY)],
    "a queue": [("addToCollection", QUEUE | {"value": LARGE}), ("shiftCollection", QUEUE)],
    "an entry": [("writeEntry", {"store": "s", "key": "k", "value": {"n": LARGE}})],
    "a refused write": [("setValue", KEY | {"value": LARGE, "ifVersion": 1})],
    "a refused transaction": [
        ("transact", {"steps": [{"set": KEY | {"value": LARGE}}, {"check": KEY | {"version": 0}}]})
    ],
    "a refused entry": [("writeEntry", {"store": "strict", "key": "k", "value": {"n": LARGE}})],
    "a refused argument": [("setValue", KEY | {"value": LARGE, "type": "INTEGER"})],
    "a refused scalar": [("setValue", KEY | {"value": LARGE, "ifVersion": "one"})],
    "a refused variable": [("setValue", KEY | {"value": LARGE, "type": "NONE"})],
}


@pytest.fixture
def uncollected(stack):
    """Tells how many bytes were allocated since, and are still held."""
    gc.collect()
    gc.disable()
    stack.callback(gc.enable)
    tracemalloc.start()
    stack.callback(tracemalloc.stop)
    return lambda: tracemalloc.get_traced_memory()[0]


@pytest.mark.parametrize("calls", CALLS.values(), ids=CALLS)
def test_a_finished_call_lets_go_of_its_value(api, uncollected, calls):
    new_store(api)
    new_store(api, "strict", valueSchema={"type": "object", "properties": {"n": {"type": "number"}}})
    with api.socket() as socket:
        before = uncollected()
        for name, arguments in calls * 30:
            with suppress(Refused):
                list(socket.start(request_for(name, **arguments, select="__typename")))
        assert uncollected() - before < 15 * len(LARGE)
