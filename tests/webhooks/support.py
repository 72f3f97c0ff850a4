from tests.harness import eventually
from tests.harness.client import PROJECT


class Hook:
    """A webhook, and the collection of the same name that it reads."""

    def __init__(self, api, name="out", **settings):
        self.api = api
        self.source = {"scope": PROJECT, "collection": name}
        issued = api.createWebhook(input={"name": name, "source": self.source} | settings)
        self.id, self.secret = issued["webhook"]["id"], issued["secret"]

    def add(self, *values, **options):
        return self.api.addItems(**self.source, items=[{"value": value} | options for value in values])

    def update(self, **changes):
        return self.api.updateWebhook(id=self.id, **changes)

    def shown(self):
        return next(webhook for webhook in self.api.webhooks()["nodes"] if webhook["id"] == self.id)

    def counts(self):
        counts = self.api.collection(**self.source, select="ready delayed blocked leased dead")
        return {state: count for state, count in counts.items() if count}

    def reaches(self, **counts):
        eventually(lambda: self.counts() == counts)

    def failure(self):
        return eventually(lambda: self.shown()["lastFailure"])
