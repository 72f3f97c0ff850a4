"""`watchKeys`, over WebSocket and SSE."""

from contextlib import ExitStack
from functools import partial

import pytest

from app.db.notifier import Notice, Notifier
from app.db.tables import KEYS
from app.domain import limits
from tests.harness.client import RUN, WORKFLOW, refused
from tests.harness.crowds import at_once
from tests.harness.moments import pass_unswept

SYNCED = ("SYNCED",)


@pytest.fixture(params=["websocket", "sse"])
def watch(request, server, api):
    """Starts a watch of the run, and gives its events as (kind, name, value)."""

    def start(**arguments):
        arguments |= {"scope": RUN, "select": "kind key { key value }"}
        if request.param == "sse":
            events = streams.enter_context(api.sse("watchKeys", **arguments))
        else:
            events = streams.enter_context(api.socket()).subscribe("watchKeys", **arguments)
        return ((event["kind"], *(event["key"] or {}).values()) for event in events)

    with ExitStack() as streams:
        yield start
    server.await_waiters(0)


def snapshot(events):
    return list(iter(events.__next__, SYNCED))


def set_all(api, values):
    api.transact(steps=[{"set": {"scope": RUN, "key": key, "value": values[key]}} for key in values], select="found")


def test_it_sends_the_keys_then_synced_then_changes(api, watch):
    set_all(api, {"b": 2, "a": None})
    events = watch()
    assert snapshot(events) == [("SET", "a", None), ("SET", "b", 2)]
    api.atomicIncrement(scope=RUN, key="b")
    assert next(events) == ("SET", "b", 3)
    api.deleteValue(scope=RUN, key="a")
    assert next(events) == ("DELETED", "a", None)
    api.setValue(scope=RUN, key="a", value=1)
    assert next(events) == ("SET", "a", 1)


@pytest.mark.parametrize(("filter", "matching"), [({"key": "a%"}, ["a%"]), ({"prefix": "a%"}, ["a%", "a%b"])])
def test_it_sends_only_matching_keys_of_its_own_scope(server, api, watch, filter, matching):
    set_all(api, dict.fromkeys(["a", "a%", "a%b", "ab"], 1))
    events = watch(**filter)
    assert snapshot(events) == [("SET", name, 1) for name in matching]
    api.setValue(scope=WORKFLOW, key="a%", value="above")
    server.new_workspace().setValue(scope=RUN, key="a%", value="another workspace")
    for value in (2, 3):
        set_all(api, dict.fromkeys(["a", "a%", "a%b", "ab"], value))
        assert [next(events) for _ in matching] == [("SET", name, value) for name in matching]


def test_a_key_and_a_prefix_exclude_each_other(watch):
    with refused("BAD_INPUT", "either"):
        next(watch(key="a", prefix="a"))


def test_calls_that_change_nothing_send_nothing(api, watch):
    api.setValue(scope=RUN, key="a", value=1)
    events = watch()
    snapshot(events)
    api.setValueIfAbsent(scope=RUN, key="a", value=2)
    api.deleteValue(scope=RUN, key="missing")
    with refused("TYPE_MISMATCH"):
        api.transact(steps=[{step: {"scope": RUN, "key": "b", "value": 1}} for step in ("set", "append")])
    api.setValue(scope=RUN, key="last", value=1)
    assert next(events) == ("SET", "last", 1)


def test_expiry_is_sent_within_two_seconds(server, api, watch):
    api.setValue(scope=RUN, key="a", value=1, ttlSeconds=10)
    api.setValue(scope=RUN, key="gone before", value=1, ttlSeconds=1)
    pass_unswept(server, 1)
    events = watch()
    assert snapshot(events) == [("SET", "a", 1)]
    server.sweep()
    assert next(events) == ("EXPIRED", "gone before", None)
    server.advance(8.9)
    for _ in range(21):
        server.advance(0.1)
    assert next(events) == ("EXPIRED", "a", None)


def test_expiry_is_sent_while_the_sweep_is_busy_elsewhere(server, api, watch, monkeypatch):
    monkeypatch.setattr(type(server.node.database), "sweeps", False)
    api.setValue(scope=RUN, key="a", value=1, ttlSeconds=10)
    events = watch()
    assert snapshot(events) == [("SET", "a", 1)]
    api.setValue(scope=RUN, key="b", value=2, ttlSeconds=5)
    assert next(events) == ("SET", "b", 2)
    for name in "ba":
        server.advance(5)
        assert next(events) == ("EXPIRED", name, None)
    server.sweep()
    api.setValue(scope=RUN, key="c", value=3)
    assert next(events) == ("SET", "c", 3)


def test_a_snapshot_of_many_pages_is_whole(api, watch):
    values = {f"{number:03}": "x" * (300_000 if 100 < number < 108 else 1) for number in range(250)}
    set_all(api, values)
    assert snapshot(watch()) == [("SET", *pair) for pair in values.items()]


def test_each_key_keeps_its_order_and_its_last_state_arrives(api, watch):
    names, last = "abcd", 40

    def count(place):
        with api.socket() as socket:
            for _ in range(last):
                socket.call("atomicIncrement", scope=RUN, key=names[place], select="found")

    def listen():
        seen = dict.fromkeys(names, 0)
        for event in watch():
            if event != SYNCED:
                _, name, value = event
                assert value > seen[name]
                seen[name] = value
            if set(seen.values()) == {last}:
                return seen

    assert at_once(len(names) + 1, lambda place: count(place) if place < len(names) else listen())[-1]


def test_a_watch_that_falls_too_far_behind_ends_with_an_error(api, watch, monkeypatch):
    monkeypatch.setattr(limits, "WATCH_BACKLOG_KEYS", 3)
    events = watch()
    snapshot(events)
    set_all(api, dict.fromkeys("abc", 1))
    assert [next(events)[1] for _ in range(3)] == ["a", "b", "c"]
    set_all(api, dict.fromkeys("abcd", 2))
    with refused("LIMIT_EXCEEDED", "Subscribe again"):
        next(events)


def test_a_watch_ends_when_its_node_loses_notifications(server, watch, stack):
    notifier = server.node.database.notifier
    events = watch()
    snapshot(events)
    stack.callback(server.run, notifier.set_connected, True)
    server.run(notifier.set_connected, False)
    with refused("UNAVAILABLE", "Subscribe again"):
        next(events)


def test_a_change_reaches_only_the_listeners_of_its_own_prefixes():
    notifier, heard = Notifier(), []
    listeners = {
        prefix: partial(lambda prefix, _: heard.append(prefix), prefix) for prefix in ("", "a", "ab", "abc", "b")
    }
    for prefix, listener in listeners.items():
        notifier.listen(KEYS, (1, "scope"), listener, prefix)
    notifier.forget(KEYS, (1, "scope"), listeners["a"], "a")
    notifier.publish([Notice("keys", (1, "scope", "ab"), False), Notice("keys", (2, "scope", "b"), False)])
    assert sorted(heard) == ["", "ab"]
