from playwright.sync_api import expect

from tests.console.network import Network
from tests.harness.client import ACCOUNT, RUN

NAME = "large_supplier_invoices_need_approval"


def test_a_trigger_on_keys_is_created_once_and_deleted(console, page, api, workspace):
    network = Network(page)
    console.open("triggers").press("New Trigger")
    console.fill({"Name": f"{NAME} ", "Key prefix": "invoice/", "Queue": "events"})
    source = page.get_by_role("group", name="What it watches")
    source.get_by_label("Scope", exact=True).select_option("PROJECT")
    source.get_by_label("Project", exact=True).fill("p")
    source.get_by_label("Also the scopes below it").check()
    network.lose_answer("createTrigger")
    console.press("Create Trigger")
    expect(console.dialog).to_contain_text("may or may not")
    console.press("Create Trigger")
    expect(console.dialog).to_contain_text("An earlier try got no answer, and may have been saved.")
    console.submit("Cancel")
    expect(console.cells("Watches")).to_have_text(
        ["Keys in Project p, and in the scopes belowIf the key starts with “invoice/”"]
    )
    workspace.set("invoice/7", 1, RUN)
    assert api.collection(scope=ACCOUNT, collection="events")["ready"] == 1

    console.press("Delete")
    console.submit("Delete Trigger")
    expect(page.get_by_text("No triggers yet")).to_be_visible()


def test_a_trigger_on_entries_takes_filters_and_leads_to_its_queue(console, page, workspace):
    workspace.store()
    console.open("triggers").press("New Trigger")
    console.fill({"Name": NAME, "Queue": "approvals"})
    page.get_by_label("Changes to").select_option("entries")
    console.press("Add Filter")
    console.fill({"Property": "total", "Value": "1000"})
    page.get_by_label("Test", exact=True).select_option("GREATER")
    console.press("Filter")
    expect(console.dialog).to_have_count(1)
    console.submit("Create Trigger")
    expect(console.cells("Watches")).to_have_text(["Entries of “invoices”If total is more than 1000"])
    workspace.write("small", {"total": 5})
    workspace.write("large", {"total": 5000})
    page.get_by_role("link", name="approvals").click()
    expect(console.row("5000")).to_be_visible()
    expect(console.rows).to_have_count(1)
