"""The `stepstore` command, from its start to its exit."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks import data, report
from benchmarks.client import Client, stepstore
from benchmarks.data import Space
from benchmarks.load import Failed
from benchmarks.measure import Options
from benchmarks.processes import scratch_folder
from benchmarks.sections.stores import seconds_of


def command_line(options: Options) -> None:
    """Commands that call a server, with import and export at 100 and at 100,000 rows."""
    timings: dict[str, float] = {}
    with scratch_folder() as folder, stepstore() as client:

        def time(label: str, *arguments: object, token: str = client.token) -> None:
            timings[label] = seconds_of(partial(_run, client, token, arguments))

        time("token create", "token", "create", "new", "--role", "viewer")
        time("token list", "token", "list")
        time("workspace create", "workspace", "create", "new", token=client.operator_token)
        time("workspace list", "workspace", "list", token=client.operator_token)
        for keys in (1, options.scaled(1_000, least=2)):
            data.store(space := Space(client, keys))
            rows, file = keys * data.SERIES_LENGTH, folder / f"{keys}.xlsx"
            file.write_bytes(data.workbook(keys))
            time(f"import, {rows:,} rows", "import", space.name, file)
            for layout in ("json_value", "columns"):
                export = folder / f"{keys}-{layout}.xlsx"
                time(f"export as {layout}, {rows:,} rows", "export", space.name, export, "--layout", layout)
                time(f"import of the {layout} export, {rows:,} rows", "import", space.name, export)
            data.expect("the number of entries", data.entry_count(space), rows)
    report.table(["Command", "Seconds"], ([label, f"{seconds:.2f}"] for label, seconds in timings.items()))


def _run(client: Client, token: str, arguments: tuple[object, ...]) -> None:
    command = [Path(sys.executable).with_name("stepstore"), *map(str, arguments)]
    environment = os.environ | {"STEPSTORE_URL": client.server.url, "STEPSTORE_TOKEN": token}
    finished = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if finished.returncode:
        raise Failed(f"stepstore {arguments[0]} failed: {finished.stderr[-1000:]}")
