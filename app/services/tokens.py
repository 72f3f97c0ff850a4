"""Issuing, listing and revoking tokens."""

from app.db import reading
from app.db.batch import Batch
from app.db.repositories import tokens as repository
from app.db.tables import TOKENS, WORKSPACES
from app.db.writer import Command
from app.domain import tokens, workspaces
from app.domain.access import Permission
from app.domain.expiry import live
from app.domain.names import check_id
from app.domain.paging import Page, Paging
from app.domain.tokens import IssuedToken, Token, TokenRequest
from app.runtime.node import Call
from app.services.workspaces import find_workspace


async def _workspace(call: Call, name: str | None) -> int:
    call.access.require(Permission.ADMIN)
    return call.access.workspace if name is None else (await find_workspace(call, name)).id


async def create_token(call: Call, request: TokenRequest, workspace_name: str | None) -> IssuedToken:
    workspace = await _workspace(call, workspace_name)
    issued = tokens.issue(request, workspace, call.node.clock.now())
    call.access.require_no_less_than(issued.token.access())

    async def apply(batch: Batch) -> None:
        if await batch.get(WORKSPACES, (workspace,)) is None:
            raise workspaces.not_found(workspace_name or "")
        batch.put(TOKENS, (workspace, issued.token.id), issued.token)

    await call.write(Command([(WORKSPACES, (workspace,))], apply))
    return issued


async def revoke_token(call: Call, token_id: str) -> bool:
    call.access.require(Permission.ADMIN)
    id = (call.access.workspace, check_id("The token's id", token_id))
    if call.access.operator and (token := await repository.in_any_workspace(call.node.database, token_id)):
        id = (token.workspace, token_id)

    async def apply(batch: Batch) -> bool:
        if found := live(await batch.get(TOKENS, id), batch.now):
            batch.put(TOKENS, id, None)
        return found is not None

    return await call.write(Command([(TOKENS, id)], apply))


async def list_tokens(call: Call, workspace_name: str | None, first: int, after: str | None) -> Page[Token]:
    workspace = await _workspace(call, workspace_name)
    paging = Paging(str, first, after, "tokens", workspace)
    found, more = await reading.page(
        call.node.database, TOKENS, repository.PAGE, first, call.budget,
        workspace=workspace, start=paging.start(), now=call.node.clock.now(),
    )  # fmt: skip
    return paging.page(found, more, lambda token: token.id)
