"""Worker processes, for work that would hold up the event loop."""

import os
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import TypeVar, TypeVarTuple

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process
from anyio.lowlevel import RunVar

from app.domain.errors import Code, Refusal

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


class Slots:
    """How many jobs of one kind may run at once. `async with slots():` waits for a free one."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._limiter: RunVar[CapacityLimiter] = RunVar("slots")  # a limiter belongs to one event loop

    def __call__(self) -> CapacityLimiter:
        if (limiter := self._limiter.get(None)) is None:
            self._limiter.set(limiter := CapacityLimiter(self._count))
        return limiter


async def run(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Call `work` in a worker process, which is killed if the call is cancelled. Take a slot first."""
    try:
        # The default limiter would make one kind of job wait behind another.
        return await to_process.run_sync(
            _in_worker, os.getpid(), work, arguments, cancellable=True, limiter=CapacityLimiter(1)
        )
    except BrokenWorkerProcess:
        raise Refusal(Code.UNAVAILABLE, "A worker process stopped. Nothing changed; try again.") from None


def _in_worker(server_pid: int, work: Callable[[*Arguments], Result], arguments: tuple[*Arguments]) -> Result:
    _exit_with(server_pid)
    return work(*arguments)


@cache
def _exit_with(server_pid: int) -> None:
    """A busy worker would otherwise outlive a server that was killed."""

    def watch() -> None:
        while os.getppid() == server_pid:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
