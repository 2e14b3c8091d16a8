"""nr-client video: clocks that begin late, jump, repeat or round."""

from pathlib import Path

import imageio
import numpy as np
import pytest
from programs import ffmpeg
from videos import make, pixels, probe, same, samples, stream, times

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def seconds_of_sound(path):
    return len(samples(path, "-ac", 1, "-ar", 8000)) / 8000


@pytest.mark.parametrize(
    ("source", "target"), [("in.ts", "out.mp4"), ("in.mkv", "out.mkv"), ("in.flv", "out.webm")]
)
def test_a_clock_that_starts_late_starts_at_zero(release, source, target):
    make(source, "-c:v", "libx264", "-output_ts_offset", 36000, sound="-c:a aac")
    same(release, source, target)
    assert float(probe(target, "-show_format")["format"]["duration"]) < 0.5
    lead, old_lead = (times(one, "v")[0] - times(one, "a")[0] for one in (target, source))
    assert lead == pytest.approx(old_lead, abs=0.02)


@pytest.mark.parametrize("offsets", [(0, 0, 0), (100, 0), (0, 3600), (0, 6, 0), (95000, 10)])
@pytest.mark.parametrize(("kind", "target"), [("ts", "out.mp4"), ("vob", "out.mkv"), ("ts", "out.webm")])
def test_joined_recordings_follow_one_another(release, offsets, kind, target):
    with open(f"in.{kind}", "wb") as joined:
        for offset in offsets:
            make(f"part.{kind}", "-y", "-bf", 2, "-output_ts_offset", offset, seconds=0.96, sound="-c:a ac3")
            joined.write(Path(f"part.{kind}").read_bytes())
    same(release, f"in.{kind}", target)
    assert np.diff(times(target, "v")) == pytest.approx([0.04] * (24 * len(offsets) - 1), abs=0.002)
    assert seconds_of_sound(target) == pytest.approx(0.96 * len(offsets), abs=0.03)
    assert times(target, "a")[-1] == pytest.approx(times(target, "v")[-1], abs=0.06)


def test_the_picture_waits_at_a_join_for_sound_that_is_longer(build):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=64x48:d=0.4", "-f", "lavfi", "-i", "sine=r=48000:d=1", "part.ts")
    Path("in.ts").write_bytes(Path("part.ts").read_bytes() * 2)
    same(build, "in.ts", "out.mkv")
    sound = times("out.mkv", "a")
    assert times("out.mkv", "v")[10] == pytest.approx(sound[len(sound) // 2], abs=0.05)


def test_a_pause_in_a_screen_recording_stays(release):
    make("in.mkv", "-vf", "setpts=PTS+gte(N\\,5)*60/TB", "-fps_mode", "passthrough")
    same(release, "in.mkv", "out.mp4")
    assert times("out.mp4", "v") == pytest.approx(times("in.mkv", "v"), abs=0.001)


def test_a_repeated_time_loses_no_frame_and_moves_no_other(build):
    make("even.mkv", "-c:v", "ffv1", seconds=0.8)
    ffmpeg("-i", "even.mkv", "-c", "copy", "-bsf:v", "setts=ts=(N-gte(N\\,4)-gte(N\\,9))*40", "in.mkv")
    same(build, "in.mkv", "out.mp4")
    found = times("out.mp4", "v")
    assert len(set(found)) == 20 and set(times("in.mkv", "v")) < set(found)


@pytest.mark.parametrize(
    ("source", "rate"),
    [("in.mkv", "24000/1001"), ("in.webm", "30/1"), ("in.flv", "30000/1001"), ("in.ts", "60000/1001")],
)
def test_a_constant_rate_stays_constant(release, source, rate):
    make(source, rate=rate, seconds=1)
    same(release, source, "out.mp4")
    ticks = sorted(packet["pts"] for packet in probe("out.mp4", "-show_packets")["packets"])
    assert len(set(np.diff(ticks))) == 1 and stream("out.mp4")["avg_frame_rate"] == rate


@pytest.mark.parametrize("target", ["out.mp4", "out.mkv", "out.webm", "out.ts"])
def test_what_an_edit_list_hides_stays_hidden(release, target):
    make("whole.mp4", "-g", 100, seconds=1.6, sound="-c:a aac")
    ffmpeg("-ss", 0.8, "-i", "whole.mp4", "-c", "copy", "in.mp4")
    same(release, "in.mp4", target)
    assert len(times(target, "v")) == 20 and seconds_of_sound(target) == pytest.approx(0.83, abs=0.07)


@pytest.mark.parametrize(
    ("rate", "first", "start", "wanted"),
    [(25, "10:00:00:20", 0.4, "10:00:01:05"), ("30000/1001", "00:00:59;25", 0.3337, "00:01:00;07")],
)
def test_a_range_has_its_own_timecode(release, rate, first, start, wanted):
    make("in.mov", "-timecode", first, rate=rate, seconds=0.6)
    same(release, "in.mov", "whole.mov")
    same(release, "in.mov", "out.mov", "--start", start)
    assert [stream(one)["tags"]["timecode"] for one in ("whole.mov", "out.mov")] == [first, wanted]


def test_subtitles_that_overlap_are_shown_together(build):
    cues = [("0,000", "3,000", "sign"), ("1,000", "2,000", "<i>speech</i>"), ("1,500", "3,500", "song")]
    Path("in.srt").write_text("".join(f"1\n00:00:0{a} --> 00:00:0{b}\n{text}\n\n" for a, b, text in cues))
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=64x48:r=2:d=4", "-i", "in.srt", "-c:s", "srt", "in.mkv")
    same(build, "in.mkv", "out.mp4")
    shown = ffmpeg("-i", "out.mp4", "-c:s", "text", "-f", "srt", "-").decode().strip().split("\n\n")
    assert [(cue.split()[1][7:], cue.split()[4:]) for cue in shown] == [
        ("0,000", ["sign"]),
        ("1,000", ["sign", "speech"]),
        ("1,500", ["sign", "speech", "song"]),
        ("2,000", ["sign", "song"]),
        ("3,000", ["song"]),
    ]


@pytest.mark.parametrize("frame", [1, 101])
def test_a_range_of_an_old_x264s_444_is_decoded_as_from_the_start(release, frame):
    source = Path(imageio.__file__).parent / "resources/images/cockatoo.mp4"
    options = ["--start", frame / 20, "--duration", 0.01, "--filter", "crop=64:32", "--quality", "lossless"]
    same(release, source, "out.mkv", *options)
    assert pixels("out.mkv") == pixels(source, "-vf", f"select=eq(n\\,{frame}),crop=64:32", "-frames:v", 1)
