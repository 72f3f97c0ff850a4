"""What a quiet workspace notices of another that floods the server."""

import statistics
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from time import monotonic, perf_counter, sleep
from typing import Any

from benchmarks import data, floods, report
from benchmarks.client import Client, request, stepstore
from benchmarks.data import Space
from benchmarks.floods import Flood
from benchmarks.load import LARGE, Failed, key_name
from benchmarks.measure import Options

PAUSE_SECONDS = 0.005
WAIT_SECONDS = 0.005
OPEN_FILES = 1_024

# Each of these seeds the busy workspace, and gives the floods that run together.
Scenario = Callable[[Client, Options], list[Flood]]


def _unread_answers(client: Client, options: Options) -> list[Flood]:
    data.keys(space := Space(client, options.scaled(80, least=2), LARGE))
    return [
        Flood(40, floods.stops_reading, request("getValues", {"scope": space.scope, "keys": [*space.keys]}, "value"))
    ]


def _large_requests(client: Client, options: Options) -> list[Flood]:
    values = dict.fromkeys(map(key_name, range(options.scaled(20, least=1))), "x" * LARGE)
    return [Flood(16, floods.repeats, request("setValues", {"scope": Space(client).scope, "values": values}))]


def _aggregates(client: Client, options: Options) -> list[Flood]:
    data.store(space := Space(client))
    for _ in range(options.scaled(500, least=1)):
        data.import_series(space)
    aggregate = request("aggregateEntries", {"store": space.name, "key": key_name(0), "path": "amount"}, "sum")
    return [Flood(4, floods.repeats, aggregate), Flood(4, floods.leaves, aggregate)]


def _watchers(space: Space, sockets: int) -> Flood:
    watch = request("watchKeys", {"scope": space.scope, "prefix": "unrelated-@N@-"}, "kind", kind="subscription")
    return Flood(sockets, floods.watches, watch)


def _all_waiters(client: Client, options: Options) -> list[Flood]:
    return [_watchers(Space(client), options.scaled(20, least=1))]


def _socket_writes(client: Client, options: Options) -> list[Flood]:
    write = request("setValue", {"scope": Space(client).scope, "key": "@N@", "value": 1}, "version")
    return [Flood(options.scaled(12, least=1), floods.keeps_socket_full, write)]


def _transactions(space: Space) -> Flood:
    sets = ({"scope": space.scope, "key": f"@N@-{step}", "value": 1, "ttlSeconds": 1} for step in range(data.BATCH))
    return Flood(4, floods.repeats, request("transact", {"steps": [{"set": each} for each in sets]}, "found"))


def _short_lived_keys(client: Client, _: Options) -> list[Flood]:
    space, values = Space(client), {f"@N@-{index}": 1 for index in range(data.BATCH)}
    set_values = request("setValues", {"scope": space.scope, "values": values, "ttlSeconds": 1})
    return [_transactions(space), Flood(4, floods.repeats, set_values)]


def _unrelated_watchers(client: Client, _: Options) -> list[Flood]:
    return [_watchers(space := Space(client), 2), _transactions(space)]


def _silent_connections(client: Client, _: Options) -> list[Flood]:
    return [Flood(1_100, floods.stays_silent)]


SCENARIOS: dict[str, Scenario] = {
    "no flood": lambda client, options: [],
    "40 clients that leave 32 MB unread": _unread_answers,
    "16 clients that send 8 MB": _large_requests,
    "aggregates, half from clients that leave": _aggregates,
    "all the waiters": _all_waiters,
    "12 WebSockets full of writes": _socket_writes,
    "writes of 1,000 short-lived keys": _short_lived_keys,
    "2,000 unrelated watchers of transactions": _unrelated_watchers,
    f"1,100 silent connections and {OPEN_FILES:,} files": _silent_connections,
}


def _quiet_calls(client: Client) -> dict[str, tuple[Callable[[], Any], Any]]:
    """Each call, and its right answer."""
    space = data.long_series(client, data.SERIES_LENGTH)
    data.keys(space)
    key = key_name(0)
    stored = {"value": space.value(key)}
    return {
        "getValue": (lambda: space.call("getValue", "value", key=key), stored),
        "getValues": (lambda: space.call("getValues", "value", keys=[key]), [stored]),
        "setValue": (lambda: space.call("setValue", "value", key="written", value=1), {"value": 1}),
        "aggregateEntries": (
            lambda: client.call("aggregateEntries", "sum", store=space.name, key=key, path="amount"),
            {"sum": 4950},
        ),
        "awaitGetValue": (
            lambda: space.call("awaitGetValue", "timedOut", key="absent", timeoutSeconds=WAIT_SECONDS),
            {"timedOut": True},
        ),
    }


def _beside(scenario: Scenario, options: Options) -> dict[str, list[float]]:
    """The milliseconds that each quiet call took, from before the flood starts until it has run for a while."""
    with ExitStack() as stack:
        busy = stack.enter_context(stepstore(open_files=OPEN_FILES if scenario is _silent_connections else 0))
        quiet = Client(busy.server, busy.operator_token)
        stack.enter_context(closing(quiet.http))
        calls, wanted = _quiet_calls(quiet), scenario(busy, options)
        for call, _ in calls.values():
            call()
        begun = [stack.enter_context(flood.running(busy)) for flood in wanted]
        times = defaultdict(list)
        end = float("inf")
        while monotonic() < end:
            if all([has_begun() for has_begun in begun]):  # noqa: C419 (each also checks that its flood goes on)
                end = min(end, monotonic() + options.seconds * options.rounds)
            for field, (call, answer) in calls.items():
                sleep(PAUSE_SECONDS)
                started = perf_counter()
                data.expect(f"the answer to {field}", call(), answer)
                times[field].append((perf_counter() - started) * 1000)
        return times


def _p99(times: list[float]) -> float:
    return statistics.quantiles(times * 2, n=100, method="inclusive")[-1]


def sharing(options: Options) -> None:
    """A quiet workspace's small calls, beside each way in which another can flood the server."""
    report.note(
        f"One call at a time, and any refusal fails the run. The wait lasts {WAIT_SECONDS * 1000:g} ms. "
        "Each cell is p50 / p99 / slowest, in ms."
    )
    measured = {}
    for label, scenario in SCENARIOS.items():
        try:
            measured[label] = _beside(scenario, options)
        except Failed as failure:
            report.failure(label, failure)
        slowest = max(map(_p99, measured[label].values())) if label in measured else None
        report.target(f"The worst p99 of a quiet call beside {label}", slowest, "under", 100, "ms")
    rows = (
        [label, *(f"{statistics.median(each):.1f} / {_p99(each):.1f} / {max(each):.0f}" for each in times.values())]
        for label, times in measured.items()
    )
    report.table(["Beside", *next(iter(measured.values()), ())], rows)
