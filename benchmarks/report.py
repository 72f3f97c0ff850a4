"""Print Markdown as results arrive, and keep the targets and failures for the summary."""

import json
import os
import platform
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from benchmarks.load import Result
from tests.harness.postgres import find_programs

MEGABYTE = 1_000_000

Bound = Literal["at least", "at most", "under"]

targets: list[list[str]] = []
failures: list[str] = []


def heading(title: str) -> None:
    print(f"\n## {title}", flush=True)


def note(text: str) -> None:
    print(f"\n{text}", flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def megabytes(size: float | None) -> str:
    return f"{size / MEGABYTE:,.0f}" if size else ""


def results(measured: Mapping[str, Result]) -> None:
    rows = (
        [label, f"{result.rate:,.0f}", f"{result.p50:.2f}", f"{result.p99:.2f}", megabytes(result.memory)]
        for label, result in measured.items()
    )
    table(["Run", "Requests a second", "p50 ms", "p99 ms", "Memory MB"], rows)


def target(work: str, figure: float | None, bound: Bound, limit: float, unit: str = "times") -> None:
    """Record a target. A figure of None means that a run behind it failed."""
    if figure is None:
        targets.append([work, f"{bound} {limit:g} {unit}", "", "**failed**"])
        return
    met = {"at least": figure >= limit, "at most": figure <= limit, "under": figure < limit}[bound]
    targets.append([work, f"{bound} {limit:g} {unit}", f"{figure:,.2f}", "met" if met else "**missed**"])


def target_table(since: int = 0) -> None:
    if targets[since:]:
        table(["Work", "Target", "Measured", "Verdict"], targets[since:])


def failure(what: str, reason: BaseException) -> None:
    failures.append(f"- {what}: `{' '.join(str(reason).split()) or type(reason).__name__}`")


def failure_list(since: int = 0) -> None:
    if failures[since:]:
        note("Failed:\n\n" + "\n".join(failures[since:]))


def machine() -> None:
    processor = _line(["lscpu"], "Model name").partition(":")[2].strip()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    disk = _line(["findmnt", "--noheadings", "--output=FSTYPE", "--target", tempfile.gettempdir()])
    python = [f"{name} {version(name)}" for name in ["uvicorn", "strawberry-graphql", "graphql-core", "openpyxl"]]
    npm = json.loads(Path(__file__).with_name("package.json").read_text())["dependencies"]
    rows = [
        ["Hardware", f"{os.cpu_count()} cores of {processor}, {memory:.0f} GiB, data on {disk}"],
        ["System", f"{platform.system()} {platform.release()} on {platform.machine()}"],
        ["Stepstore", f"{version('stepstore')} ({_line(['git', 'describe', '--always', '--dirty'])})"],
        ["Python", ", ".join([platform.python_version(), f"SQLite {sqlite3.sqlite_version}", *python])],
        ["Node.js", ", ".join([_line(["node", "--version"]), *(" ".join(pin) for pin in npm.items())])],
        ["etcd", _line(["etcd", "--version"]).removeprefix("etcd Version: ")],
        ["Redis", _line(["redis-server", "--version"]).partition("v=")[2].partition(" ")[0]],
        ["PostgreSQL", _line([str(Path(find_programs() or "", "postgres")), "--version"])],
        ["wrk", _line(["wrk", "--version"]).removeprefix("wrk ").partition(" [")[0]],
    ]
    table(["Part", "Version"], rows)


def _line(command: list[str], start: str = "") -> str:
    try:
        lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    except FileNotFoundError:
        return "not installed"
    return next((line for line in lines if line.startswith(start)), "unknown")
