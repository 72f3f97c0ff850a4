"""PostgreSQL beside SQLite, and two nodes beside one."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from benchmarks import report
from benchmarks.client import Client, postgres_stepstore, stepstore
from benchmarks.load import LARGE, SMALL, Result
from benchmarks.measure import Options, Run, compare, ratio
from benchmarks.operations import SMALL_OPERATIONS
from tests.harness.postgres import Postgres

CONNECTIONS = 64


def postgres(options: Options) -> None:
    """setValue, getValue, entry and a large setValue on PostgreSQL beside SQLite."""
    cases = [
        ("setValue", "setValue", SMALL, 0.5),
        ("getValue", "getValue", SMALL, 0.8),
        ("entry", "entry", SMALL, 0.6),
        ("setValue of 400 KB", "setValue", LARGE, 0.4),
    ]
    with stepstore() as on_sqlite, postgres_stepstore() as on_postgres:
        runs = {
            f"{work} on {database}": SMALL_OPERATIONS[field].on(client, scale=options.scale, size=size)
            for work, field, size, _ in cases
            for database, client in [("SQLite", on_sqlite), ("PostgreSQL", on_postgres)]
        }
        results = compare(options, runs)
    for work, _, _, least in cases:
        share = ratio(results, f"{work} on PostgreSQL", f"{work} on SQLite")
        report.target(f"{work} on PostgreSQL against SQLite", share, "at least", least)


def two_nodes(options: Options) -> None:
    """setValue and getValue on two nodes beside one, in one workspace and in a workspace for each node."""

    def together(field: str, clients: list[Client]) -> Run:
        """The connections are divided among the clients. The latency is that of the slowest."""

        def run(seconds: float) -> Result:
            operation, how = SMALL_OPERATIONS[field], {"connections": CONNECTIONS // len(clients)}
            prepared = [operation.prepare(client, seconds, scale=options.scale, **how) for client in clients]
            with ThreadPoolExecutor(len(clients)) as threads:
                results = list(threads.map(lambda each: each[1].run(), prepared))
            for (space, load), result in zip(prepared, results, strict=True):
                if operation.then:
                    operation.then(space, load, result.calls)
            return Result(
                calls=sum(result.calls for result in results),
                rate=sum(result.rate for result in results),
                p50=max(result.p50 for result in results),
                p99=max(result.p99 for result in results),
                memory=sum(client.server.memory() for client in clients),
            )

        return run

    with Postgres() as database:
        url = database.new_database()
        with stepstore(database_url=url) as one, stepstore(database_url=url) as other:
            beside = Client(other.server, other.operator_token, one.workspace)
            with closing(beside.http):
                setups = {
                    "one node": [one],
                    "two nodes, one workspace": [one, beside],
                    "two nodes, a workspace each": [one, other],
                }
                fields = ["setValue", "getValue"]
                compare(options, {f"{f}, {name}": together(f, each) for f in fields for name, each in setups.items()})
