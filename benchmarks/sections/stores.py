"""Reading from a large store, and exporting it."""

import time
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import data, report
from benchmarks.client import stepstore
from benchmarks.data import Space
from benchmarks.load import Result
from benchmarks.measure import Options, compare
from benchmarks.operations import SMALL_OPERATIONS
from benchmarks.processes import scratch_folder
from benchmarks.sections.growth import MILLION, report_costs

READS = ["latestEntry", "entries"]


def entries(options: Options) -> None:
    """Reads at a million entries against ten thousand, and the memory that exporting them takes."""
    few, many = options.scaled(10_000), options.scaled(MILLION, least=200)
    with scratch_folder() as folder:
        with stepstore() as small, stepstore(data_dir=str(folder / "data")) as big:
            short, long = data.long_series(small, few), data.long_series(big, many)
            few, many = data.entry_count(short), data.entry_count(long)
            big.server.settle()
            runs = {
                f"{field}, {count:,} entries": partial(_read, field, space)
                for field in READS
                for count, space in [(few, short), (many, long)]
            }
            report_costs(compare(options, runs), READS, f"{many:,} entries", f"{few:,} entries")
        # A new process, so that the export cannot hide in memory that the imports left behind.
        with stepstore(big.workspace, data_dir=str(folder / "data")) as restarted:
            restarted.server.settle()
            with restarted.server.memory_samples(every_seconds=0.05) as memory:
                taken = seconds_of(partial(restarted.export_entries, long.name, folder / "export.xlsx"))
        check_export(folder / "export.xlsx", many)
    before, peak = report.megabytes(memory[0]), report.megabytes(max(memory))
    report.note(f"The export took {taken:.1f} s. Memory with child processes: {before} MB, then up to {peak} MB.")
    added = (max(memory) - memory[0]) / report.MEGABYTE
    report.target(f"Memory added by exporting {many:,} entries", added, "under", 100, "MB")


def check_export(file: Path, count: int) -> None:
    """Count rows in the XML, since openpyxl would take a minute over a million."""
    rows, end = 0, b"</row>"
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/sheet"):
                rows, text = rows - 1, b""  # Each sheet has a header.
                with archive.open(name) as sheet:
                    while chunk := sheet.read(2**20):
                        text = text[1 - len(end) :] + chunk
                        rows += text.count(end)
    data.expect("the number of rows exported", rows, count)


def _read(field: str, space: Space, seconds: float) -> Result:
    result = SMALL_OPERATIONS[field].load(space, seconds).run()
    return replace(result, memory=space.client.server.memory())


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
