"""nr-client video: whether a file comes back whole."""

import json
import os
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest
from daemons import wait_until
from PIL import Image
from programs import BUILD, CLIP, body, ffmpeg, only_line
from recipes import blocks, follow
from videos import SMALL, make_film, pixels, probe, stream, times, video

pytestmark = pytest.mark.usefixtures("in_tmp_path")

UNEVEN = [
    "-vf",
    "settb=1/1000,setpts=N*30+mod(N*N\\,7)*3",
    "-fps_mode",
    "passthrough",
    "-enc_time_base",
    "1/1000",
]


@pytest.mark.parametrize(
    ("source", "target", "options"),
    [
        ("in.mp4", "out.mp4", []),
        ("in.mp4", "out.mp4", UNEVEN),
        ("in.mkv", "out.mkv", UNEVEN),
        ("in.mp4", "out.mkv", []),
        ("in.mkv", "out.mov", UNEVEN),
    ],
)
def test_every_frame_keeps_its_time_and_the_other_streams(build, source, target, options):
    make_film(source, "24000/1001", *options)
    assert not video(build, source, target).log
    slack = 0 if source[-3:] == target[-3:] else 0.0011
    assert len(times(source, "v")) >= 12
    for kind in "va":
        assert times(target, kind) == pytest.approx(times(source, kind), abs=slack)
    for other in (["-map", "0:a", "-c", "copy", "-f", "data"], ["-map", "0:s", "-f", "srt"]):
        before, after = (ffmpeg("-copyts", "-i", one, *other, "-") for one in (source, target))
        assert before == after and before
    before, after = (
        probe(one, "-show_chapters", "-show_format", "-show_streams") for one in (source, target)
    )
    assert [(c["start_time"], c["tags"]) for c in after["chapters"]] == [
        (c["start_time"], c["tags"]) for c in before["chapters"]
    ]
    assert after["format"]["tags"]["title"] == "Dog" and after["streams"][1]["tags"]["language"] == "fin"
    assert len(after["chapters"]) == 2
    if not options:
        assert after["streams"][0]["r_frame_rate"] == "24000/1001"


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le", "gray16le"])
@pytest.mark.quick
def test_the_pictures_are_those_of_a_stream(build, pixel_format):
    ffmpeg(*SMALL, "-frames:v", 4, "-pix_fmt", pixel_format, "-c:v", "ffv1", "in.mkv")
    video(build, "in.mkv", "out.mkv", "--encoder", "ffv1", "--profile", "natural")
    piped = build.pipe(
        ffmpeg("-i", "in.mkv", "-strict", -1, "-f", "yuv4mpegpipe", "-"), "--profile", "natural"
    )
    assert pixels("out.mkv") == body(piped.stdout).replace(b"FRAME\n", b"")


@pytest.mark.parametrize("target", ["out.mp4", "out.mkv"])
def test_cover_art_is_kept_and_never_taken_for_the_video(release, target):
    ffmpeg(*SMALL, "-frames:v", 2, "plain.mp4")
    Image.new("RGB", (200, 200), "red").save("cover.png")
    ffmpeg(
        "-i",
        "plain.mp4",
        "-i",
        "cover.png",
        *["-map", 0, "-map", 1, "-c", "copy", "-disposition:1", "attached_pic", "in.mp4"],
    )
    video(release, "in.mp4", target)
    assert stream(target)["width"] == 64 and pixels(target, "-map", "0:1") == pixels("cover.png")


@pytest.mark.quick
def test_a_range_begins_at_zero(release):
    make_film("in.mkv", 25, "-c:v", "ffv1", "-c:a", "flac", "-frame_size", 441)
    video(
        release,
        "in.mkv",
        "out.mkv",
        "--start",
        0.28,
        "--end",
        "0:00.4",
        "--encoder",
        "ffv1",
        "--intensity",
        0,
    )
    assert (
        times("out.mkv", "v") == [0, 0.04, 0.08]
        and pixels("out.mkv") == pixels("in.mkv")[7 * 3456 : 10 * 3456]
    )
    assert times("out.mkv", "a") == pytest.approx(np.arange(12) / 100) and times("out.mkv", "s") == [0]
    assert [(c["start_time"], c["end_time"]) for c in probe("out.mkv", "-show_chapters")["chapters"]] == [
        ("0.000000", "0.120000")
    ]


@pytest.mark.parametrize(("transfer", "target"), [("smpte2084", "out.mp4"), ("arib-std-b67", "out.mkv")])
def test_hdr_keeps_its_tags_its_metadata_and_its_highlights(release, transfer, target):
    nits_1000, nits_4000 = 723, 855
    luma = np.repeat([300, nits_1000, nits_4000, 500], 16 * 48).reshape(64, 48)
    frame = np.concatenate([luma.ravel(), np.full(1536, 512)]).astype("<u2").tobytes()
    tags = [
        "-color_trc",
        transfer,
        "-color_primaries",
        "bt2020",
        "-colorspace",
        "bt2020nc",
        "-color_range",
        "tv",
    ]
    metadata = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)"
    metadata += "L(40000000,50):max-cll=4000,400"
    raw = ["-f", "rawvideo", "-pix_fmt", "yuv420p10le", "-s", "48x64", "-i", "-"]
    ffmpeg(
        *raw,
        *tags,
        "-c:v",
        "libx265",
        "-x265-params",
        f"log-level=none:cutree=0:{metadata}",
        "in.mp4",
        data=frame * 2,
    )
    assert not video(release, "in.mp4", target).log

    def described(path):
        first = probe(path, "-show_frames")["frames"][0]
        kept = [data for data in first["side_data_list"] if "Unregistered" not in data["side_data_type"]]
        return kept, [
            stream(path)[key]
            for key in ("pix_fmt", "color_transfer", "color_primaries", "color_space", "color_range")
        ]

    assert described(target) == described("in.mp4") and len(described(target)[0]) == 2
    bands = np.frombuffer(pixels(target), "<u2")[: luma.size].reshape(4, -1).mean(1)
    assert bands[2] - bands[1] > 0.8 * (nits_4000 - nits_1000)


@pytest.mark.parametrize("angle", [90, 180, 270])
@pytest.mark.parametrize("target", ["out.mp4", "out.mkv"])
def test_a_rotated_clip_with_wide_pixels_is_shown_as_before(build, angle, target):
    ffmpeg("-i", CLIP, "-vf", "scale=64:36,setsar=4/3", "-frames:v", 2, "flat.mp4")
    ffmpeg("-i", "flat.mp4", "-c", "copy", "-metadata:s:v", f"rotate={angle}", "in.mp4")
    video(build, "in.mp4", target, "--intensity", 0, "--warmup", 0, "--encoder-option", "crf=0")
    shown = [ffmpeg("-i", one, "-f", "yuv4mpegpipe", "-") for one in ("in.mp4", target)]
    assert shown[0] == shown[1]
    assert target != "out.mp4" or stream(target)["side_data_list"] == stream("in.mp4")["side_data_list"]


def test_a_mask_may_be_a_picture_or_a_video(build):
    ffmpeg(*SMALL, "-frames:v", 3, "-pix_fmt", "bgr0", "-c:v", "ffv1", "in.mkv")
    masks = np.zeros((3, 18, 32), "u1")
    masks[0, :, :16] = masks[2] = 255
    Image.fromarray(masks[0]).save("mask.png")
    for name, count in [("mask.mkv", 3), ("short.mkv", 2)]:
        ffmpeg(
            "-f",
            "rawvideo",
            "-pix_fmt",
            "gray",
            "-s",
            "32x18",
            "-i",
            "-",
            "-c:v",
            "ffv1",
            name,
            data=masks[:count].tobytes(),
        )

    def changed(mask):
        video(build, "in.mkv", "out.mkv", "--overwrite", "--encoder", "ffv1", "--mask", mask, "--warmup", 0)
        before, after = (
            np.frombuffer(pixels(one, "-pix_fmt", "rgb24"), "u1") for one in ("in.mkv", "out.mkv")
        )
        return (before != after).reshape(3, 36, 2, 32, 3).any((1, 3, 4)).tolist()

    assert changed("mask.png") == [[True, False]] * 3
    assert changed("mask.mkv") == [[True, False], [False, False], [True, True]]
    assert "ends after 2 frames" in only_line(
        video(build, "in.mkv", "no.mkv", "--mask", "short.mkv", status=1).log
    )


NAMES = [b"with space", b"100%d", "Собака".encode(), b"-dash", b"a:b", b"latin\xe9\xff", b'"quoted"\n']


def test_a_folder_of_odd_names_takes_one_server_and_gives_valid_json(build):
    os.mkdir("in")
    for index, name in enumerate(NAMES):
        Image.new("RGB", (8 + index, 8), "red").save(b"in/" + name + b".jpg", "JPEG")
    for junk in ("in/notes.txt", "in/broken.png"):
        with open(junk, "w") as file:
            file.write("not a picture")
    # A server that loaded the model again would find it gone.
    shutil.copy(build.shallow, "model")
    command = [
        build.folder / "nr-client",
        "video",
        "in",
        "out",
        "--json",
        "--model",
        "model",
        "--extension",
        "png",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        lines = process.stdout.readline()
        os.remove("model")
        lines += process.stdout.read()
        log = process.stderr.read()
    events = [json.loads(line.decode()) for line in lines.splitlines()]
    assert process.returncode == 1 and b"1 of 8 files failed" in log and b"notes.txt is skipped" in log
    assert sorted(os.listdir(b"out")) == sorted(name + b".png" for name in NAMES)
    assert [event["input"] for event in events if event["event"] == "failed"] == ["in/broken.png"]
    assert {"in/latin\ufffd\ufffd.jpg", "in/Собака.jpg"} < {
        event["input"] for event in events if event["event"] == "done"
    }
    os.chdir("in")
    video(build, "--", "-dash.jpg", "-out %03d.png")
    assert Image.open("-out %03d.png").size == (11, 8)


def test_json_progress_has_the_speed_and_the_time_left(release):
    ffmpeg(*SMALL, "-frames:v", 5, "in.mp4")
    first, *_, last = map(json.loads, video(release, "in.mp4", "out.mp4", "--json").stdout.splitlines())
    assert (
        first["event"] == "progress"
        and first["expected_frames"] == 5
        and first["fps"] > 0 < first["seconds_left"]
    )
    assert (last["event"], last["frames"], last["output"]) == ("done", 5, "out.mp4")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("in.mp4 taken.mp4", 1, "taken.mp4 exists; --overwrite"),
        ("in.mp4 ./in.mp4 --overwrite", 1, "is the input itself"),
        ("absent.mp4 out.mp4", 1, "No such file"),
        ("subtitles.srt out.mp4", 1, "holds no video"),
        ("taken.mp4 out.mp4", 1, "cannot read taken.mp4"),
        ("in.mp4 out", 1, "does not say what to write"),
        ("in.mp4 no/out.mp4", 1, "cannot write no/out.mp4"),
        ("in.mp4 out.png", 1, "cannot hold more than one frame; write a video"),
        ("in.mp4 out.gif", 1, "cannot hold the aac audio of stream 1; write a .mkv, or give --drop-unfit"),
        ("in.mp4 out.ts", 1, "cannot hold the mov_text subtitle"),
        ("in.mp4 out.ogv --quality lossless", 1, "cannot hold this losslessly"),
        ("in.mp4 out.mp4 --filter crop=999:999", 1, "--filter crop=999:999: Invalid too big"),
        ("in.mp4 out.mp4 --filter bwdiff", 2, "No such filter: 'bwdiff'"),
        ("in.mp4 out.mp4 --filter split", 2, "one video in and one out"),
        ("in.mp4 out.mp4 --input-rate 29,97", 2, "frames a second"),
        ("in.mp4 taken.mp4 out.mp4", 2, "after several inputs comes a folder"),
        ("in.mp4 out.mp4 --start 9", 1, "no frame that can be decoded in that range"),
        ("in.mp4 out.mp4 --encoder-option cfr=1", 1, "libx264 has no option 'cfr'"),
        ("in.mp4 out.webm --encoder ffv1", 1, "cannot write out.webm"),
        ("in.mp4 out.mp4 --encoder x264", 2, "no video encoder 'x264'"),
        ("in.mp4 out.mp4 --start soon", 2, "--start takes seconds"),
        ("in.mp4 out.mp4 --start 2 --end 1", 2, "range is empty"),
    ],
)
def test_a_refusal_is_one_sentence_and_leaves_nothing(build, arguments, status, words):
    make_film("in.mp4", 25)
    with open("taken.mp4", "w") as file:
        file.write("precious")
    before = {name: os.stat(name).st_mtime_ns for name in os.listdir()}
    assert words in only_line(video(build, *arguments.split(), "--warmup", 0, status=status).log)
    assert {name: os.stat(name).st_mtime_ns for name in os.listdir()} == before


def test_a_full_disk_or_a_signal_leaves_nothing(release):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    ffmpeg(*SMALL, "in.mkv")
    assert "File too large" in only_line(
        video(release, "in.mkv", "out.mp4", preexec_fn=small_disk, status=1).log
    )
    with subprocess.Popen(
        [BUILD / "nr-client", "video", CLIP, "out.mp4", "--model", release.tame]
    ) as process:
        wait_until(lambda: len(os.listdir()) > 1)
        process.terminate()
    assert process.returncode == -signal.SIGTERM and os.listdir() == ["in.mkv"]


def test_a_lost_daemon_is_worth_another_try(release, start_daemon):
    daemon = start_daemon(build=BUILD)
    command = [BUILD / "nr-client", "video", CLIP, "out.mp4", "--server", daemon.address, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        daemon.process.kill()
        daemon.wait()
        assert json.loads(process.stdout.readlines()[-1])["event"] == "failed"
    assert process.returncode == 75 and not os.listdir()


def test_the_recipes_of_the_manual(tmp_path):
    make_film("in.mp4", 25)
    ffmpeg("-i", "in.mp4", "-an", "-sn", "-vf", "setfield=tff", "-flags", "+ildct", "tape.mp4")
    os.mkdir("photos")
    for name in ("photo.png", "mask.png", "photos/a.png", "photos/b.jpg"):
        ffmpeg(*SMALL, "-frames:v", 1, name)
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    for script in blocks("video.md", "sh"):
        follow(script, tmp_path, environment)
    results = {
        "out.mp4": "h264",
        "master.mkv": "ffv1",
        "small.mp4": "hevc",
        "edit.mov": "prores",
        "masked.png": "png",
        "rendered/b.webp": "webp",
        "shot.mp4": "h264",
    }
    assert {name: stream(name)["codec_name"] for name in results} == results
    assert [stream(name)["width"] for name in ("cropped.mp4", "large.mp4")] == [48, 128]
    assert stream("smooth.mp4")["r_frame_rate"] == "50/1"
