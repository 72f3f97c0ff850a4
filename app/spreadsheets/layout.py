"""How an entry is laid out in a row: what an export does to its text, and how an import undoes it."""

import re
from collections.abc import Callable, Iterator

import msgspec

from app.domain import limits, values

KEY = "Key"
ENTRY_ID = "Entry ID"
VALUE = "Value"
STORED_ON = "Stored On (UTC)"

SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
CELL_CHARACTERS = 32_767  # as Excel counts them: an emoji is two

# Spreadsheets read `_x0041_` as "A", and LibreOffice also `_x41_`.
_ESCAPE = r"_(?=[xX][0-9A-Fa-f]{1,4}_)"
_NOT_XML = r"[\ufffe\uffff]"
_LIKE_AN_ESCAPE = re.compile(_ESCAPE)
_UNSAFE = re.compile(f"{_ESCAPE}|{_NOT_XML}")
# LibreOffice saves `_x0041_x0042_` wrongly, since the two share an underscore.
_PAST_ESCAPING = re.compile(f"_[xX][0-9A-Fa-f]{{1,4}}{_ESCAPE}|{_NOT_XML}")


def value_header(number: int) -> str:
    return VALUE if number == 1 else f"{VALUE} {number}"


def value_cells(value: str) -> Iterator[str]:
    """Cut compact JSON into cells. It uses JSON's own escapes, which no spreadsheet touches."""
    rest = _json_safe(value)
    while rest:
        if rest[0].isspace() or rest[0] in "='@":
            # These occur only inside strings. At the start of a cell they invite trimming or evaluating.
            rest = _json_escape(rest[0]) + rest[1:]
        # "ignore" leaves half of a surrogate pair, and so the whole character, to the next cell.
        cell = rest.encode("utf-16-le")[: 2 * CELL_CHARACTERS].decode("utf-16-le", "ignore")
        yield cell
        rest = rest[len(cell) :]


def _json_safe(text: str) -> str:
    return _UNSAFE.sub(lambda found: _json_escape(found[0]), text)


def _json_escape(character: str) -> str:
    return f"\\u{ord(character):04x}"


def is_list_or_object(text: str) -> bool:
    return text.lstrip().startswith(("[", "{")) and _decoded(text) is not None


def _decoded(text: str) -> object:
    try:
        return values.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None


class Quoting:
    """A key or entry ID that would not come back as it is travels as a JSON string.

    Quotes around any other text are part of that text.
    """

    def __init__(self, is_misread: Callable[[str], bool]) -> None:
        self._is_misread = is_misread

    def to_cell(self, label: str) -> str:
        if self._needs_quotes(label):
            return _json_safe(values.encode(label).decode())
        return _LIKE_AN_ESCAPE.sub("_x005F_", label)  # the file format's escape, which the user never sees

    def unquote(self, cell: str) -> str:
        label = _decoded(cell) if cell.startswith('"') else None
        return label if isinstance(label, str) and self._needs_quotes(label) else cell

    def _needs_quotes(self, label: str) -> bool:
        if len(label) > limits.MANUAL_KEY_CHARACTERS:
            return False
        return self._is_misread(label) or bool(_PAST_ESCAPING.search(label)) or self.unquote(label) != label


KEY_QUOTING = Quoting(str.isspace)
ENTRY_ID_QUOTING = Quoting(lambda entry_id: entry_id.isspace() or is_list_or_object(entry_id))
