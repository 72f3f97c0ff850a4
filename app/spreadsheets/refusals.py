"""How an import says what is wrong with a file."""

from typing import NamedTuple

from app.domain.errors import Code, Refusal

_MOST_ROWS = 20


def rejected(message: str, **details: object) -> Refusal:
    return Refusal(Code.IMPORT_REJECTED, message, **details)


class BadRow(NamedTuple):
    sheet: str | None  # a CSV file has none
    row: int
    cause: str
    column: str | None = None

    def __str__(self) -> str:
        place = f"Row {self.row}" if self.sheet is None else f"Sheet '{self.sheet}', row {self.row}"
        return f"{place}, column '{self.column}': {self.cause}" if self.column else f"{place}: {self.cause}"


def rows_rejected(*rows: BadRow, code: Code = Code.IMPORT_REJECTED) -> Refusal:
    """A line for each row. `sheet` and `row` give the place of the first."""
    lines = [str(row) for row in rows]
    if len(rows) == _MOST_ROWS:
        lines.append("The rows after these were not checked.")
    listed = [{"sheet": bad.sheet, "row": bad.row, "column": bad.column, "message": bad.cause} for bad in rows]
    return Refusal(code, "\n".join(lines), sheet=rows[0].sheet, row=rows[0].row, rows=listed)


class BadRows:
    """Collects bad rows, so that one refusal can list several."""

    def __init__(self) -> None:
        self._rows: list[BadRow] = []

    def add(self, row: BadRow) -> None:
        self._rows.append(row)
        if len(self._rows) == _MOST_ROWS:
            self.raise_if_any()

    def raise_if_any(self) -> None:
        if self._rows:
            raise rows_rejected(*self._rows)
