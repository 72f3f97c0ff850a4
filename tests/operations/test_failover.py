"""Nodes on a primary and a real standby."""

import socket

import pytest

from tests.harness import eventually
from tests.harness.client import PROJECT, refused
from tests.harness.postgres import Postgres, query
from tests.operations.support import blocked, meanwhile, refusal_to_open, status

KEY = {"scope": PROJECT, "key": "k"}


@pytest.fixture
def primary(postgres, stack):
    server = stack.enter_context(Postgres())
    query(server.url("postgres"), "CREATE DATABASE db")
    return server


@pytest.fixture
def standby(primary, stack):
    """A synchronous one."""
    server = stack.enter_context(Postgres(standby_of=primary))
    primary.configure("synchronous_standby_names", "*")
    eventually(lambda: query(primary.url("db"), "SELECT sync_state FROM pg_stat_replication") == [("sync",)])
    return server


@pytest.fixture
def short_timeouts(monkeypatch):
    monkeypatch.setattr("app.db.backends.postgres._TIMEOUT_SECONDS", 2)


def url_of(*ports):
    return f"postgresql://stepstore@{','.join(f'127.0.0.1:{port}' for port in ports)}/db"


def await_status(node, wanted):
    eventually(lambda: status(node, "/readyz") == wanted)


def waiting_for_the_standby(primary):
    return [pid for (pid,) in query(primary.url("db"), "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'")]


def test_a_node_follows_a_failover_and_never_reads_from_a_standby(primary, standby, start_node):
    assert "needs the primary" in refusal_to_open(database_url=standby.url("db"))
    url = url_of(primary.port, standby.port)
    node = start_node(url)
    node.operator.setValue(**KEY, value="before")

    primary.stop()
    await_status(node, 503)
    with refused("UNAVAILABLE"):
        node.operator.getValue(**KEY)

    standby.promote()
    primary.follow(standby)
    primary.start()
    query(primary.url("db"), "SELECT pg_wal_replay_pause()")  # so whatever it answers is stale
    await_status(node, 200)
    assert node.operator.getValue(**KEY)["value"] == "before"
    for each in (node, start_node(url)):
        written = each.operator.setValue(**KEY, value="after")
        assert each.operator.getValue(**KEY) == written
    assert query(primary.url("db"), "SELECT FROM pg_stat_activity WHERE application_name LIKE 'stepstore%'") == []


def test_a_node_leaves_a_primary_that_was_made_read_only(primary, standby, start_node):
    node = start_node(url_of(primary.port, standby.port))
    node.operator.setValue(**KEY, value="before")
    node.operator.getValue(**KEY)

    primary.configure("default_transaction_read_only", "on")
    await_status(node, 503)
    with refused("UNAVAILABLE"):
        node.operator.getValue(**KEY)

    standby.promote()
    written = start_node(standby.url("db")).operator.setValue(**KEY, value="after")
    await_status(node, 200)
    assert node.operator.getValue(**KEY) == written


def test_a_host_that_never_answers_does_not_hide_the_next(primary, start_node):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        node = start_node(url_of(mute.getsockname()[1], primary.port) + "?connect_timeout=1")
        assert node.operator.atomicIncrement(**KEY)["value"] == 1


@pytest.mark.usefixtures("short_timeouts")
def test_a_repeat_is_answered_only_once_the_standby_has_the_write(primary, standby, start_node):
    node = start_node(url_of(primary.port, standby.port))

    def increment():
        return node.operator.atomicIncrement(**KEY, idempotencyKey="once")["value"]

    standby.stop()
    with refused("UNAVAILABLE"):
        increment()
    # After a restart the primary shows the write, which no other server has.
    primary.stop("immediate")
    await_status(node, 503)
    primary.start()
    await_status(node, 200)
    assert query(primary.url("db"), "SELECT value FROM keys") == [("1",)]
    with refused("UNAVAILABLE"):
        increment()

    standby.start()
    eventually(lambda: not waiting_for_the_standby(primary))
    assert increment() == 1
    primary.stop("immediate")
    await_status(node, 503)
    standby.promote()
    await_status(node, 200)
    assert node.operator.getValue(**KEY)["value"] == increment() == 1


@pytest.mark.usefixtures("short_timeouts")
def test_writes_that_time_out_leave_one_waiting_session_in_all(primary, standby, start_node):
    node = start_node(primary.url("db"))
    callers = [node.new_workspace() for _ in range(2)]
    standby.stop()
    for caller in (callers[0], *callers):
        with refused("UNAVAILABLE"):
            caller.addToCollection(scope=PROJECT, collection="jobs", value=1)
    assert (len(waiting_for_the_standby(primary)), blocked(primary.url("db"))) == (1, 0)
    assert callers[0].collection(scope=PROJECT, collection="jobs")["ready"] == 0

    standby.start()
    eventually(lambda: not waiting_for_the_standby(primary))
    assert [caller.atomicIncrement(**KEY)["value"] for caller in callers] == [1, 1]


def test_a_commit_whose_wait_for_the_standby_was_cancelled_is_not_acknowledged(primary, standby, start_node):
    node = start_node(primary.url("db"))
    standby.stop()
    write = meanwhile(node.operator.setValue, **KEY, value=1)
    [session] = eventually(lambda: waiting_for_the_standby(primary))
    query(primary.url("db"), "SELECT pg_cancel_backend($1)", session)
    with refused("UNAVAILABLE"):
        write.result(20)
