"""A write, as the writer takes it."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

import msgspec

from app.db.batch import Address, Batch
from app.domain.limits import MIB

Result = TypeVar("Result")

# What one command of a bulk change or a sweep handles.
CHUNK_ROWS = 200
CHUNK_BYTES = 2 * MIB


class Command(msgspec.Struct, Generic[Result], frozen=True):
    """One caller's write. `apply` may run more than once, so it changes nothing but the batch."""

    # The rows to load first. The workspaces that they are in are locked for the commit.
    needs: Sequence[Address]
    apply: Callable[[Batch], Awaitable[Result]]
    size: int = 0


Submit = Callable[[Command[Result]], Awaitable[Result]]
