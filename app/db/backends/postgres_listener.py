"""A node's standing connection to PostgreSQL: for other nodes' commits, the clock, and the turn to sweep."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress

import asyncpg
import msgspec

from app.db.notifier import Change, Notifier
from app.domain.clock import Clock

log = logging.getLogger(__name__)

# Advisory locks are pairs: one of these, and a number.
MIGRATION_LOCK, SWEEP_LOCK = 0x53540001, 0x53540002
NOW = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
CHANNEL = "stepstore"
CONNECT_SECONDS = 5

_HEARTBEAT_SECONDS = 0.5
_NOTICE_BYTES = 7_900  # PostgreSQL refuses a payload of 8,000
_read_notice = msgspec.json.Decoder(tuple[str, list[Change]]).decode


class Link:
    def __init__(self, url: str, clock: Clock, notifier: Notifier) -> None:
        self.sweeps = False
        self._url = url
        self._clock = clock
        self._notifier = notifier
        self._sender = secrets.token_hex(8)
        self._closed = asyncio.Event()

    async def connect(self) -> None:
        self._connection = await asyncpg.connect(
            self._url,
            timeout=CONNECT_SECONDS,
            command_timeout=CONNECT_SECONDS,
            # A frozen node thereby gives up the sweeping.
            server_settings={"application_name": "stepstore listener", "idle_session_timeout": "15s"},
        )
        try:
            closed = self._closed = asyncio.Event()
            self._connection.add_termination_listener(lambda _: closed.set())
            await self._connection.add_listener(CHANNEL, self._hear)
            await self._beat()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.sweeps = False
        self._connection.terminate()

    async def keep_up(self, on_return: Callable[[], Awaitable[object]]) -> None:
        """Reconnects for ever. No failure may end this: the node would go deaf, and not know."""
        while True:
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_HEARTBEAT_SECONDS):
                        await self._closed.wait()
                await self._beat()
            except Exception as error:
                log.warning("Lost PostgreSQL; reconnecting", extra={"reason": type(error).__name__})
                self.close()
                self._notifier.set_connected(False)
                await self._reconnect()
                await on_return()
                log.info("PostgreSQL is back")
                self._notifier.set_connected(True)

    async def _reconnect(self) -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            with suppress(Exception):
                return await self.connect()

    async def _beat(self) -> None:
        self._clock.follow(await self._connection.fetchval(f"SELECT {NOW}"))
        if not self.sweeps:
            self.sweeps = await self._connection.fetchval(f"SELECT pg_try_advisory_lock({SWEEP_LOCK}, 0)")

    def notices(self, changes: Sequence[Change]) -> Iterator[str]:
        notice = msgspec.json.encode((self._sender, changes))
        if len(notice) <= _NOTICE_BYTES or len(changes) == 1:
            yield notice.decode()
        else:
            yield from self.notices(changes[: len(changes) // 2])
            yield from self.notices(changes[len(changes) // 2 :])

    def doubt(self, changes: Sequence[Change]) -> None:
        """The writer announces no commit that went unanswered. Yet it may have happened, or still may."""
        # If its notice has come it was passed over, so look now. If it is yet to come, it will seem another node's.
        self._sender = secrets.token_hex(8)
        self._notifier.publish(changes)

    def _hear(self, connection: object, process: int, channel: str, notice: object) -> None:
        sender, changes = _read_notice(str(notice))
        if sender != self._sender:
            self._notifier.publish(changes)
