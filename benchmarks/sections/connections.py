"""Calls that each make a new connection, as the HTTP steps of workflow tools do."""

from dataclasses import replace

from benchmarks import peers, report
from benchmarks.client import stepstore
from benchmarks.measure import Options, Run, compare, ratio
from benchmarks.operations import SMALL_OPERATIONS


def new_connections(options: Options) -> None:
    """getValue and setValue beside Mercurius, with a new connection for each call."""
    with stepstore() as client, peers.graphql_peer("mercurius", options.scaled(10_000)) as peer:
        assert peer.set
        mercurius = replace(peer, get=replace(peer.get, keep_alive=False), set=replace(peer.set, keep_alive=False))
        runs: dict[str, Run] = {
            "getValue": SMALL_OPERATIONS["getValue"].on(client, scale=options.scale, keep_alive=False),
            "Mercurius get": mercurius.run_get,
            "setValue": SMALL_OPERATIONS["setValue"].on(client, scale=options.scale, keep_alive=False),
            "Mercurius set": mercurius.run_set,
        }
        results = compare(options, runs)
    for field, other, least in [("getValue", "Mercurius get", 1.25), ("setValue", "Mercurius set", 2)]:
        report.target(f"{field} against {other}, on new connections", ratio(results, field, other), "at least", least)
