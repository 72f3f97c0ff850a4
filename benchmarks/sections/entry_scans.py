"""Questions over a whole store and bulk writes, each beside SQLite doing the bare work."""

import json
import sqlite3
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import data, report
from benchmarks.client import Client, stepstore
from benchmarks.data import Space
from benchmarks.load import SMALL, Result, stored_value
from benchmarks.measure import Operation, Options, compare, ratio
from benchmarks.operations import ENTRY, STORE
from benchmarks.processes import scratch_folder
from benchmarks.sections.stores import seconds_of

KEYS = 100
DAY = 86_400_000_000
ABOVE = [{"path": "amount", "is": "GREATER", "value": 90}]
# The entries of the store, by the index that the server reads them by. LIMIT keeps SQLite from extracting twice.
AMOUNTS = """(SELECT at, json_extract(value, '$.amount') AS amount FROM entries
WHERE workspace = :workspace AND generation = :generation AND -generation <> 1 ORDER BY at LIMIT -1)"""
FIGURES = "count(amount), sum(amount), min(amount), max(amount)"
# For each question: its field and arguments, and the same in SQL.
QUESTIONS: dict[str, tuple[str, dict[str, Any], str]] = {
    "An aggregate": ("aggregateEntries", {"path": "amount"}, f"SELECT {FIGURES} FROM {AMOUNTS}"),
    "A filter": ("aggregateEntries", {"where": ABOVE}, f"SELECT count(*) FROM {AMOUNTS} WHERE amount > 90"),
    "Daily buckets": (
        "bucketEntries",
        {"path": "amount", "every": "DAY"},
        f"SELECT {FIGURES} FROM {AMOUNTS} GROUP BY at / {DAY} ORDER BY at / {DAY}",
    ),
}


def entry_scans(options: Options) -> None:
    """An aggregate, a filter and buckets at 200,000 and 2 million entries, beside SQLite's JSON functions."""
    latest = []
    for count in (options.scaled(200_000), options.scaled(2_000_000)):
        with scratch_folder() as folder:
            workspace, store = _filled_store(folder, count)
            with stepstore(workspace, data_dir=str(folder)) as client, closing(_connect(folder)) as database:
                client.server.settle()
                _ask_all(options, client, store, database, count)
                ask = partial(client.call, "latestEntries", "nodes { key }", store=store)
                data.expect("the number of keys", len(ask()["nodes"]), KEYS)
                latest.append(statistics.median(seconds_of(ask) for _ in range(20)))
    report.target(f"latestEntries of {KEYS} keys, with ten times the entries", latest[1] / latest[0], "under", 1.5)


def _ask_all(options: Options, client: Client, store: str, database: sqlite3.Connection, count: int) -> None:
    naming, rows = _naming(database), []
    with client.server.memory_samples(every_seconds=0.25) as memory:
        for question, (field, arguments, sql) in QUESTIONS.items():
            ask = partial(client.call, field, "count sum min max", store=store, **arguments)

            def ask_sqlite(sql: str = sql) -> list[Any]:
                return database.execute(sql, naming).fetchall()

            answer = ask()
            counts = [each["count"] for each in (answer if isinstance(answer, list) else [answer])]
            data.expect(f"the counts of {question.lower()}", counts, [row[0] for row in ask_sqlite()])
            rounds = [(seconds_of(ask), seconds_of(ask_sqlite)) for _ in range(options.rounds)]
            ours, theirs = map(statistics.median, zip(*rounds, strict=True))
            with _other_calls(client, store) as waits:
                ask()
            rows.append([question, *(f"{1000 * seconds:,.1f}" for seconds in (ours, theirs, max(waits)))])
            report.target(f"{question} over {count:,} entries against SQLite's JSON", ours / theirs, "at most", 1)
    report.table([f"{count:,} entries", "Stepstore ms", "SQLite ms", "Slowest other call ms"], rows)
    added = (max(memory) - memory[0]) / report.MEGABYTE
    report.target(f"Memory added by scans of {count:,} entries", added, "under", 50, "MB")


@contextmanager
def _other_calls(client: Client, store: str) -> Iterator[list[float]]:
    """The seconds that each of a stream of small reads took meanwhile."""
    read = partial(client.call, "store", "name", store=store)
    waits, ended = [seconds_of(read)], threading.Event()

    def keep_reading() -> None:
        while not ended.wait(0.002):
            waits.append(seconds_of(read))

    (thread := threading.Thread(target=keep_reading)).start()
    try:
        yield waits
    finally:
        ended.set()
        thread.join()


def _filled_store(folder: Path, count: int) -> tuple[str, str]:
    """The names of a workspace and its store. Its entries span 20 days, and go in while no server runs."""
    with stepstore(data_dir=str(folder)) as client:
        data.store(space := Space(client))
    with closing(_connect(folder)) as database, database:
        naming, now = _naming(database), time.time_ns() // 1000
        database.executemany(INSERT, _rows(naming, range(now - 20 * DAY, now, 20 * DAY // count)[:count]))
        database.execute("INSERT INTO series SELECT workspace, generation, key, count(*) FROM entries GROUP BY 1, 2, 3")
        database.execute("UPDATE stores SET entry_count = ?, last_write = ?", (count, now))
    return client.workspace, space.name


INSERT = """INSERT INTO entries
(workspace, generation, identity, key, number, version, at, dated, rank, created_at, updated_at, manual, size, value)
VALUES (?1, ?2, ?3, ?4, ?3, ?3, ?3, 0, ?3, ?3, ?3, 0, ?5, ?6)"""


def _rows(naming: dict[str, int], moments: range, keys: int = KEYS) -> Iterator[tuple[Any, ...]]:
    text = json.dumps(stored_value(SMALL, "key"))
    for place, moment in enumerate(moments):
        value = f'{{"amount":{place * 7919 % 10_000 / 100},"text":{text}}}'
        yield naming["workspace"], naming["generation"], moment, f"key-{place % keys}", len(value), value


def _connect(folder: Path) -> sqlite3.Connection:
    database = sqlite3.connect(folder / "stepstore.db")
    database.execute("PRAGMA synchronous=FULL")
    database.execute("PRAGMA cache_size=-8192")
    return database


def _naming(database: sqlite3.Connection) -> dict[str, int]:
    [(workspace, generation)] = database.execute("SELECT workspace, generation FROM stores")
    return {"workspace": workspace, "generation": generation}


def entry_writes(options: Options) -> None:
    """Entries a second, 100 a call and schema checked, beside a bare executemany of 100 rows a commit."""
    hundred = [{"key": f"key-{place}"} | ENTRY for place in range(KEYS)]
    write = Operation("writeEntries", STORE | {"entries": hundred}, "id", '"id":"', data.store, times=KEYS, fresh=True)
    with stepstore() as client:
        runs: dict[str, Callable[[float], Result]] = {"writeEntries": write.on(client), "executemany": _insert_for}
        results = compare(options, runs)
    report.target(
        "writeEntries against a bare executemany", ratio(results, "writeEntries", "executemany"), "at least", 0.4
    )


def _insert_for(seconds: float) -> Result:
    with scratch_folder() as folder:
        with stepstore(data_dir=str(folder)) as client:
            data.store(Space(client))
        with closing(_connect(folder)) as database:
            naming, taken = _naming(database), list[float]()
            while sum(taken) < seconds:
                rows = list(_rows(naming, range(first := time.time_ns() // 1000, first + KEYS)))
                started = time.perf_counter()
                with database:
                    database.executemany(INSERT, rows)
                taken.append(time.perf_counter() - started)
    taken.sort()
    return Result(
        len(taken), len(taken) / sum(taken), 1000 * taken[len(taken) // 2], 1000 * taken[-1 - len(taken) // 100]
    )
