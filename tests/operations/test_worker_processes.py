"""The processes that take slow work off the event loop."""

import asyncio
import os
import socket
import subprocess
import sys
import time

import pytest

from app.domain.errors import Code, Refusal
from app.runtime import workers

# Each worker connects to the test, and its connection closes when it exits. The first then stays busy.
SERVER = """
import asyncio, sys, uvloop
from app.runtime import workers

CONNECT = f"import socket; socket.create_connection(('127.0.0.1', {sys.argv[1]})).detach()\\n"

async def main():
    await asyncio.gather(workers.run(exec, CONNECT + "while True: pass"), workers.run(exec, CONNECT))

uvloop.run(main())
"""


def test_a_worker_that_dies_is_replaced():
    async def scenario():
        with pytest.raises(Refusal) as caught:
            await workers.run(os._exit, 1)
        assert caught.value.code is Code.UNAVAILABLE
        assert await workers.run(os.getppid) == os.getpid()

    asyncio.run(scenario())


def test_cancelling_a_job_ends_its_worker():
    async def scenario():
        pid = await workers.run(os.getpid)  # the worker that was used last gets the next job
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(workers.run(time.sleep, 60), 0.05)
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)

    asyncio.run(scenario())


def test_no_worker_outlives_a_server_that_is_killed(stack):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        with subprocess.Popen([sys.executable, "-c", SERVER, str(listener.getsockname()[1])]) as server:
            try:
                connections = [stack.enter_context(listener.accept()[0]) for _ in range(2)]
            finally:
                server.kill()
    for connection in connections:
        connection.settimeout(30)
        assert connection.recv(1) == b""
