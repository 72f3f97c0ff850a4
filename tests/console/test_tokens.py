from playwright.sync_api import expect

from app.domain.access import ROLES
from tests.console.console import MARKUP, Console


def test_a_token_is_issued_shown_once_and_revoked(console, page, server):
    console.open("tokens")
    console.press("New Token")
    page.get_by_label("Pin to").select_option("A workflow")
    console.fill({"Name": MARKUP, "Expires in days": "2"})
    page.get_by_role("textbox", name="Project").fill("shop")
    page.get_by_role("textbox", name="Workflow").fill("orders")
    page.get_by_role("checkbox", name="Account").uncheck()
    secret = console.create_token()

    viewer = server.client(secret).viewer(select="scopeKinds pin { project workflow }")
    assert viewer["pin"] == {"project": "shop", "workflow": "orders"}
    assert set(viewer["scopeKinds"]) == {"PROJECT", "WORKFLOW", "RUN"}
    expect(console.row(MARKUP)).to_contain_text("Workflow shop / orders")
    expect(console.row(MARKUP)).not_to_contain_text("Never")
    assert secret not in page.content()

    console.press("Revoke", within=console.row(MARKUP))
    console.submit("Revoke Token")
    expect(console.row(MARKUP)).to_have_count(0)
    assert page.request.post("/graphql", headers={"Authorization": f"Bearer {secret}"}).status == 401


def test_the_forms_roles_are_the_servers(console, page):
    console.open("tokens")
    console.press("New Token")
    ticked = page.get_by_role("group", name="Permissions").get_by_role("checkbox", checked=True)
    for role, permissions in ROLES.items():
        page.get_by_label("Role").select_option(role.name)
        assert {box.get_attribute("value") for box in ticked.all()} == {each.name for each in permissions}


def test_a_token_is_offered_only_what_its_issuer_holds(page, workspace):
    console = Console(page).sign_in(workspace.issue(permissions=["ADMIN", "KEY_READ", "STORE_READ"]).token)
    expect(page.get_by_role("link", name="Workspaces")).to_have_count(0)
    console.open("tokens").press("New Token")
    expect(page.get_by_label("Role").get_by_role("option")).to_have_text(["Viewer", "Custom"])
    expect(page.get_by_role("group", name="Permissions").get_by_role("checkbox")).to_have_count(3)
