"""What users stored with a release, or built against it, goes on working."""

import shutil

import numpy as np
import pytest
from programs import BUILD, ROOT, run
from sequences import command, contents, record, rgb
from wire import Client

pytestmark = pytest.mark.quick

RELEASED = ROOT / "tests/data/release-0.1.0"
CONTROLS = {"profile": "natural", "auto_mask": True, "skin_structure": 0.25, "intensity": 0.75}
LOOK = ["--intensity", 0.8, "--passes", 2, "--local-tone", 0.3]


@pytest.fixture
def engine(weights):
    return ["--model", weights("least"), "--precision", "exact"]


@pytest.fixture(params=["", "builtin-"], ids=["synthetic", "builtin"])
def stored(request, engine):
    """The prefix of the release's files, and the options that name the model they were made with."""
    return request.param, ["--model", RELEASED / "builtin.bin", *engine[2:]] if request.param else engine


def test_a_saved_state_restores_and_is_still_what_is_saved(stored):
    prefix, engine = stored
    state, next_frame = ((RELEASED / f"{prefix}{name}").read_bytes() for name in ("state", "next-frame.rgba"))
    with Client.stdio([BUILD / "nr-server", "--stdio", *engine]) as client:
        client.open(0, 8, 8, passes=2)
        client.frame(0, 6, bytes(range(256)), controls=CONTROLS)
        assert client.request("save", session=0).payload == state

        client.open(1, 8, 8, passes=2)
        assert client.request("restore", state, session=1)["type"] == "restored"
        picture = client.frame(1, 7, bytes(i ^ 1 for i in range(256)))
    assert (picture["reset"], picture.payload) == ("none", next_frame)


def copy_batch(prefix):
    for path in (RELEASED / "batch").glob("in_*"):
        shutil.copy(path, ".")
    shutil.copytree(RELEASED / f"{prefix}batch", ".", dirs_exist_ok=True)


def test_a_half_finished_batch_goes_on_from_its_checkpoint(release, stored, in_tmp_path):
    prefix, engine = stored
    copy_batch(prefix)
    log = run(*command(release, "in_#.exr", "out/#.exr", *engine, *LOOK)).log
    assert "2 of 4 frames are finished" in log and "history alone" not in log
    for name in ("3.exr", "4.exr"):
        assert np.array_equal(rgb(f"out/{name}"), rgb(f"unbroken/{name}"))
        assert repr(record(f"out/{name}")) == repr(record(f"unbroken/{name}"))


def test_a_batch_from_the_old_built_in_model_is_not_finished_with_the_new_one(release, in_tmp_path):
    copy_batch("builtin-")
    before, engine = contents("out"), ["--model", "builtin", "--precision", "exact"]
    assert "model" in run(*command(release, "in_#.exr", "out/#.exr", *engine, *LOOK), status=1).log
    assert contents("out") == before


def test_a_program_built_against_the_released_header_gives_the_same_bytes(
    release, engine, start_daemon, tmp_path
):
    source, library = ROOT / "tests/released/caller.c", BUILD / "libnrclient.so.1"
    run("cc", f"-I{RELEASED}", source, library, "-o", tmp_path / "caller")
    address = start_daemon(*engine, build=BUILD).address
    rendered = run(tmp_path / "caller", address, env={"LD_LIBRARY_PATH": str(BUILD)}).stdout
    assert rendered == (RELEASED / "next-frame.rgba").read_bytes()
