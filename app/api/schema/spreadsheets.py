from typing import Annotated

import strawberry

from app.api.schema.fields import Info, Operations, arg, doc
from app.api.schema.scalars import Upload
from app.domain.stores import Store
from app.services import spreadsheets

operations = Operations()

EXPORT_PATH = "/stores/{store}/export.xlsx"


def export_url(root: Store, info: Info) -> str:
    """A path on this server. GET it with the usual Authorization header for the entries as .xlsx."""
    return info.context.node.settings.path_prefix + EXPORT_PATH.format(store=root.id)


@strawberry.type(description="What an import did, or with `dryRun` would do.")
class ImportResult:
    created: int = doc("Rows that added an entry.")
    replaced: int = doc("Rows that replaced an entry with the same key and entry ID.")
    skipped: int = doc("Rows with an empty key.")


@operations.mutation(ImportResult)
async def import_entries(
    info: Info,
    store: Annotated[str, arg("The store's id or its name.")],
    file: Annotated[Upload, arg("An .xlsx workbook with Key and Value columns, and perhaps Entry ID.")],
    dry_run: Annotated[bool, arg("Report the counts or the refusal, and write nothing.")] = False,
) -> spreadsheets.ImportResult:
    """Add the rows of a workbook, all or nothing. IMPORT_REJECTED names the row at fault."""
    return await spreadsheets.import_entries(info.context, store, file, dry_run)
