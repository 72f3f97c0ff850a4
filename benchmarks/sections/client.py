"""The Python clients, beside the same requests made with bare httpx."""

import asyncio
import inspect
import json
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import httpx

from benchmarks import report
from benchmarks.client import stepstore
from benchmarks.load import LARGE, SMALL, Failed, filler
from benchmarks.measure import Options
from stepstore import AsyncStepstore, Stepstore

VALUE, LARGE_VALUE = {"text": filler(SMALL)}, {"text": filler(LARGE)}
# Each is a call, the field of the answer that holds its result, and a check of that result.
CALLS: dict[str, tuple[Callable[[Any], Any], str, Callable[[Any], bool]]] = {
    "set": (lambda memory: memory.set("key", VALUE), "version", lambda version: version > 0),
    "get": (lambda memory: memory.get("key"), "value", lambda value: value == VALUE),
    "set of 400 KB": (lambda memory: memory.set("large", LARGE_VALUE), "version", lambda version: version > 0),
    "get of 400 KB": (lambda memory: memory.get("large"), "value", lambda value: value == LARGE_VALUE),
    "increment": (lambda memory: memory.increment("count"), "value", lambda total: total > 0),
}


def client(options: Options) -> None:
    """One call at a time through each Python client, taking turns with the same request made with bare httpx."""
    with stepstore() as served:
        rows = asyncio.run(_measure(served.url, served.token, options.seconds * options.rounds))
    report.table(
        ["Call", "Client µs", "httpx µs", "Client CPU µs", "httpx CPU µs"],
        ([label, *(f"{seconds * 1e6:,.0f}" for seconds in figures)] for label, figures in rows.items()),
    )
    for label, (elapsed, bare_elapsed, cpu, bare_cpu) in rows.items():
        report.target(f"{label} against bare httpx, time", elapsed / bare_elapsed, "at most", 1.15)
        report.target(f"{label} against bare httpx, the caller's CPU", cpu / bare_cpu, "at most", 1.15)


async def _measure(url: str, token: str, seconds: float) -> dict[str, list[float]]:
    rows, headers = {}, {"Authorization": f"Bearer {token}"}
    with Stepstore(url, token) as blocking, httpx.Client(headers=headers) as http:
        async with AsyncStepstore(url, token) as awaiting, httpx.AsyncClient(headers=headers) as async_http:
            for name, (call, field, is_right) in CALLS.items():
                body = _body_of(call, url, token)
                for mode, own, bare in (("blocking", blocking, http), ("async", awaiting, async_http)):
                    memory = own.workflow("benchmark", "client")
                    rows[f"{name}, {mode}"] = await _take_turns(
                        lambda call=call, memory=memory: _settled(call(memory)),
                        lambda bare=bare, body=body, field=field: _post(bare, url, body, field),
                        is_right,
                        seconds,
                    )
    return rows


def _body_of(call: Callable[[Any], Any], url: str, token: str) -> Any:
    """What the client sends for a call."""
    sent: list[httpx.Request] = []
    with httpx.Client(event_hooks={"request": [sent.append]}) as http:
        call(Stepstore(url, token, http=http).workflow("benchmark", "client"))
    return json.loads(sent[0].content)


async def _post(http: httpx.Client | httpx.AsyncClient, url: str, body: Any, field: str) -> Any:
    if "idempotencyKey" in body["variables"]:
        body["variables"]["idempotencyKey"] = os.urandom(16).hex()
    (answer,) = (await _settled(http.post(url, json=body))).json()["data"].values()
    return answer[field]


async def _settled(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


async def _take_turns(
    own: Callable[[], Any], bare: Callable[[], Any], is_right: Callable[[Any], bool], seconds: float
) -> list[float]:
    """The median time of each, and then the median CPU time of each."""
    elapsed: list[list[float]] = [[], []]
    cpu: list[list[float]] = [[], []]
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for place, call in enumerate((own, bare)):
            started, cpu_started = time.perf_counter(), time.process_time()
            result = await call()
            elapsed[place].append(time.perf_counter() - started)
            cpu[place].append(time.process_time() - cpu_started)
            if not is_right(result):
                raise Failed(f"a call answered {result!r}")
    return [statistics.median(samples) for samples in (*elapsed, *cpu)]
