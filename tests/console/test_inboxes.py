import httpx
from playwright.sync_api import expect

from tests.console.network import Network

KEY = "approval/INV-2026-004417"


def test_an_inbox_is_created_once_shows_its_answer_and_is_deleted(console, page, workspace):
    network = Network(page)
    workspace.set("taken", 1)
    console.open("keys")
    page.get_by_role("link", name="Inboxes").click()
    console.press("New Inbox")
    page.get_by_label("What it does").select_option("key")
    console.fill({"Queue or key": "taken", "Expires after": "7d", "Choices": "Approve\nReject\n"})
    console.press("Create Inbox")
    expect(page.get_by_label("Queue or key")).to_have_attribute("aria-invalid", "true")

    console.fill({"Queue or key": KEY})
    network.lose_answer("createInbox")
    console.press("Create Inbox")
    expect(console.dialog).to_contain_text("may or may not")
    url = console.secret_after("Create Inbox")
    expect(console.cells("State")).to_have_text(["Not answeredIts choices are “Approve” and “Reject”."])

    httpx.post(url, json="Approve").raise_for_status()
    expect(console.cells("State")).to_contain_text("Answered“Approve”")
    console.press("Delete")
    console.submit("Delete Inbox")
    assert httpx.get(url).status_code == 404
    assert workspace.get(KEY)["value"] == "Approve"
