"""Puts things in a workspace for a page to show."""

from tests.harness.client import ACCOUNT

SCHEMA = {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}


class Workspace:
    def __init__(self, server, api):
        self._server = server
        self._api = api

    def store(self, **changes):
        store = {"name": "invoices", "valueSchema": SCHEMA, "maxEntriesPerKey": 100, "maxAgeDays": 30}
        return self._api.createStore(input=store | changes)["id"]

    def write(self, key, value, store="invoices", **options):
        self._api.writeEntry(store=store, key=key, value=value, **options)

    def set(self, key, value, scope=ACCOUNT, **options):
        self._api.setValue(scope=scope, key=key, value=value, **options)

    def get(self, key):
        return self._api.getValue(scope=ACCOUNT, key=key)

    def enqueue(self, queue, value, **options):
        self._api.addToCollection(scope=ACCOUNT, collection=queue, value=value, **options)

    def issue(self, **token):
        return self._server.issue(self._api, **token)
