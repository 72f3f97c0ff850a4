"""Takes webhooks, and tells when each came. A GET waits until `count` have come, and starts the count anew."""

import asyncio
import json
import time

from starlette.types import Receive, Scope, Send

_arrivals: list[float] = []
_waiting: dict[int, asyncio.Event] = {}


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    await receive()
    body = b""
    if scope["method"] == "POST":
        _arrivals.append(time.monotonic())
        if enough := _waiting.pop(len(_arrivals), None):
            enough.set()
    else:
        if len(_arrivals) < (count := int(scope["query_string"].removeprefix(b"count="))):
            await _waiting.setdefault(count, asyncio.Event()).wait()
        body = json.dumps(_arrivals).encode()
        _arrivals.clear()
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"%d" % len(body))]})
    await send({"type": "http.response.body", "body": body})
