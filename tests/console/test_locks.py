from playwright.sync_api import expect

from tests.harness.client import ACCOUNT

LOCK = {"scope": ACCOUNT, "name": "nightly_supplier_invoice_sync"}


def test_a_lock_shows_its_holders_and_is_broken_only_for_those_shown(console, page, api):
    api.acquireLock(**LOCK, holder="worker-1", slots=3, ttlSeconds=600)
    console.open("keys")
    page.get_by_role("link", name="Locks").click()
    expect(console.cells("Slots Taken")).to_have_text(["1 of 3"])
    console.press("Break")
    expect(console.dialog).to_contain_text("worker-1")
    api.acquireLock(**LOCK, holder="worker-2", slots=3, ttlSeconds=600)
    console.press("Break Lock")
    expect(console.dialog).to_contain_text("Someone else has acquired it")
    console.submit("Cancel")

    expect(console.cells("Holders").locator(".name")).to_have_text(["worker-1", "worker-2"])
    console.press("Break")
    console.submit("Break Lock")
    assert api.lock(**LOCK) is None
