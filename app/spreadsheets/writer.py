"""Write an export.

openpyxl makes the workbook and its header rows. The entries' rows are spliced into that as text, since
building cell objects for them takes over ten times as long.
"""

import io
import shutil
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple
from xml.sax.saxutils import escape
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

import msgspec
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.styles.numbers import FORMAT_TEXT
from openpyxl.utils import get_column_letter

from app.domain.clock import SECOND
from app.domain.limits import DAY_SECONDS
from app.spreadsheets import layout

_HEADERS = (layout.KEY, layout.ENTRY_ID, layout.VALUE, layout.STORED_ON)
_WIDTHS = (28, 20, 80, 20)
_SERIAL_OF_1970 = 25_569

_decode_line = msgspec.json.Decoder(tuple[str, str | None, str, int]).decode


class _Styles(NamedTuple):
    text: int
    time: int


def write_workbook(spool_path: str, xlsx_path: str) -> None:
    """Turn lines of `[key, entry ID or null, value as JSON text, microseconds]` into a workbook."""
    book = Workbook()
    book.properties.creator = "Stepstore"
    styles = _Styles(_add_style(book, FORMAT_TEXT), _add_style(book, "yyyy-mm-dd hh:mm:ss"))
    book.remove(book.worksheets[0])

    with open(spool_path, "rb") as spool, ExitStack() as stack:
        rows_by_part: dict[str, IO[bytes]] = {}
        while spool.peek(1) or not rows_by_part:
            # The header comes first but depends on the longest value, so the rows wait in a file.
            rows = stack.enter_context(TemporaryFile(dir=Path(xlsx_path).parent))
            number = most_cells = 1
            for number, line in enumerate(islice(spool, layout.SHEET_ROWS - 1), start=2):
                row, cells = _row(number, line, styles)
                rows.write(row.encode())
                most_cells = max(most_cells, cells)
            _add_sheet(book, number, most_cells)
            rows_by_part[f"xl/worksheets/sheet{len(book.worksheets)}.xml"] = rows
        _save(book, rows_by_part, xlsx_path)


def _add_style(book: Workbook, number_format: str) -> int:
    cell = WriteOnlyCell(book.worksheets[0])
    cell.number_format = number_format
    return cell.style_id


def _add_sheet(book: Workbook, last_row: int, value_cells: int) -> None:
    number = len(book.worksheets) + 1
    sheet = book.create_sheet("Entries" if number == 1 else f"Entries {number}")
    sheet.append([*_HEADERS, *map(layout.value_header, range(2, value_cells + 1))])
    sheet.freeze_panes = "A2"
    # Streaming readers stop where the sheet says it ends, and openpyxl sees only the header.
    extent = f"A1:{get_column_letter(sheet.max_column)}{last_row}"
    sheet.calculate_dimension = lambda: extent
    for header in sheet[1]:
        header.font = Font(name="Calibri", size=11, bold=True)
    for letter, width in zip("ABCD", _WIDTHS, strict=True):
        sheet.column_dimensions[letter].width = width
    for letter in "AB":  # so that 007, typed into a new row, stays 007
        sheet.column_dimensions[letter].number_format = FORMAT_TEXT


def _row(number: int, line: bytes, styles: _Styles) -> tuple[str, int]:
    """The XML of an entry's row, and how many cells its value takes."""

    def text_cell(column: str, text: str) -> str:
        return (
            f'<c r="{column}{number}" s="{styles.text}" t="inlineStr">'
            f'<is><t xml:space="preserve">{escape(text)}</t></is></c>'
        )

    key, entry_id, value, updated_at = _decode_line(line)
    first, *further = layout.value_cells(value)
    stored_on = _SERIAL_OF_1970 + updated_at / (DAY_SECONDS * SECOND)
    cells = [
        text_cell("A", layout.KEY_QUOTING.to_cell(key)),
        text_cell("B", layout.ENTRY_ID_QUOTING.to_cell(entry_id)) if entry_id else "",
        text_cell("C", first),
        f'<c r="D{number}" s="{styles.time}"><v>{stored_on}</v></c>',
    ]
    for column, text in enumerate(further, start=len(_HEADERS) + 1):
        cells.append(text_cell(get_column_letter(column), text))
    return f'<row r="{number}">{"".join(cells)}</row>', 1 + len(further)


def _save(book: Workbook, rows_by_part: dict[str, IO[bytes]], path: str) -> None:
    saved = io.BytesIO()
    book.save(saved)
    with ZipFile(saved) as empty, ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for part in empty.namelist():
            if (rows := rows_by_part.get(part)) is None:
                archive.writestr(part, empty.read(part))
                continue
            head, end_tag, tail = empty.read(part).partition(b"</sheetData>")
            # Older spreadsheets cannot open Zip64, so only a part that needs it gets it.
            is_huge = len(head) + rows.tell() + len(end_tag + tail) > ZIP64_LIMIT
            rows.seek(0)
            with archive.open(part, "w", force_zip64=is_huge) as sheet:
                sheet.write(head)
                shutil.copyfileobj(rows, sheet)
                sheet.write(end_tag + tail)
