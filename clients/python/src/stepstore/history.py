"""Who changed a key, and following changes."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from stepstore.documents import Page, Query
from stepstore.handles import PAGE_ITEMS, iterator
from stepstore.inputs import Order, Window
from stepstore.keys import InScope
from stepstore.results import Change
from stepstore.session import POLL_SECONDS, Mode

_HISTORY = Query[Page[Change]](
    "history(scope: ScopeInput!, key: String, prefix: String, window: WindowInput, order: Order!, first: Int!,"
    " after: String, waitSeconds: Float)"
)


class History(InScope[Mode]):
    @iterator
    def history(
        self,
        key: str | None = None,
        *,
        prefix: str | None = None,
        window: Window | None = None,
        order: Order = "NEWEST_FIRST",
    ) -> AsyncGenerator[Change, None]:
        """The changes that are on record now."""
        return self._pages(_HISTORY, scope=self._scope, key=key, prefix=prefix, window=window, order=order)

    @iterator
    async def changes(
        self, key: str | None = None, *, prefix: str | None = None, after: str | None = None
    ) -> AsyncGenerator[Change, None]:
        """Every change on record and then each new one, in order and without end. It outlasts a server's restart."""
        async with aclosing(self._feed(key, prefix, after)) as pages:
            async for page in pages:
                for change in page.nodes:
                    yield change

    @iterator
    def change_pages(
        self, key: str | None = None, *, prefix: str | None = None, after: str | None = None
    ) -> AsyncGenerator[Page[Change], None]:
        """As `changes`, for a reader that saves each page's `cursor` to resume from. Pages can be empty."""
        return self._feed(key, prefix, after)

    async def _feed(self, key: str | None, prefix: str | None, after: str | None) -> AsyncGenerator[Page[Change], None]:
        while True:
            page = await self._call(
                _HISTORY,
                wait=POLL_SECONDS,
                scope=self._scope,
                key=key,
                prefix=prefix,
                order="OLDEST_FIRST",
                first=PAGE_ITEMS,
                after=after,
                wait_seconds=POLL_SECONDS,
            )
            yield page
            after = page.cursor
