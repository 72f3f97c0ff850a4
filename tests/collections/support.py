from tests.harness.client import WORKFLOW

S = {"scope": WORKFLOW}
Q = {**S, "collection": "q"}


def fill(api, values, queue=Q, **options):
    api.transact(steps=[{"addToCollection": {**queue, "value": value, **options}} for value in values])


def values(items):
    return [item["value"] for item in items]


def counts(api, queue=Q):
    """The states that have items, and how many."""
    found = api.collection(**queue, select="ready delayed blocked leased dead")
    return {state: count for state, count in found.items() if count}


def look(api, queue=Q, dead=False):
    select = f"items(dead: {str(dead).lower()}, first: 1000) {{ nodes {{ id value attempts receipt leasedUntil }} }}"
    return api.collection(**queue, select=select)["items"]["nodes"]
