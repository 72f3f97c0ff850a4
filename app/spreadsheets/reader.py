"""Read an import: every row becomes a checked draft, or the whole file is refused."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from app.domain import entries, values
from app.domain.entries import Draft
from app.domain.errors import Refusal
from app.domain.limits import MANUAL_KEY_CHARACTERS
from app.domain.value_schemas import compile_schema
from app.spreadsheets import layout
from app.spreadsheets.cells import BadCell
from app.spreadsheets.package import Budget, open_package, rejected
from app.spreadsheets.table import Columns, at_row, fill_merged, find_header, repeats_header
from app.spreadsheets.workbook import Merge, Row, Workbook


@dataclass(frozen=True)
class ImportLimits:
    rows: int
    unpacked_bytes: int
    key_characters: int


@dataclass
class Parsed:
    drafts: list[Draft] = field(default_factory=list)  # in row order, with any repeated entry IDs
    places: list[tuple[str, int]] = field(default_factory=list)  # each draft's sheet and row
    skipped: int = 0


def read_workbook(path: str, schema_text: str, limits: ImportLimits) -> Parsed:
    """Raises IMPORT_REJECTED, with `sheet` and `row` if one row is the cause."""
    reader = _Reader(schema_text, limits)
    with open_package(path, limits.unpacked_bytes) as package:
        book = Workbook(package)
        tables = sum(reader.read_sheet(book, name, part) for name, part in book.sheets)
    if not tables:
        raise rejected(
            f"No sheet has a header row with both a {layout.KEY} and a {layout.VALUE} column. "
            "Put those two headers above the rows."
        )
    return reader.parsed


class _Reader:
    def __init__(self, schema_text: str, limits: ImportLimits) -> None:
        self.parsed = Parsed()
        self._schema = compile_schema(schema_text)
        self._limits = limits
        # A file stores equal or merged texts once, so its rows can hold far more than its parts unpack to.
        self._text_budget = Budget(limits.unpacked_bytes)

    def read_sheet(self, book: Workbook, sheet: str, part: str) -> bool:
        """Add the sheet's rows. False if it has no table."""
        contents = book.read_sheet(part)
        if (columns := find_header(sheet, contents)) is None:
            return False
        wanted = {columns.key, columns.entry_id, *columns.values}
        rows: list[Row] = []
        merges: list[Merge] = []
        keyed = len(self.parsed.drafts)
        # Merged cells are listed after the rows, so no row can be judged before the sheet ends.
        for item in contents:
            if isinstance(item, Merge):
                merges.append(item)
            elif (row := _trimmed(item, wanted, columns)).cells and not repeats_header(row, columns):
                rows.append(row)
                keyed += columns.key in row.cells
                self._check_count(keyed, sheet, row)
        fill_merged(rows, merges)
        for row in rows:
            self._add(sheet, row, columns)
        return True

    def _check_count(self, count: int, sheet: str, row: Row) -> None:
        if count > self._limits.rows:
            raise at_row(
                sheet,
                row.number,
                f"The file has more than the limit of {self._limits.rows:,} rows. "
                "Split it, or raise STEPSTORE_IMPORT_MAX_ROWS.",
            )

    def _add(self, sheet: str, row: Row, columns: Columns) -> None:
        if columns.key not in row.cells:
            self.parsed.skipped += 1
            return
        self._check_count(len(self.parsed.drafts) + 1, sheet, row)
        self._text_budget.spend(sum(len(cell) for cell in row.cells.values() if isinstance(cell, str)))
        try:
            key = self._key(_text(row, columns.key, layout.KEY))
            entry_id = _entry_id(_text(row, columns.entry_id, layout.ENTRY_ID))
            value, data = entries.clean_value(_value(row, columns.values))
            self._schema.check(value, len(data))
        except Refusal as refusal:
            raise at_row(sheet, row.number, refusal.message) from None
        self.parsed.drafts.append(Draft(key, entry_id, data.decode(), len(data)))
        self.parsed.places.append((sheet, row.number))

    def _key(self, cell: str) -> str:
        key, most = layout.KEY_QUOTING.unquote(cell), self._limits.key_characters
        if len(key) > most:
            raise rejected(
                f"The key has {len(key):,} characters, over the limit of {most}. Shorten it, or raise "
                f"STEPSTORE_IMPORT_MAX_KEY_CHARACTERS (up to {MANUAL_KEY_CHARACTERS})."
            )
        return entries.check_key(key, most)


def _trimmed(row: Row, wanted: set[int], columns: Columns) -> Row:
    """The row without its ignored columns and its blank cells."""
    cells = {column: cell for column, cell in row.cells.items() if column in wanted}
    for column in (columns.key, columns.entry_id, columns.values[0]):
        # A longer blank is refused later, and so is not scanned once for each row that shares it.
        if isinstance(cell := cells.get(column), str) and len(cell) <= MANUAL_KEY_CHARACTERS and cell.isspace():
            del cells[column]
    return Row(row.number, cells)


def _text(row: Row, column: int, header: str) -> str:
    cell = row.cells.get(column, "")
    if isinstance(cell, BadCell):
        raise rejected(f"The {header} cell {cell.cause}")
    return cell


def _entry_id(cell: str) -> str | None:
    entry_id = entries.check_entry_id(layout.ENTRY_ID_QUOTING.unquote(cell))
    if layout.is_list_or_object(cell):
        raise rejected("The entry ID is a JSON list or object. Use text or a whole number.")
    return entry_id


def _value(row: Row, columns: list[int]) -> Any:
    first = _text(row, columns[0], layout.VALUE)
    if not first:
        raise rejected("The value is empty. Give it a JSON object, or clear the key to skip the row.")
    try:
        return _decode(first)
    except Refusal:
        # Only a value that is incomplete continues, so a "Value 2" column of the user's own does no harm.
        if len(columns) == 1:
            raise
    cells = (_text(row, column, layout.value_header(number)) for number, column in enumerate(columns, 1))
    return _decode("".join(cells))


def _decode(text: str) -> Any:
    try:
        return values.decode(text.strip())
    except RecursionError:
        raise values.too_deep() from None
    except msgspec.DecodeError as error:
        cause = str(error).removeprefix("JSON is malformed: ")
        raise rejected(
            f'The value is not valid JSON: {cause}. Write it like {{"name": "text"}}, with straight quotes.'
        ) from None
