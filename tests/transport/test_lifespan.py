"""The ASGI lifespan protocol, as uvicorn hears it."""

from contextlib import asynccontextmanager

from app.services import retention
from tests.harness.server import Server


def test_a_failure_while_stopping_is_reported_as_one(tmp_path, monkeypatch, caplog):
    @asynccontextmanager
    async def failing_at_the_end(node):
        yield
        raise OSError("The disk is gone")

    monkeypatch.setattr(retention, "running", failing_at_the_end)
    with Server(tmp_path):
        pass
    assert "The disk is gone" in caplog.messages
