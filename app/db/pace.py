import asyncio
from time import perf_counter

_SLICE_SECONDS = 0.003


class Pace:
    """Splits long work on the event loop into time slices of a few milliseconds, and yields between them."""

    __slots__ = ("_until",)

    def __init__(self) -> None:
        self._until = perf_counter() + _SLICE_SECONDS

    def is_due(self) -> bool:
        return perf_counter() > self._until

    async def rest(self) -> None:
        await asyncio.sleep(0)
        self._until = perf_counter() + _SLICE_SECONDS
