"""A lock manager, so that identical tasks execute once, on however many machines."""

import asyncio
import contextvars
import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from prefect.locking.protocol import LockManager

from stepstore import StepstoreError
from stepstore_prefect.credentials import StepstoreCredentials

log = logging.getLogger("stepstore")


@dataclass(frozen=True)
class _Hold:
    until: float
    resources: ExitStack


# What this process holds, by server, project, key and holder.
# It is not in the manager, since Prefect copies and pickles managers.
_holds: dict[tuple[str, str, str, str], _Hold] = {}


class StepstoreLockManager(LockManager):
    """Its locks are in the project's scope. Each renews itself, and ends `ttl_seconds` after its process has died."""

    def __init__(self, credentials: StepstoreCredentials, *, ttl_seconds: float = 30) -> None:
        self.credentials = credentials
        self.ttl_seconds = ttl_seconds

    def acquire_lock(
        self, key: str, holder: str, acquire_timeout: float | None = None, hold_timeout: float | None = None
    ) -> bool:
        if self.is_lock_holder(key, holder):
            return True
        with ExitStack() as resources:
            project = resources.enter_context(self.credentials.get_client()).project()
            if hold_timeout is None:
                lock = project.lock(
                    _name(key), ttl_seconds=self.ttl_seconds, wait_seconds=acquire_timeout, holder=holder
                )
                try:
                    resources.enter_context(lock)
                except StepstoreError as error:
                    if error.code != "LOCK_TIMEOUT":
                        raise
                    return False
            elif held := project.acquire_lock(
                _name(key), ttl_seconds=hold_timeout, wait_seconds=acquire_timeout, holder=holder
            ):
                resources.callback(held.release)
            else:
                return False
            until = time.monotonic() + (hold_timeout or math.inf)
            _holds[*self._place(key), holder] = _Hold(until, resources.pop_all())
        return True

    async def aacquire_lock(
        self, key: str, holder: str, acquire_timeout: float | None = None, hold_timeout: float | None = None
    ) -> bool:
        attempt = _in_thread(partial(self.acquire_lock, key, holder, acquire_timeout, hold_timeout))
        try:
            return await asyncio.wrap_future(attempt)
        except asyncio.CancelledError:
            # The thread waits on. A lock that it gets would otherwise be renewed for ever.
            attempt.add_done_callback(lambda _: self._release(key, holder))
            raise

    def release_lock(self, key: str, holder: str) -> None:
        if not self._release(key, holder) and self.is_locked(key):
            raise ValueError(f"The lock {key} is held by another holder than {holder}.")

    def is_locked(self, key: str) -> bool:
        if any(held[:3] == self._place(key) and self.is_lock_holder(key, held[3]) for held in list(_holds)):
            return True
        with self.credentials.get_client() as client:
            return client.project().lock_info(_name(key)) is not None

    def is_lock_holder(self, key: str, holder: str) -> bool:
        # The server is not asked. If it said no or failed, Prefect would drop the result and still report success.
        hold = _holds.get((*self._place(key), holder))
        return hold is not None and time.monotonic() < hold.until

    def wait_for_lock(self, key: str, timeout: float | None = None) -> bool:
        with self.credentials.get_client() as client:
            held = client.project().acquire_lock(_name(key), ttl_seconds=self.ttl_seconds, wait_seconds=timeout)
            if held:
                held.release()
        return held is not None

    async def await_for_lock(self, key: str, timeout: float | None = None) -> bool:
        return await asyncio.wrap_future(_in_thread(partial(self.wait_for_lock, key, timeout)))

    def _place(self, key: str) -> tuple[str, str, str]:
        return self.credentials.url, self.credentials.project, key

    def _release(self, key: str, holder: str) -> bool:
        if not (hold := _holds.pop((*self._place(key), holder), None)):
            return False
        try:
            hold.resources.close()
        except StepstoreError as error:
            log.warning("The lock %s did not end cleanly, so its task may have run twice. %s", key, error)
        return True


def _name(key: str) -> str:
    return f"results/{key}"


def _in_thread(wait: Callable[[], bool]) -> Future[bool]:
    """A thread for each wait. In the event loop's pool, waiters could leave no thread for the lock's holder."""
    thread = ThreadPoolExecutor(1)
    future = thread.submit(contextvars.copy_context().run, wait)
    thread.shutdown(wait=False)
    return future
