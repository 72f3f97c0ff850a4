"""What idle webhooks cost, how soon a change is delivered, and how fast a backlog drains."""

import asyncio
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import httpx
import uvloop

from benchmarks import data, report
from benchmarks.client import Client, stepstore
from benchmarks.data import Space
from benchmarks.load import PATIENCE_SECONDS, SMALL, value
from benchmarks.measure import Options
from benchmarks.processes import serve
from tests.harness import free_port

CONCURRENCIES = (1, 8, 32)
# Roughly, so that a run lasts about as long as it was asked to.
DELIVERIES_A_SECOND = 1_000
PAUSE_SECONDS = 0.02


class Receiver:
    def __init__(self, http: httpx.Client, url: str) -> None:
        self._http = http
        self.url = url

    def arrivals(self, count: int) -> list[float]:
        """When each came, by a clock that all processes share."""
        found: list[float] = self._http.get(self.url, params={"count": count}).json()
        data.expect("the number of requests received", len(found), count)
        return found

    def rate(self, count: int) -> float:
        arrivals = self.arrivals(count)
        return (count - 1) / (arrivals[-1] - arrivals[0])


@contextmanager
def _receiver() -> Iterator[Receiver]:
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.peers.receiver:app", "--port", port]
    with (
        serve([*command, "--no-access-log", "--lifespan", "off"], port, {}) as server,
        httpx.Client(timeout=PATIENCE_SECONDS, trust_env=False) as http,
    ):
        yield Receiver(http, server.url)


def _create(space: Space, receiver: Receiver, **settings: int) -> str:
    wanted = {"name": space.name, "source": {"scope": space.scope, "collection": "queue"}, "url": receiver.url}
    return str(space.client.call("createWebhook", "webhook { id }", input=wanted | settings)["webhook"]["id"])


def _drain(client: Client, receiver: Receiver, count: int, concurrency: int) -> float:
    data.items(space := Space(client, count))
    id = _create(space, receiver, concurrency=concurrency)
    rate = receiver.rate(count)
    client.call("deleteWebhook", id=id)
    return rate


def _bare_loop(receiver: Receiver, count: int, concurrency: int) -> float:
    bodies = iter([f'"{value(SMALL)}"'.encode()] * count)

    async def send(http: httpx.AsyncClient) -> None:
        for body in bodies:
            (await http.post(receiver.url, content=body)).raise_for_status()

    async def run() -> None:
        async with httpx.AsyncClient(limits=httpx.Limits(max_keepalive_connections=None), trust_env=False) as http:
            await asyncio.gather(*(send(http) for _ in range(concurrency)))

    uvloop.run(run())
    return receiver.rate(count)


def _throughput(options: Options, client: Client, receiver: Receiver) -> None:
    count, rows = max(100, round(DELIVERIES_A_SECOND * options.seconds)), []
    for concurrency in CONCURRENCIES:
        runs = (partial(_drain, client), _bare_loop)
        rounds = [[run(receiver, count, concurrency) for run in runs] for _ in range(1 + options.rounds)]
        ours, bare = map(statistics.median, zip(*rounds[1:], strict=True))
        rows.append([str(concurrency), f"{ours:,.0f}", f"{bare:,.0f}"])
        report.target(f"Deliveries against a bare httpx loop, {concurrency} at once", ours / bare, "at least", 0.7)
    report.table(["Concurrency", "Webhook, requests a second", "Bare httpx loop"], rows)


def _latency(options: Options, client: Client, receiver: Receiver) -> None:
    space, delays = Space(client), []
    _create(space, receiver)
    source, target = {"keys": {"scope": space.scope}}, {"scope": space.scope, "collection": "queue"}
    client.call("createTrigger", "id", name=space.name, source=source, target=target)
    for _ in range(max(10, round(options.seconds * options.rounds / PAUSE_SECONDS))):
        time.sleep(PAUSE_SECONDS)
        sent = time.monotonic()
        space.call("setValue", "version", key="price", value=value(SMALL))
        time.sleep(PAUSE_SECONDS)  # asking sooner would take the receiver's time
        delays.append((receiver.arrivals(1)[0] - sent) * 1000)
    report.target(
        "From sending setValue to the receiver, at the median", statistics.median(delays), "at most", 10, "ms"
    )


def _idle(options: Options, client: Client, receiver: Receiver) -> None:
    def processor_share() -> float:
        client.server.settle()
        before, seconds = client.server.ticks(), options.seconds * options.rounds
        time.sleep(seconds)
        return (client.server.ticks() - before) / seconds

    count, without = options.scaled(900), processor_share()
    for _ in range(count):
        _create(Space(client), receiver)
    report.target(f"Processor time that {count} idle webhooks add", processor_share() - without, "under", 1, "percent")


def webhooks(options: Options) -> None:
    """Idle webhooks, the time from a change to a local receiver, and a backlog beside a bare httpx loop."""
    with _receiver() as receiver, stepstore() as client:
        _throughput(options, client, receiver)
        _idle(options, client, receiver)
        _latency(options, client, receiver)
