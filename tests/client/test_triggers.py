import httpx

from stepstore import RateLimit, Where
from tests.harness import free_port


def test_triggers(client, memory):
    store, events = client.store("prices"), memory.collection("events")
    store.create({"type": "object", "properties": {"n": {"type": "number"}}}, max_entries_per_key=9, max_age_days=9)
    on_keys = client.create_key_trigger("keys", client.project("p"), events, prefix="k", below=True)
    on_entries = client.create_entry_trigger("entries", store, events, where=[Where("n", "GREATER", 1)])
    memory.set_many({"k": 1, "other": 1})
    store.write("a", {"n": 1})
    store.write("b", {"n": 2})
    assert [item.value["key"] for item in events.items()] == ["k", "b"]
    assert client.delete_trigger(on_keys.id) and list(client.triggers()) == [on_entries]


def test_webhooks(client, memory):
    limit = RateLimit("crm", 5, 60)
    url = f"http://127.0.0.1:{free_port()}/"
    issued = client.create_webhook("crm", memory.collection("empty"), url, headers={"X-Key": "a"}, rate_limit=limit)
    id = issued.webhook.id
    paused = client.update_webhook(id, paused=True)
    assert (paused.pause_reason, paused.rate_limit, list(client.webhooks())) == ("REQUESTED", limit, [paused])
    assert client.update_webhook(id, rate_limit=None).rate_limit is None
    assert client.rotate_webhook_secret(id).secret != issued.secret
    assert client.delete_webhook(id)


def test_inboxes(server, memory):
    issued = memory.create_inbox(key="approved", title="Ship it?")
    assert issued.url.startswith(server.url) and list(memory.inboxes()) == [issued.inbox]
    httpx.post(issued.url, json="yes", verify=False).raise_for_status()
    assert memory.wait("approved") == "yes"
    assert memory.delete_inbox(issued.inbox.id)
