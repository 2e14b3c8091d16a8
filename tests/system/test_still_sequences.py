"""nr-client video: animations, numbered frames and OpenEXR."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageSequence
from programs import ffmpeg, only_line
from sequences import COMBINED, CUBE, batch, contents, grain, part, parts, rgb, write, write_all
from videos import make, pixels, psnr, same, stream, times, video

pytestmark = pytest.mark.usefixtures("in_tmp_path")

DELAYS = [100, 0, 30, 500]


def animate(name, **options):
    frames = [Image.new("RGBA", (48, 32)) for _ in DELAYS]
    for i, frame in enumerate(frames):
        ImageDraw.Draw(frame).ellipse((6 * i, 4, 24 + 6 * i, 28), fill=(200, 120, 30 * i, 255))
    frames[0].save(name, save_all=True, append_images=frames[1:], duration=DELAYS, lossless=True, **options)


def played(name):
    """Each frame on magenta with its delay, and how often all are shown."""
    frames, delays = [], []
    with Image.open(name) as file:
        for frame in ImageSequence.Iterator(file):
            frames.append(
                np.array(
                    Image.alpha_composite(Image.new("RGBA", file.size, "magenta"), frame.convert("RGBA"))
                )
            )
            delays.append(frame.info["duration"])
        loop = file.info.get("loop")
    return np.array(frames), delays, 1 if loop is None else loop + (loop > 0 and name.endswith("gif"))


@pytest.mark.parametrize("target", ["out.gif", "out.png", "out.webp"])
@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("in.gif", {"disposal": 2}),
        ("in.png", {"loop": 3, "blend": 1, "disposal": 1}),
        ("in.webp", {"loop": 0}),
    ],
)
def test_an_animation_keeps_its_frames_alpha_delays_and_loops(build, source, options, target):
    animate(source, **options)
    assert not same(build, source, target).log
    before, after = played(source), played(target)
    assert np.array_equal(before[0], after[0]) and after[1:] == (DELAYS, before[2])


def test_an_animation_becomes_a_video_as_browsers_play_it(release):
    animate("in.gif", disposal=2)
    same(release, "in.gif", "out.webm")
    assert times("out.webm", "v") == [0, 0.1, 0.2, 0.23]


@pytest.mark.parametrize(("target", "least"), [("out.gif", 36), ("out.apng", 130), ("out.webp", 130)])
def test_a_video_becomes_an_animation(release, target, least):
    make("in.mkv", "-c:v", "ffv1", "-pix_fmt", "bgr0", rate=30, seconds=1)
    same(release, "in.mkv", target)
    frames, delays, plays = played(target)
    assert psnr(frames[..., :3].tobytes(), pixels("in.mkv", "-pix_fmt", "rgb24")) > least
    assert sum(delays) == pytest.approx(1000, abs=2) and plays == 0


def test_an_animated_avif_is_a_video(release):
    make("in.gif", seconds=0.2)
    same(release, "in.gif", "out.avif", "--encoder-option", "cpu-used=8")
    same(release, "out.avif", "out.webp")
    assert len(played("out.webp")[1]) == 5


@pytest.mark.parametrize("extension", ["png", "tif", "dpx", "exr"])
def test_a_video_becomes_frames_and_frames_a_video(build, extension):
    make("in.mkv", "-c:v", "ffv1", "-pix_fmt", "bgr0", seconds=0.2)
    same(build, "in.mkv", f"frames/%03d.{extension}")
    assert sorted(os.listdir("frames")) == [f"00{number}.{extension}" for number in range(1, 6)]
    same(build, f"frames/###.{extension}", "out.mkv", "--quality", "lossless", "--input-rate", 23.976)
    assert psnr(pixels("out.mkv", "-pix_fmt", "rgb24"), pixels("in.mkv", "-pix_fmt", "rgb24")) > 47
    assert stream("out.mkv")["r_frame_rate"] == "24000/1001"
    assert "frames/001" in only_line(same(build, "in.mkv", f"frames/###.{extension}", status=1).log)


def test_a_sequence_has_a_history_as_a_video_has(release):
    make("in_%d.png", seconds=0.2)
    video(release, "in_#.png", "out_#.png")
    batch(release, "in_#.png", "batch_#.png", "--first-index", 0)
    assert pixels("out_5.png") == pixels("batch_5.png") != pixels("in_5.png")


def test_a_sequence_keeps_its_numbers_and_may_change_its_channels(build):
    names = {"-002": "L", "-001": "RGB", "0000": "RGBA", "0001": "P"}
    for number, mode in names.items():
        Image.new("RGB", (16, 16), "teal").convert(mode).save(f"in_{number}.png")
    same(build, "in_####.png", "out/%04d.png", "--start", 0.04)
    assert (
        list(contents("out")) == ["-001.png", "0000.png", "0001.png"]
        and Image.open("out/0000.png").mode == "RGBA"
    )
    same(build, "in_####.png", "out.mp4")
    assert list(pixels("out.mp4", "-pix_fmt", "rgb24")[2 * 768 :][:3]) == pytest.approx([0, 128, 128], abs=3)
    os.remove("in_0000.png")
    assert "in_0000.png is missing" in only_line(same(build, "in_####.png", "gap.mp4", status=1).log)


def test_a_sequence_never_replaces_its_input(release):
    make("in_%02d.png", seconds=0.12)
    before = contents(".")
    assert "is an input itself" in only_line(
        same(release, "in_##.png", "./in_%02d.png", "--overwrite", status=1).log
    )
    assert contents(".") == before and len(os.listdir()) == 3


@pytest.mark.parametrize("name", ["take #1.gif", "My%20dog.gif"])
def test_a_sign_in_a_name_is_no_place_for_a_number(release, name):
    animate("in.gif")
    same(release, "in.gif", name)
    assert sorted(os.listdir()) == sorted(["in.gif", name])


def test_one_exr_keeps_its_layers_as_in_batch(build):
    shutil.copy(CUBE / "zip_half_0002.exr", "in_2.exr")
    assert not video(build, "in_2.exr", "out.exr", "--first-index", 2).log
    batch(build, "in_#.exr", "batch_#.exr")
    found, wanted = (parts(name)[0].channels for name in ("out.exr", "batch_2.exr"))
    assert list(found) == list(wanted) and all(
        np.allclose(found[name], wanted[name], rtol=2e-3, atol=1e-4) for name in found
    )
    assert not np.array_equal(found[COMBINED[0]], parts("in_2.exr")[0].channels[COMBINED[0]])


@pytest.mark.parametrize(
    ("attributes", "light"),
    [({}, (0.6, 0.2, 0.05)), ({"colorInteropID": "lin_ap0_scene"}, (0.3493, 0.2214, 0.0764))],
)
def test_linear_light_becomes_srgb(release, attributes, light):
    write("in.exr", part(np.full((16, 24, 3), light), attributes=attributes, x=-4, full_width=16))
    same(release, "in.exr", "out.png")
    assert Image.open("out.png").size == (16, 16)
    assert Image.open("out.png").getpixel((0, 0)) == pytest.approx((203, 124, 63), abs=1)


def write_stereo(pattern, layout):
    for number, (left, right) in enumerate(zip(grain(3), grain(3)[::-1] * 0.5, strict=True), 1):
        write(f"left_{number}.exr", part(left))
        write(f"right_{number}.exr", part(right))
        if layout == "parts":
            write(
                pattern % number,
                *(
                    part(one, attributes={"name": f"rgba_{view}", "view": view})
                    for view, one in (("left", left), ("right", right))
                ),
            )
            continue
        passes = ["", "right."] if layout == "plain" else ["L.Combined.left.", "L.Combined.right."]
        names = [name + letter for name in passes for letter in "RGB"]
        write(
            pattern % number,
            part(np.dstack([left, right]), names, attributes={"multiView": ("string[2]", ("left", "right"))}),
        )


def views(path):
    found = [
        (("right" in name or number > 0), name[-1], pixels)
        for number, one in enumerate(parts(path))
        for name, pixels in one.channels.items()
    ]
    return [
        np.dstack(
            [pixels for letter in "RGB" for side, own, pixels in found if (side, own) == (view, letter)]
        )
        for view in (False, True)
    ]


@pytest.mark.parametrize("layout", ["plain", "layers", "parts"])
def test_every_view_has_a_history_of_its_own(build, layout):
    write_stereo("in_%d.exr", layout)
    batch(build, "in_#.exr", "out/#.exr", "--frames", "1-2")
    assert "history alone" not in batch(build, "in_#.exr", "out/#.exr").log
    video(build, "in_#.exr", "video/#.exr", "--first-index", 1)
    for view, name in enumerate(("left", "right")):
        batch(build, f"{name}_#.exr", f"out/{name}_#.exr")
        assert np.array_equal(views("out/3.exr")[view], rgb(f"out/{name}_3.exr"))
        assert np.allclose(views("video/3.exr")[view], rgb(f"out/{name}_3.exr"), rtol=2e-3)
    assert "all 2 pages or views" in only_line(video(build, "in_1.exr", "out.png", status=1).log)


def test_luminance_and_chroma_are_read_as_colour(build):
    shutil.copy(Path(CUBE).parents[1] / "exr/luminance_chroma.exr", "in_1.exr")
    same(build, "in_1.exr", "out.exr")
    batch(build, "in_#.exr", "out_#.exr", "--intensity", 0)
    assert all(np.allclose(rgb(name), (0.8, 0.3, 0.1), atol=0.01) for name in ("out.exr", "out_1.exr"))


@pytest.mark.parametrize("pattern", ["in_%04d.exr", "in_%+05d.exr"])
def test_negative_frames_count(build, pattern):
    for number, frame in enumerate(grain(4), -2):
        write((pattern % number).replace("+", ""), part(frame))
    write_all("plain_%d.exr", grain(4))
    batch(build, "in_####.exr", "out/in_####.exr", "--frames", "-2--1")
    batch(build, "in_####.exr", "out/in_####.exr")
    batch(build, "plain_#.exr", "wanted_#.exr", "--first-index", 2**32 - 2)
    assert list(contents("out")) == sorted(name for name in os.listdir() if name.startswith("in_"))
    assert np.array_equal(rgb("out/in_0001.exr"), rgb("wanted_4.exr"))


def test_a_refusal_of_an_exr_names_its_cause(release):
    write("whole.exr", part(grain(1)[0] * 9, types="uint"))
    ffmpeg("-f", "lavfi", "-i", "color=s=16x16", "-frames:v", 1, "zip.exr")
    data = Path("zip.exr").read_bytes()
    at = data.index(b"compression\0compression\0") + 28
    Path("later.exr").write_bytes(data[:at] + b"\x63" + data[at + 1 :])
    Path("cut.exr").write_bytes(data[:-9])
    for name, words in (("whole", "whole numbers"), ("later", "compression"), ("cut", "cut short")):
        assert words in only_line(video(release, f"{name}.exr", "out.exr", status=1).log)
