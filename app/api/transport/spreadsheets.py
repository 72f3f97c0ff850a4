"""The download behind a store's `exportUrl`."""

from contextlib import AsyncExitStack

from starlette.responses import FileResponse
from starlette.types import Receive, Scope, Send

from app.api.transport.disconnect import CancelOnDisconnect
from app.runtime.node import Call
from app.services import spreadsheets

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


async def send_export(call: Call, scope: Scope, receive: Receive, send: Send) -> None:
    async with AsyncExitStack() as stack:
        workbook = None
        with CancelOnDisconnect(receive) as cancellation:
            cancellation.enable()
            store, workbook = await stack.enter_async_context(
                spreadsheets.exported(call, scope["path_params"]["store"])
            )
        if workbook:
            await call.node.authenticator.confirm(call.access)
            headers = {"cache-control": "no-store"}
            await FileResponse(workbook, headers=headers, media_type=_XLSX, filename=f"{store.name}.xlsx")(
                scope, receive, send
            )
