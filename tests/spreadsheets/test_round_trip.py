"""An export imports as it is, and opens in other readers."""

import json
from datetime import datetime

from hypothesis import HealthCheck, given, settings
from openpyxl import load_workbook

from app.domain.values import encode
from app.spreadsheets import layout
from tests.spreadsheets.samples import AWKWARD_ENTRIES, any_entries, export, filled, read, saved_by_libreoffice

seeded = settings(
    max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


def assert_holds(path, entries):
    drafts = read(path).drafts
    assert [(draft.key, draft.entry_id) for draft in drafts] == [entry[:2] for entry in entries]
    # As text, since 1.0 == 1 and dicts ignore order; by place, since a diff of 256 KB takes minutes.
    expected = (encode(value).decode() for _, _, value in entries)
    assert [place for place, value in enumerate(expected) if drafts[place].value != value] == []


def test_awkward_entries_come_back(tmp_path):
    assert_holds(export(tmp_path, AWKWARD_ENTRIES), AWKWARD_ENTRIES)


@seeded
@given(any_entries)
def test_any_entries_come_back(tmp_path, entries):
    assert_holds(export(tmp_path, entries), entries)


def test_any_entries_come_back_after_libreoffice_saved_them(tmp_path):
    entries = list(AWKWARD_ENTRIES)

    @seeded
    @given(any_entries)
    def gather(more):  # into one file, as LibreOffice takes seconds to start
        entries.extend(more)

    gather()
    assert_holds(saved_by_libreoffice(tmp_path / "profile", export(tmp_path, entries)), entries)


def test_another_reader_sees_text_cells_and_a_date(tmp_path):
    path = export(tmp_path, [("=1+1", "007", {"n": 1}), ("b", None, {})])
    book = load_workbook(path, read_only=True)  # trusts the size that the sheet declares
    rows = list(book["Entries"].iter_rows())
    book.close()
    assert [[cell.value for cell in row] for row in rows] == [
        ["Key", "Entry ID", "Value", "Stored On (UTC)"],
        ["=1+1", "007", '{"n":1}', datetime(2026, 7, 2, 12, 30)],
        ["b", None, "{}", datetime(2026, 7, 2, 12, 30)],
    ]
    assert [cell.data_type for cell in rows[1]] == ["s", "s", "s", "d"]


def test_long_values_continue_in_cells_that_excel_can_hold(tmp_path):
    long_values = [filled("😀"), filled("_x0041_"), filled("="), filled(" ")]
    header, *rows = load_workbook(export(tmp_path, [("k", None, value) for value in long_values])).active.values
    assert header[4:7] == ("Value 2", "Value 3", "Value 4")
    for row, value in zip(rows, long_values, strict=True):
        cells = [cell for cell in (row[2], *row[4:]) if cell]
        assert max(len(cell.encode("utf-16-le")) // 2 for cell in cells) <= 32_767
        assert not any(cell.startswith(("=", " ")) for cell in cells)
        assert json.loads("".join(cells)) == value


def test_rows_past_the_end_of_a_sheet_continue_on_another(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "SHEET_ROWS", 3)
    entries = [(f"k{n}", None, {"n": n}) for n in range(4)]
    path = export(tmp_path, entries)
    assert load_workbook(path).sheetnames == ["Entries", "Entries 2"]
    assert read(path).places == [("Entries", 2), ("Entries", 3), ("Entries 2", 2), ("Entries 2", 3)]
    assert_holds(path, entries)


def test_an_empty_store_exports_its_header(tmp_path):
    assert read(export(tmp_path, [])).drafts == []
