"""`stepstore` as a process of its own, on the real clock."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx

from tests.harness import eventually
from tests.harness.served import OPERATOR_TOKEN, Served

COMMAND = Path(sys.executable).with_name("stepstore")


class ServerProcess(Served):
    """`environment` adds variables; one that is None is left out. It can be started again after a stop or a kill."""

    def __init__(self, data_dir, database_url=None, arguments=(), **environment):
        super().__init__(Path(data_dir), database_url)
        self._arguments = arguments
        self._log = self.data_dir.with_name(f"{self.data_dir.name}-{self.port}.log")
        given = {name: value for name, value in os.environ.items() if not name.startswith("STEPSTORE_")} | {
            "STEPSTORE_DATA_DIR": data_dir,
            "STEPSTORE_DATABASE_URL": database_url,
            "STEPSTORE_ADMIN_TOKEN": OPERATOR_TOKEN,
            "STEPSTORE_WEBHOOK_ALLOWED_HOSTS": "127.0.0.1",
            "STEPSTORE_URL": self.url,
            **environment,
        }
        self.environment = {name: str(value) for name, value in given.items() if value is not None}

    def launch(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [COMMAND, "serve", "--port", str(self.port), *self._arguments],
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def start(self):
        self.launch()
        eventually(self.is_ready, seconds=60)

    def is_ready(self):
        assert self.process.poll() is None, self.logs()
        try:
            return httpx.get(f"{self.url}/readyz", verify=False).is_success
        except httpx.TransportError:
            return False

    def stop(self):
        self.process.terminate()
        self.process.wait(30)

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def logs(self):
        return self._log.read_text()

    def command(self, *arguments, **options):
        """Run another `stepstore` command with this server's settings."""
        command = [COMMAND, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=120, **options)
