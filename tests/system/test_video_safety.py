"""nr-client video: nothing is destroyed or leaked, and damage is never passed off as whole."""

import json
import os
import socket
import stat
import struct
import subprocess
import zlib
from pathlib import Path

import pytest
from PIL import Image
from programs import ffmpeg, only_line
from sequences import contents
from videos import SMALL, times, video

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def still(name, colour="teal"):
    Image.new("RGB", (16, 12), colour).save(name)


def cut(name, share):
    os.truncate(name, int(os.path.getsize(name) * share) | 1)


@pytest.mark.quick
def test_no_input_of_a_folder_is_replaced_and_conflicts_come_first(build):
    os.mkdir("d")
    for name in ("a.bmp", "b.jpg", "b.png", "c.bmp", "c.jpg"):
        still(f"d/{name}")
    os.mkfifo("d/pipe.mp4")
    before = Path("d/b.png").read_bytes()
    result = video(build, "d", "./d/", "--extension", "png", "--overwrite", "--json", status=1)
    ends = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(end["event"], end["input"]) for end in ends if end["event"] != "progress"] == [
        ("failed", "d/b.jpg"),
        ("failed", "d/b.png"),
        ("failed", "d/c.jpg"),
        ("done", "d/a.bmp"),
        ("done", "d/c.bmp"),
    ]
    assert Path("d/b.png").read_bytes() == before and "pipe.mp4 is skipped" in result.log


@pytest.mark.parametrize("option", ["--mask", "--motion", "--jitter"])
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_file_that_an_option_names_is_never_replaced(release, option, link):
    still("in.png")
    still("out.png", "white")
    link("out.png", "guide.png")
    before = contents(".")
    log = video(release, "in.png", "out.png", option, "guide.png", "--overwrite", status=1).log
    assert "is an input itself" in only_line(log) and contents(".") == before


def test_a_partial_result_replaces_no_input_and_no_other_result(build):
    os.mkdir("d")
    ffmpeg(*SMALL, "-frames:v", 6, "-c:v", "ffv1", "d/a.avi")
    ffmpeg(*SMALL, "-frames:v", 2, "d/a.partial.mkv")
    ffmpeg(*SMALL, "-frames:v", 1, "d/a.partial-2.mp4")
    cut("d/a.avi", 0.9)
    before = contents("d")
    assert "d/a.partial-3.mkv" in video(build, "d", "d", "--extension", "mkv", "--overwrite", status=1).log
    assert before.items() <= contents("d").items() and len(times("d/a.partial-2.mkv", "v")) == 1


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o664])
def test_a_replaced_file_keeps_its_permissions(release, mode):
    still("in.png")
    still("out.png", "red")
    os.chmod("out.png", mode)
    video(release, "in.png", "out.png", "--overwrite", umask=0o022)
    video(release, "in.png", "new.png", umask=0o027)
    assert [stat.S_IMODE(os.stat(name).st_mode) for name in ("out.png", "new.png")] == [mode, 0o640]
    assert Path("out.png").read_bytes() == Path("new.png").read_bytes()


def test_names_reach_the_terminal_as_plain_text(build):
    os.mkdir("d")
    for extension in (b".txt", b".png"):
        open(b"d/" + "é\n\x1b[2J\x9b\u202e".encode() + b"\x9b" + extension, "w").close()
    lines = video(build, "d", "out", status=1).stderr.decode().splitlines()
    assert len(lines) == 3 and all("é??[2J???." in line for line in lines[:2])


@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:1,\nprivate.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:{port}/a.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile private.ts\n",
    ],
)
@pytest.mark.parametrize("arguments", ["list.mp4 out.mp4", "private.ts out.mp4 --mask list.mp4"])
def test_a_file_cannot_name_others_to_read(release, text, arguments):
    ffmpeg(*SMALL, "-frames:v", 3, "private.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        Path("list.mp4").write_text(text.format(port=server.getsockname()[1]))
        assert "list.mp4" in only_line(video(release, *arguments.split(), status=1).log)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert sorted(os.listdir()) == ["list.mp4", "private.ts"]


SOUND = ["-f", "lavfi", "-i", "sine=r=48000"]


@pytest.mark.parametrize(
    "extension",
    [
        "mp4",
        "mkv",
        "webm",
        "avi",
        "ts",
        "m2ts",
        "flv",
        "wmv",
        "ogv",
        "y4m",
        "gif",
        "ivf",
        "apng",
        "mpg",
        "vob",
        "nut",
        "mjpeg",
    ],
)
def test_a_video_that_is_cut_short_is_not_passed_off_as_whole(release, extension):
    name = f"in.{extension}"
    sound = [] if extension in ("y4m", "gif", "ivf", "apng", "mjpeg") else SOUND
    # The sound of a program stream must not be most of it, or no picture is lost.
    rate = ["-b:a", "32k"] if extension in ("mpg", "vob") else []
    ffmpeg(*sound, *SMALL, *rate, "-t", 1.2, "-g", 1, "-q:v", 2, "-movflags", "faststart", name)
    options = ["--intensity", 0, "--warmup", 0, "--drop-unfit"]
    video(release, name, "whole.mkv", *options)
    cut(name, 0.7)
    assert "damaged or cut short" in video(release, name, "out.mkv", *options, status=1).log
    assert not os.path.exists("out.mkv") and 5 < len(times("out.partial.mkv", "v")) < len(
        times("whole.mkv", "v")
    )


def test_a_whole_dv_file_is_not_taken_for_a_cut_one(release):
    ffmpeg(*SOUND, *SMALL, "-t", 0.08, "-target", "pal-dv", "in.dv")
    video(release, "in.dv", "out.mp4", "--filter", "crop=64:48")
    cut("in.dv", 0.7)
    assert "cut short" in video(release, "in.dv", "cut.mp4", "--filter", "crop=64:48", status=1).log


def test_a_cut_past_the_range_does_not_matter(release):
    ffmpeg(*SMALL, "-g", 1, "-movflags", "faststart", "in.mp4")
    cut("in.mp4", 0.8)
    video(release, "in.mp4", "out.mp4", "--end", 0.2)
    assert len(times("out.mp4", "v")) == 6


@pytest.mark.parametrize("name", ["in.jpg", "progressive.jpg", "in.png", "in.webp", "in.bmp", "in.tiff"])
@pytest.mark.parametrize("as_mask", [False, True])
def test_a_still_that_is_cut_short_fails(release, name, as_mask):
    Image.effect_noise((64, 48), 60).convert("RGB").save(name, progressive="progressive" in name)
    still("sound.png")
    cut(name, 0.7)
    video(release, *(["sound.png", "--mask"] if as_mask else []), name, "out.png", status=1)
    assert not os.path.exists("out.png")


def blank_png(width, height):
    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress(bytes((width // 8 + 1) * height)))
    return b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b"")


@pytest.mark.parametrize(("width", "height"), [(12000, 12000), (8200, 8000), (40000, 40000)])
def test_a_picture_that_is_too_large_is_refused_from_its_header(release, width, height):
    Path("in.png").write_bytes(blank_png(width, height))
    command = ["prlimit", f"--data={200 << 20}", release.folder / "nr-client", "video", "in.png", "out.png"]
    log = subprocess.run(command, capture_output=True, text=True).stderr
    assert f"in.png: a {width}x{height} picture is outside the limits" in only_line(log)
