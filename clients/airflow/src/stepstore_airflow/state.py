"""A backend for the state of tasks and assets, for `[state_store] backend`."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from airflow.state import BaseStoreBackend, StoreScope, TaskScope

from stepstore import Scope, Sync
from stepstore_airflow.hooks import StepstoreHook

_ASSETS = "~assets"  # No DAG can have this id.


class StepstoreStateBackend(BaseStoreBackend):
    """State is in the DAG's workflow scope and not in the run's, where nothing could be kept for more than 30 days."""

    def get(self, scope: StoreScope, key: str, *, session: object = None) -> str | None:
        with _memory(scope) as memory:
            value: str | None = memory.get_large(_name(scope, key))
        return value

    def set(
        self, scope: StoreScope, key: str, value: str, *, expires_at: datetime | None = None, session: object = None
    ) -> None:
        seconds = None if expires_at is None else (expires_at - datetime.now(UTC)).total_seconds()
        if seconds is not None and seconds <= 0:
            return self.delete(scope, key)
        with _memory(scope) as memory:
            memory.set_large(_name(scope, key), value, ttl_seconds=seconds)

    def delete(self, scope: StoreScope, key: str, *, session: object = None) -> None:
        with _memory(scope) as memory:
            memory.delete_large(_name(scope, key))

    def clear(self, scope: StoreScope, *, all_map_indices: bool = False, session: object = None) -> None:
        with _memory(scope) as memory:
            memory.clear(_prefix(scope, all_map_indices))

    async def aget(self, scope: StoreScope, key: str, *, session: object = None) -> str | None:
        return await asyncio.to_thread(self.get, scope, key)

    async def aset(
        self, scope: StoreScope, key: str, value: str, *, expires_at: datetime | None = None, session: object = None
    ) -> None:
        await asyncio.to_thread(self.set, scope, key, value, expires_at=expires_at)

    async def adelete(self, scope: StoreScope, key: str, *, session: object = None) -> None:
        await asyncio.to_thread(self.delete, scope, key)

    async def aclear(self, scope: StoreScope, *, all_map_indices: bool = False, session: object = None) -> None:
        await asyncio.to_thread(self.clear, scope, all_map_indices=all_map_indices)


@contextmanager
def _memory(scope: StoreScope) -> Iterator[Scope[Sync]]:
    ids = (scope.dag_id, scope.run_id) if isinstance(scope, TaskScope) else (_ASSETS, None)
    with StepstoreHook.for_backends(*ids).get_conn() as client:
        yield client.workflow()


def _prefix(scope: StoreScope, all_map_indices: bool = False) -> str:
    if not isinstance(scope, TaskScope):
        return f"state/{_segment(scope.asset_id or scope.name or scope.uri)}/"
    task = f"state/{_segment(scope.run_id)}/{scope.task_id}/{scope.region_id.int:x}/"
    return task if all_map_indices else f"{task}{scope.region_index}/"


def _name(scope: StoreScope, key: str) -> str:
    return _prefix(scope) + _segment(key)


def _segment(part: object) -> str:
    return str(part).replace("%", "%25").replace("/", "%2F")
