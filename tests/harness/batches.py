"""Makes commands meet in one commit, in a known order."""

import asyncio
import threading
from contextlib import contextmanager
from unittest.mock import patch

from msgspec.structs import replace

from app.db.commands import Command
from tests.harness.client import Refused, request_for


class Spy:
    """What was given to the writer, and the batches it was applied in."""

    def __init__(self):
        self.commands = 0
        self.batches = set()
        self.answers = []
        self._queued = threading.Semaphore(0)

    def watching(self, command):
        async def apply(batch):
            self.batches.add(batch)
            return await command.apply(batch)

        self.commands += 1
        self._queued.release()
        return replace(command, apply=apply)

    def await_command(self):
        assert self._queued.acquire(timeout=20), "the call never reached the writer"


@contextmanager
def spying(server):
    spy, submit = Spy(), server.node.writer.submit

    def watched(command, *rest):
        spy.answers.append(answer := submit(spy.watching(command), *rest))
        return answer

    with patch.object(server.node.writer, "submit", watched):
        yield spy


@contextmanager
def writer_held(server):
    """Keeps the writer busy, so that whatever comes meanwhile queues up."""
    busy, gate = threading.Event(), asyncio.Event()

    async def block(batch):
        busy.set()
        await gate.wait()

    server.run(lambda: [server.node.writer.submit(Command((), block))])
    try:
        assert busy.wait(20)
        with spying(server) as spy:
            yield spy
    finally:
        server.run(gate.set)


def outcome_of(results):
    """The value of a started call's one field, or its Refused."""
    try:
        [data] = results
    except Refused as refusal:
        return refusal
    [value] = data.values()
    return value


def in_one_batch(server, socket, calls, batches=1):
    """The outcomes of (name, arguments) pairs. Do not mix with `server.advance`, which sets the sweeper off."""
    with writer_held(server) as spy:
        started = []
        for name, arguments in calls:
            started.append(socket.start(request_for(name, **arguments)))
            spy.await_command()
    outcomes = [outcome_of(results) for results in started]
    # After a crash the writer retries each command alone, which would hide the fault.
    assert len(spy.batches) == batches
    return outcomes
