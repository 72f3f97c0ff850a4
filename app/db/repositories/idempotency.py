from sqlalchemy import bindparam

from app.db import bulk
from app.db.database import Database
from app.db.statements import Statement
from app.db.tables import IDEMPOTENCY_RECORDS as RECORDS
from app.domain.names import AFTER_ALL

_OWNED = Statement(
    RECORDS.ids()
    .where(*RECORDS.matching("workspace"), RECORDS.c.owner >= bindparam("start"), RECORDS.c.owner < bindparam("end"))
    .order_by(RECORDS.c.owner)
)


def owned_by(database: Database, workspace: int, label: str) -> bulk.Chunks:
    """The records whose owner's label starts like this. The caller removes each chunk."""
    return bulk.remaining(database, _OWNED, workspace=workspace, start=label, end=label + AFTER_ALL)
