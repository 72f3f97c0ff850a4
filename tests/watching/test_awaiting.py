"""`awaitGetValue`, as a long poll and as a subscription over WebSocket and SSE."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from app.db.repositories import keys as repository
from tests.harness.batches import outcome_of
from tests.harness.client import PROJECT, RUN, WORKFLOW, document, refused, request_for
from tests.harness.crowds import abandoned, cut
from tests.harness.moments import DAY, INSTANT

A = {"scope": RUN, "key": "a"}


@pytest.fixture(params=["long poll", "websocket", "sse"])
def transport(request):
    return request.param


@pytest.fixture
def begin(server, api, transport):
    """Starts a wait, and gives its future."""

    def wait(arguments):
        if transport == "long poll":
            return api.awaitGetValue(**arguments)
        if transport == "sse":
            with api.sse("awaitGetValue", **arguments) as events:
                [result] = events
        else:
            with api.socket() as socket:
                [result] = socket.subscribe("awaitGetValue", **arguments)
        return result

    with ThreadPoolExecutor() as threads:
        yield lambda **arguments: threads.submit(wait, A | arguments)
        server.advance(DAY)
    server.await_waiters(0)


def met(key):
    return {"timedOut": False, "found": key["found"], "value": key["value"], "version": key["version"]}


def test_it_answers_at_once_if_the_condition_holds(api, begin):
    key = api.setValue(**A, value=None)
    assert begin(defaultValue=1).result(20) == met(key)


def test_a_commit_wakes_every_waiter_while_the_clock_stands_still(server, api, begin):
    waits = [begin() for _ in range(3)]
    server.await_waiters(3)
    api.setValue(scope=WORKFLOW, key="a", value="another scope")
    api.setValue(scope=RUN, key="ab", value="another key")
    [key] = api.transact(steps=[{"set": {**A, "value": {"done": True}}}])
    assert [wait.result(20) for wait in waits] == [met(key)] * 3


CONDITIONS = [
    ({"equals": 1}, [True, "1", [1], 2], 1.0),
    ({"equals": False}, [0, None, ""], False),
    ({"equals": {"a": [1], "b": 0}}, [{"a": [True], "b": 0}, {"a": [1]}, {"a": [1, 1], "b": 0}], {"b": 0, "a": [1.0]}),
    ({"atLeast": 0}, [-0.5, True, "5"], 0),
    ({"atLeast": 2**53 + 1}, [2**53, float(2**53)], 2**53 + 1),
    ({"lengthAtLeast": 2}, [[1], "ab", {"a": 1, "b": 2}], [1, 2]),
    ({"lengthAtLeast": 0}, ["", None], []),
]


@pytest.mark.parametrize(("until", "misses", "hit"), CONDITIONS)
def test_conditions(server, api, socket, until, misses, hit):
    results = socket.subscribe("awaitGetValue", **A, until=until)
    server.await_waiters(1)
    for value in misses:
        api.setValue(**A, value=value)
        assert api.awaitGetValue(**A, until=until, timeoutSeconds=0)["timedOut"]
    key = api.setValue(**A, value=hit)
    assert list(results) == [met(key)]


def test_a_condition_has_exactly_one_sound_member(api):
    for until in ({}, {"equals": 1, "atLeast": 1}, {"equals": None}, {"atLeast": "one"}, {"atLeast": True}):
        with refused("BAD_INPUT"):
            api.awaitGetValue(**A, until=until, timeoutSeconds=0)


@pytest.mark.parametrize("ending", ["deleted", "expired"])
def test_a_key_that_goes_has_another_version(server, api, begin, ending):
    version = api.setValue(**A, value=1, ttlSeconds=5)["version"]
    wait = begin(until={"versionNot": version}, defaultValue="gone")
    server.await_waiters(1)
    if ending == "deleted":
        api.deleteValue(**A)
    else:
        server.advance(5)
    assert wait.result(20) == {"timedOut": False, "found": False, "value": "gone", "version": 0}


def test_a_timeout_gives_the_value_as_it_is_or_the_default(server, api, begin):
    waits = [begin(until={"atLeast": 9}), begin(key="missing", defaultValue=[])]
    server.await_waiters(2)
    server.advance(30 - INSTANT)
    key = api.setValue(**A, value=8)
    assert len(server.node.waiters) == 2
    server.advance(INSTANT)
    assert waits[0].result(20) == met(key) | {"timedOut": True}
    assert waits[1].result(20) == {"timedOut": True, "found": False, "value": [], "version": 0}


def test_the_type_is_checked_on_what_arrives(server, api, begin):
    wait = begin(type="INTEGER")
    server.await_waiters(1)
    api.setValue(**A, value="5")
    with refused("TYPE_MISMATCH"):
        wait.result(20)


def test_the_longest_wait(api, begin, transport):
    longest = 300 if transport == "long poll" else DAY
    api.setValue(**A, value=1)
    assert begin(timeoutSeconds=longest).result(20)["found"]
    with refused("LIMIT_EXCEEDED", f"{longest:,}"):
        begin(timeoutSeconds=longest + 0.001).result(20)
    with refused("BAD_INPUT", "timeoutSeconds"):
        begin(timeoutSeconds=-1).result(20)


def test_a_commit_between_the_first_look_and_the_wait_is_not_missed(server, api):
    look, written = repository.get, []

    async def look_then_write(*arguments):
        found = await look(*arguments)
        if not written:
            written.append(await server._loop.run_in_executor(None, lambda: api.setValue(**A, value=1)))
        return found

    with patch.object(repository, "get", look_then_write), api.socket() as socket:
        assert socket.call("awaitGetValue", **A) == met(written[0])


def test_waiters_do_not_poll(server, api, socket):
    with patch.object(repository, "get", wraps=repository.get) as look:
        for _ in range(20):
            socket.subscribe("awaitGetValue", **A)
        server.await_waiters(20)
        for second in range(10):
            server.advance(1)
            api.setValue(scope=RUN, key="other", value=second)
        assert look.call_count == 20


@pytest.mark.parametrize("name", ["awaitGetValue", "watchKeys"])
def test_a_client_that_drops_its_stream_is_freed_without_a_write(server, api, socket, name):
    request = {"query": document("subscription", name, tuple(A)), "variables": A}
    with abandoned(server, api, request, accept="text/event-stream"):
        socket.start(request)
        server.await_waiters(2)
        cut(socket)
        server.await_waiters(1)
    server.await_waiters(0)
    assert "keys" not in {table for table, _ in server.node.database.notifier._by_id}


def test_a_client_that_drops_its_long_poll_is_freed_without_a_write(server, api):
    with abandoned(server, api, request_for("awaitGetValue", **A)):
        server.await_waiters(1)
    server.await_waiters(0)


def test_a_websocket_holds_a_thousand_waiters(server, api, socket):
    waits = [socket.subscribe("awaitGetValue", **A, select="value") for _ in range(1001)]
    with refused("LIMIT_EXCEEDED", "1,000"):
        next(waits.pop())
    server.await_waiters(1000)
    api.setValue(**A, value=1)
    assert [list(wait) for wait in waits] == [[{"value": 1}]] * 1000
    assert socket.call("getValue", **A)["found"]


def test_a_node_holds_as_many_waiters_as_its_setting_says(server, start_server):
    assert server.settings.max_waiters == 20_000
    small = start_server(max_waiters=2)
    api = small.operator
    api.acquireLock(scope=RUN, name="held")
    with api.socket() as socket:
        first, _ = socket.subscribe("awaitGetValue", **A), socket.subscribe("watchKeys", scope=RUN)
        small.await_waiters(2)
        for name, arguments in {
            "awaitGetValue": {"key": "a"},
            "shiftCollection": {"collection": "q", "waitSeconds": 1},
            "acquireLock": {"name": "held", "waitSeconds": 1},
        }.items():
            with refused("LIMIT_EXCEEDED", "STEPSTORE_MAX_WAITERS"):
                api.call(name, scope=RUN, **arguments)
        with refused("LIMIT_EXCEEDED", "STEPSTORE_MAX_WAITERS"):
            next(socket.subscribe("watchKeys", scope=RUN))
        assert api.acquireLock(scope=RUN, name="free", waitSeconds=1)["acquired"]
        api.setValue(**A, value=1)
        assert next(first)["found"]
        assert next(socket.subscribe("watchKeys", scope=WORKFLOW))["kind"] == "SYNCED"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("awaitGetValue", {"key": "never", "timeoutSeconds": 2}),
        ("shiftCollection", {"collection": "empty", "waitSeconds": 2}),
    ],
)
def test_a_wait_lasts_as_long_when_the_clock_is_set_back(server, api, socket, name, arguments):
    waiting = socket.start(request_for(name, scope=PROJECT, **arguments))
    server.await_waiters(1)
    server.run(server.clock.set_back, 8)
    server.advance(2)
    assert outcome_of(waiting) in ([], {"timedOut": True, "found": False, "value": None, "version": 0})
