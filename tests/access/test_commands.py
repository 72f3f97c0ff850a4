"""`stepstore token` and `stepstore workspace`, against a running server."""

import os
import socket

import pytest
from typer.testing import CliRunner

from app.cli.client import token_for
from app.cli.commands import cli
from app.domain.errors import SetupError
from tests.access.world import STORE
from tests.harness.client import RUN, WORKFLOW, refused
from tests.harness.served import OPERATOR_TOKEN


@pytest.fixture(autouse=True)
def operator_file(monkeypatch, tmp_path):
    """As on the server's own machine: the operator's token is in the data folder, and in no variable."""
    for name in [name for name in os.environ if name.startswith("STEPSTORE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("STEPSTORE_DATA_DIR", str(tmp_path))
    (tmp_path / "admin-token").write_text(OPERATOR_TOKEN)
    return tmp_path / "admin-token"


@pytest.fixture
def stepstore(server, monkeypatch):
    monkeypatch.setenv("STEPSTORE_URL", server.url)
    return lambda *arguments, input=None: CliRunner().invoke(cli, arguments, input=input, catch_exceptions=False)


@pytest.fixture
def closed_port():
    """An address that is this test's own, and where nothing answers."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def test_from_a_new_workspace_to_its_deletion(server, stepstore, monkeypatch):
    assert stepstore("workspace", "create", "Acme Ltd", "--store-limit", "5").stdout == "Created Acme Ltd.\n"
    assert ["Acme", "Ltd", "0", "5"] in [line.split() for line in stepstore("workspace", "list").stdout.splitlines()]
    admin = stepstore("token", "create", "boss", "--role", "admin", "--workspace", "Acme Ltd").stdout.strip()

    with monkeypatch.context() as as_admin:
        as_admin.setenv("STEPSTORE_TOKEN", admin)
        options = ["--role", "workflow", "--project", "p", "--workflow", "w", "--ttl-seconds", "3600"]
        created = stepstore("token", "create", "sync", *options, "--scope-kind", "run", "--scope-kind", "workflow")
        workflow = server.client(created.stdout.strip())
        assert workflow.viewer()["pin"] == WORKFLOW | {"run": None}
        assert workflow.setValue(scope=RUN, key="k", value=1)["found"]

        listing = stepstore("token", "list").stdout
        [line] = [line for line in listing.splitlines() if "sync" in line]
        id = line.split()[0]
        assert created.stderr == f"Issued {id}.\n"
        assert all(part in line for part in ("p > w", "RUN,WORKFLOW", "KEY_WRITE"))
        assert admin not in listing and workflow.token not in listing

        assert stepstore("token", "revoke", id).stdout == f"Revoked {id}.\n"
        with refused("UNAUTHENTICATED"):
            workflow.viewer()

    assert stepstore("workspace", "delete", "Acme Ltd", input="\n").exit_code == 1
    assert server.client(admin).viewer()
    assert stepstore("workspace", "delete", "Acme Ltd", input="y\n").exit_code == 0
    assert "Acme" not in stepstore("workspace", "list").stdout


def test_stores_and_issuers_are_given_listed_and_revoked(server, api, stepstore):
    store = api.createStore(input=STORE)["id"]
    lead = server.issue(api, role="ADMIN")
    deputy = server.issue(lead, role="ADMIN")
    create = ("token", "create", "--role", "workflow", "--project", "p", "--token", deputy.token)
    few = server.client(stepstore(*create, "few", "--store", "prices").stdout.strip())
    stepstore(*create, "every", "--all-stores")
    stepstore(*create, "none")

    def listed():
        lines = stepstore("token", "list", "--token", api.token).stdout.splitlines()
        return {name: tuple(cells[2:4]) for _, name, *cells in map(str.split, lines) if cells[0] == "p"}

    assert stepstore("token", "revoke", deputy.token_id, "--keep-issued").stdout == f"Revoked {deputy.token_id}.\n"
    assert listed() == {"few": (store, lead.token_id), "every": ("all", lead.token_id), "none": ("-", lead.token_id)}
    revoked = stepstore("token", "revoke", lead.token_id).stdout
    assert revoked == f"Revoked {lead.token_id}, and 3 more that depended on it.\n"
    with refused("UNAUTHENTICATED"):
        few.viewer()


def test_a_listing_goes_past_its_first_page(api, stepstore):
    fields = (f't{n}: createToken(input: {{name: "t", role: VIEWER}}) {{ secret }}' for n in range(100))
    api.data(f"mutation {{ {' '.join(fields)} }}")
    assert stepstore("token", "list", "--workspace", api.workspace_name).stdout.count("\ntk_") == 101


@pytest.mark.parametrize(
    ("arguments", "mentioning"),
    [
        ("token create a", "--role"),
        ("token create a --role viewer --permission key_read", "--role"),
        ("token create a --role viewer --workflow w", "needs a project id"),
        ("token create a --role viewer --project=", "needs a project id"),
        ("token create a --role admin --project p", "cannot hold ADMIN"),
        ("token create a --role viewer --ttl-seconds inf", "BAD_INPUT"),
        ("token create \udcff --role viewer", "BAD_INPUT"),
        ("token create a --role viewer --workspace nowhere", "WORKSPACE_NOT_FOUND"),
        ("token revoke tk_0", "token list"),
        ("token list --token wrong", "UNAUTHENTICATED"),
        # As from a shell variable that is not set. It must not fall back on the operator's.
        ("token list --token=", "No token"),
        ("token list --token=Issued.\nsst_0", "one line"),
        ("workspace create default", "ALREADY_EXISTS"),
        ("workspace delete default --yes", "cannot be deleted"),
    ],
)
def test_a_mistake_gets_a_message(stepstore, arguments, mentioning):
    with pytest.raises(SetupError, match=mentioning):
        stepstore(*arguments.split(" "))


def test_the_address_may_be_the_one_that_the_server_prints(server, stepstore):
    for url in (f"{server.url}/", f"{server.url}/graphql", f"{server.url}/graphql/"):
        assert "default" in stepstore("workspace", "list", "--url", url).stdout
    with pytest.raises(SetupError, match="http://"):
        stepstore("workspace", "list", "--url", server.url.removeprefix("http://"))


def test_a_missing_server_or_token_is_named(stepstore, closed_port, operator_file):
    with pytest.raises(SetupError, match="Start the server"):
        stepstore("token", "list", "--url", closed_port)
    operator_file.unlink()
    with pytest.raises(SetupError, match="STEPSTORE_TOKEN"):
        stepstore("token", "list")


def test_a_token_for_this_machine_goes_through_no_proxy(stepstore, closed_port, monkeypatch):
    monkeypatch.setenv("http_proxy", closed_port)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert "default" in stepstore("workspace", "list").stdout


def test_the_token_in_the_data_folder_is_not_offered_to_another_machine(monkeypatch):
    assert token_for(None, local=True) == OPERATOR_TOKEN
    with pytest.raises(SetupError, match="STEPSTORE_TOKEN"):
        token_for(None, local=False)
    monkeypatch.setenv("STEPSTORE_ADMIN_TOKEN", "set-on-purpose")
    assert token_for(None, local=False) == "set-on-purpose"
