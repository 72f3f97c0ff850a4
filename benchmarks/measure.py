"""Turn an operation into a checked figure, and compare figures fairly."""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from benchmarks import report
from benchmarks.client import Client, request
from benchmarks.data import Space
from benchmarks.load import SMALL, Failed, Load, Result, Transport, value

Run = Callable[[float], Result]  # Takes the seconds to run for.
LARGE_KEYS = 32
LARGE_SUPPLY = 400
LARGE_CONNECTIONS = 8


@dataclass(frozen=True)
class Options:
    seconds: float
    rounds: int
    scale: float

    def scaled(self, count: int, least: int = 100) -> int:
        return max(least, round(count * self.scale))


@dataclass(frozen=True)
class Operation:
    """A call and its right answer. Besides the marks of load.py, `@S@` is its space and `@V@` a value."""

    field: str
    arguments: Mapping[str, Any]
    select: str
    answer: str
    given: Callable[[Space], list[str] | None] | None = None
    then: Callable[[Space, Load, int], None] | None = None
    times: int = 1
    sizes: tuple[int, ...] = (SMALL,)
    keys: int = 10_000
    supply: int = 0  # If each call uses up something given: how many to give for each second.
    fresh: bool = False  # Whether each run needs what is given anew, though it uses none up.
    operator: bool = False

    def on(self, client: Client, **how: Any) -> Run:
        return lambda seconds: self.run(client, seconds, **how)

    def run(self, client: Client, seconds: float, **how: Any) -> Result:
        space, load = self.prepare(client, seconds, **how)
        result = load.run()
        if self.then:
            self.then(space, load, result.calls)
        return replace(result, memory=client.server.memory())

    def prepare(
        self,
        client: Client,
        seconds: float,
        *,
        scale: float = 1,
        size: int = SMALL,
        connections: int | None = None,
        keep_alive: bool = True,
        transport: Transport = "HTTP",
        inline: bool = False,
    ) -> tuple[Space, Load]:
        """Seed what the operation needs, unless an earlier run has left it."""
        small = size == SMALL
        if self.supply:
            count = max(100 if small else 10, round((self.supply if small else LARGE_SUPPLY) * seconds * scale))
        else:
            count = max(min(self.keys, 100), round(self.keys * scale)) if small else LARGE_KEYS
        space, pool = Space(client, count, size), list[str]()
        if self.given:
            wanted = (self.given, count, size)
            if self.supply or self.fresh:
                pool = self.given(space) or []
            else:
                if wanted not in client.seeded:
                    client.seeded[wanted] = (space.name, self.given(space) or [])
                name, pool = client.seeded[wanted]
                space = replace(space, name=name)
        load = self.load(space, seconds, inline=inline, pool=pool, transport=transport, keep_alive=keep_alive)
        load = replace(load, connections=connections or (load.connections if small else LARGE_CONNECTIONS))
        return space, replace(load, calls=count) if self.supply else load

    def request(self, space: Space, **how: Any) -> str:
        body = request(self.field, self.arguments, self.select, **how)
        return body.replace("@S@", space.name).replace("@V@", value(space.size))

    def load(self, space: Space, seconds: float, *, inline: bool = False, kind: str = "", **how: Any) -> Load:
        """Aim at a space as it is."""
        client = space.client
        return Load(
            client.url,
            self.request(space, inline=inline, kind=kind),
            self.answer,
            seconds,
            token=client.operator_token if self.operator else client.token,
            size=space.size,
            times=self.times,
            keys=space.count,
            **how,
        )


def compare(options: Options, runs: Mapping[str, Run]) -> dict[str, Result]:
    """Warm each up, run them in turn for several rounds, and print the medians. Failed ones are left out."""
    rounds: dict[str, list[Result]] = {label: [] for label in runs}
    for seconds in [options.seconds / 3] + [options.seconds] * options.rounds:
        for label in list(rounds):
            try:
                rounds[label].append(runs[label](seconds))
            except Failed as failure:
                report.failure(label, failure)
                del rounds[label]
    medians = {label: median(results[1:]) for label, results in rounds.items()}
    report.results(medians)
    return medians


def median(results: list[Result]) -> Result:
    return Result(
        sum(result.calls for result in results),
        statistics.median(result.rate for result in results),
        statistics.median(result.p50 for result in results),
        statistics.median(result.p99 for result in results),
        results[-1].memory,
    )


def ratio(results: Mapping[str, Result], over: str, under: str, figure: str = "rate") -> float | None:
    """None if either run failed."""
    if over not in results or under not in results:
        return None
    return float(getattr(results[over], figure) / getattr(results[under], figure))
