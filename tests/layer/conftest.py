import shutil
import tempfile
from pathlib import Path

import pytest
from daemons import Daemon, wait_until
from gpus import watching
from programs import BUILD


@pytest.fixture(autouse=True)
def play_folder(monkeypatch):
    """Its name is short, for the socket's sake. Every run must leave it empty."""
    folder = Path(tempfile.mkdtemp(prefix="nr-"))
    monkeypatch.setenv("NR_PLAY_FOLDER", str(folder))
    yield folder
    try:
        wait_until(lambda: not any(folder.iterdir()))
    finally:
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def daemon():
    with Daemon("--backend", "cpu", "--threads", 1, build=BUILD, tcp=True) as running:
        yield running


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A daemon on the games' own device. The watcher validates it, and logs its copies in `events`."""
    log = tmp_path_factory.mktemp("watcher") / "log"
    with Daemon("--backend", "vulkan", "--kernels", "plain", build=BUILD, env=watching(log=log)) as daemon:
        daemon.events = log
        yield daemon
