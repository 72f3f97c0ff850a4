from sqlalchemy import bindparam

from app.db.database import Database
from app.db.statements import LIMIT, Statement
from app.db.tables import INBOXES
from app.domain.inboxes import Inbox

_BY_DIGEST = Statement(INBOXES.rows().where(*INBOXES.matching("digest")))
PAGE = Statement(
    INBOXES.rows()
    .where(*INBOXES.matching("workspace", "scope"), INBOXES.c.id >= bindparam("start"), INBOXES.unexpired())
    .order_by(INBOXES.c.id)
    .limit(LIMIT)
)


async def by_digest(database: Database, digest: str) -> Inbox | None:
    return await database.first(INBOXES, _BY_DIGEST, digest=digest)
