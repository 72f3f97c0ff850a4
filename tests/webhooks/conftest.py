import pytest

from tests.webhooks.support import Hook


@pytest.fixture
def create(server, api, receiver):
    """Creates a webhook to `receiver`. It is deleted afterwards, or it would retry when the clock moves."""
    yield lambda by=api, **settings: Hook(by, **{"url": receiver.url} | settings)
    for webhook in api.webhooks()["nodes"]:
        api.deleteWebhook(id=webhook["id"])
