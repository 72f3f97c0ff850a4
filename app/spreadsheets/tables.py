"""Finding the table on a sheet: its header row, the rows under it, and what each column is for."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from openpyxl.utils import get_column_letter

from app.domain.limits import MANUAL_KEY_CHARACTERS
from app.spreadsheets import layout
from app.spreadsheets.cells import Cell, Merge, Row, Sheet
from app.spreadsheets.layout import normalize
from app.spreadsheets.package import Budget
from app.spreadsheets.properties import Properties, Property
from app.spreadsheets.refusals import BadRow, rows_rejected

# About what a cell takes in a file beside its text, for cells that a merge fills.
_CELL_BYTES = 20
# How far down a sheet to look for its likely headers, when it has no table.
_TITLE_ROWS = 20


@dataclass
class Table:
    sheet: Sheet
    header_row: int
    headers: dict[int, str]
    rows: list[Row]
    unheaded: set[int] = field(default_factory=set)  # columns that hold something under no header

    def unheaded_names(self) -> list[str]:
        return [f"{get_column_letter(column)} (no header)" for column in sorted(self.unheaded)]

    def columns_headed(self, header: str) -> list[int]:
        wanted = normalize(header)
        return [column for column, given in self.headers.items() if normalize(given) == wanted]

    def only(self, name: str, columns: Iterable[int]) -> int:
        """The one column of these, or 0 if there is none."""
        first, *others = list(columns) or [0]
        if others:
            letters = f"{get_column_letter(first)} and {get_column_letter(others[0])}"
            cause = f"There are two {name} columns, {letters}. Rename or remove one."
            raise rows_rejected(BadRow(self.sheet.name, self.header_row, cause))
        return first

    def texts_in(self, column: int) -> Iterator[str]:
        return (cell for row in self.rows if isinstance(cell := row.cells.get(column), str))

    def holds_objects(self, column: int) -> bool:
        """Whether a column has cells, and at least half of them look like JSON objects."""
        objects = sum(text[: layout.HEADER_CHARACTERS].lstrip().startswith("{") for text in self.texts_in(column))
        return objects > 0 and 2 * objects >= sum(column in row.cells for row in self.rows)


class TableFinder:
    def __init__(self, properties: Properties, key_header: str, time_header: str, budget: Budget) -> None:
        self._properties = properties
        self._key = normalize(key_header)
        self._known = layout.RESERVED_HEADERS | {self._key, normalize(time_header)}
        self._budget = budget
        # For a file that has no table: the row that is most like headers, after how well it scored.
        self._likeliest: tuple[tuple[int, int], list[str]] = ((0, 0), [])

    @property
    def likely_headers(self) -> list[str]:
        return self._likeliest[1]

    def is_known_header(self, header: str) -> bool:
        is_short = len(header) <= layout.HEADER_CHARACTERS
        return is_short and (normalize(header) in self._known or self._properties.named(header) is not None)

    def find(self, sheet: Sheet, most_rows: int) -> Table | None:
        """The table under the first row with the key's header and a value's. It ends one row past `most_rows`."""
        rows = (item for item in sheet.contents if isinstance(item, Row))
        for count, row in enumerate(rows):
            headers = {
                column: cell.strip()
                for column, cell in row.cells.items()
                if isinstance(cell, str) and len(cell) <= layout.HEADER_CHARACTERS and not cell.isspace()
            }
            if self._starts_table(headers.values()):
                table = Table(sheet, header_row=row.number, headers=headers, rows=[])
                self._read_rows(table, most_rows, last_column=max(row.cells))
                return table
            if count < _TITLE_ROWS:
                score = sum(map(self.is_known_header, headers.values())), len(headers)
                self._likeliest = max(self._likeliest, (score, list(headers.values())), key=lambda each: each[0])
        return None

    def _starts_table(self, headers: Collection[str]) -> bool:
        others = [header for header in headers if normalize(header) != self._key]
        return len(others) < len(headers) and any(
            normalize(header) == normalize(layout.VALUE) or header == layout.OTHER or self._properties.named(header)
            for header in others
        )

    def _read_rows(self, table: Table, most_rows: int, last_column: int) -> None:
        sheet = table.sheet
        wanted = {column for column, header in table.headers.items() if self.is_known_header(header)}
        key_column = next(column for column, header in table.headers.items() if normalize(header) == self._key)
        merges: list[Merge] = []
        # Merged cells are listed after the rows, so no row can be judged before the sheet ends.
        for item in sheet.contents:
            if isinstance(item, Merge):
                merges.append(item)
                continue
            if sheet.delimiter and any(not _is_blank(item.cells[each]) for each in item.cells if each > last_column):
                cause = f"The row has more cells than there are headers. Quote any cell that holds {sheet.delimiter!r}."
                raise rows_rejected(BadRow(None, item.number, cause))
            table.unheaded.update(
                column for column, cell in item.cells.items() if column not in table.headers and not _is_blank(cell)
            )
            cells = {column: cell for column, cell in item.cells.items() if column in wanted and not _is_blank(cell)}
            if cells and not _repeats_headers(cells, table.headers):
                # A file stores equal texts once, so its rows can hold far more than its parts unpack to.
                self._budget.spend(sum(map(_length, cells.values())))
                table.rows.append(Row(item.number, cells))
                if (most_rows := most_rows - (key_column in cells)) < 0:
                    return
        self._fill_merged(table.rows, merges)

    def _fill_merged(self, rows: list[Row], merges: list[Merge]) -> None:
        """Give each row what it shows: a file keeps a merged cell's text only in its top row."""
        filled_to = (0, 0)
        for column, top, bottom in sorted(merges):
            if (column, top) <= filled_to:  # overlapping merges are invalid, and would take quadratic time
                continue
            filled_to = (column, bottom)
            first, end = (bisect_left(rows, number, key=lambda row: row.number) for number in (top, bottom + 1))
            if first < end and rows[first].number == top and (cell := rows[first].cells.get(column)) is not None:
                self._budget.spend((end - first) * (_CELL_BYTES + _length(cell)))
                for row in rows[first + 1 : end]:
                    row.cells[column] = cell


def _length(cell: Cell) -> int:
    return len(cell) if isinstance(cell, str) else 0


def _is_blank(cell: Cell) -> bool:
    # A longer blank is refused later, and so is not scanned once for each row that shares it.
    return isinstance(cell, str) and len(cell) <= MANUAL_KEY_CHARACTERS and cell.isspace()


def _repeats_headers(cells: dict[int, Cell], headers: dict[int, str]) -> bool:
    """True where one table was pasted under another."""
    return len(cells) > 1 and all(
        isinstance(cell, str)
        and len(cell) <= layout.HEADER_CHARACTERS
        and normalize(cell) == normalize(headers[column])
        for column, cell in cells.items()
    )


@dataclass
class Columns:
    """What a table's columns are for. 0 stands for a column that it does not have."""

    key: int
    time: int
    entry_id: int
    row_id: int
    json: list[int]  # Value, or else Other, and those that continue it
    properties: dict[int, Property]

    @property
    def read(self) -> set[int]:
        return {self.key, self.time, self.entry_id, self.row_id, *self.json, *self.properties}


def has_json_values(table: Table, properties: Properties) -> bool:
    """A Value column holds JSON, unless the schema has a property of that name and the cells are not objects."""
    return any(
        properties.named(table.headers[column]) is None or table.holds_objects(column)
        for column in table.columns_headed(layout.VALUE)
    )


def assign_columns(table: Table, properties: Properties | None, key_header: str, time_header: str) -> Columns:
    """Without `properties`, the values are JSON. The key's or the time's column can be a property's too."""
    is_export = layout.ROW_ID in table.headers.values()

    def is_users_own(other: int) -> bool:
        """People have columns called Other too."""
        return not is_export and not table.holds_objects(other)

    by_property: defaultdict[Property, list[int]] = defaultdict(list)
    for column, header in table.headers.items():
        if header == layout.OTHER and is_users_own(column):
            header = header.lower()  # which can stand for a property
        if properties and (named := properties.named(header)):
            by_property[named].append(column)
    # An object's own column comes before those of its members, so that they are put into it.
    in_order = sorted(by_property, key=lambda each: len(each.path))
    of_properties = {table.only(each.dotted, by_property[each]): each for each in in_order}

    def own(header: str) -> int:
        return table.only(header, (column for column in table.columns_headed(header) if column not in of_properties))

    json = list(takewhile(bool, map(own, layout.continued(layout.OTHER if properties else layout.VALUE))))
    return Columns(
        key=table.only(key_header, table.columns_headed(key_header)),
        time=table.only(time_header, table.columns_headed(time_header)),
        entry_id=own(layout.ENTRY_ID),
        row_id=own(layout.ROW_ID),
        json=[] if properties and json and is_users_own(json[0]) else json,
        properties=of_properties,
    )
