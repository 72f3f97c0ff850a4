import io

from openpyxl import Workbook

STORE = {
    "name": "s",
    "valueSchema": {"type": "object", "properties": {"n": {"type": "integer"}}},
    "maxEntriesPerKey": 10,
    "maxAgeDays": 1,
}
IMPORT = 'mutation($file: Upload!) { importEntries(store: "s", file: $file) { created } }'


def workbook():
    book, saved = Workbook(), io.BytesIO()
    book.active.append(["Key", "Value"])
    book.active.append(["k", '{"n": 1}'])
    book.save(saved)
    return saved.getvalue()


def code_of(response):
    [error] = response.json()["errors"]
    return error["extensions"]["code"]
