import pytest

from app.db.commands import Command
from app.db.repositories import workspaces
from app.db.tables import KEYS
from app.domain.access import DEFAULT_WORKSPACE
from app.domain.errors import Code, Refusal
from tests.harness.client import ACCOUNT


@pytest.mark.parametrize("value", ["small", "large" * 5_000], ids=["small", "large"])
def test_a_refused_command_is_undone_even_after_a_query_stored_its_changes(server, value):
    before = server.operator.setValue(scope=ACCOUNT, key="a", value=value)
    id = (DEFAULT_WORKSPACE, "", "a")

    async def remove_and_fail(batch):
        assert await batch.peek(KEYS, id)
        batch.put(KEYS, id, None)
        await workspaces.by_name(batch, "default")
        raise Refusal(Code.BAD_INPUT, "No.")

    async def commit(batch):
        batch.put(KEYS, (*id[:2], "missing"), None)

    async def together():
        refused = server.node.writer.submit(Command([(KEYS, id)], remove_and_fail))
        await server.node.writer.submit(Command([(KEYS, id)], commit))
        return refused.exception()

    assert server.run(together).code is Code.BAD_INPUT
    assert server.operator.getValue(scope=ACCOUNT, key="a") == before
