"""nr-client video with frames between the frames: their times, and all that goes with them."""

import json

import numpy as np
import pytest
from PIL import Image, ImageSequence
from programs import ffmpeg, only_line
from sequences import contents, grain, part, parts, write
from test_video_resume import command, stop_after
from videos import make, make_film, pixels, probe, samples, stream, streams, times, video

pytestmark = pytest.mark.usefixtures("in_tmp_path")

LOSSLESS = ["--quality", "lossless"]


@pytest.fixture
def smooth(weights):
    """With no rendering and no loss, and weights whose pictures differ with each phase."""
    options = ["--no-render", "--interpolation-model", weights("generation"), *LOSSLESS]
    return lambda build, *arguments, **more: video(build, *arguments, *options, **more)


def frames(path, *options):
    return np.frombuffer(pixels(path, *options), "u1").reshape(len(times(path, "v")), -1)


def count_distinct(pictures):
    return len({picture.tobytes() for picture in pictures})


@pytest.mark.quick
def test_a_factor_keeps_the_originals_and_the_sound(build, smooth):
    make("in.mkv", rate="24000/1001", sound="-c:a flac")
    done = json.loads(
        smooth(build, "in.mkv", "out.mp4", "--interpolate", 3, "--json").stdout.splitlines()[-1]
    )
    made = frames("out.mp4")
    assert (
        done["frames"] == 28 and count_distinct(made[:3]) == 3 and np.array_equal(made[::3], frames("in.mkv"))
    )
    assert np.allclose(times("out.mp4", "v"), np.arange(28) * 1001 / 72000, atol=1e-6)
    assert stream("out.mp4")["avg_frame_rate"] == "72000/1001"
    assert np.array_equal(samples("out.mp4"), samples("in.mkv"))


def test_a_variable_rate_is_divided_or_made_constant(release, smooth):
    make("in.mp4", "-vf", "setpts='N+gte(N,2)+24*gte(N,4)'", "-fps_mode", "passthrough", seconds=0.24)
    given = np.array(times("in.mp4", "v"))
    assert np.allclose(given * 25, [0, 1, 3, 4, 29, 30])
    smooth(release, "in.mp4", "divided.mkv", "--interpolate", 4)
    assert np.allclose(times("divided.mkv", "v"), np.interp(np.arange(21) / 4, range(6), given))
    smooth(release, "in.mp4", "constant.mp4", "--fps", 50)
    assert np.allclose(times("constant.mp4", "v"), np.arange(61) / 50)
    # The pause is held, and its motion takes the last usual interval.
    shown = [0, 2, 4, 5, 6, 7, 8, 10, *[12] * 49, 14, 16, 18, 20]
    assert np.array_equal(frames("constant.mp4"), frames("divided.mkv")[shown])
    smooth(release, "in.mp4", "fewer.mkv", "--fps", 10, "--end", 1)
    assert np.array_equal(frames("fewer.mkv"), frames("divided.mkv")[[0, 7]])


@pytest.mark.parametrize("name", ["out.mkv", "out.mp4"])
def test_slow_motion_stretches_sound_subtitles_and_chapters(release, smooth, name):
    make_film("in.mkv", 24, "-c:a", "flac", "-af", "apad=whole_dur=0.5,volume=0:enable='lt(t,0.2)'")
    smooth(release, "in.mkv", name, "--interpolate", 6, "--slow-motion")
    assert np.allclose(times(name, "v"), np.arange(67) / 24, atol=6e-3)
    sound = samples(name)
    loud = np.flatnonzero(np.abs(sound) > 1 << 26) / 44100
    before = np.flatnonzero(np.abs(samples("in.mkv")) > 1 << 26) / 44100
    assert abs(len(sound) / 44100 - 67 / 24) < 0.01 and abs(loud[0] / 6 - before[0]) < 1 / 48
    assert abs(np.argmax(np.abs(np.fft.rfft(sound[66150:110250]))) - 440) <= 2
    cues = ffmpeg("-i", name, "-f", "srt", "-").decode()
    assert "00:00:00,600 --> 00:00:01,800" in cues and "00:00:02,400 --> 00:00:02,700" in cues
    chapters = probe(name, "-show_chapters")["chapters"]
    ends = [[float(one["start_time"]), float(one["end_time"])] for one in chapters]
    assert np.allclose(ends, [[0, 1.5], [1.5, 67 / 24]], atol=0.01)


def test_a_timecode_counts_at_the_new_rate_as_far_as_it_can(release, smooth):
    make("in.mp4", "-timecode", "01:00:00:50", rate=100, seconds=0.02)
    smooth(release, "in.mp4", "out.mp4", "--fps", 120)
    assert [int(field) for field in stream("out.mp4")["tags"]["timecode"].split(":")] == [1, 0, 0, 60]
    assert "without a timecode" in only_line(smooth(release, "in.mp4", "fast.mp4", "--interpolate", 16).log)
    assert "1600 frames a second" in smooth(release, "in.mp4", "no.mkv", "--interpolate", 16, status=1).log


def test_hdr_alpha_and_an_odd_size(release, smooth):
    tags = ["-color_trc", "smpte2084", "-color_primaries", "bt2020", "-colorspace", "bt2020nc"]
    alpha = "scale=35:19,format=yuva444p10le,geq=lum='p(X,Y)':a='200+20*X+8*N'"
    make("in.mkv", "-vf", alpha, "-c:v", "ffv1", *tags, seconds=0.12)
    smooth(release, "in.mkv", "out.mkv", "--interpolate", 2)
    keys = ["pix_fmt", "width", "color_transfer", "color_primaries", "color_space"]
    assert streams("out.mkv", *keys) == streams("in.mkv", *keys)
    assert np.array_equal(frames("out.mkv")[::2], frames("in.mkv"))
    assert count_distinct(frames("out.mkv", "-vf", "alphaextract")) == 5


def test_animations_and_sequences(release, smooth):
    pictures = [Image.fromarray((255 * one).astype("u1")) for one in grain(3)]
    pictures[0].save("in.png", save_all=True, append_images=pictures[1:], duration=[40, 80, 2000])
    smooth(release, "in.png", "out.png", "--interpolate", 2)
    delays = [frame.info["duration"] for frame in ImageSequence.Iterator(Image.open("out.png"))]
    assert delays == [20, 20, 40, 40, 1980]
    assert "--fps 90" in only_line(smooth(release, "in.png", "no.webp", "--interpolate", 4, status=1).log)
    for number, picture in enumerate(pictures, 7):
        picture.save(f"in_{number:02}.png")
    smooth(release, "in_##.png", "out/##.png", "--input-rate", 12, "--fps", 24)
    assert list(contents("out")) == [f"{number:02}.png" for number in range(7, 12)]
    assert pixels("out/09.png") == pixels("in_08.png")


def test_each_view_is_made_among_the_layers_of_the_nearer_frame(build, smooth):
    views = {"multiView": ("string[2]", ("left", "right"))}
    names = ["R", "G", "B", "Z", "right.R", "right.G", "right.B"]
    for number, picture in enumerate(grain(3, 7), 1):
        write(f"in_{number}.exr", part(picture, names, attributes=views))
    smooth(build, "in_#.exr", "out/#.exr", "--interpolate", 3)
    given = [parts(f"in_{number}.exr")[0].channels for number in (1, 2, 3)]
    made = [parts(f"out/{name}")[0].channels for name in contents("out")]
    assert [one["Z"].tobytes() for one in made] == [given[i]["Z"].tobytes() for i in (0, 0, 1, 1, 1, 2, 2)]
    for name in ("G", "right.G"):
        assert count_distinct(one[name] for one in made) == 7
        assert np.array_equal([one[name] for one in made[::3]], [one[name] for one in given])


@pytest.mark.parametrize("options", [["--interpolate", 2, "--slow-motion"], ["--fps", 40]])
def test_a_killed_run_ends_as_an_unbroken_one(release, weights, options):
    pause = ["-vf", "setpts='N+20*gte(N,4)'", "-fps_mode", "passthrough"]
    make("in.mp4", "-g", 5, *pause, seconds=1.2, size="32x32", sound="")
    options = [*options, *LOSSLESS, "--interpolation-model", weights("generation")]
    video(release, "in.mp4", "whole.mkv", *options)
    for kept in (3, 40):
        stop_after(kept, command(release, "in.mp4", "out.mkv", *options))
    for other in (options[:-2], [*options, "--fps", 41, "--slow-motion", "--interpolate", 2]):
        assert "never mixed" in video(release, "in.mp4", "out.mkv", *other, *LOSSLESS, status=1).log
    video(release, "in.mp4", "out.mkv", *options)
    assert pixels("out.mkv") == pixels("whole.mkv") and times("out.mkv", "v") == times("whole.mkv", "v")
    assert np.array_equal(samples("out.mkv"), samples("whole.mkv"))


def test_stills_and_interlaced_video_have_nothing_between(release, smooth):
    make("fields.mkv", "-vf", "setfield=tff", "-flags", "+ildct", seconds=0.08)
    refusal = smooth(release, "fields.mkv", "out.mkv", "--interpolate", 2, status=1)
    assert "--filter bwdif" in only_line(refusal.log)
    smooth(release, "fields.mkv", "out.mkv", "--interpolate", 2, "--filter", "bwdif")
    assert len(times("out.mkv", "v")) == 7
    make("photo.png", seconds=0.04)
    for _ in range(2):
        log = smooth(release, "photo.png", "folder/", "--fps", 60).log
        assert pixels("folder/photo.png") == pixels("photo.png")
    assert not log
