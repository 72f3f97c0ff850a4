"""Start a server, and read its memory and processor time, child processes included."""

import os
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.load import PATIENCE_SECONDS, Failed

ROOT = Path(__file__).parent.parent


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="stepstore-benchmark-") as folder:
        yield Path(folder)


@dataclass(frozen=True)
class Server:
    url: str
    pid: int | None = None  # Unknown for a server started elsewhere.

    def _family(self) -> list[list[str]]:
        """For the process and each descendant, the fields of /proc/PID/stat that follow its name."""
        stats = {}
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                stats[path.name] = (path / "stat").read_text().rpartition(")")[2].split()
        family = [str(self.pid)]
        for parent in family:
            family += [pid for pid, fields in stats.items() if fields[1] == parent]
        return [stats[pid] for pid in family if pid in stats]

    def memory(self) -> int:
        """Resident bytes."""
        return sum(int(fields[21]) for fields in self._family()) * os.sysconf("SC_PAGE_SIZE")

    @contextmanager
    def memory_samples(self, every_seconds: float) -> Iterator[list[int]]:
        samples, ended = [self.memory()], threading.Event()

        def sample() -> None:
            while not ended.wait(every_seconds):
                samples.append(self.memory())

        threading.Thread(target=sample).start()
        try:
            yield samples
        finally:
            ended.set()

    def ticks(self) -> int:
        """The processor time used so far, in hundredths of a second."""
        return sum(int(fields[11]) + int(fields[12]) for fields in self._family())

    def settle(self) -> None:
        """Wait until the server has next to nothing to do."""
        ticks = -100
        for _ in range(PATIENCE_SECONDS * 4):
            before, ticks = ticks, self.ticks()
            if ticks - before <= 2:
                return
            time.sleep(0.25)
        raise Failed("the server stays busy with no calls under way")


@contextmanager
def serve(command: Sequence[object], port: int, environment: Mapping[str, str]) -> Iterator[Server]:
    """Run a command until the block ends, from the moment it accepts connections."""
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("STEPSTORE_")}
    arguments = [str(argument) for argument in command]
    with (
        tempfile.NamedTemporaryFile("w+") as log,
        subprocess.Popen(arguments, cwd=ROOT, env={**inherited, **environment}, stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not _accepts(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise Failed(f"{arguments[0]} did not start: {Path(log.name).read_text()[-2000:]}")
                time.sleep(0.05)
            yield Server(f"http://127.0.0.1:{port}", process.pid)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
