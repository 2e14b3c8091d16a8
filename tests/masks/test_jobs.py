"""Jobs that stop or are split find the same masks as one that is not."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from masking import CARPHONE, SHOWN, carphone, client, read_frames, write_frames
from programs import BUILD, ROOT, ffmpeg, run
from sequences import contents
from test_video_resume import finish, stop_after
from videos import pixels
from webs import Web

PEOPLE = ["--mask-from", "people", *SHOWN]


@pytest.mark.parametrize("source", ["in.mp4", "in/##.png"])
def test_video_goes_on_with_the_same_masks(models, source):
    """Each frame is a place where decoding could begin, so the checkpoint must name an earlier one."""
    ffmpeg("-i", CARPHONE, "-frames:v", 18, "-g", 1, "in.mp4")
    write_frames(carphone(18))

    def command(output, *look):
        words = [BUILD / "nr-client", "video", source, output, "--json", "--checkpoint", 0, *look]
        return [*map(str, words), "--quality", "lossless"]

    run(*command("whole.mkv", *PEOPLE))
    stop_after(7, command("out.mkv", *PEOPLE))
    assert "mask-from" in run(*command("out.mkv", *PEOPLE, "--mask-from", "faces"), status=1).log
    assert (
        "mask-model" in run(*command("out.mkv", *PEOPLE, "--mask-model", models / "matte.onnx"), status=1).log
    )
    stop_after(9, command("out.mkv", *PEOPLE))
    finish(command("out.mkv", *PEOPLE), 18)
    assert pixels("out.mkv") == pixels("whole.mkv")


def test_batch_gives_the_same_bytes_in_parts(models):
    write_frames(carphone(12))

    def batch(folder, *options, **how):
        return client("batch", "in/##.png", f"{folder}/##.png", *PEOPLE, *options, **how)

    batch("whole")
    batch("chained", "--frames", "1-7")
    batch("chained", "--frames", "8-12", "--chain")
    assert contents("chained") == contents("whole")
    batch("apart", "--frames", "8-12")
    assert np.array_equal(read_frames("apart"), read_frames("whole")[7:])
    assert batch("apart", "--frames", "8-12", "--json").stdout.count(b"progress") == 0

    assert "mask-from" in batch("whole", "--mask-from", "faces", status=1).log
    assert "mask-model" in batch("whole", "--mask-model", models / "matte.onnx", status=1).log
    # This frame is in no result's history, but the masks depend on it.
    shutil.copy("in/01.png", "in/03.png")
    assert "other inputs" in batch("apart", "--frames", "8-12", status=1).log


def test_the_tasks_of_submit_give_the_bytes_of_one_batch():
    write_frames(carphone(9))
    client("batch", "in/##.png", "whole/##.png", *PEOPLE)
    script = client("submit", "in/##.png", "out/##.png", *PEOPLE, "--chunk", 5, "--chain", "--dry-run").stdout
    for task in "01":
        run("sh", data=script, env={**os.environ, "SLURM_ARRAY_TASK_ID": task})
    assert contents("out") == contents("whole")


def test_the_page_previews_and_queues_as_the_command_line_renders(tmp_path):
    ffmpeg("-i", CARPHONE, "-frames:v", 12, "-c:v", "png", "in.mov")
    look = {"view": "mask", "processing_scale": 0.25, "warmup": 0}
    with Web(tmp_path / "web") as web:
        file = web.upload("files", "in.mov")
        for kind in ("people", "faces"):
            client("video", "in.mov", f"{kind}/##.png", *SHOWN, "--mask-from", kind)
            for frame in (11, 11, 2):
                shown = web.picture(file, frame=frame, history=0, mask_from=kind, **look)
                assert np.array_equal(shown, read_frames(kind)[frame])
        assert web.picture(file, frame=2, **look).min() == 255
        job = web.upload("jobs", "in.mov", mask_from="faces", extension="mkv", quality="lossless", **look)
        Path("job.mkv").write_bytes(web.output(job))
        assert "--mask-from faces" in job["command"]
        assert pixels("job.mkv", "-pix_fmt", "rgb24") == np.array(read_frames("faces")).tobytes()
        assert "no option" in web.error("GET", f"/api/files/{file['id']}/preview?mask_model=x", status=400)


def test_it_works_where_it_is_installed(tmp_path):
    run(
        "make",
        "-C",
        ROOT,
        "install-masks",
        f"BUILD={os.path.relpath(BUILD, ROOT)}",
        f"PREFIX={tmp_path}/usr",
        "NVCC=",
    )
    greeting = run("usr/bin/nr-masks", "serve", 1, "faces", env={"XDG_CACHE_HOME": os.devnull})
    assert greeting.stdout.startswith(b"ok 5 ") and not greeting.log
    shutil.rmtree("usr")
