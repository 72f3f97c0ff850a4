import pytest
from playwright.sync_api import expect

from tests.console.console import EXACT, MARKUP, compact
from tests.harness.client import ACCOUNT, RUN

ORDERS = {"scope": ACCOUNT, "collection": "orders"}


@pytest.fixture(autouse=True)
def orders(api, workspace):
    """One item dead, one leased, two ready and one delayed."""
    for value in ["poison", "busy", EXACT, MARKUP]:
        workspace.enqueue("orders", value)
    workspace.enqueue("orders", "later", delaySeconds=3600)
    [poison] = api.leaseFromCollection(**ORDERS, maxAttempts=1)
    api.releaseItem(**ORDERS, receipt=poison["receipt"])
    api.leaseFromCollection(**ORDERS, maxAttempts=1, leaseSeconds=3600)


def test_counts_items_and_redrive(console, page):
    console.open("queues")
    expect(console.row("orders").locator(".number")).to_have_text(["2", "1", "0", "1", "1"])
    page.get_by_role("link", name="orders").click()
    values = ["busy", EXACT, MARKUP, "later"]
    expect(console.cells("Value")).to_have_text([compact(value) for value in values])

    page.get_by_role("link", name="Dead items").click()
    expect(console.cells("Value")).to_have_text(['"poison"'])
    console.press("Redrive")
    console.submit("Redrive")
    expect(page.get_by_text("No dead items")).to_be_visible()
    expect(page.locator("dd")).to_have_text(["3", "1", "0", "1", "0"])
    expect(page.get_by_role("button", name="Redrive")).to_be_disabled()


def test_an_item_and_then_the_queue_are_deleted(console, page):
    console.open("queues?queue=orders")
    console.press("Delete", within=console.row("later"))
    console.submit("Delete Item")
    expect(page.locator("dd")).to_have_text(["2", "0", "0", "1", "1"])
    console.press("Delete Queue")
    console.submit("Delete Queue")
    expect(page.get_by_text("No queues in this scope")).to_be_visible()


def test_every_scopes_queues_are_listed_with_dead_items_first(console, page, api):
    api.addToCollection(scope=ACCOUNT, collection="a-healthy-queue", value=1)
    api.addToCollection(scope=RUN, collection="letters", value=list(range(1000)))
    page.get_by_role("link", name="Queues").click()
    expect(console.cells("Queue")).to_have_text(["ordersAccount", "a-healthy-queueAccount", "lettersRun p / w / r"])
    page.get_by_role("link", name="letters").click()
    expect(console.cells("Value")).not_to_contain_text("999")
    console.cells("Value").click()
    expect(console.dialog.locator("pre")).to_contain_text("999")


def test_items_show_their_state_group_and_due_time(console, workspace):
    for value in ["created", "paid"]:
        workspace.enqueue("events", value, group="customer-1042")
    workspace.enqueue("events", "remind", dueAt="2099-07-31T14:30:00Z")
    console.open("queues?queue=events")
    expect(console.cells("State")).to_have_text(["Ready", "Blocked", "Delayeduntil 2099-07-31 14:30:00 UTC"])
    expect(console.cells("Group")).to_have_text(["customer-1042", "customer-1042", "—"])
