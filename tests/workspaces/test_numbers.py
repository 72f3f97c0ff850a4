"""Versions, fences and ids come from a counter of the workspace's own."""

import shutil

from tests.harness.client import PROJECT, refused
from tests.harness.postgres import query
from tests.harness.server import Server

KEY = {"scope": PROJECT, "key": "a"}
LOCK = {"scope": PROJECT, "name": "lock"}


def test_versions_tell_nothing_of_another_workspaces_writes(server, api):
    other = server.new_workspace()
    versions = []
    for writes in (0, 0, 300, 0):
        other.transact(steps=[{"increment": KEY}] * writes)
        versions.append(api.setValue(**KEY, value=1)["version"])
    assert [version - versions[0] for version in versions] == [0, 1, 2, 3]
    assert versions[-1] < 2**53 / 100


def test_a_restored_backup_hands_out_no_number_twice(new_database, tmp_path):
    url, copy = new_database(), new_database()
    with Server(tmp_path / "live", url) as live:
        live.operator.setValue(**KEY, value="in the backup")
    shutil.copytree(tmp_path / "live", tmp_path / "backup") if url is None else clone(url, copy)

    with Server(tmp_path / "live", url) as live:
        stale = live.operator.setValue(**KEY, value="lost")["version"]
        fence = live.operator.acquireLock(**LOCK)["fence"]
        live.advance(1)
    with Server(tmp_path / "backup", copy, clock=live.clock) as restored:
        api = restored.operator
        assert api.setValue(**KEY, value="new")["version"] > fence
        assert api.acquireLock(**LOCK)["fence"] > fence
        with refused("VERSION_CONFLICT"):
            api.setValue(**KEY, value="stale", ifVersion=stale)


def clone(source, target):
    server, _, name = target.rpartition("/")
    query(f"{server}/postgres", f"DROP DATABASE {name}")
    query(f"{server}/postgres", f"CREATE DATABASE {name} TEMPLATE {source.rpartition('/')[2]}")
