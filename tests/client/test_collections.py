import asyncio
import threading

import pytest

from stepstore import NewItem, RateLimit
from tests.client.support import calls, losing
from tests.harness import eventually
from tests.harness.client import WORKFLOW


@pytest.fixture
def jobs(memory):
    return memory.collection("jobs")


def test_adding_and_taking(jobs):
    ids = [jobs.add(None, group="g"), *jobs.add_many([{"value": 1}, NewItem(2, delay_seconds=600), 3, 4])]
    assert [item.id for item in jobs.items()] == ids
    first, second = jobs.lease(2)
    assert (first.value, first.group, second.value) == (None, "g", {"value": 1})
    assert jobs.extend(first, 60) and jobs.ack(first) and not jobs.ack(first)
    assert jobs.release(second) and jobs.ack_many([second]) == [False]
    assert [item.value for item in jobs.shift(5, rate_limit=RateLimit("r", 2, 600))] == [{"value": 1}, 3]
    assert (jobs.delete_items(ids[-1:]), jobs.lease(wait_seconds=0.01), jobs.info().delayed) == (1, [], 1)
    assert jobs.delete() == 1


def test_a_consumer_acknowledges_successes_and_releases_failures(jobs, caplog):
    seen = []

    def handle(item):
        seen.append((item.value, item.attempts))
        assert item.value != "bad"

    jobs.add_many(["bad", "good"])
    assert jobs.consume(handle, retry_delay_seconds=0, max_attempts=2, idle_seconds=0) == 1
    assert seen == [("bad", 1), ("bad", 2), ("good", 1)] and "AssertionError" in caplog.text
    assert [item.value for item in jobs.items(dead=True)] == ["bad"]
    assert jobs.redrive() == 1
    assert jobs.consume(handle, retry_delay_seconds=600, idle_seconds=0) == 0
    assert jobs.info().delayed == 1


def test_a_consumer_extends_the_lease(connect, api, mode):
    extensions = []

    def work(item):
        eventually(lambda: len(extensions) >= 4)

    def note(response):
        if calls(response, "extendLease"):
            extensions.append(response.json()["data"]["extendLease"])

    jobs = connect(api, note).workflow("p", "w").collection("jobs")
    jobs.add(1)
    handler = work if mode == "sync" else lambda item: asyncio.to_thread(work, item)
    assert jobs.consume(handler, lease_seconds=1, idle_seconds=0) == 1
    assert extensions[:4] == [True] * 4 and list(jobs.items()) == []
    eventually(lambda: "stepstore-renewal" not in [thread.name for thread in threading.enumerate()])


@pytest.mark.parametrize("field", ["leaseFromCollection", "transact"])
def test_a_consumer_outlasts_a_lost_answer(connect, api, field):
    jobs, seen = connect(api, losing(field)).workflow("p", "w").collection("jobs"), []
    jobs.add(1)
    assert jobs.consume(seen.append, idle_seconds=0) == len(seen) == 1
    assert list(jobs.items()) == []


@pytest.mark.parametrize("mode", ["sync"])
def test_an_interrupted_consumer_gives_its_item_back(api, jobs):
    def interrupt(item):
        raise KeyboardInterrupt

    jobs.add(1)
    with pytest.raises(KeyboardInterrupt):
        jobs.consume(interrupt)
    assert api.collection(scope=WORKFLOW, collection="jobs")["ready"] == 1


@pytest.mark.parametrize("mode", ["sync"])
def test_the_blocking_consumer_never_takes_an_async_handler_for_done(jobs):
    async def handle(item): ...

    jobs.add(1)
    with pytest.raises(TypeError, match="AsyncStepstore"):
        jobs.consume(handle)
    assert jobs.consume(lambda item: handle(item), retry_delay_seconds=600, idle_seconds=0) == 0
