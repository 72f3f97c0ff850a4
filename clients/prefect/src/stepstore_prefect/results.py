"""Result storage."""

import base64
from contextlib import suppress

from prefect._internal.compatibility.async_dispatch import async_dispatch
from prefect.filesystems import WritableFileSystem
from prefect.transactions import AsyncTransaction, Transaction, get_transaction
from pydantic import Field

from stepstore_prefect.credentials import StepstoreCredentials


class ResultNotStored(BaseException):
    """Crashes the run. If storing a result raises a plain `Exception`, Prefect logs it and reports success."""


class StepstoreResultStorage(WritableFileSystem):
    """Keeps results of any size in the project's scope, where every flow of the project finds them."""

    _block_type_name = "Stepstore Result Storage"

    credentials: StepstoreCredentials = Field(description="The server and the project to keep results in.")
    ttl_seconds: float | None = Field(
        default=None,
        gt=0,
        title="Time to live",
        description="Seconds to keep a result. Without it, it is kept for good.",
    )

    async def aread_path(self, path: str) -> bytes:
        async with self.credentials.get_async_client() as client:
            return _content(path, await client.project().get_large(_key(path)))

    @async_dispatch(aread_path)
    def read_path(self, path: str) -> bytes:  # type: ignore[override]
        with self.credentials.get_client() as client:
            return _content(path, client.project().get_large(_key(path)))

    async def awrite_path(self, path: str, content: bytes) -> None:
        try:
            async with self.credentials.get_async_client() as client:
                await client.project().set_large(_key(path), _text(content), ttl_seconds=self.ttl_seconds)
        except Exception as error:
            await _abandon_transaction()
            raise ResultNotStored(f"The result {path} was not stored. {error}") from error

    @async_dispatch(awrite_path)
    def write_path(self, path: str, content: bytes) -> None:  # type: ignore[override]
        try:
            with self.credentials.get_client() as client:
                client.project().set_large(_key(path), _text(content), ttl_seconds=self.ttl_seconds)
        except Exception as error:
            _abandon_blocking_transaction()
            raise ResultNotStored(f"The result {path} was not stored. {error}") from error

    def _resolve_path(self, path: str) -> None:
        """Without this, Prefect takes the keys of a block that has not been saved for local files."""


# Prefect cleans up after a failed commit only for an `Exception`. Without these, its lock would stay taken.


def _abandon_blocking_transaction() -> None:
    if isinstance(transaction := get_transaction(), Transaction):
        transaction.rollback()
        with suppress(ValueError):  # It was begun in another context, which will end it.
            transaction.reset()


async def _abandon_transaction() -> None:
    if isinstance(transaction := get_transaction(), AsyncTransaction):
        await transaction.rollback()
        with suppress(ValueError):
            await transaction.reset()
    else:
        _abandon_blocking_transaction()


def _key(path: str) -> str:
    return f"results/{path}"


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _content(path: str, text: str | None) -> bytes:
    if text is None:
        raise ValueError(f"There is no result {path}.")  # As Prefect's own file systems do.
    return base64.b64decode(text)
