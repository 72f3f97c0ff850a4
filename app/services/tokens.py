"""Issuing and listing tokens. revocation.py ends them."""

from app.db import reading
from app.db.batch import Batch
from app.db.repositories import tokens as repository
from app.db.tables import TOKENS, WORKSPACES
from app.db.writer import Command
from app.domain import limits, stores, tokens, workspaces
from app.domain.access import Permission
from app.domain.errors import Code, Refusal
from app.domain.paging import Page, Paging
from app.domain.scopes import ScopeKind
from app.domain.tokens import IssuedToken, Token, TokenRequest, Viewer
from app.runtime.node import Call
from app.services.revocation import require_live
from app.services.stores import find_store
from app.services.workspaces import find_workspace


async def _workspace(call: Call, name: str | None) -> int:
    call.access.require(Permission.ADMIN)
    return call.access.workspace if name is None else (await find_workspace(call, name)).id


async def viewer(call: Call) -> Viewer:
    access = call.access
    workspace = await call.node.database.get(WORKSPACES, (access.workspace,))
    if workspace is None:
        raise Refusal(Code.UNAUTHENTICATED, "This token's workspace has been deleted.")
    return Viewer(
        workspace=workspace,
        id=access.token,
        name=access.name,
        permissions=[permission for permission in Permission if permission in access.permissions],
        operator=access.operator,
        pin=access.pin,
        scope_kinds=[kind for kind in ScopeKind if kind in access.scope_kinds],
        stores=None if access.stores is None else sorted(access.stores),
    )


async def _store_ids(call: Call, workspace: int, references: list[str]) -> set[str]:
    if len(references) > limits.BATCH_ITEMS:
        raise Refusal(Code.BAD_INPUT, f"A token may name {limits.BATCH_ITEMS:,} `stores`. Give `allStores` instead.")
    ids = set()
    for reference in dict.fromkeys(references):
        if (store := await find_store(call.node.database, call.access, workspace, reference)) is None:
            raise stores.not_found(reference)
        ids.add(store.id)
    return ids


async def create_token(call: Call, request: TokenRequest, workspace_name: str | None) -> IssuedToken:
    workspace = await _workspace(call, workspace_name)
    store_ids = await _store_ids(call, workspace, request.stores or [])
    issued = tokens.issue(request, call.access, workspace, store_ids, call.node.clock.now())

    async def apply(batch: Batch) -> None:
        if await batch.get(WORKSPACES, (workspace,)) is None:
            raise workspaces.not_found(workspace_name or "")
        await require_live(batch, call.access)
        batch.put(TOKENS, (workspace, issued.token.id), issued.token)

    await call.write(Command([(WORKSPACES, (workspace,))], apply))
    return issued


async def list_tokens(call: Call, workspace_name: str | None, first: int, after: str | None) -> Page[Token]:
    workspace = await _workspace(call, workspace_name)
    paging = Paging(str, first, after, "tokens", workspace)
    found, more = await reading.page(
        call.node.database, TOKENS, repository.PAGE, first, call.budget,
        workspace=workspace, start=paging.start(), now=call.node.clock.now(),
    )  # fmt: skip
    return paging.page(found, more, lambda token: token.id)
