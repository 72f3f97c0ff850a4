"""The checker accepts what concurrency and lost answers allow, and nothing else."""

import pytest

from tests.faults.history import Call, Violation, check
from tests.faults.models import CONFLICT, TAKEN, Bank, Counter, Lock, Queue, Register


def in_turn(*calls):
    """Each is (result, action, *arguments), and ends before the next begins. With the result None it never ends."""
    return [
        Call(action, tuple(arguments), 2 * turn, None if result is None else 2 * turn + 1, result)
        for turn, (result, action, *arguments) in enumerate(calls)
    ]


POSSIBLE = {
    "overlapping calls in either order": (Counter(), [Call("add", (1,), 0, 2, 3), Call("add", (2,), 1, 3, 2)]),
    "an unanswered call that happened": (Counter(), in_turn((None, "add", 1), (1, "get"))),
    "an unanswered call that did not": (Counter(), in_turn((None, "add", 1), (0, "get"))),
    "an unanswered call that happened late": (Counter(), in_turn((None, "add", 1), (0, "get"), (1, "get"))),
    "an item lost to an unanswered shift": (Queue(), in_turn((1, "add", "a"), (None, "shift", 1), ((), "get"))),
    "a released item in its old place": (
        Queue(),
        in_turn((1, "add", "a"), (2, "add", "b"), (("a",), "lease"), (True, "release", "a"), (("a",), "shift", 1)),
    ),
}
IMPOSSIBLE = {
    "a lost increment": (Counter(), [Call("add", (1,), 0, 2, 1), Call("add", (2,), 1, 3, 2)]),
    "an unanswered call that happened twice": (Counter(), in_turn((None, "add", 1), (2, "get"))),
    "an unanswered call that was undone": (Counter(), in_turn((None, "add", 1), (1, "get"), (0, "get"))),
    "an effect before its call": (Counter(), in_turn((1, "get"), (None, "add", 1))),
    "a stale read": (Register(), in_turn((1, "set", "a"), (2, "set", "b"), (("a", 1), "get"))),
    "a version used twice": (Register(), in_turn((1, "set", "a"), (1, "set", "b"))),
    "a version that stood still": (Register(), in_turn((1, "set", "a"), (None, "set", "b"), (("b", 1), "get"))),
    "two winners of one version": (Register(), in_turn((1, "set_if", "a", None), (2, "set_if", "b", None))),
    "a conflict with nobody": (Register(), in_turn((1, "set", "a"), (CONFLICT, "set_if", "b", "a"))),
    "half a transfer": (Bank(), in_turn((None, "transfer", 0, 1, 5), ((-5, 0, 0), "get"))),
    "a lost item": (Queue(), in_turn((1, "add", "a"), ((), "get"))),
    "an item taken twice": (Queue(), in_turn((1, "add", "a"), (("a",), "lease"), (("a",), "shift", 1))),
    "items out of order": (Queue(), in_turn((1, "add", "a"), (2, "add", "b"), (("b",), "shift", 1))),
    "a lost lease": (Queue(), in_turn((1, "add", "a"), (("a",), "lease"), (False, "ack", "a"))),
    "two holders of a lock": (Lock(), in_turn((1, "acquire", "a"), (2, "acquire", "b"))),
    "more holders than slots": (Lock(slots=2), in_turn((1, "acquire", "a"), (2, "acquire", "b"), (3, "acquire", "c"))),
    "two leases in one group": (
        Queue(),
        in_turn((1, "add", "a/1"), (2, "add", "a/2"), (("a/1",), "lease"), (("a/2",), "lease")),
    ),
    "a lock held by nobody": (Lock(), in_turn((TAKEN, "acquire", "a"))),
    "a fence that shrank": (Lock(), in_turn((2, "acquire", "a"), (True, "release", "a"), (1, "acquire", "b"))),
}


@pytest.mark.parametrize("name", [*POSSIBLE, *IMPOSSIBLE])
def test_the_verdict_on(name):
    try:
        check(*(POSSIBLE | IMPOSSIBLE)[name])
    except Violation:
        assert name in IMPOSSIBLE
    else:
        assert name in POSSIBLE
