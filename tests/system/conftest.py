import contextlib
import functools

import pytest
from daemons import Daemon
from programs import BUILD, SANITIZED, Build, run

RECIPES = {
    "large": ["--seed", "1", "--depths", "4,4,6,8,8"],
    "small": ["--seed", "1", "--depths", "2,2,2,2,2"],
    "quick": ["--seed", "2", "--depths", "2,2,2,2,2/1"],
    "ranges": ["--seed", "1", "--depths", "1,1,1,1,1/1", "--real-ranges"],
    "tame": ["--seed", "3", "--depths", "1,1,1,1,1/1", "--tame"],
    "tiny": ["--seed", "3", "--depths", "1,1,1,1,1/0", "--tame"],
    "least": ["--seed", "3", "--depths", "1,1", "--tame"],
    "shallow": ["--seed", "3", "--depths", "1,1,2", "--tame"],
    "generation": ["--interpolation"],
}


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """Makes each synthetic container on first use."""
    folder = tmp_path_factory.mktemp("weights")

    @functools.cache
    def make(name):
        run(BUILD / "nr-model", "synth", *RECIPES[name], "-o", folder / name)
        return folder / name

    yield make
    for file in folder.iterdir():
        file.unlink()


@pytest.fixture(scope="session")
def release(weights):
    return Build(BUILD, weights("tame"), weights("shallow"))


@pytest.fixture(scope="session", params=["release", pytest.param("sanitized", marks=pytest.mark.sanitized)])
def build(request, weights):
    return Build(BUILD if request.param == "release" else SANITIZED, weights("tame"), weights("shallow"))


@pytest.fixture
def start_daemon():
    """Starts daemons, and afterwards checks that each one still running stops cleanly."""
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Daemon(*arguments, **options))


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
