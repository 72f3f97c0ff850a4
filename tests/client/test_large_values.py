import json

import pytest

from stepstore import Stepstore
from tests.client.support import before_answer, fails, losing
from tests.harness.client import ACCOUNT

LARGE = {"text": 'é"😀' * 50_000, "number": 10**30}
OTHER = ["x" * 500_000]


@pytest.fixture
def other(api):
    with Stepstore(api.url, api.token) as client:
        yield client.workflow("p", "w")


@pytest.mark.parametrize(
    "value",
    [None, LARGE, "x" * 399_998, "x" * 399_999, {"stepstore:parts": 1}, json.loads("[" * 40 + "]" * 40)],
    ids=["null", "large", "fits", "just over", "like a manifest", "deep"],
)
def test_any_value_comes_back_and_leaves_nothing(memory, value):
    memory.set_large("k", value)
    assert memory.get_large("k", "missing") == value
    memory.delete_large("k")
    assert (memory.get_large("k", "missing"), memory.count()) == ("missing", 0)


@pytest.mark.parametrize("mode", ["sync"])
def test_more_than_one_request_could_carry(memory):
    memory.set_large("k", value := "x" * 9_000_000, ttl_seconds=60)
    assert memory.get_large("k") == value and all(key.expires_at for key in memory.keys("k"))


def test_a_small_value_is_an_ordinary_key_and_replaces_the_parts(server, connect, api):
    memory = connect(server.issue(api, permissions=["KEY_READ", "KEY_WRITE"])).account()
    memory.set_large("k", LARGE)
    memory.set_large("k", {"a": 1})
    assert api.getAllEntries(scope=ACCOUNT) == {"k": {"a": 1}}


def test_an_interrupted_upload_keeps_the_old_value_and_is_cleared_by_the_next(connect, api, other):
    other.set_large("k", OTHER)
    with fails("UNAVAILABLE"):
        connect(api, losing("getAllKeys"), retry_seconds=0).workflow("p", "w").set_large("k", LARGE)
    assert other.get_large("k") == OTHER
    other.set_large("k", 1)
    assert other.count() == 1


def test_a_commit_whose_answer_is_lost_keeps_its_parts(connect, api, other):
    with fails("UNAVAILABLE"):
        connect(api, losing("transact"), retry_seconds=0).workflow("p", "w").set_large("k", LARGE)
    assert other.get_large("k") == LARGE


def test_a_refused_upload_raises_and_leaves_nothing(server, api, memory):
    server.operator.setByteLimit(workspace=api.workspace_name, byteLimit=500_000)
    with fails("QUOTA_EXCEEDED"):
        memory.set_large("k", LARGE)
    assert memory.count() == 0


def test_a_writer_that_is_overtaken_starts_again(connect, api, other):
    memory = connect(api, before_answer("getAllKeys", lambda: other.set_large("k", OTHER))).workflow("p", "w")
    memory.set_large("k", LARGE)
    assert other.get_large("k") == LARGE and other.count("k/~uploads/") == 1


def test_a_reader_that_is_overtaken_gets_the_new_value(connect, api, other):
    other.set_large("k", LARGE)
    memory = connect(api, before_answer("getValue", lambda: other.set_large("k", OTHER))).workflow("p", "w")
    assert memory.get_large("k") == OTHER


def test_a_missing_part_is_an_error(memory):
    memory.set_large("k", LARGE)
    memory.delete(next(memory.keys("k/~parts/")).key)
    with fails("KEY_NOT_FOUND"):
        memory.get_large("k")
