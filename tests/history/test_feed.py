"""Following the changes by cursor, and the bounds on what is kept."""

import shutil

import pytest

from tests.harness.batches import outcome_of
from tests.harness.client import PROJECT, RUN, refused, request_for
from tests.harness.moments import DAY
from tests.harness.server import Server
from tests.history.support import Feed, S, stored, story
from tests.workspaces.test_numbers import clone


def test_a_cursor_goes_on_where_it_stopped(api):
    feed = Feed(api, first=2)
    assert feed.read() == []
    for value in range(3):
        api.setValue(**S, key="a", value=value)
    assert [feed.read(), feed.read(), feed.read()] == [[0, 1], [2], []]
    with refused("BAD_INPUT", "cursor"):
        feed.read(prefix="a")


def test_a_wait_ends_with_the_first_match(server, api, socket):
    feed = Feed(api, prefix="a")
    feed.read()
    waiting = socket.start(request_for("history", **feed.arguments, after=feed.cursor, waitSeconds=60))
    server.await_waiters(1)
    api.setValue(**S, key="b", value="no match")
    api.setValue(**S, key="a", value="match")
    assert [change["value"] for change in outcome_of(waiting)["nodes"]] == ["match"]


def test_a_wait_that_times_out_still_moves_the_cursor(server, api, socket):
    feed = Feed(api, key="a")
    feed.read()
    waiting = socket.start(request_for("history", **feed.arguments, after=feed.cursor, waitSeconds=60))
    server.await_waiters(1)
    api.setValue(**S, key="b", value=1)
    server.advance(60)
    page = outcome_of(waiting)
    assert page["nodes"] == []
    assert page["pageInfo"]["endCursor"] not in (None, feed.cursor)


def test_old_changes_go_and_only_a_reader_that_missed_them_is_told(server, api):
    stalled, quiet = Feed(api), Feed(api, key="never")
    stalled.read()
    api.setValue(**S, key="a", value="old")
    quiet.read()
    server.advance(6 * DAY)
    api.setValue(**S, key="a", value="new")
    server.advance(DAY + 1)
    server.sweep()
    assert story(api) == [("SET", "a", "new")]
    assert len(api.history(**S, key="a")["nodes"]) == 1
    assert quiet.read() == []
    with refused("CURSOR_EXPIRED"):
        stalled.read()


def test_deleting_a_scope_expires_the_cursors_in_and_below_it(api):
    above, inside, below, beside = (
        Feed(api, scope=scope) for scope in (PROJECT, S["scope"], RUN, RUN | {"workflow": "w2"})
    )
    for feed in (above, inside, below, beside):
        feed.read()
    api.deleteScope(**S)
    assert above.read() == beside.read() == []
    for feed in (inside, below):
        with refused("CURSOR_EXPIRED"):
            feed.read()
        feed.cursor = None
        assert feed.read() == feed.read() == []


def test_a_cursor_outlives_a_restart_but_not_a_restore(new_database, tmp_path):
    url, copy = new_database(), new_database()
    with Server(tmp_path / "live", url) as live:
        live.operator.setValue(**S, key="a", value="saved")
        early, late = Feed(live.operator), Feed(live.operator)
        assert early.read() == late.read() == ["saved"]
        live.advance(1)
    shutil.copytree(tmp_path / "live", tmp_path / "backup") if url is None else clone(url, copy)
    with Server(tmp_path / "live", url, clock=live.clock) as live:
        live.operator.setValue(**S, key="a", value="lost")
        late.api = live.operator
        assert late.read() == ["lost"]
        live.advance(1)
    with Server(tmp_path / "backup", copy, clock=live.clock) as restored:
        early.api = late.api = restored.operator
        for _ in ("before", "and after a write"):
            with refused("CURSOR_EXPIRED"):
                late.read()
            restored.operator.setValue(**S, key="a", value="new")
        assert early.read() == ["new", "new"]


def test_history_stays_within_its_bound_under_endless_writes_without_a_sweep(start_server):
    server = start_server(history_max_bytes=100_000)
    api, other = server.new_workspace(), server.new_workspace()
    other.setValue(**S, key="a", value="kept")
    for round in range(12):
        value = "x" * (5_000 if round % 3 == 2 else 5)
        api.transact(
            steps=[{"set": {**S, "key": f"k{n}", "value": value}} for n in range(15 if len(value) > 5 else 400)],
            select="found",
        )
        [(total, counted)] = stored(server, api, "sum(size), max(history_bytes)")
        assert total == counted <= 100_000
    assert total > 90_000
    assert story(other) == [("SET", "a", "kept")]


@pytest.mark.parametrize("setting", ["history_days", "history_max_bytes"])
def test_a_bound_of_zero_turns_it_off_and_drops_what_there_was(new_database, tmp_path, setting):
    url = new_database()
    with Server(tmp_path, url) as server:
        server.operator.setValue(**S, key="a", value=1)
        feed = Feed(server.operator)
        feed.read()
    with Server(tmp_path, url, **{setting: 0}) as server:
        feed.api = server.operator
        server.operator.setValue(**S, key="a", value=2)
        assert story(server.operator) == []
        with refused("CURSOR_EXPIRED"):
            feed.read()
        server.sweep()
        assert server.sql("SELECT count(*) FROM changes") == [(0,)]
