import pytest

from tests.collections.support import Q, S, counts, fill, look, values
from tests.harness.client import PROJECT, RUN, refused
from tests.harness.crowds import at_once
from tests.harness.moments import DAY, INSTANT, pass_unswept, seconds_until
from tests.keys.test_values import LIMIT, TOO_LARGE, nested

both_takes = pytest.mark.parametrize("take", ["shiftCollection", "leaseFromCollection"])


def bury(server, api, count):
    api.leaseFromCollection(**Q, count=count, leaseSeconds=1, select="id")
    pass_unswept(server, 1)
    return api.leaseFromCollection(**Q, maxAttempts=1)


def test_items_leave_in_the_order_they_came_and_as_they_were_sent(api):
    sent = [None, [1, 2], 1.0, {"z": 1, "a": "\0"}, "x" * 5000]
    added = [api.addToCollection(**Q, value=value) for value in sent]
    taken = api.shiftCollection(**Q) + api.shiftCollection(**Q, count=2) + api.shiftCollection(**Q, count=9)
    assert repr(values(taken)) == repr(sent)
    assert taken == [item | {"attempts": 1} for item in added]
    assert api.shiftCollection(**Q) == []


def test_a_collection_is_apart_from_keys_and_from_other_scopes(api):
    api.setValue(**S, key="q", value="key")
    fill(api, ["item"])
    assert api.shiftCollection(scope=PROJECT, collection="q") == api.shiftCollection(scope=RUN, collection="q") == []
    assert api.deleteValue(**S, key="q")["value"] == "key"
    assert counts(api) == {"ready": 1}


def test_an_item_has_the_limits_of_a_value(api):
    fill(api, ["x" * LIMIT, nested(32)])
    with refused("VALUE_TOO_LARGE", TOO_LARGE):
        api.addToCollection(**Q, value="x" * (LIMIT + 1))
    with refused("VALUE_TOO_DEEP"):
        api.addToCollection(**Q, value=nested(33))
    assert values(api.shiftCollection(**Q, count=9)) == ["x" * LIMIT, nested(32)]


def test_a_thousand_are_taken_acknowledged_or_deleted_at_once(api):
    fill(api, range(1000))
    items = api.leaseFromCollection(**Q, count=1000, select="id value receipt")
    assert values(items) == list(range(1000))
    receipts, ids = [item["receipt"] for item in items], [item["id"] for item in items]
    for name, arguments in {
        "shiftCollection": {"count": 1001},
        "leaseFromCollection": {"count": 1001},
        "ackItems": {"receipts": [*receipts, "1"]},
        "deleteItems": {"ids": [*ids, "1"]},
    }.items():
        with refused("LIMIT_EXCEEDED", "1,000"):
            api.call(name, **Q, **arguments)
    assert api.deleteItems(**Q, ids=ids[:1] * 1000) == 1
    assert api.ackItems(**Q, receipts=receipts) == [False] + [True] * 999


def test_bad_arguments_take_nothing(api):
    fill(api, [1])
    for argument, value in [("count", 0), ("leaseSeconds", 0), ("maxAttempts", 0), ("waitSeconds", -1)]:
        with refused("BAD_INPUT", argument):
            api.leaseFromCollection(**Q, **{argument: value})
    with refused("BAD_INPUT", "delaySeconds"):
        api.addToCollection(**Q, value=1, delaySeconds=-1)
    assert counts(api) == {"ready": 1}


@both_takes
def test_each_item_goes_to_one_caller(api, take):
    fill(api, range(300))

    def consume(_):
        with api.socket() as socket:
            return [value for items in iter(lambda: socket.call(take, **Q, count=3), []) for value in values(items)]

    shares = at_once(8, consume)
    assert sorted(value for share in shares for value in share) == list(range(300))
    assert all(share == sorted(share) for share in shares)


def test_a_delayed_item_comes_due_in_its_place(server, api):
    api.addToCollection(**Q, value="delayed", delaySeconds=5)
    fill(api, ["first", "last"])
    pass_unswept(server, 5 - INSTANT)
    assert values(api.shiftCollection(**Q)) == ["first"]
    assert counts(api) == {"ready": 1, "delayed": 1}
    pass_unswept(server, INSTANT)
    assert counts(api) == {"ready": 2}
    assert values(api.shiftCollection(**Q, count=2)) == ["delayed", "last"]


def test_the_oldest_goes_first_however_many_came_due_before_it(server, api):
    fill(api, ["oldest"], delaySeconds=2)
    fill(api, range(600), delaySeconds=1)
    pass_unswept(server, 2)
    assert values(api.shiftCollection(**Q, count=2)) == ["oldest", 0]
    assert counts(api) == {"ready": 599}


def test_a_lease_hides_an_item_until_it_is_acknowledged(server, api):
    fill(api, [1])
    [item] = api.leaseFromCollection(**Q)
    assert (item["attempts"], seconds_until(server, item["leasedUntil"])) == (1, 30)
    assert api.shiftCollection(**Q) == api.leaseFromCollection(**Q) == []
    assert [(seen["receipt"], seen["leasedUntil"]) for seen in look(api)] == [(None, item["leasedUntil"])]
    pass_unswept(server, 30 - INSTANT)
    assert api.ackItems(**Q, receipts=[item["receipt"]] * 2) == [True, False]
    pass_unswept(server, INSTANT)
    assert counts(api) == {}


@pytest.mark.parametrize("ending", ["released", "ran out"])
def test_an_item_goes_back_to_its_old_place_and_its_receipt_stops_working(server, api, ending):
    def works(receipt):
        return (
            api.extendLease(**Q, receipt=receipt, leaseSeconds=9)
            or api.releaseItem(**Q, receipt=receipt)
            or api.ackItems(**Q, receipts=[receipt])[0]
        )

    fill(api, [1, 2, 3])
    [first] = api.leaseFromCollection(**Q, leaseSeconds=5)
    api.shiftCollection(**Q)
    if ending == "released":
        assert api.releaseItem(**Q, receipt=first["receipt"])
    else:
        pass_unswept(server, 5)
    assert not works(first["receipt"])
    assert [item["leasedUntil"] for item in look(api)] == [None, None]
    [again] = api.leaseFromCollection(**Q)
    assert (again["id"], again["attempts"]) == (first["id"], 2)
    assert not works(first["receipt"])
    assert works(again["receipt"])


def test_a_receipt_works_only_whole_and_in_its_own_collection(api):
    fill(api, [1])
    [item] = api.leaseFromCollection(**Q)
    wrong = ["", "nonsense", item["id"], item["id"] + ".", item["receipt"][:-1], "9" * 30 + ".a"]
    assert api.ackItems(**Q, receipts=wrong) == [False] * len(wrong)
    assert api.ackItems(**S, collection="other", receipts=[item["receipt"]]) == [False]
    assert api.ackItems(**Q, receipts=[]) == []
    assert counts(api) == {"leased": 1}


def test_a_lease_is_extended_from_now_and_a_release_can_be_delayed(server, api):
    fill(api, [1])
    [item] = api.leaseFromCollection(**Q, leaseSeconds=5)
    pass_unswept(server, 4)
    assert api.extendLease(**Q, receipt=item["receipt"], leaseSeconds=10)
    assert seconds_until(server, look(api)[0]["leasedUntil"]) == 10
    pass_unswept(server, 9)
    assert api.releaseItem(**Q, receipt=item["receipt"], delaySeconds=3)
    assert counts(api) == {"delayed": 1}
    pass_unswept(server, 3)
    assert counts(api) == {"ready": 1}


def test_an_item_dies_after_its_attempts_and_a_redrive_revives_it(api):
    fill(api, ["poison", "next", "last"])
    for attempt in (1, 2):
        [item] = api.leaseFromCollection(**Q, maxAttempts=2)
        assert (item["value"], item["attempts"]) == ("poison", attempt)
        api.releaseItem(**Q, receipt=item["receipt"])
    assert values(api.leaseFromCollection(**Q, maxAttempts=2)) == ["next"]
    assert counts(api) == {"ready": 1, "leased": 1, "dead": 1}
    assert (values(look(api)), values(look(api, dead=True))) == (["next", "last"], ["poison"])
    assert [api.redriveCollection(**Q) for _ in range(2)] == [1, 0]
    [item] = api.leaseFromCollection(**Q, maxAttempts=2)
    assert (item["value"], item["attempts"]) == ("poison", 1)


def test_a_take_gets_past_more_spent_items_than_one_commit_holds(server, api):
    fill(api, range(1000))
    api.leaseFromCollection(**Q, count=1000, leaseSeconds=1, select="id")
    fill(api, [*range(100), "fresh"])
    assert values(bury(server, api, 100)) == ["fresh"]
    assert counts(api) == {"leased": 1, "dead": 1100}
    assert api.redriveCollection(**Q) == 1100
    assert [api.deleteCollection(**Q) for _ in range(2)] == [1101, 0]


def test_items_are_deleted_in_any_state(server, api):
    fill(api, ["dead", "leased", "ready", "kept"])
    fill(api, ["delayed"], delaySeconds=60)
    ids = [item["id"] for item in look(api) if item["value"] != "kept"]
    [leased] = bury(server, api, 1)
    assert counts(api) == {"ready": 2, "delayed": 1, "leased": 1, "dead": 1}
    assert api.deleteItems(**S, collection="other", ids=ids) == 0
    assert api.deleteItems(**Q, ids=[*ids, "nonsense", "0"]) == 4
    assert (counts(api), values(look(api))) == ({"ready": 1}, ["kept"])
    assert api.ackItems(**Q, receipts=[leased["receipt"]]) == [False]


def test_collections_and_items_are_listed_page_by_page(api):
    for name in ("q", "b", "B", "emptied"):
        fill(api, [1, 2, 3], {**S, "collection": name})
    api.deleteCollection(**S, collection="emptied")
    page = api.collections(**S, first=2)
    rest = api.collections(**S, first=1, after=page["pageInfo"]["endCursor"])
    assert [found["name"] for found in page["nodes"] + rest["nodes"]] == ["B", "b", "q"]
    assert (page["pageInfo"]["hasNextPage"], rest["pageInfo"]["hasNextPage"]) == (True, False)

    cursor = api.collection(**Q, select="items(first: 2) { pageInfo { endCursor } }")["items"]["pageInfo"]["endCursor"]
    api.shiftCollection(**Q)
    rest = api.collection(**Q, select=f'items(after: "{cursor}") {{ nodes {{ value }} }}')
    assert values(rest["items"]["nodes"]) == [3]


@pytest.mark.parametrize("swept", [False, True])
def test_an_item_in_a_run_lives_thirty_days_in_any_state(server, api, swept):
    queue = {"scope": RUN, "collection": "q"}
    fill(api, ["lasting"])
    fill(api, ["leased", "lease over", "ready"], queue)
    fill(api, ["delayed"], queue, delaySeconds=40 * DAY)
    [leased] = api.leaseFromCollection(**queue, leaseSeconds=40 * DAY)
    api.leaseFromCollection(**queue)
    pass_unswept(server, 30 * DAY - INSTANT)
    fill(api, ["young"], queue)
    assert counts(api, queue) == {"ready": 3, "leased": 1, "delayed": 1}
    pass_unswept(server, INSTANT)
    if swept:
        server.sweep()
    assert (counts(api, queue), values(look(api, queue))) == ({"ready": 1}, ["young"])
    assert api.ackItems(**queue, receipts=[leased["receipt"]]) == [False]
    assert values(api.shiftCollection(**queue, count=9)) == ["young"]
    assert api.collections(scope=RUN)["nodes"] == []
    assert counts(api) == {"ready": 1}


def test_an_emptied_collection_leaves_no_rows(server, api):
    queue = {**S, "collection": "no rows"}
    fill(api, [1, 2], queue)
    api.shiftCollection(**queue)
    api.ackItems(**queue, receipts=[api.leaseFromCollection(**queue)[0]["receipt"]])
    assert server.sql("SELECT * FROM collections WHERE name = 'no rows'") == []
    assert server.sql("SELECT * FROM items WHERE collection = 'no rows'") == []


@both_takes
def test_a_paced_take_shares_the_limit_of_that_name_and_pays_for_each_item(server, api, take):
    rate = {"name": "api", "limit": 5, "perSeconds": 100}
    assert api.call(take, **Q, count=9, rateLimit=rate) == []
    fill(api, [0])
    assert values(api.call(take, **Q, count=9, rateLimit=rate)) == [0]
    pass_unswept(server, 10)
    assert api.takeRateLimit(**S, **rate)["remaining"] == 3
    fill(api, range(1, 9))
    assert values(api.call(take, **Q, count=9, rateLimit=rate)) == [1, 2, 3]
    assert api.call(take, **Q, rateLimit=rate) == []
    assert not api.takeRateLimit(**S, **rate)["allowed"]
    api.deleteItems(**Q, ids=[item["id"] for item in look(api) if item["value"] < 4])
    pass_unswept(server, 90)
    assert values(api.call(take, **Q, count=9, rateLimit=rate)) == [4]
