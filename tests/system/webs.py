"""Starts nr-client web on loopback, and speaks HTTP to it."""

import contextlib
import http.client
import io
import json
import os
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import numpy as np
from daemons import wait_until
from PIL import Image
from programs import BUILD, TIMEOUT

# A private server on the mock device, whose frames take as long as they are told to.
MOCK = {**os.environ, "NR_SERVER_PROGRAM": str(BUILD / "tests/nr-server-mock")}


def children(pid):
    """Their names, by their IDs."""
    found = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            name, rest = (path / "stat").read_text(errors="replace").split("(", 1)[1].rsplit(")", 1)
            if int(rest.split()[1]) == pid:
                found[int(path.name)] = name
    return found


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def picture(data):
    return np.asarray(Image.open(io.BytesIO(data)))


class Web:
    def __init__(self, folder, *arguments, build=BUILD, env=None, browser=False):
        self.folder = folder
        self.scratch = tempfile.TemporaryDirectory(prefix="nr-")
        words = [build / "nr-client", "web", "--listen", "127.0.0.1:0", *["--no-browser"] * (not browser)]
        words += [*["--folder", folder] * bool(folder), *arguments]
        with open(Path(self.scratch.name) / "log", "wb") as log:
            self.process = subprocess.Popen(
                [str(word) for word in words],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                env={"XDG_RUNTIME_DIR": self.scratch.name, **(env or os.environ)},
            )
        self.address = self.process.stdout.readline().decode().strip()
        assert self.address, self.log
        parts = urlsplit(self.address)
        self.host, self.port, self.token = parts.netloc, parts.port, parse_qs(parts.query)["token"][0]

    @property
    def log(self):
        return (Path(self.scratch.name) / "log").read_text()

    def begin(self, method, path, body=None, **headers):
        """Sends a request. A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        connection = http.client.HTTPConnection(self.host, timeout=TIMEOUT)
        named = {name.replace("_", "-"): value for name, value in headers.items() if value is not None}
        connection.request(method, path, body, named)
        return connection

    @staticmethod
    def reply(connection):
        reply = connection.getresponse()
        reply.body = reply.read()
        connection.close()
        return reply

    def request(self, method, path, body=None, status=200, **headers):
        reply = self.reply(self.begin(method, path, body, **headers))
        assert reply.status == status, (reply.status, reply.body[:300])
        return reply

    def json(self, *arguments, **options):
        return json.loads(self.request(*arguments, **options).body)

    def error(self, *arguments, **options):
        return self.json(*arguments, **options)["error"]

    def upload(self, route, path, status=201, **query):
        query = urlencode({"name": Path(path).name, **query})
        return self.json("POST", f"/api/{route}?{query}", Path(path).read_bytes(), status=status)

    def job(self, job):
        return self.json("GET", f"/api/jobs/{job['id']}")

    def finish(self, job, state="done"):
        wait_until(lambda: self.job(job)["state"] not in ("queued", "running"), TIMEOUT)
        ended = self.job(job)
        assert ended["state"] == state, ended
        return ended

    def output(self, job):
        self.finish(job)
        return self.request("GET", f"/api/jobs/{job['id']}/output").body

    def picture(self, file, kind="preview", **query):
        return picture(self.request("GET", f"/api/files/{file['id']}/{kind}?{urlencode(query)}").body)

    def kill(self):
        """Nothing that it has started may outlive it."""
        started = children(self.process.pid)
        self.process.kill()
        self.process.wait()
        wait_until(lambda: all(has_ended(pid) for pid in started))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        try:
            if self.process.returncode is None:
                self.process.terminate()
                assert self.process.wait(TIMEOUT) == 0, self.log
        finally:
            self.process.kill()
            self.process.stdout.close()
            self.scratch.cleanup()
