"""nr-client video: sound, further videos, telemetry and tags."""

import os
import struct
from pathlib import Path

import numpy as np
import pytest
from programs import ffmpeg, only_line
from videos import make, pixels, probe, same, samples, streams, times, video

pytestmark = pytest.mark.usefixtures("in_tmp_path")

NOISE = "-af aeval=val(0)+random(0)/99 -ac 2"


@pytest.mark.parametrize(
    ("source", "sound", "target", "wanted"),
    [
        ("in.mov", "pcm_s16le", "out.mp4", "flac"),
        ("in.mov", "pcm_s24be", "out.mp4", "flac"),
        ("in.mkv", "flac", "out.mov", "pcm_s16le pcm_s24le"),
        ("in.mov", "alac", "out.m2ts", "pcm_bluray"),
        ("in.m2ts", "pcm_bluray -mpegts_m2ts_mode 1", "out.m2ts", "pcm_bluray"),
        ("in.m2ts", "pcm_bluray -mpegts_m2ts_mode 1", "out.mkv", "flac"),
        ("in.vob", "pcm_dvd", "out.mkv", "flac"),
        ("in.avi", "adpcm_ima_wav", "out.mkv", "adpcm_ima_wav"),
        ("in.mkv", "ac3", "out.mp4", "ac3"),
    ],
)
def test_sound_is_copied_or_converted_without_loss(build, source, sound, target, wanted):
    make(source, sound=f"{NOISE} -c:a {sound}")
    assert not same(build, source, target).log
    assert streams(target, "codec_name")[1][0] in wanted.split()
    before, after = samples(source), samples(target)
    assert len(after) == pytest.approx(len(before), abs=512) and np.array_equal(after[: len(before)], before)


@pytest.mark.parametrize(
    ("source", "sound", "target", "wanted"),
    [
        ("in.mp4", "aac", "out.webm", "opus"),
        ("in.mkv", "ac3 -ac 6", "out.webm", "opus"),
        ("in.mov", "pcm_s16le -ar 11025", "out.webm", "opus"),
        ("in.mov", "pcm_s16le", "out.ts", "aac"),
        ("in.mkv", "flac -ac 6 -ar 96000", "out.ts", "aac"),
        ("in.wmv", "wmav2", "out.mp4", "aac"),
        ("in.webm", "libopus", "out.mov", "aac"),
        ("in.mp4", "aac", "out.mpg", "ac3"),
        ("in.mp4", "aac", "out.ogv", "opus"),
        ("in.mkv", "libvorbis", "out.flv", "aac"),
    ],
)
def test_other_sound_is_converted_so_that_it_sounds_the_same(build, source, sound, target, wanted):
    make(source, seconds=0.8, sound=f"-c:a {sound}")
    same(build, source, target)
    assert streams(target, "codec_name", "channels")[1] == (wanted, streams(source, "channels")[1][0])
    before, after = (samples(one, "-ac", 1, "-ar", 8000).astype(float) for one in (source, target))
    error = min(np.std(before[800:4800] - after[800 + late : 4800 + late]) for late in range(-300, 300))
    assert len(after) == pytest.approx(len(before), abs=500) and error < before.std() / 5
    levels = [np.abs(np.fft.rfft(one[800:4800] * np.hanning(4000))) for one in (before, after)]
    assert np.abs(levels[0] - levels[1]).max() < levels[0].max() / 50


def test_a_gap_in_converted_sound_keeps_the_rest_in_step(release):
    make("in.mkv", seconds=1.2, sound="-c:a aac -af asetpts=PTS+gte(T\\,0.3)*0.5/TB")
    same(release, "in.mkv", "out.webm")
    loud = np.abs(samples("out.webm", "-ar", 8000)[:12800].reshape(16, -1).astype(float)).mean(1) > 1e7
    assert not loud[4:8].any() and loud[:3].all() and loud[9:].all()


def test_converted_sound_may_change_its_channels(build):
    for channels in (6, 2):
        make(f"{channels}.ts", sound=f"-c:a ac3 -ac {channels}")
    Path("in.ts").write_bytes(Path("6.ts").read_bytes() + Path("2.ts").read_bytes())
    same(build, "in.ts", "out.webm")
    assert len(samples("out.webm", "-ac", 1, "-ar", 8000)) == pytest.approx(6500, abs=300)


def test_sound_that_has_no_place_may_be_dropped(release):
    make("in.mp4", sound="")
    assert "without the aac audio" in only_line(same(release, "in.mp4", "out.gif", "--drop-unfit").log)
    assert len(times("out.gif", "v")) == 10


@pytest.mark.parametrize("target", ["out.mkv", "out.mp4"])
def test_every_video_stream_is_rendered(build, target):
    make("a.mkv", "-c:v", "ffv1", sound="-c:a flac")
    make("b.mkv", "-c:v", "ffv1", size="96x32", rate=10)
    ffmpeg("-i", "a.mkv", "-i", "b.mkv", "-map", 0, "-map", 1, "-c", "copy", "in.mkv")
    for source, result in (("in.mkv", target), ("a.mkv", "a.out.mkv"), ("b.mkv", "b.out.mkv")):
        video(build, source, result, "--quality", "lossless", "--warmup", 0)
    assert streams(target, "width") == [(64,), (None,), (96,)]
    assert [pixels(target, "-map", f"0:v:{i}") for i in (0, 1)] == [pixels("a.out.mkv"), pixels("b.out.mkv")]
    assert "the further video of stream" in only_line(video(build, "in.mkv", "out.flv", status=1).log)


def test_a_phones_tags_and_a_cameras_telemetry_are_kept(build):
    Path("data.srt").write_text("1\n00:00:00,000 --> 00:00:00,300\nsample\n")
    tags = {"com.apple.quicktime.make": "Pear", "com.android.version": "9", "location": "+48.8577+002.2950/"}
    given = [word for key, value in tags.items() for word in ("-metadata", f"{key}={value}")]
    make("text.mp4", "-i", "data.srt", "-c:s", "mov_text", "-movflags", "use_metadata_tags", *given)
    Path("in.mp4").write_bytes(
        Path("text.mp4").read_bytes().replace(b"tx3g", b"gpmd").replace(b"sbtl", b"meta")
    )
    for target in ("out.mp4", "out.mov"):
        assert not same(build, "in.mp4", target).log
        assert tags.items() <= probe(target, "-show_format")["format"]["tags"].items()
        assert streams(target, "codec_tag_string")[1] == ("gpmd",)
        assert b"sample" in ffmpeg("-i", target, "-map", "0:1", "-c", "copy", "-f", "data", "-")
    log = same(build, "in.mp4", "out.ts").log
    assert "without the gpmd data of stream 1" in log and "without the tags" in log


def with_dolby_vision(profile, compatibility):
    """Adds the box that says so to the sample entry, which lies at the end of the file."""
    make("plain.mp4", "-c:v", "libx265", "-x265-params", "log-level=none:cutree=0")
    data = bytearray(Path("plain.mp4").read_bytes())
    box = struct.pack(">I4sBBHB19x", 32, b"dvcC", 1, 0, profile << 9 | 0b101, compatibility << 4)
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"hev1"):
        at = data.rindex(name) - 4
        struct.pack_into(">I", data, at, struct.unpack_from(">I", data, at)[0] + len(box))
    at = data.rindex(b"hvcC") - 4
    Path("in.mp4").write_bytes(data[:at] + box + data[at:])


def test_dolby_vision_needs_an_ordinary_base_layer(release):
    with_dolby_vision(5, 0)
    assert "no ordinary base layer" in only_line(
        same(release, "in.mp4", "out.mp4", "--drop-unfit", status=1).log
    )
    os.remove("plain.mp4")
    with_dolby_vision(8, 2)
    assert "without the Dolby Vision" in only_line(same(release, "in.mp4", "out.mp4").log)
