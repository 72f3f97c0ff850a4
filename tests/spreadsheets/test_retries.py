"""An import that is repeated under its idempotency key."""

from tests.harness.client import refused
from tests.harness.crowds import at_once
from tests.spreadsheets.test_import_export import counts, new_store, rows_of, workbook

ONCE = {"store": "prices", "idempotencyKey": "march"}


def test_repeats_get_the_first_counts_and_add_nothing(api):
    new_store(api)
    file = workbook(("a", None, 1), ("", None, 2))
    assert api.importEntries(file, **ONCE, dryRun=True) == counts(created=1, skipped=1)
    first, second = at_once(2, lambda _: api.importEntries(file, **ONCE))
    assert first == second == api.importEntries(file, **ONCE) == counts(created=1, skipped=1)
    for other_file, options in [(workbook(("b", None, 1)), {}), (file, {"timeZone": "Europe/Berlin"})]:
        with refused("IDEMPOTENCY_CONFLICT"):
            api.importEntries(other_file, **ONCE, **options)
    assert rows_of(api) == [("a", None, 1)]

    api.clearStore(store="prices")
    api.importEntries(file, **ONCE)
    assert rows_of(api) == [("a", None, 1)]


def test_a_repeat_is_not_refused_for_what_the_first_call_wrote(server, api):
    new_store(api)
    creator = server.issue(api, permissions=["STORE_READ", "STORE_CREATE"])
    file = workbook(("a", "x", 1))
    assert creator.importEntries(file, **ONCE) == creator.importEntries(file, **ONCE) == counts(created=1)
    with refused("FORBIDDEN"):
        creator.importEntries(file, store="prices", idempotencyKey="april")


def test_a_refused_file_leaves_its_key_free(api):
    new_store(api)
    with refused("IMPORT_REJECTED"):
        api.importEntries(b"", **ONCE)
    assert api.importEntries(workbook(("a", None, 1)), **ONCE) == counts(created=1)
