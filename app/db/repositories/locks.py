from sqlalchemy import bindparam

from app.db import reading
from app.db.database import Database
from app.db.statements import LIMIT, Statement
from app.db.tables import LOCKS
from app.domain.budget import Budget
from app.domain.locks import Lock
from app.domain.scopes import Scope

_PAGE = Statement(
    LOCKS.rows()
    .where(*LOCKS.matching("workspace", "scope"), LOCKS.c.name >= bindparam("start"), LOCKS.unexpired())
    .order_by(LOCKS.c.name)
    .limit(LIMIT)
)


async def page(
    database: Database, scope: Scope, start: str, first: int, budget: Budget, now: int
) -> tuple[list[Lock], bool]:
    async with database.snapshot() as snapshot:
        return await reading.page(
            snapshot, LOCKS, _PAGE, first, budget, workspace=scope.workspace, scope=scope.path, start=start, now=now
        )
