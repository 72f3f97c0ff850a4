"""A CSV file, as one sheet of text."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import islice
from statistics import median

from app.domain import limits
from app.spreadsheets import layout
from app.spreadsheets.cells import BadCell, Row, Sheet
from app.spreadsheets.refusals import BadRow, rejected, rows_rejected

_DELIMITERS = (",", ";", "\t")
_SAMPLE_CHARACTERS = 64 * limits.KIB
_SAMPLE_ROWS = 100
_ALONE = BadCell("is alone on its line. Remove the line if it is a note, or add the separators that it lacks.")


def read_csv(data: bytes, is_known_header: Callable[[str], bool]) -> Sheet:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise rejected(
            "The file is neither an .xlsx workbook nor CSV in UTF-8. "
            "Open it in a spreadsheet, and save it as an Excel Workbook or as CSV UTF-8."
        ) from None
    csv.field_size_limit(max(len(text), _SAMPLE_CHARACTERS))  # the default is below the size of an entry
    delimiter = max(_DELIMITERS, key=lambda each: _fit(text[:_SAMPLE_CHARACTERS], each, is_known_header))
    return Sheet(name=None, contents=_rows(text, delimiter), delimiter=delimiter)


def _records(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _fit(sample: str, delimiter: str, is_known_header: Callable[[str], bool]) -> tuple[int, float]:
    """The right delimiter splits a row into the most known headers or, failing that, most rows into most cells."""
    records = list(islice(filter(None, _records(sample, delimiter, strict=False)), _SAMPLE_ROWS)) or [[]]
    return max(sum(map(is_known_header, record)) for record in records), median(map(len, records))


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    number = 0
    try:
        for number, record in enumerate(_records(text, delimiter, strict=True), start=1):
            if number > layout.SHEET_ROWS or len(record) > layout.SHEET_COLUMNS:
                raise rows_rejected(BadRow(None, number, "The file has more rows or columns than a sheet. Split it."))
            if len(record) == 1 and record[0].strip():
                yield Row(number, {1: _ALONE})
            elif any(record):
                yield Row(number, {column: cell for column, cell in enumerate(record, start=1) if cell})
    except csv.Error:
        cause = 'A quoted cell is not closed, or has text after its closing quote. Inside quotes, write a quote as "".'
        raise rows_rejected(BadRow(None, number + 1, cause)) from None
