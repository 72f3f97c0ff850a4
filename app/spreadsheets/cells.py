"""The text that a cell stands for."""

from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.utils.escape import unescape

from app.spreadsheets.number_formats import NumberFormat

_EXACT_DIGITS = 15
_AS_TEXT = "Format the column as Text and type it again."


class BadCell(NamedTuple):
    """A cell that cannot be read for certain. That matters only if it is in a column that is imported."""

    cause: str


Cell = str | BadCell

NO_RESULT = BadCell("is a formula with no saved result. Open the file in a spreadsheet and save it again.")
NO_FORMAT = BadCell("may be a number or a date, as the file has lost its formats. Save or download it again.")


def from_text(text: str) -> Cell:
    if "_x" not in text:
        return text
    try:
        # The escapes stand for UTF-16 code units, so two of them can make one character.
        return unescape(text).encode("utf-16-le", "surrogatepass").decode("utf-16-le")
    except UnicodeDecodeError:
        return BadCell("holds half of a character (a lone surrogate). Type it again.")


def from_error(text: str) -> Cell:
    return BadCell(f"shows the error {text[:20]}. Correct the formula, or type the text in.")


def from_iso_date(text: str) -> Cell:
    return _moment(from_ISO8601(text))


def from_number(text: str, shown_as: NumberFormat, epoch: datetime) -> Cell:
    number = float(text)
    if shown_as.is_date:
        try:
            return _moment(from_excel(number, epoch, timedelta=shown_as.is_duration))
        except (OverflowError, ValueError):
            return BadCell(f"is formatted as a date, but is none. {_AS_TEXT}")
    # Files spell 1.1 as 1.1000000000000001; repr finds the digits that were typed.
    digits = f"{Decimal(repr(number)):f}".removesuffix(".0") if number else "0"
    significant = digits.lstrip("-0").replace(".", "")
    if len(significant) > _EXACT_DIGITS or not abs(number) < 10**_EXACT_DIGITS:
        return BadCell(f"is a number of over {_EXACT_DIGITS} digits, which spreadsheets round. {_AS_TEXT}")
    return shown_as.show(digits) if digits.isdigit() else digits


def _moment(moment: object) -> Cell:
    if isinstance(moment, timedelta):
        return BadCell(f"is a duration, which has no one spelling. {_AS_TEXT}")
    if isinstance(moment, datetime):
        return moment.date().isoformat() if moment.time() == time() else moment.isoformat()
    return str(moment)
