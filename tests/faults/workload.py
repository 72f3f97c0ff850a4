"""Clients that work on a few shared objects, and write down what they sent and saw."""

import itertools
import random
import time
from collections import defaultdict
from contextlib import suppress

import httpx

from tests.faults.history import Call
from tests.faults.models import CONFLICT, TAKEN, Bank, Counter, Lock, Queue, Register
from tests.harness import eventually
from tests.harness.client import Refused

MODELS = {
    "register": Register(),
    "counter": Counter(),
    "bank": Bank(),
    "queue": Queue(),
    "groups": Queue(),
    "lock": Lock(),
    "semaphore": Lock(slots=2),
}
_ACCOUNTS = ("a", "b", "c")
_FOR_THE_WHOLE_RUN = 86_400
_PATIENCE_SECONDS = 180


class Unanswered(Exception):
    pass


class History:
    """The calls on the objects of one scope."""

    def __init__(self, name):
        self.scope = {"kind": "PROJECT", "project": name}
        self.calls = defaultdict(list)
        self.answered = []
        self.unanswered = []
        self.retried = []
        self.internal_errors = []


class Worker:
    """One client. It has a method for each of MODELS, which makes one move on that object."""

    def __init__(self, name, clients, history):
        self._clients = clients
        self._history = history
        self._scope = history.scope
        self._random = random.Random(name)
        self._holder = None
        self._names = (f"{name}.{number}" for number in itertools.count())

    def work(self, objects, stop):
        while not stop.is_set():
            with suppress(Unanswered):
                getattr(self, self._random.choice(objects))()

    def read_everything(self):
        self._read_register()
        self._read_counter()
        self._read_bank()
        self._read_queue("queue")
        self._read_queue("groups")
        self.lock()
        self.semaphore()

    def register(self):
        value = next(self._names)
        arguments, action = {"key": "register", "value": value}, ("set", value)
        if self._random.random() < 0.6:
            seen = self._read_register()
            arguments["ifVersion"], action = seen["version"], ("set_if", value, seen["value"])
        self._write("register", action, lambda key: key["version"] if key else CONFLICT, "setValue", **arguments)

    def counter(self):
        amount = self._random.randint(1, 1000)
        action = ("add", amount)
        self._write("counter", action, lambda key: key["value"], "atomicIncrement", key="counter", valueToAdd=amount)
        if self._random.random() < 0.3:
            self._read_counter()

    def bank(self):
        source, target = self._random.sample(range(len(_ACCOUNTS)), 2)
        amount = self._random.randint(1, 1000)
        steps = [
            {"increment": {"scope": self._scope, "key": _ACCOUNTS[account], "valueToAdd": change}}
            for account, change in ((source, -amount), (target, amount))
        ]
        self._write("bank", ("transfer", source, target, amount), _values, "transact", steps=steps)
        if self._random.random() < 0.3:
            self._read_bank()

    def queue(self):
        self._use_queue("queue", None)

    def groups(self):
        self._use_queue("groups", self._random.choice("abcde"))

    def lock(self):
        self._use_lock("lock")

    def semaphore(self):
        self._use_lock("semaphore")

    def _use_queue(self, name, group):
        move, queue = self._random.random(), {"collection": name}
        if move < 0.5:
            value = f"{group}/{next(self._names)}" if group else next(self._names)
            self._write(
                name, ("add", value), lambda item: int(item["id"]), "addToCollection", **queue, value=value, group=group
            )
        elif move < 0.75:
            count = self._random.randint(1, 2)
            self._write(name, ("shift", count), _values, "shiftCollection", **queue, count=count)
        else:
            for item in self._write(
                name, ("lease",), _values, "leaseFromCollection", **queue, leaseSeconds=_FOR_THE_WHOLE_RUN
            ):
                if self._random.random() < 0.7:
                    self._call(name, ("ack", item["value"]), all, "ackItems", **queue, receipts=[item["receipt"]])
                else:
                    self._call(name, ("release", item["value"]), bool, "releaseItem", **queue, receipt=item["receipt"])

    def _use_lock(self, name):
        # As a run that is retried after it released the lock, which makes a fresh attempt under its old key.
        if self._holder is None or self._random.random() < 0.5:
            self._holder = next(self._names)
        holder = self._holder
        # Always repeatable: a lock whose token was lost would stay taken, and the rest of the round prove nothing.
        lock = self._call(
            name, ("acquire", holder), lambda lock: lock["fence"] or TAKEN,
            "acquireLock", name=name, slots=MODELS[name].slots, ttlSeconds=_FOR_THE_WHOLE_RUN, idempotencyKey=holder,
        )  # fmt: skip
        while lock["acquired"]:
            with suppress(Unanswered):
                self._call(name, ("release", holder), bool, "releaseLock", name=name, lockToken=lock["lockToken"])
                return

    def _read_register(self):
        return self._call("register", ("get",), lambda key: (key["value"], key["version"]), "getValue", key="register")

    def _read_counter(self):
        self._call("counter", ("get",), lambda key: key["value"] or 0, "getValue", key="counter")

    def _read_bank(self):
        self._call("bank", ("get",), lambda keys: tuple(key["value"] or 0 for key in keys), "getValues", keys=_ACCOUNTS)

    def _read_queue(self, name):
        self._call(
            name, ("get",), lambda queue: _values(queue["items"]["nodes"]),
            "collection", collection=name, select="items(first: 1000) { nodes { value } }",
        )  # fmt: skip

    def _write(self, *call, **arguments):
        if self._random.random() < 0.5:
            arguments["idempotencyKey"] = next(self._names)
        return self._call(*call, **arguments)

    def _call(self, object, action, result_of, field, /, **arguments):
        """A call with an idempotency key is repeated until it is answered, and must count as one."""
        history, (action, *given), began = self._history, action, time.monotonic_ns()
        if field != "transact":
            arguments["scope"] = self._scope
        while True:
            try:
                answer = self._send(field, arguments)
                break
            except Unanswered:
                # Each unanswered call doubles the checker's work, so none is sent into a known outage.
                eventually(self._some_node_is_ready, _PATIENCE_SECONDS)
                # After an internal error the round has failed, and its repeats may fail for ever.
                if "idempotencyKey" in arguments and not history.internal_errors:
                    history.retried.append(field)
                    continue
                if action != "get":
                    history.calls[object].append(Call(action, tuple(given), began))
                    history.unanswered.append(field)
                raise
        history.calls[object].append(Call(action, tuple(given), began, time.monotonic_ns(), result_of(answer)))
        history.answered.append(field)
        return answer

    def _send(self, field, arguments):
        while True:
            try:
                return self._random.choice(self._clients).call(field, **arguments)
            except httpx.ConnectError:  # nothing was sent
                time.sleep(0.2)
            except httpx.TimeoutException:  # no fault here excuses a call that hangs
                raise
            except httpx.TransportError:
                raise Unanswered from None
            except Refused as refusal:
                if refusal.code == "VERSION_CONFLICT":
                    return None
                if refusal.code == "INTERNAL":
                    self._history.internal_errors.append(field)
                if refusal.code in ("UNAVAILABLE", "INTERNAL"):
                    raise Unanswered from None
                raise

    def _some_node_is_ready(self):
        time.sleep(0.2)
        with suppress(httpx.TransportError):
            return self._random.choice(self._clients).http.get("/readyz").is_success


def _values(things):
    return tuple(thing["value"] for thing in things)
