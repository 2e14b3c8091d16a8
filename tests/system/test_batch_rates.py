"""nr-client batch and submit with frames between the frames."""

import os
import re
import shutil

import numpy as np
import pytest
from programs import only_line, run
from sequences import batch, command, contents, grain, parts, record, write_all

pytestmark = pytest.mark.usefixtures("in_tmp_path")
FILES = ["in_#.exr", "out/##.exr"]


@pytest.fixture(autouse=True)
def shots(in_tmp_path):
    """Frames 2 to 9, with a cut at frame 6."""
    pictures = grain(8, 5)
    pictures[4:, ..., :3] *= 0.02
    write_all("in_%d.exr", pictures, 2, names="RGBAZ")


@pytest.fixture
def model(weights):
    return ["--interpolation-model", weights("generation")]


def test_the_files_their_numbers_and_their_channels(build, model):
    batch(build, *FILES, "--interpolate", 3, "--no-render", *model)
    assert list(contents("out")) == [f"{number:02}.exr" for number in range(2, 24)]
    given = [parts(f"in_{number}.exr")[0] for number in range(2, 10)]
    made = [parts(f"out/{name}")[0] for name in contents("out")]
    for place, one in enumerate(made):
        nearer, is_across_cut = given[round(place / 3)], place in (10, 11)
        assert (
            np.array_equal(one.channels["Z"], nearer.channels["Z"])
            and one.attributes.keys() == nearer.attributes.keys()
        )
        for name in "GA":
            assert np.array_equal(one.channels[name], nearer.channels[name]) == (
                place % 3 == 0 or is_across_cut
            )
    assert [record("out/06.exr")[key] for key in ("frame", "number", "since")] == [4, 6, 2]
    assert record("out/09.exr")["since"] == 3


@pytest.mark.parametrize("rate", [["--interpolate", 3], ["--input-rate", 24, "--fps", 60]])
def test_chained_ranges_and_lost_files_give_one_run(release, model, rate):
    batch(release, FILES[0], "unbroken/##.exr", *rate, *model)
    for frames in ("2-3", "4-6", "7-9"):
        log = run(*command(release, *FILES, *rate, *model, "--frames", frames, "--chain")).log
        assert "history alone" not in log
    assert contents("out") == contents("unbroken")
    shutil.rmtree("out/.nr-2.exr")
    for number in (3, 12, 16):
        os.remove(f"out/{number:02}.exr")
    batch(release, *FILES, *rate, *model)
    assert contents("out") == contents("unbroken")
    assert "interpolation-model" in only_line(batch(release, *FILES, *rate, status=1).log)


@pytest.mark.parametrize(("options", "chunks"), [([], ["2-6", "7-9"]), (["--no-render"], ["2-7", "8-9"])])
def test_the_tasks_of_a_job_give_one_run_in_any_order(release, model, options, chunks):
    options = ["--interpolate", 4, *options, *model]
    batch(release, FILES[0], "unbroken/##.exr", *options)
    script = run(*command(release, *FILES, *options, "--chunk", 6, "--dry-run", verb="submit")).stdout
    assert re.findall(r"--frames (\S+)", script.decode()) == chunks
    for task in "10":
        run("sh", data=script, env={**os.environ, "SLURM_ARRAY_TASK_ID": task})
    assert contents("out") == contents("unbroken")
    assert (
        "all there" in run(*command(release, *FILES, *options, "--chunk", 6, "--dry-run", verb="submit")).log
    )


def test_the_builtin_method_gives_one_run_in_ranges_and_after_lost_files(release):
    options = ["--interpolate", 2, "--no-render", "--scene-cut", 0]
    batch(release, FILES[0], "unbroken/##.exr", *options)
    for frames in ("8-9", "3-4", "5-7", "2-2"):
        batch(release, *FILES, *options, "--frames", frames)
    assert contents("out") == contents("unbroken")
    for number in (5, 13):
        os.remove(f"out/{number:02}.exr")
    batch(release, *FILES, *options)
    assert contents("out") == contents("unbroken")

    shutil.copy("in_2.exr", "in_6.exr")
    assert "other inputs" in only_line(batch(release, *FILES, *options, "--frames", "8-8", status=1).log)
    batch(release, *FILES, *options, "--frames", "9-9")


def test_rates_that_cannot_work(release):
    assert "give --input-rate" in only_line(batch(release, *FILES, "--fps", 60, status=2).log)
    assert "below" in only_line(batch(release, *FILES, "--fps", 24, "--input-rate", 60, status=2).log)
