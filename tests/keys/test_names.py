"""Names are exact, and listings are in byte order."""

import pytest

from tests.harness.client import RUN, refused

TAKING_A_NAME = {
    "key": lambda api, name: api.setValue(scope=RUN, key=name, value=1),
    "read": lambda api, name: api.getValues(scope=RUN, keys=["a", name]),
    "await": lambda api, name: api.awaitGetValue(scope=RUN, key=name, timeoutSeconds=0),
    "collection": lambda api, name: api.addToCollection(scope=RUN, collection=name, value=1),
    "lock": lambda api, name: api.acquireLock(scope=RUN, name=name),
    "rate limit": lambda api, name: api.takeRateLimit(scope=RUN, name=name, limit=1, perSeconds=1),
}
TAKING_AN_ID = {
    "project": lambda api, id: api.setValue(scope=RUN | {"project": id}, key="a", value=1),
    "workflow": lambda api, id: api.setValue(scope=RUN | {"workflow": id}, key="a", value=1),
    "run": lambda api, id: api.setValue(scope=RUN | {"run": id}, key="a", value=1),
    "idempotency key": lambda api, id: api.setValue(scope=RUN, key="a", value=1, idempotencyKey=id),
}


def names(page):
    return [key["key"] for key in page["nodes"]]


@pytest.mark.parametrize("what", [*TAKING_A_NAME, *TAKING_AN_ID])
def test_names_and_ids_at_their_edges(api, what):
    use, most = (TAKING_A_NAME[what], 1023) if what in TAKING_A_NAME else (TAKING_AN_ID[what], 256)
    longest = "€" * (most // 3) + "x" * (most % 3)
    assert use(api, "x")
    assert use(api, longest)
    for name in ("", longest + "x", "a\0", "a\n", "\ta", "a\x1fb", "a\x7f", "a\x85"):
        with refused("BAD_INPUT"):
            use(api, name)


def test_the_longest_ids_and_name_work_together(api):
    def noise(length, seed):  # PostgreSQL would compress a repeated letter into its index
        return "".join(chr(0x4E00 + pow(seed + place, 7, 20_000)) for place in range(length // 3))

    scope = {"project": noise(255, 1), "workflow": noise(255, 100), "run": noise(255, 200)}
    name = noise(1023, 300)
    api.setValue(scope=scope, key=name, value=1)
    api.addToCollection(scope=scope, collection=name, value=2)
    cursor = api.getAllKeys(scope=scope, prefix=name)["pageInfo"]["endCursor"]
    assert api.getAllKeys(scope=scope, after=cursor)["nodes"] == []
    assert api.shiftCollection(scope=scope, collection=name)[0]["value"] == 2


def test_names_are_exact_and_listed_in_byte_order(api):
    exact = ["a", "A", " a", "a ", "a/b", "a%", "a_", "a\\", "'", "é", "e\u0301", "a\u200b", "\uffff", "😀", "10", "9"]
    for name in exact:
        api.setValue(scope=RUN, key=name, value=name)
    in_order = sorted(exact, key=str.encode)
    assert names(api.getAllKeys(scope=RUN)) == in_order
    assert list(api.getAllEntries(scope=RUN).items()) == [(name, name) for name in in_order]


def test_a_prefix_is_literal(api):
    last = chr(0x10FFFF)
    every = ["a", "a%b", "a_b", "axb", "A%", "a\\b", "a" + last * 255, "b"]
    for name in every:
        api.setValue(scope=RUN, key=name, value=1)
    for prefix in ("", "a", "a%", "a_", "a\\", "A", "a" + last, "%", "c"):
        matching = sorted(name for name in every if name.startswith(prefix))
        assert names(api.getAllKeys(scope=RUN, prefix=prefix)) == matching
        assert list(api.getAllEntries(scope=RUN, prefix=prefix)) == matching
    with refused("BAD_INPUT", "prefix"):
        api.getAllKeys(scope=RUN, prefix="a\0")


def test_a_cursor_neither_repeats_nor_skips_while_other_keys_come_and_go(api):
    staying = ["b", "b ", "bb", "c", "d", "e", "f"]
    for name in staying:
        api.setValue(scope=RUN, key=name, value=1)
    seen, after, more = [], None, True
    while more:
        page = api.getAllKeys(scope=RUN, first=2, after=after)
        seen += names(page)
        after, more = page["pageInfo"]["endCursor"], page["pageInfo"]["hasNextPage"]
        api.deleteValue(scope=RUN, key=seen[-1])
        api.setValue(scope=RUN, key=f"a{len(seen)}", value=1)
        api.setValue(scope=RUN, key=f"a{len(seen)}!", value=1)
    assert seen == staying


def test_a_cursor_works_only_in_its_own_listing(api):
    api.setValue(scope=RUN, key="a", value=1)
    page = api.getAllKeys(scope=RUN, first=1)
    assert not page["pageInfo"]["hasNextPage"]
    cursor = page["pageInfo"]["endCursor"]
    for after in ("a", "é", "\0", cursor[1:], cursor + "A"):
        with refused("BAD_INPUT", "cursor"):
            api.getAllKeys(scope=RUN, after=after)
    with refused("BAD_INPUT", "cursor"):
        api.getAllKeys(scope=RUN | {"run": "other"}, after=cursor)
    with refused("BAD_INPUT", "cursor"):
        api.collections(scope=RUN, after=cursor)


def test_a_page_and_get_values_hold_a_thousand(api):
    every = [f"{number:04}" for number in range(1001)]
    api.transact(steps=[{"set": {"scope": RUN, "key": name, "value": 1}} for name in every[1:]], select="found")
    api.setValue(scope=RUN, key=every[0], value=1)
    page = api.getAllKeys(scope=RUN, first=1000, select="nodes { key } pageInfo { hasNextPage }")
    assert (names(page), page["pageInfo"]["hasNextPage"]) == (every[:1000], True)
    assert len(api.getValues(scope=RUN, keys=every[:1000], select="found")) == 1000
    assert list(api.getAllEntries(scope=RUN)) == every
    with refused("LIMIT_EXCEEDED", "1,000"):
        api.getAllKeys(scope=RUN, first=1001)
    with refused("LIMIT_EXCEEDED", "1,000"):
        api.getValues(scope=RUN, keys=every)
    with refused("BAD_INPUT", "first"):
        api.getAllKeys(scope=RUN, first=0)


def test_get_values_answers_in_the_order_asked(api):
    api.setValue(scope=RUN, key="small", value=1)
    api.setValue(scope=RUN, key="large", value="x" * 5000)
    found = api.getValues(scope=RUN, keys=["small", "missing", "large", "small"])
    assert [(key["found"], key["value"]) for key in found] == [(True, 1), (False, None), (True, "x" * 5000), (True, 1)]
    assert api.getValues(scope=RUN, keys=[]) == []
