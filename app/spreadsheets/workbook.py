"""A workbook's sheets, as rows of cells.

openpyxl's own reader will not do for this: it deletes `x005F_` from shared strings, shows either a formula
or its result but not that the result is missing, trusts a sheet's declared size, and keeps every formatted
empty row in memory. Its knowledge of dates, number formats and cell addresses is used.
"""

from collections.abc import Iterator

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from app.spreadsheets import cells, layout
from app.spreadsheets.cells import Cell, Merge, Row, Sheet
from app.spreadsheets.number_formats import NumberFormat
from app.spreadsheets.package import Package, as_damage, damaged, not_xlsx

_TRUE = ("1", "true")
_GENERAL = NumberFormat()
# Dates in East Asian locales have built-in formats that openpyxl does not list.
_BUILT_IN = BUILTIN_FORMATS | dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd")


class Workbook:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._epoch = WINDOWS_EPOCH
        self._is_uncalculated = self._has_styles = False
        self._strings: list[Cell] = []
        self._formats: dict[str, NumberFormat] = {}
        self._sheets: list[tuple[str, str]] = []  # name and part
        with as_damage("its sheets or styles are listed wrongly"):
            self._read_workbook(_find_workbook(package))

    def _read_workbook(self, part: str) -> None:
        links = self._package.links(part)
        for parent, tag, attributes, _ in self._package.elements(part):
            if tag == "sheet" and parent == "sheets":
                (link_id,) = (value for name, value in attributes.items() if name.endswith(":id"))
                # A workbook with macros lists their modules as sheets with an empty id.
                if link_id and links[link_id].kind == "worksheet":
                    self._sheets.append((attributes["name"][:100], links[link_id].part))
            elif tag == "workbookPr" and attributes.get("date1904") in _TRUE:
                self._epoch = MAC_EPOCH
            elif tag == "calcPr":
                self._is_uncalculated = attributes.get("fullCalcOnLoad") in _TRUE
        # Some programs link to these parts without writing them. That matters only to a cell that needs one.
        parts = {link.kind: link.part for link in links.values() if link.part in self._package}
        self._has_styles = "styles" in parts
        if "styles" in parts:
            self._read_formats(parts["styles"])
        if "sharedStrings" in parts:
            self._read_strings(parts["sharedStrings"])

    def _read_formats(self, part: str) -> None:
        known = {str(number): NumberFormat.parse(code) for number, code in _BUILT_IN.items()}
        style = 0
        for parent, tag, attributes, _ in self._package.elements(part):
            if tag == "numFmt" and parent == "numFmts":
                known[attributes["numFmtId"]] = NumberFormat.parse(attributes["formatCode"])
            elif tag == "xf" and parent == "cellXfs":
                if (found := known.get(attributes.get("numFmtId", "0"), _GENERAL)) != _GENERAL:
                    self._formats[str(style)] = found
                style += 1

    def _read_strings(self, part: str) -> None:
        runs: list[str] = []
        for _, tag, _, text in self._package.elements(part):
            if tag == "t":
                runs.append(text)
            elif tag == "si":
                self._strings.append(cells.from_text("".join(runs)))
                runs.clear()

    def sheets(self) -> Iterator[Sheet]:
        return (Sheet(name, self._read_sheet(part)) for name, part in self._sheets)

    def _read_sheet(self, part: str) -> Iterator[Row | Merge]:
        number = column = 0
        row: dict[int, Cell] = {}
        value: str | None = None
        runs: list[str] = []
        has_formula = False
        with as_damage("a sheet has a malformed row or cell"):
            for parent, tag, attributes, text in self._package.elements(part):
                if tag == "c":
                    address = attributes.get("r")
                    column = column_index_from_string(address.rstrip("0123456789")) if address else column + 1
                    if column > layout.SHEET_COLUMNS:
                        raise damaged("a row runs past the last column")
                    if runs and (value is None or attributes.get("t") == "inlineStr"):
                        value = "".join(runs)  # some programs write an inline string as a value too
                    if (value or has_formula) and (cell := self._cell(attributes, value, has_formula)) != "":
                        row[column] = cell
                    value, runs, has_formula = None, [], False
                elif tag == "row" and parent == "sheetData":
                    above, number = number, int(attributes.get("r", number + 1))
                    if not above < number <= layout.SHEET_ROWS:
                        raise damaged("a sheet's rows are out of order, or run past its end")
                    if row:
                        yield Row(number, row)
                    row, column = {}, 0
                elif tag == "v" and parent == "c":
                    value = text
                elif tag == "t":
                    runs.append(text)
                elif tag == "f":
                    has_formula = True
                elif tag == "mergeCell":
                    left, top, _, bottom = range_boundaries(attributes["ref"])
                    if left and top and bottom and top < bottom:
                        yield Merge(left, top, bottom)

    def _cell(self, attributes: dict[str, str], text: str | None, has_formula: bool) -> Cell:
        kind = attributes.get("t", "n")
        if kind in ("str", "inlineStr") and text is not None:
            return cells.from_text(text)
        # Libraries that cannot calculate leave a formula's result out, or put 0 and ask for a calculation.
        if not text or (has_formula and self._is_uncalculated and (kind, text) == ("n", "0")):
            return cells.NO_RESULT
        match kind:
            case "s" if text.isdigit():
                return self._strings[int(text)]
            case "n" if not self._has_styles and attributes.get("s", "0") != "0":
                return cells.NO_FORMAT
            case "n":
                shown_as = self._formats.get(attributes.get("s", "0"), _GENERAL)
                return cells.from_number(text, shown_as, self._epoch)
            case "b":
                return text in _TRUE
            case "d":
                return cells.from_iso_date(text)
            case "e":
                return cells.from_error(text)
        raise damaged("a cell is of no known type")


def _find_workbook(package: Package) -> str:
    if "content.xml" in package:
        raise not_xlsx("an OpenDocument file (.ods)")
    links = package.links("").values() if "_rels/.rels" in package else ()
    part = next((link.part for link in links if link.kind == "officeDocument"), "")
    if part.endswith(".bin"):
        raise not_xlsx("a binary workbook (.xlsb)")
    if not part or part.startswith(("word/", "ppt/")):
        raise not_xlsx("a zip archive or some other kind of document")
    return part
