"""What history, triggers and idempotency keys add to a write, and many keys in one call."""

import json
import os
from contextlib import ExitStack
from dataclasses import replace

from benchmarks import data, peers, report
from benchmarks.client import stepstore
from benchmarks.data import Space
from benchmarks.load import SMALL, Result, value
from benchmarks.measure import Options, Run, compare, ratio
from benchmarks.operations import SMALL_OPERATIONS

SET = SMALL_OPERATIONS["setValue"]
KEYS_A_CALL = 100


def write_costs(options: Options) -> None:
    """setValue with and without history, beside 100 triggers that do not match, and with an idempotency key."""

    def with_triggers(space: Space) -> None:
        data.keys(space)
        target = {"scope": space.scope, "collection": "events"}
        for number in range(100):
            source = {"keys": {"scope": space.scope, "prefix": f"other-{number}/"}}
            space.client.call("createTrigger", "id", name=str(number), source=source, target=target)

    keyed = replace(SET, arguments={**SET.arguments, "idempotencyKey": "run-@N@"})
    with ExitStack() as stack:

        def on_a_server(operation=SET, **settings: str) -> Run:  # each its own, so that none inherits a full history
            return operation.on(stack.enter_context(stepstore(**settings)), scale=options.scale)

        runs = {
            "setValue": on_a_server(),
            "history off": on_a_server(history_days="0"),
            "100 triggers": on_a_server(replace(SET, given=with_triggers)),
            "idempotency key": on_a_server(keyed),
        }
        if release := os.environ.get("BENCHMARK_RELEASE"):
            runs["the release"] = on_a_server(program=release)
        results = compare(options, runs)
    for other in [name for name in ("history off", "the release") if name in runs]:
        report.target(f"setValue against {other}", ratio(results, "setValue", other), "at least", 0.88)
    report.target(
        "setValue beside 100 triggers against none", ratio(results, "100 triggers", "setValue"), "at least", 0.97
    )
    report.target(
        "setValue with an idempotency key against without",
        ratio(results, "idempotency key", "setValue"),
        "at least",
        0.75,
    )


def many_keys(options: Options) -> None:
    """setValues of 100 scattered keys beside etcd's transactions of 100 puts, over its JSON gateway."""
    keys = options.scaled(10_000)
    # A JSON object cannot repeat a name, so the marks that draw further keys are put in as text.
    members = ",".join(f'"@{"+" if place else "K"}@":"{value(SMALL)}"' for place in range(KEYS_A_CALL))
    operation = replace(SET, field="setValues", arguments={"scope": SET.arguments["scope"], "values": "@M@"}, select="")
    puts = [
        {"requestPut": {"key": "@+@" if place else "@K@", "value": value(peers.ETCD_SIZE)}}
        for place in range(KEYS_A_CALL)
    ]

    with stepstore() as client, peers.etcd(keys) as etcd:

        def set_values(seconds: float) -> Result:
            space, load = operation.prepare(client, seconds, scale=options.scale)
            load = replace(load, request=load.request.replace('"@M@"', f"{{{members}}}"), answer='"setValues":100}')
            result = load.run()
            data.value_written(space, load, result.calls)
            return result

        assert etcd.set
        transaction = replace(
            etcd.set,
            url=f"{etcd.server.url}/v3/kv/txn",
            request=json.dumps({"success": puts}),
            answer='"succeeded":true',
        )
        results = compare(options, {"setValues": set_values, "etcd": replace(etcd, set=transaction).run_set})
    report.target("setValues against etcd's transactions", ratio(results, "setValues", "etcd"), "at least", 2)
