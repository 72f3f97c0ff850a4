"""The table on a sheet: its header row, and the rows under it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from openpyxl.utils import get_column_letter

from app.domain.errors import Code, Refusal
from app.spreadsheets import layout
from app.spreadsheets.cells import Cell
from app.spreadsheets.workbook import Merge, Row

_HEADER_CHARACTERS = 100
_DECORATION = re.compile(r"[\s_\-:*\u200b\ufeff]")


def _plain(header: str) -> str:
    return _DECORATION.sub("", header).lower()


_VALUE_HEADERS = [layout.value_header(number) for number in range(1, 100)]
_HEADERS = {_plain(header): header for header in (layout.KEY, layout.ENTRY_ID, *_VALUE_HEADERS)}


def at_row(sheet: str, row: int, cause: str, code: Code = Code.IMPORT_REJECTED) -> Refusal:
    return Refusal(code, f"Sheet '{sheet}', row {row}: {cause}", sheet=sheet, row=row)


class Columns(NamedTuple):
    key: int
    entry_id: int  # 0 if there is none
    values: list[int]


def find_header(sheet: str, rows: Iterator[Row | Merge]) -> Columns | None:
    """Read up to the first row that has both Key and Value."""
    for row in rows:
        if isinstance(row, Merge):
            continue
        found: dict[str, list[int]] = {}
        for column, cell in row.cells.items():
            if header := _header_in(cell):
                found.setdefault(header, []).append(column)
        if layout.KEY in found and layout.VALUE in found:
            return _columns(sheet, row.number, found)
    return None


def repeats_header(row: Row, columns: Columns) -> bool:
    """True where one table was pasted under another."""
    return (
        _header_in(row.cells.get(columns.key, "")) == layout.KEY
        and _header_in(row.cells.get(columns.values[0], "")) == layout.VALUE
    )


def _header_in(cell: Cell) -> str | None:
    return _HEADERS.get(_plain(cell)) if isinstance(cell, str) and len(cell) <= _HEADER_CHARACTERS else None


def _columns(sheet: str, row: int, found: dict[str, list[int]]) -> Columns:
    def only(header: str) -> int:
        first, *others = found.get(header, [0])
        if others:
            letters = f"{get_column_letter(first)} and {get_column_letter(others[0])}"
            raise at_row(sheet, row, f"There are two {header} columns, {letters}. Rename or remove one.")
        return first

    values = []
    for header in _VALUE_HEADERS:
        if header not in found:
            break
        values.append(only(header))
    return Columns(only(layout.KEY), only(layout.ENTRY_ID), values)


def fill_merged(rows: list[Row], merges: list[Merge]) -> None:
    """Give each row what it shows: a file keeps a merged cell's text only in its top row."""
    filled_to = (0, 0)
    for column, top, bottom in sorted(merges):
        if (column, top) <= filled_to:  # overlapping merges are invalid, and would take quadratic time
            continue
        filled_to = (column, bottom)
        first, end = (bisect_left(rows, number, key=lambda row: row.number) for number in (top, bottom + 1))
        if first < end and rows[first].number == top and column in rows[first].cells:
            for row in rows[first + 1 : end]:
                row.cells[column] = rows[first].cells[column]
