"""Run a load generator from a template of the request and a template of the right answer.

In a request, `@K@` is the call's key (8 digits, scattered over `keys`), `@+@` draws a further key,
`@N@` is a number that no other call has (12 digits), and `@P@` is the pool's entry for the key.
In an answer, `@K@` is any key but the same throughout a match, `@N@` any digits and `@*@` any text.
"""

import itertools
import json
import random
import re
import signal
import string
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

GENERATORS = Path(__file__).parent / "generators"
SMALL, LARGE = 200, 400_000
STRIDE = 7_368_787  # A prime, so that every key comes up once before any comes up again.
PATIENCE_SECONDS = 60

Transport = Literal["HTTP", "WebSocket"]

_first_numbers = itertools.count(1, 10_618_033)  # Far enough apart for any run, and at scattered keys.


class Failed(Exception):
    """A wrong answer, a wrong state or a process that did not do its part. The run has no figure."""


@cache
def filler(size: int) -> str:
    """What follows the key and the number in a value. Random, so that compression gains little."""
    return "".join(random.Random(size).choices(string.ascii_letters, k=size - 20))


def value(size: int, key: str = "@K@", number: str = "@N@") -> str:
    return key + number + filler(size)


def key_name(index: int) -> str:
    return f"{index:08}"


def stored_value(size: int, key: str) -> str:
    """A value as it is seeded, older than any that a load writes."""
    return value(size, key, "0" * 12)


@dataclass(frozen=True)
class Result:
    calls: int
    rate: float
    p50: float
    p99: float
    memory: int | None = None


@dataclass(frozen=True)
class Load:
    url: str
    request: str
    answer: str  # `@V@` in it stands for a whole value of `size` bytes.
    seconds: float
    token: str = ""
    connections: int = 64
    keep_alive: bool = True  # Without it, each HTTP call makes a new connection.
    transport: Transport = "HTTP"
    size: int = SMALL
    times: int = 1  # How often the answer's template must match.
    keys: int = 1
    calls: int = 2**31  # The run ends early after this many.
    pool: Sequence[str] = ()
    mode: str = "calls"  # The others are in sockets.js.
    write: str = ""  # What wakes a waiter, in those modes.
    first: int = field(init=False, default_factory=lambda: next(_first_numbers))

    def check_written(self, stored: str) -> None:
        """Check the value now under `first_key`."""
        if int(stored[8:20]) < self.first or stored != value(self.size, self.first_key, stored[8:20]):
            raise Failed(f"key {self.first_key} does not hold what was written: {stored[:40]}")

    @property
    def first_key(self) -> str:
        return key_name((self.first + STRIDE) % self.keys)

    def run(self) -> Result:
        with self.start() as generator:
            return generator.result()

    @contextmanager
    def start(self) -> Iterator["Generator"]:
        with tempfile.TemporaryDirectory(prefix="stepstore-load-") as folder:
            plan_file, stop_file = Path(folder, "plan"), Path(folder, "stop")
            if self.transport == "HTTP" and self.mode == "calls":
                plan_file.write_text("return " + _lua(self._plan("%", ".-") | {"stop_file": str(stop_file)}))
                limits = [f"-c{self.connections}", "-t1", "-d1h", f"--timeout={PATIENCE_SECONDS}s"]
                command = ["wrk", *limits, f"-s{GENERATORS / 'http.lua'}", self.url, "--", str(plan_file)]
            else:
                plan_file.write_text(json.dumps(self._plan("\\", ".*?")))
                command = ["node", str(GENERATORS / "sockets.js"), str(plan_file)]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=sys.stderr, text=True) as process:
                watchdog = threading.Timer(self.seconds + PATIENCE_SECONDS, process.kill)
                watchdog.start()
                try:
                    yield Generator(process, stop_file)
                finally:
                    watchdog.cancel()
                    process.kill()

    def _plan(self, escape: str, anything: str) -> dict[str, Any]:
        return vars(self) | {
            "first": self.first,
            "stride": STRIDE,
            "parts": re.split("@([KNP+])@", self.request),
            "write_parts": re.split("@([KNP+])@", self.write),
            "pattern": _pattern(self.answer.replace("@V@", "@K@@N@"), escape, anything),
            "literal": filler(self.size) + '"' if "@V@" in self.answer else "",
            "request": "",
        }


@dataclass(frozen=True)
class Generator:
    process: "subprocess.Popen[str]"
    stop_file: Path

    def read(self, word: str) -> list[str]:
        """Wait for the line that starts with this word."""
        assert self.process.stdout
        others = []
        for line in self.process.stdout:
            if line.startswith(word):
                return line.split()[1:]
            if line.startswith("wrong answer"):
                raise Failed(line.strip())
            others.append(line.strip())
        raise Failed(f"some calls got no answer; the generator last said: {others[-1:]}")

    def stop(self) -> None:
        """End an HTTP load before its time, once the calls under way are answered."""
        self.stop_file.touch()

    def result(self) -> Result:
        calls, seconds = self.read("finished")
        self.process.send_signal(signal.SIGINT)  # Wakes wrk, which then prints the latencies.
        p50, p99 = self.read("latency")
        return Result(int(calls), int(calls) / float(seconds), float(p50), float(p99))


def _pattern(answer: str, escape: str, anything: str) -> str:
    """An answer's template as a Lua pattern or a regular expression: they differ in little else."""
    digit = escape + "d"
    text = re.sub(r"[][{}.]", lambda match: escape + match[0], answer)
    text = re.sub("[:,]", r"\g<0> ?", text)
    text = text.replace("@K@", f"({digit * 8})", 1).replace("@K@", escape + "1")
    return text.replace("@N@", digit + "+").replace("@*@", anything)


def _lua(data: Any) -> str:
    if isinstance(data, dict):
        return "{" + ",".join(f"{name}={_lua(member)}" for name, member in data.items()) + "}"
    if isinstance(data, list | tuple):
        return "{" + ",".join(map(_lua, data)) + "}"
    return json.dumps(data)
