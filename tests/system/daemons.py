"""Starts real daemon processes on loopback, in folders of their own."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from programs import BUILD, SANITIZED, TIMEOUT, run

KEY = "5e" * 32

# The mock device copies the picture's first plane, and takes these controls as orders.
NO_MEMORY = {"style_index": 201}
LOSE_DEVICE = {"style_index": 202}
UNLUCKY_WIDTH = 13


def taking(seconds):
    return {"local_tone": -10 * seconds}


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def write_key(path, key=KEY):
    path.write_text(key + "\n")
    path.chmod(0o600)
    return path


class Daemon:
    """Listens on `socket`, and with `tcp` on `port` too, with KEY. Other keywords are its settings."""

    def __init__(
        self, *arguments, build=SANITIZED, mock=False, tcp=False, env=None, settings_file=True, **settings
    ):
        self.folder = Path(tempfile.mkdtemp(prefix="nr-"))
        self.socket = self.folder / "nr-server.sock"
        self.address = f"unix:{self.socket}"
        self.key_file = write_key(self.folder / "key")
        self.settings = {"listen": [self.address, *["tcp:127.0.0.1:0"] * tcp], "key_file": "key", **settings}
        self.configure()

        program = build / ("tests/nr-server-mock" if mock else "nr-server")
        with open(self.folder / "log", "wb") as log:
            command = [
                str(word)
                for word in [program, *["--config", self.folder / "settings"] * settings_file, *arguments]
            ]
            self.process = subprocess.Popen(command, stderr=log, env={**os.environ, **(env or {})})
        try:
            wait_until(
                lambda: self.log.count("listening on") == 1 + tcp or self.process.poll() is not None, TIMEOUT
            )
        except AssertionError:
            self.process.kill()
            raise
        assert self.process.poll() is None, self.log
        self.port = int(self.log.split("tcp:127.0.0.1:")[1].split()[0]) if tcp else None

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def configure(self, **changes):
        self.settings.update(changes)
        (self.folder / "settings").write_text(json.dumps(self.settings))

    def reload(self, answer="reloaded the", **changes):
        before = self.log.count(answer)
        self.configure(**changes)
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.log.count(answer) > before)

    def status(self):
        return json.loads(run(BUILD / "nr-client", "status", "--json", "--server", self.address).stdout)

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def wait(self):
        return self.process.wait(timeout=TIMEOUT)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        try:
            if self.process.returncode is None:
                self.process.terminate()
                assert self.wait() == 0, self.log
        finally:
            self.process.kill()
            shutil.rmtree(self.folder)
