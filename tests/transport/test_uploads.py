"""The GraphQL multipart request format."""

import json
import tempfile

import pytest

from tests.harness import eventually
from tests.transport.samples import IMPORT, STORE, code_of, workbook

OPERATIONS = ("operations", (None, json.dumps({"query": IMPORT, "variables": {"file": None}})))
MAP = ("map", (None, '{"0": ["variables.file"]}'))
FILE = ("0", ("a.xlsx", workbook()))


@pytest.fixture(autouse=True)
def store(api):
    api.createStore(input=STORE)


def test_an_upload_leaves_no_file_behind(api, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    response = api.http.post("/graphql", files=[OPERATIONS, MAP, FILE])
    assert response.json() == {"data": {"importEntries": {"created": 1}}}
    eventually(lambda: not list(tmp_path.iterdir()))


@pytest.mark.parametrize(
    "parts",
    [
        [MAP, FILE],
        [OPERATIONS, FILE],
        [OPERATIONS, MAP],
        [OPERATIONS, MAP, ("0", (None, "text"))],
        [OPERATIONS, MAP, FILE, ("1", FILE[1])],
        [("operations", (None, "{")), MAP, FILE],
        [("operations", (None, "[]")), MAP, FILE],
        *(
            [OPERATIONS, ("map", (None, places)), FILE]
            for places in ("{", "[]", "{}", '{"0": []}', '{"0": ["query"]}', '{"1": ["variables.file"]}', "[" * 5000)
        ),
    ],
)
def test_a_malformed_form(api, parts):
    response = api.http.post("/graphql", files=parts)
    assert (response.status_code, code_of(response)) == (400, "BAD_INPUT")


@pytest.mark.parametrize("parameters", ["", "; boundary=b", "; boundary=b; charset=nothing", "; boundary=" + "b" * 999])
@pytest.mark.parametrize("body", [b"", b"text", b"--b\r\n\r\n\r\n--b--", b"--b\r\nContent-Disposition: form-data; na"])
def test_a_body_that_is_no_form(api, parameters, body):
    response = api.http.post("/graphql", content=body, headers={"Content-Type": f"multipart/form-data{parameters}"})
    assert (response.status_code, code_of(response)) == (400, "BAD_INPUT")


def test_a_form_that_is_not_utf_8_stores_no_garbled_text(api):
    query = 'mutation { setValue(scope: {kind: ACCOUNT}, key: "k", value: "é") { value } }'
    operations = json.dumps({"query": query}, ensure_ascii=False).encode("mac-roman")
    response = api.http.post("/graphql", files=[("operations", (None, operations)), MAP, FILE])
    assert (response.status_code, code_of(response)) == (400, "BAD_INPUT")


def test_a_string_cannot_stand_for_a_file(api, tmp_path):
    (path := tmp_path / "a.xlsx").write_bytes(workbook())
    inline = f'mutation {{ importEntries(store: "s", file: "{path}") {{ created }} }}'
    for request in ({"query": IMPORT, "variables": {"file": str(path)}}, {"query": inline}):
        assert code_of(api.http.post("/graphql", json=request)) == "BAD_INPUT"


@pytest.mark.parametrize(
    ("type", "arguments"),
    [
        ("JSON", 'key: "k", value: $file'),
        ("Upload", 'key: "k", value: [$file]'),
        ("String!", "key: $file, value: 1"),
        ("ScopeKind!", 'key: "k", value: [$file]'),
    ],
)
def test_a_file_cannot_stand_for_anything_else(api, type, arguments):
    query = f"mutation($file: {type}) {{ setValue(scope: {{kind: ACCOUNT}}, {arguments}) {{ value }} }}"
    response = api.http.post("/graphql", files=[("operations", (None, json.dumps({"query": query}))), MAP, FILE])
    assert code_of(response) == "BAD_INPUT"
    assert tempfile.gettempdir() not in response.text
