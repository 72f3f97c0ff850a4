"""The files that uploads and exports wait in."""

import io
import tempfile

import httpx
import pytest
from openpyxl import load_workbook

from app.domain.limits import MIB
from tests.harness.client import refused
from tests.spreadsheets.test_import_export import download, new_store, workbook


@pytest.fixture(scope="module")
def new_database():
    """No database takes part, so one is enough."""
    return lambda: None


@pytest.fixture
def store(api):
    store = new_store(api)
    api.importEntries(workbook(("a", None, 1)), store="prices")
    return store


def test_files_in_use_have_no_name_that_could_outlive_the_server(server, api, store, tmp_path, monkeypatch):
    """Every request is authenticated once more while its file is whole, and that is when this looks."""
    seen, confirm = [], server.node.authenticator.confirm

    async def look(access):
        seen.append(list(tmp_path.iterdir()))
        await confirm(access)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(server.node.authenticator, "confirm", look)
    download(api, store)
    api.importEntries(b"Key,n\na,1" + b" " * 2 * MIB, store="prices")
    assert len(seen) >= 2 and not any(seen)


def test_a_full_folder_is_named_and_passes(api, store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "TemporaryFile", lambda **_: open("/dev/full", "w+b"))  # noqa: SIM115
        response = api.http.get(store["exportUrl"])
        assert (response.status_code, response.json()["errors"][0]["extensions"]["code"]) == (503, "UNAVAILABLE")
        with refused("UNAVAILABLE", "TMPDIR has no room"):
            api.importEntries(bytes(2 * MIB), store="prices")
    assert download(api, store)


def test_a_download_cannot_be_continued_with_part_of_another(api, store):
    response = api.http.get(store["exportUrl"], headers={"Range": "bytes=1000-"})
    assert (response.status_code, response.headers["accept-ranges"]) == (httpx.codes.OK, "none")
    assert load_workbook(io.BytesIO(response.content)).active["A2"].value == "a"
