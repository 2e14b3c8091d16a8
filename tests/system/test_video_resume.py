"""Whatever stops nr-client video, the same command goes on, and a folder is finished."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from programs import BUILD, ffmpeg, run
from sequences import contents
from videos import make, pixels, psnr, samples, stream, times, video

pytestmark = pytest.mark.usefixtures("in_tmp_path")

LOSSLESS = ["--quality", "lossless"]


def command(build, *arguments):
    own = [] if "--server" in arguments else ["--model", build.shallow]
    return [
        str(word)
        for word in (build.folder / "nr-client", "video", "--json", "--checkpoint", 0, *own, *arguments)
    ]


def events(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def frames_kept():
    found = [
        json.loads(file.read_bytes().split(b"\n", 2)[2].split(b"\0")[0])
        for file in Path().glob("**/.nr-*/checkpoint")
    ]
    return sum(one["frames_written"] for one in found)


def stop_after(frames, words, how=lambda process: process.kill()):
    """The run is held still while its checkpoint is read, so that it cannot finish unseen."""
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while True:
            process.send_signal(signal.SIGSTOP)
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]), process.stderr.read()
            if frames_kept() >= frames:
                break
            process.send_signal(signal.SIGCONT)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.002)
        how(process)
        process.send_signal(signal.SIGCONT)
        log = process.stderr.read().decode()
    return process.returncode, log


def finish(words, frames):
    kept = frames_kept()
    first, *_, last = events(run(*words))
    assert (first["frames"], last["event"], last["frames"]) == (kept + 1, "done", frames)
    assert not list(Path().glob("**/.nr-*"))


@pytest.mark.parametrize(
    ("source", "made", "target", "options"),
    [
        ("in.mp4", "-g 10", "out.mkv", []),
        ("in.ts", "-g 12 -bf 2 -vf setfield=tff -flags +ildct", "out.mp4", []),
        ("in.avi", "-c:v libx264 -g 10", "out.webm", ["--start", 0.4]),
        ("in.mkv", "-x264-params open-gop=1:keyint=8", "out.mov", ["--mask", "in.mkv"]),
        ("in.mp4", "-g 10", "out.mkv", ["--filter", "hqdn3d"]),
    ],
)
def test_a_killed_run_ends_as_an_unbroken_one(build, source, made, target, options):
    make(source, *made.split(), seconds=2.8, sound="-c:a ac3")
    video(build, source, f"whole{target[3:]}", *LOSSLESS, *options)
    words = command(build, source, target, *LOSSLESS, *options)
    for frames in (3, 36):
        stop_after(frames, words)
    assert not os.path.exists(target)
    finish(words, len(times(f"whole{target[3:]}", "v")))
    assert pixels(target) == pixels(f"whole{target[3:]}") and np.array_equal(
        samples(target), samples(f"whole{target[3:]}")
    )
    assert [times(target, kind) for kind in "va"] == [times(f"whole{target[3:]}", kind) for kind in "va"]


@pytest.mark.parametrize("encoder", ["libx264", "libx265", "libvpx-vp9"])
def test_a_lossy_video_has_no_seam(release, encoder):
    make("in.mkv", "-c:v", "ffv1", seconds=2, rate="24000/1001")
    video(release, "in.mkv", "whole.mkv", *LOSSLESS)
    words = command(release, "in.mkv", "out.mp4", "--encoder", encoder)
    stop_after(random.Random(encoder).randint(2, 20), words)
    finish([*words, "--checkpoint", 60], 48)
    found, wanted = (np.frombuffer(pixels(one), "u1").reshape(48, -1) for one in ("out.mp4", "whole.mkv"))
    assert min(map(psnr, found, wanted)) > 30 and stream("out.mp4")["avg_frame_rate"] == "24000/1001"
    assert np.diff(times("out.mp4", "v")) == pytest.approx(1001 / 24000, abs=1e-5)


@pytest.mark.parametrize(
    ("source", "target"), [("in.gif", "out/a.webp"), ("in.mp4", "out/##.png"), ("in_%d.png", "out/a.mkv")]
)
def test_animations_and_sequences_go_on_too(build, source, target):
    make(source, seconds=1.6)
    os.mkdir("out")
    video(build, source, target, *LOSSLESS)
    os.rename("out", "whole")
    os.mkdir("out")
    words = command(build, source, target, *LOSSLESS)
    stop_after(9, words)
    assert not contents("out")
    finish(words, 40)
    assert (
        pixels("out/a.mkv") == pixels("whole/a.mkv")
        if "mkv" in target
        else contents("out") == contents("whole")
    )


def test_each_video_of_a_file_goes_on(release):
    make("one.mkv", seconds=1.2, sound="")
    ffmpeg("-i", "one.mkv", "-map", 0, "-map", "0:v", "-c", "copy", "in.mkv")
    video(release, "one.mkv", "whole.mkv", *LOSSLESS)
    words = command(release, "in.mkv", "out.mkv", *LOSSLESS)
    for frames in (5, 35):
        stop_after(frames, words)
    finish(words, 60)
    assert pixels("out.mkv", "-map", "0:v:0") == pixels("out.mkv", "-map", "0:v:1") == pixels("whole.mkv")


@pytest.fixture
def unfinished(release, in_tmp_path):
    make("in.mkv", "-c:v", "ffv1", seconds=2)
    words = command(release, "in.mkv", "out.mkv", *LOSSLESS)
    status, log = stop_after(5, words, lambda process: process.send_signal(signal.SIGINT))
    assert status == -signal.SIGINT and "the same command goes on with out.mkv" in log
    return words


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (["--intensity", 0.5], "was made with intensity 1, not 0.5"),
        (["--model", "builtin"], "was made with model"),
        (["--quality", "high"], "was made with quality"),
        (["--filter", "hflip"], "was made with filter unset"),
        ("in.mkv", "was made from another input"),
        (".nr-*/journal-0", "is damaged"),
        (".nr-*/checkpoint", "is damaged"),
    ],
)
def test_work_is_never_mixed_with_other_work(unfinished, change, words):
    if isinstance(change, str):
        (file,) = Path().glob(change)
        data = bytearray(file.read_bytes())
        data[data.index(b"Lavf") if change == "in.mkv" else 60] ^= 1
        file.write_bytes(data)
    again = [*unfinished, *([] if isinstance(change, str) else change), "--checkpoint", 60]
    assert f"the unfinished out.mkv {words}" in run(*again, status=1).log
    assert frames_kept() >= 5 and events(run(*again, "--overwrite"))[0]["frames"] == 1
    assert len(times("out.mkv", "v")) == 50 and sorted(os.listdir()) == ["in.mkv", "out.mkv"]


def test_a_second_run_leaves_the_first_alone(release, unfinished):
    def run_another(process):
        assert "another run is writing out.mkv" in run(*unfinished, "--overwrite", status=1).log

    assert stop_after(frames_kept() + 1, unfinished, run_another)[0] == 0 and len(times("out.mkv", "v")) == 50


def test_after_a_full_disk_and_a_lost_daemon(release, start_daemon):
    make("in.mkv", seconds=3, sound="")
    video(release, "in.mkv", "whole.mkv", *LOSSLESS)
    daemon = start_daemon("--model", release.shallow, build=BUILD)
    words = command(release, "in.mkv", "out.mkv", *LOSSLESS)
    assert (
        stop_after(
            3,
            command(release, "in.mkv", "out.mkv", *LOSSLESS, "--server", daemon.address),
            lambda _: (daemon.process.kill(), daemon.wait()),
        )[0]
        == 75
    )
    room = os.path.getsize("whole.mkv") * 2 // 3
    daemon = start_daemon("--model", release.shallow, build=BUILD)
    limited = command(release, "in.mkv", "out.mkv", *LOSSLESS, "--server", daemon.address)
    assert (
        "File too large"
        in run(
            *limited, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        ).log
    )
    assert frames_kept() > 20
    finish(words, 75)
    assert pixels("out.mkv") == pixels("whole.mkv") and np.array_equal(
        samples("out.mkv"), samples("whole.mkv")
    )


def test_running_a_folder_again_finishes_it(build):
    os.makedirs("in/deep/er")
    Image.new("RGB", (16, 16), "teal").save("in/a.png")
    make("in/deep/b.mp4", seconds=2)
    shutil.copy("in/a.png", "in/deep/er/c.png")
    os.symlink("..", "in/deep/loop")
    words = command(build, "in", "in/out", "--recursive")
    stop_after(2, words)
    first = os.stat("in/out/a.png")
    ends = [
        (event["event"], event["file"], event["files"], event["frames"])
        for event in events(run(*words))
        if event["event"] != "progress"
    ]
    assert (
        ends == [("skipped", 1, 3, 0), ("done", 2, 3, 50), ("done", 3, 3, 1)]
        and os.stat("in/out/a.png").st_ino == first.st_ino
    )
    assert sorted(str(path) for path in Path("in/out").glob("**/*.*")) == [
        "in/out/a.png",
        "in/out/deep/b.mp4",
        "in/out/deep/er/c.png",
    ]
    assert "3 more were finished already" in run(*words).log.splitlines()[-1]
    Path("in/out/a.png").write_text("precious")
    log = run(*words, status=1).log
    assert "a.png exists, and was not made from this input" in log and "1 of 3 files failed" in log
    assert "3 of 3 files failed" in run(*words, "--intensity", 0.5, status=1).log


def test_several_inputs_are_counted_and_summed_up(release):
    make("a.mp4")
    Image.new("RGB", (16, 16)).save("b.jpg")
    lines = run(
        BUILD / "nr-client", "video", "a.mp4", "b.jpg", "out", "--model", release.shallow
    ).log.splitlines()
    assert {"nr-client: 1 of 2: a.mp4", "nr-client: 2 of 2: b.jpg"} < set(
        lines
    ) and "wrote 2 files: 11 frames in" in lines[-1]
    assert (
        "wrote 1 file" in run(BUILD / "nr-client", "video", "b.jpg", "new/", "--model", release.shallow).log
    )
    assert (
        list(contents("out")) == ["a.mp4", "b.jpg"]
        and "would become twice/b.jpg too" in video(release, "b.jpg", "new/b.jpg", "twice", status=1).log
    )


def test_a_pipe_is_read_once_and_gets_no_checkpoint(release):
    make("in.mkv", sound="")
    result = video(release, "/dev/stdin", "out.mp4", "--checkpoint", 0, data=Path("in.mkv").read_bytes())
    assert not result.log and len(times("out.mp4", "v")) == 10


def test_memory_does_not_grow_with_the_video(release, start_daemon):
    daemon = start_daemon(mock=True, build=BUILD)
    make("in.mkv", "-preset", "ultrafast", seconds=120, size="128x96", sound="-c:a pcm_s16le")

    def peak_kib(seconds):
        words = command(
            release,
            "in.mkv",
            f"{seconds}.mkv",
            *LOSSLESS,
            "--duration",
            seconds,
            "--checkpoint",
            0.2,
            "--server",
            daemon.address,
        )
        return int(run("time", "-f", "%M", *words).log.split()[-1])

    # The frames have 54 MiB, and the sound 11.
    assert peak_kib(120) - peak_kib(12) < 6 * 1024


def test_an_unfinished_y4m_result_begins_anew(release):
    make("in.mkv", "-c:v", "ffv1", seconds=2)
    video(release, "in.mkv", "whole.y4m")
    whole, words = Path("whole.y4m").read_bytes(), command(release, "in.mkv", "out.y4m")
    limited = subprocess.run(["prlimit", f"--fsize={len(whole) // 2}", *words], capture_output=True)
    assert limited.returncode != 0 and not os.path.exists("out.y4m") and frames_kept() == 0
    run(*words)
    assert Path("out.y4m").read_bytes() == whole
