from sqlalchemy import bindparam

from app.db.database import Database
from app.db.statements import LIMIT, Statement
from app.db.tables import TOKENS
from app.domain.tokens import Token

_BY_DIGEST = Statement(TOKENS.rows().where(*TOKENS.matching("digest")))
_BY_ID = Statement(TOKENS.rows().where(*TOKENS.matching("id")))
PAGE = Statement(
    TOKENS.rows()
    .where(*TOKENS.matching("workspace"), TOKENS.c.id >= bindparam("start"), TOKENS.unexpired())
    .order_by(TOKENS.c.id)
    .limit(LIMIT)
)


async def by_digest(database: Database, digest: str) -> Token | None:
    return await database.first(TOKENS, _BY_DIGEST, digest=digest)


async def in_any_workspace(database: Database, id: str) -> Token | None:
    return await database.first(TOKENS, _BY_ID, id=id)
